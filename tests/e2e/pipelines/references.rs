//! Tekton admits a Pipeline without following its references, so a broken one fails only in the
//! middle of a run, perhaps with a cluster already made. These checks need no Tekton.

use sandbox::root;
use serde_json::{Value, json};

use crate::harness::{documents, files_under};
use crate::task_runner::{items, text};

fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(list).find(|entry| entry["name"] == name)
}

/// Compares the params that a caller passes with those that the Task or StepAction declares.
fn param_problems(passed: &Value, declared: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for param in items(declared) {
        let name = text(&param["name"]);
        if param.get("default").is_none() && named(passed, name).is_none() {
            problems.push(format!("{name} is required but not passed"));
        }
    }
    for param in items(passed) {
        let name = text(&param["name"]);
        if named(declared, name).is_none() {
            problems.push(format!("{name} is passed but not declared"));
        }
    }
    problems
}

/// `visible` holds the params that Tekton substitutes into the reference before it resolves it.
fn reference_problems(reference: &Value, passed: &Value, visible: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for param in items(&reference["params"]) {
        for after in text(&param["value"]).split("$(params.").skip(1) {
            let (name, _) = after.split_once(')').unwrap();
            if named(visible, name).is_none() {
                problems.push(format!("the resolver cannot see {name}"));
            }
        }
    }
    let path = text(&named(&reference["params"], "pathInRepo").unwrap()["value"]);
    if root().join(path).is_file() {
        let target = documents(path).remove(0);
        problems.extend(param_problems(passed, &target["spec"]["params"]));
    } else {
        problems.push(format!("{path} does not exist"));
    }
    problems
}

fn task_problems(task: &Value, pipeline_params: &Value) -> Vec<String> {
    if let Some(reference) = task.get("taskRef") {
        return reference_problems(reference, &task["params"], pipeline_params);
    }
    let task_params = &task["taskSpec"]["params"];
    let mut problems = param_problems(&task["params"], task_params);
    for step in items(&task["taskSpec"]["steps"]) {
        if let Some(reference) = step.get("ref") {
            // The Pipeline's params reach every part of an embedded Task except this one.
            problems.extend(reference_problems(reference, &step["params"], task_params));
        }
    }
    problems
}

fn pipeline_problems(pipeline: &Value) -> Vec<String> {
    let spec = &pipeline["spec"];
    let mut problems = Vec::new();
    for task in items(&spec["tasks"]).chain(items(&spec["finally"])) {
        for problem in task_problems(task, &spec["params"]) {
            problems.push(format!("{}: {problem}", text(&task["name"])));
        }
    }
    problems
}

#[test]
fn every_reference_in_the_examples_can_be_resolved() {
    let mut checked = 0;
    for file in files_under(&root().join("tasks/examples")) {
        if file.extension().is_none_or(|extension| extension != "yaml") {
            continue;
        }
        for object in documents(&file) {
            if object["kind"] == "Pipeline" {
                let problems = pipeline_problems(&object);
                assert!(problems.is_empty(), "{}: {problems:#?}", file.display());
                checked += 1;
            }
        }
    }
    assert!(checked >= 3, "only {checked} Pipelines were found");
}

#[test]
fn broken_references_are_reported() {
    let reference = |path: &str| {
        json!({"resolver": "git", "params": [
            {"name": "url", "value": "$(params.catalog-url)"},
            {"name": "pathInRepo", "value": path},
        ]})
    };
    let step = json!({
        "ref": reference("tasks/stepactions/export-secret/0.1/export-secret.yaml"),
        "params": [{"name": "secretRef", "value": "a"}, {"name": "output", "value": "b"}],
    });
    let pipeline = json!({"spec": {
        "params": [{"name": "catalog-url"}],
        "tasks": [{"name": "test", "taskSpec": {"steps": [step]}}],
        "finally": [{"name": "release", "taskRef": reference("tasks/absent.yaml")}],
    }});
    assert_eq!(
        pipeline_problems(&pipeline),
        [
            "test: the resolver cannot see catalog-url",
            "test: out is required but not passed",
            "test: output is passed but not declared",
            "release: tasks/absent.yaml does not exist",
        ]
    );
}

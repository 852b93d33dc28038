//! The example that takes the place of a pipeline on EaaS, which docs/eaas.md describes.

use sandbox::claims::Tenant;
use serde_json::{Value, json};

use super::Stage;
use crate::claim_tasks::{DEPROVISION, PROVISION, least_tenant};
use crate::harness::*;
use crate::task_runner::{TASK_RUN, TaskRun, items, text};

const MIRRORS: &str = "\
- source: registry.example.invalid/your-product
  mirrors:
    - mirror.example.invalid/your-product
";

fn example() -> Value {
    documents("tasks/examples/eaas-pipeline.yaml")[0]["spec"].take()
}

/// What a task or step passes, after Tekton has put in the `variables`.
fn passed(caller: &Value, variables: &Value) -> Value {
    let mut params = json!({});
    for param in items(&caller["params"]) {
        let mut value = text(&param["value"]).to_owned();
        for (name, replacement) in variables.as_object().unwrap() {
            value = value.replace(&format!("$({name})"), text(replacement));
        }
        assert!(!value.contains("$("), "{value} is not resolved");
        params[text(&param["name"])] = value.into();
    }
    params
}

/// The example's provision task, in a run that is given the params `chosen`.
fn provision(tenant: &Tenant, chosen: &Value) -> TaskRun {
    let example = example();
    let mut variables =
        json!({"context.pipelineRun.name": "run", "context.pipelineRun.uid": RUN_UID});
    for param in items(&example["params"]) {
        let name = text(&param["name"]);
        if let Some(value) = chosen.get(name).or(param.get("default")) {
            variables[format!("params.{name}")] = value.clone();
        }
    }
    TaskRun::new(tenant, PROVISION, passed(&example["tasks"][0], &variables))
}

fn assert_is_like_eaas_default(claim: &Value) {
    let operator = &claim["spec"]["ciOperator"];
    assert_eq!(
        operator["test"],
        json!({
            "workflow": "hypershift-hostedcluster-workflow",
            "clusterProfile": "aws-konflux-prod",
            "env": {
                "COMPUTE_NODE_TYPE": "m6g.large",
                "HYPERSHIFT_NODE_ARCH": "arm64",
                "HYPERSHIFT_NODE_COUNT": "3",
                "HOSTED_MANAGEMENT_CLUSTER": "hosted-mgmt2",
                "IMAGE_CONTENT_SOURCES": MIRRORS,
            },
        })
    );
    let release = json!({"channel": "stable", "version": "4.20", "architecture": "multi"});
    assert_eq!(
        operator["releases"],
        json!({"latest": {"release": release}})
    );
}

#[test]
fn the_example_claims_three_arm64_nodes_reaches_them_and_gives_them_back() {
    let (tenant, example) = (least_tenant(), example());
    let _controller = tenant.provide();
    let task = provision(&tenant, &json!({}));
    task.run().ok().never_says("warning");
    assert_is_like_eaas_default(&tenant.claim(TASK_RUN));

    let steps = &example["tasks"][1]["taskSpec"]["steps"];
    let variables = json!({"params.secretRef": task.result("secretRef").unwrap()});
    let params = passed(&steps[0], &variables);
    let export = TaskRun::new(&tenant, "stepactions/export-secret/0.1", params);
    export.run().ok();
    let workspace = export.on_host("/workspace").display().to_string();
    let mut test = cmd(text(&steps[1]["command"][0]));
    for arg in items(&steps[1]["args"]) {
        test = test.arg(text(arg).replace("/workspace", &workspace));
    }
    test.run().ok();

    assert_eq!(tenant.held(), [TASK_RUN]);
    let params = passed(&example["finally"][0], &json!({}));
    TaskRun::new(&tenant, DEPROVISION, params).run().ok();
    assert!(tenant.held().is_empty());
}

#[test]
fn the_params_and_a_file_of_mirrors_reach_the_claim() {
    let tenant = least_tenant();
    let _controller = tenant.provide();
    let chosen = json!({
        "ocp-version": "4.19.9", "instance-type": "m5.large", "node-arch": "amd64", "fips": "true",
    });
    let task = provision(&tenant, &chosen);
    let mirrors = "- source: a.invalid/app\n  mirrors: [b.invalid/app]";
    task.mount(
        "/workspace/env-files",
        &[("IMAGE_CONTENT_SOURCES", mirrors)],
    );
    task.run().ok();

    let operator = &tenant.claim(TASK_RUN)["spec"]["ciOperator"];
    assert_eq!(
        operator["test"]["env"],
        json!({
            "COMPUTE_NODE_TYPE": "m5.large",
            "HYPERSHIFT_NODE_ARCH": "amd64",
            "HYPERSHIFT_NODE_COUNT": "3",
            "HOSTED_MANAGEMENT_CLUSTER": "hosted-mgmt2",
            "FIPS": "true",
            "IMAGE_CONTENT_SOURCES": mirrors,
        })
    );
    assert_eq!(
        operator["releases"]["latest"]["release"]["version"],
        "4.19.9"
    );
}

#[test]
fn a_version_prefix_with_its_last_dot_is_refused() {
    let tenant = least_tenant();
    let task = provision(&tenant, &json!({"ocp-version": "4.20."}));
    task.run().exits(2).says("write it like 4.20");
    assert!(tenant.claims().is_empty());
}

#[test]
#[ignore = "needs a cluster with Tekton"]
fn the_eaas_pipeline() {
    let stage = Stage::new(super::Story::Success);
    let run = stage.lab.start("eaas-pipeline", &json!({}));
    stage.expect("eaas-pipeline, Success", &run, "Succeeded", 1);
    assert_is_like_eaas_default(&stage.claims()[0]);
}

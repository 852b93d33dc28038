use std::fs;

use rand::prelude::*;
use sandbox::api::{kubectl, saved};
use sandbox::process::{Run, scratch};
use serde_json::{Value, json};

use crate::harness::*;

const HYPERSHIFT: &str = "render-claim --name demo --workflow hypershift-hostedcluster-workflow";

fn render(flag: &str, value: &str) -> Run {
    cmd("render-claim --name demo --workflow w")
        .arg(flag)
        .arg(value)
}

fn operator(run: Run) -> Value {
    run.run().ok().data()["spec"]["ciOperator"].clone()
}

/// A text as editors and Windows save it.
pub fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{crlf}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let plain = [
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
        format!("{text}\n\n"),
        crlf.clone(),
    ];
    plain
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .collect()
}

#[test]
fn empty_params_are_left_out_or_take_their_defaults() {
    let spec = operator(cmd(
        "render-claim --name demo --workflow w --cluster-profile= --cluster-claim={} --resources= --env=",
    ));
    assert_eq!(spec["test"], json!({"env": {}, "workflow": "w"}));
    assert_eq!(spec.get("resources"), None);
    assert_eq!(spec["buildRoot"]["image_stream_tag"]["name"], "release");
}

#[test]
fn a_task_run_owner_gets_no_pipeline_annotation() {
    let claim = render("--owner-kind", "TaskRun")
        .words("--owner-name t --owner-uid 12")
        .run()
        .ok()
        .data();
    assert_eq!(
        claim["metadata"]["annotations"],
        json!({"ephemeralcluster.ci.openshift.io/task-run-name": "demo"})
    );
    assert_eq!(
        claim["metadata"]["ownerReferences"],
        json!([{"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "name": "t", "uid": "12"}])
    );
}

#[test]
fn scalars_take_the_type_that_the_schema_wants() {
    let releases = "latest:\n  candidate: {version: 4.20, relative: 1}\ninitial:\n  integration: {name: 4.10, include_built_images: true}";
    let spec = operator(
        render("--releases", releases)
            .arg("--env")
            .arg(r#"{"relative": 1.50, "FIPS": true,}"#),
    );
    assert_eq!(
        spec["releases"]["latest"]["candidate"],
        json!({"version": "4.20", "relative": 1})
    );
    assert_eq!(
        spec["releases"]["initial"]["integration"],
        json!({"name": "4.10", "include_built_images": true})
    );
    assert_eq!(
        spec["test"]["env"],
        json!({"relative": "1.50", "FIPS": "true"})
    );
}

#[test]
fn no_value_can_add_a_field() {
    let hostile = "w\n  tearDownCluster: true {{ name }} \u{e000}065\u{e002}";
    let claim = render("--cluster-profile", hostile).run().ok().data();
    assert_eq!(
        claim["spec"]["ciOperator"]["test"]["clusterProfile"],
        hostile
    );
    assert_eq!(claim["spec"].as_object().unwrap().len(), 2);
}

#[test]
fn a_param_file_reads_the_same_however_it_was_saved() {
    for text in [
        "{\n\t\"A\": \"é\\nb\\n\",\n\t\"V\": 4.20,\n}\n",
        "A: |\n  é\n  b\nV: 4.20\n",
    ] {
        for bytes in as_saved(text) {
            let file = saved("");
            fs::write(&file, &bytes).unwrap();
            let env = &operator(render("--env", &format!("@{}", file.display())))["test"]["env"];
            assert_eq!(*env, json!({"A": "é\nb\n", "V": "4.20"}), "{bytes:?}");
        }
    }
    let latin1 = saved("");
    fs::write(&latin1, b"A: caf\xe9").unwrap();
    render("--env", &format!("@{}", latin1.display()))
        .run()
        .exits(2)
        .says("save it as UTF-8");
}

#[test]
fn bad_input_names_the_param_and_the_place() {
    for (flag, value, causes) in [
        (
            "--base-images",
            "{\n\"a\": {]\n}",
            ["param baseImages", "line 2"],
        ),
        ("--env", r#"{"A": {"b": "c"}}"#, ["--env", "A must be text"]),
        (
            "--env",
            r#"{"A": "1", "A": "2"}"#,
            ["--env", "\"A\" is given twice"],
        ),
        (
            "--env",
            "{\"A\": \"- b: c\n  d: e\"}",
            ["--env", "line end inside double quotes"],
        ),
        (
            "--releases",
            "latest:\n  release:\n    version: 4.20,",
            ["latest.release.version", "comma"],
        ),
        ("--env", "A=b", ["--env", "is not an object"]),
        ("--env", "e.yaml", ["--env", "write @e.yaml"]),
        ("--env", "env: {A: b}", ["--env", "leave that key out"]),
        (
            "--releases",
            "latest: {candidate: {relative: one}}",
            ["latest.candidate.relative", "whole number"],
        ),
        (
            "--resources",
            "@/no/such/file",
            ["--resources", "/no/such/file"],
        ),
        (
            "--resources",
            "@/dev/zero",
            ["--resources", "limit of 256 KiB"],
        ),
        ("--namespace", "My_Team", ["--namespace", "my-tenant"]),
        ("--owner-kind", "Pod", ["--owner-kind", "PipelineRun"]),
        ("--owner-name", "run", ["required", "--owner-uid"]),
    ] {
        let ended = render(flag, value)
            .run()
            .exits(2)
            .says(causes[0])
            .says(causes[1]);
        assert_eq!(ended.stdout, "");
    }
}

#[test]
fn a_file_that_holds_no_object_is_named_with_what_it_holds() {
    let file = scratch().join("variables");
    for (content, cause) in [
        ("A=b\nC=d\n", "key=value text"),
        ("- name: A\n  value: b\n", "a list of names and values"),
    ] {
        fs::write(&file, content).unwrap();
        let ended = render("--env", &format!("@{}", file.display())).run();
        ended
            .exits(2)
            .says(&format!("variables: is not an object but {cause}"));
    }
}

#[test]
fn env_files_override_the_param() {
    let folder = scratch();
    fs::create_dir(folder.join("..data")).unwrap();
    fs::create_dir(folder.join("nested")).unwrap();
    fs::write(folder.join("..data/LINKED"), "one\n\ntwo \n\n").unwrap();
    std::os::unix::fs::symlink("..data/LINKED", folder.join("LINKED")).unwrap();
    fs::write(folder.join("A"), "\u{feff}from the file\r\n").unwrap();
    fs::write(folder.join(".hidden"), "x").unwrap();
    let spec = operator(
        render("--env", "{A: param, B: kept}")
            .arg("--env-files")
            .arg(&folder),
    );
    assert_eq!(
        spec["test"]["env"],
        json!({"A": "from the file", "B": "kept", "LINKED": "one\n\ntwo "})
    );

    (0..5).for_each(|number| {
        fs::write(folder.join(format!("BIG{number}")), "x".repeat(250_000)).unwrap()
    });
    cmd("render-claim --name demo --workflow w --env-files")
        .arg(&folder)
        .run()
        .exits(2)
        .says("limit of 1024 KiB");
}

fn arbitrary(random: &mut StdRng) -> String {
    const TRAPS: [&str; 52] = [
        "on",
        "no",
        "y",
        "N",
        "null",
        "~",
        "1_000",
        "0X1F",
        "0o17",
        "4.20",
        "1e3",
        ".inf",
        "12:30:45",
        "2026-01-01",
        "true",
        "<<",
        "=",
        "\n",
        "\r\n",
        "\t",
        " ",
        "---",
        "...",
        ": ",
        " #",
        "- ",
        "? ",
        "&a",
        "*a",
        "!!str",
        "|",
        ">",
        "%",
        "@",
        "`",
        "'",
        "\"",
        "\\",
        "{{ x }}",
        "{% if %}",
        "$(HOME)",
        ",}",
        "[",
        "\u{85}",
        "\u{2028}",
        "\u{feff}",
        "\u{7f}",
        "\0",
        "\u{e000}",
        "\u{ffff}",
        "😀",
        "“",
    ];
    let piece = |random: &mut StdRng| match random.random_range(0..4) {
        0 => random.random::<char>().to_string(),
        1 => random.random_range('\0'..'\u{100}').to_string(),
        _ => (*TRAPS.choose(random).unwrap()).to_owned(),
    };
    (0..*[0, 1, 1, 2, 5, 12].choose(random).unwrap())
        .map(|_| piece(random))
        .collect()
}

#[test]
fn arbitrary_strings_survive_kubectl_and_the_api_server() {
    let tenant = tenant();
    for seed in 0..8 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut env: Value = (0..400)
            .map(|_| (arbitrary(&mut random), arbitrary(&mut random)))
            .collect();
        env["k".repeat(2000)] = "a long key".into();
        let render = |name: &str| {
            cmd(&format!("render-claim --name {name} --workflow w --env"))
                .arg(env.to_string())
                .run()
                .ok()
                .stdout
        };

        let (theirs, ours) = (format!("kubectl-{seed}"), format!("ours-{seed}"));
        kubectl(&tenant.kubeconfig)
            .words("create --validate=false -f -")
            .stdin(render(&theirs))
            .run()
            .ok();
        tenant.cmd("create-claim").stdin(render(&ours)).run().ok();
        for name in [theirs, ours] {
            let stored = tenant.claim(&name)["spec"]["ciOperator"]["test"]["env"].clone();
            env.as_object()
                .unwrap()
                .iter()
                .for_each(|(key, value)| assert_eq!(stored[key], *value, "{name}: {key:?}"));
            assert_eq!(stored, env);
        }
    }
}

#[test]
fn shorthands_say_what_callers_write_by_hand() {
    let spec = operator(cmd(HYPERSHIFT).words(
        "--ocp-version 4.20 --node-type m5.2xlarge --node-count 3 --node-arch arm64 --fips",
    ));
    assert_eq!(
        spec["releases"],
        json!({"latest": {"release": {"channel": "stable", "version": "4.20", "architecture": "multi"}}})
    );
    let env = json!({"COMPUTE_NODE_TYPE": "m5.2xlarge", "HYPERSHIFT_NODE_COUNT": "3", "HYPERSHIFT_NODE_ARCH": "arm64", "FIPS": "true"});
    assert_eq!(spec["test"]["env"], env);

    let nightly = operator(
        render("--releases", "initial: {release: {version: 4.19}}")
            .words("--ocp-version 4.21 --channel nightly --arch arm64"),
    );
    assert_eq!(
        nightly["releases"]["latest"],
        json!({"candidate": {"product": "ocp", "stream": "nightly", "version": "4.21", "architecture": "arm64"}})
    );
    assert_eq!(nightly["releases"]["initial"]["release"]["version"], "4.19");

    let pool =
        operator(render("--cluster-claim", "{cloud: aws, owner: ci}").words("--ocp-version 4.20"));
    assert_eq!(
        (&pool["test"]["clusterClaim"]["version"], &pool["releases"]),
        (&json!("4.20"), &json!({}))
    );
}

#[test]
fn a_shorthand_may_agree_with_an_explicit_value_but_not_contradict_it() {
    let explicit = || {
        cmd(HYPERSHIFT)
            .arg("--releases=latest: {release: {channel: fast, version: 4.20}}")
            .arg("--env=FIPS: false")
    };
    assert_eq!(
        operator(explicit().words("--ocp-version 4.20"))["releases"]["latest"]["release"]["channel"],
        "fast"
    );
    for flags in [
        "--ocp-version 4.2",
        "--channel stable",
        "--channel nightly",
        "--fips",
    ] {
        explicit().words(flags).run().exits(2).says("contradicts");
    }
    render("--node-count", "3")
        .run()
        .exits(2)
        .says("is for the workflow hypershift");
    render("--channel", "fast")
        .run()
        .exits(2)
        .says("add --ocp-version");
    render("--ocp-version", "latest")
        .run()
        .exits(2)
        .says("like 4.20");
}

#[test]
fn brackets_in_a_script_are_text() {
    let script = "printf '\\033[1mhi\\033[0m'\n".repeat(60);
    let file = saved(&format!(
        "SCRIPT: |\n{}",
        script.replace("printf", "  printf")
    ));
    let claim = cmd("render-claim --name a --workflow w --env")
        .arg(format!("@{}", file.display()))
        .run()
        .ok()
        .data();
    assert_eq!(claim["spec"]["ciOperator"]["test"]["env"]["SCRIPT"], script);
}

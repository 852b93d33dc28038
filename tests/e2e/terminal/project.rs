//! The project file, and the commands for clusters that stay.

use std::fs;
use std::path::{Path, PathBuf};

use sandbox::api::kubectl;
use sandbox::process::{Run, scratch};
use serde_json::json;

use super::Desk;
use crate::harness::*;
use crate::pseudo_terminal::Window;

const CLAIMS: &str = "clusters:
  pr:
    provider: claim
    workflow: ipi-aws
    ocp-version: 4.20   # not 4.2
    env: {SIZE: 1.10}
  nightly: {provider: claim, workflow: other}
test: [sh, -c, 'echo $CLUSTER_STEPS_NAME; pwd']
";

pub fn project(text: impl AsRef<[u8]>) -> PathBuf {
    let folder = scratch().canonicalize().unwrap();
    fs::write(folder.join("cluster-steps.yaml"), text).unwrap();
    folder
}

/// A copy of the project in tests/fixtures/shop.
pub fn shop() -> PathBuf {
    let folder = scratch().canonicalize().unwrap();
    for file in files_under(&sandbox::root().join("tests/fixtures/shop")) {
        fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
    }
    folder
}

fn path_with_tools() -> String {
    format!(
        "{}:{}:/usr/bin:/bin",
        binaries().display(),
        sandbox::tool("programs/bin").display()
    )
}

/// A project with one cluster of this desk, and a `cluster-steps` in it that is given no flag for its logins.
fn in_project(desk: &Desk) -> (PathBuf, impl Fn(&str) -> Run) {
    let keys = match desk {
        Desk::Rosa(rosa) => format!(
            ", ocp-version: 4.19, machine-type: m5.2xlarge, poll-interval: 100ms, credentials: {}",
            sandbox::api::saved(&rosa.credentials().to_string()).display()
        ),
        Desk::Claim(..) => ", workflow: ipi-aws".into(),
        _ => String::new(),
    };
    let folder = project(format!(
        "clusters:\n  dev: {{provider: {}{keys}}}\n",
        desk.provider()
    ));
    let inside = folder.clone();
    let steps = move |line: &str| {
        let line = format!("cluster-steps {line}");
        let run = match desk {
            Desk::Rosa(rosa) => cmd(&line).envs(rosa.endpoints()),
            _ => desk.steps(line.trim_start_matches("cluster-steps ")),
        };
        let stand_ins = run
            .command
            .get_envs()
            .find(|(name, _)| *name == "PATH")
            .and_then(|(_, path)| path);
        let path = format!(
            "{}:{}",
            stand_ins.unwrap_or("/nowhere".as_ref()).display(),
            path_with_tools()
        );
        run.env("PATH", path)
            .env("HOME", inside.join("home"))
            .inside(&inside)
    };
    (folder, steps)
}

#[test]
fn a_day_in_the_terminal_needs_no_flag_twice() {
    Desk::all(|desk| {
        let (folder, steps) = in_project(desk);
        steps("doctor").run().ok();
        assert!(desk.held().is_empty());
        steps("up --name dev")
            .run()
            .ok()
            .says("is kept until")
            .never_says("login:");

        let mut window = Window::open(steps("shell dev").env("SHELL", "/bin/bash"));
        window.press("cd /; cluster-steps extend --ttl 100m && cluster-steps status; exit\n");
        window.wait_for("Name:     dev");
        assert!(window.screen().contains("(dev)"), "{}", window.screen());
        assert_eq!(window.exit_code(), 0);
        desk.assert_minutes_left("dev", 100.0);

        steps("exec dev -- kubectl get --raw /api/v1/nodes")
            .run()
            .ok();
        steps("exec dev -- sh -c").arg("exit 7").run().exits(7);
        steps("gather dev").run().ok();
        assert!(folder.join("cluster-artifacts/00-summary.txt").exists());

        steps("up --name other").run().ok();
        let listed = steps("list").run().ok();
        assert_eq!(
            (listed.stdout.lines().count(), listed.stderr.as_str()),
            (3, "")
        );
        steps("release dev other").run().ok();
        assert!(desk.held().is_empty());
    });
}

#[test]
fn a_release_removes_the_context_that_was_merged_and_nothing_else() {
    let desk = Desk::rosa();
    let (folder, steps) = in_project(&desk);
    let own = folder.join("home/.kube/config");
    fs::create_dir_all(own.parent().unwrap()).unwrap();
    fs::write(&own, tenant().api.kubeconfig()).unwrap();
    let view = || {
        kubectl(&own)
            .words("config view --raw -o json")
            .run()
            .ok()
            .data()
    };
    let before = view();

    for release in ["release dev", "sweep --delete"] {
        steps("up --name dev").run().ok();
        steps("kubeconfig dev --merge").run().ok();
        kubectl(&own)
            .words("config set-context dev --namespace mine")
            .run()
            .ok();
        kubectl(&own).words("--context dev get nodes").run().ok();
        desk.pass_time("dev", 5);
        steps(release).run().ok();
        assert_eq!(view(), before);
    }
}

#[test]
fn run_alone_takes_the_first_cluster_and_the_test_and_a_flag_beats_the_file() {
    let desk = Desk::claim();
    let Desk::Claim(tenant, _) = &desk else {
        unreachable!()
    };
    let folder = project(CLAIMS);
    let below = folder.join("src");
    fs::create_dir(&below).unwrap();
    let asked = |line: &str| {
        let stdout = desk
            .steps(line)
            .env("PATH", path_with_tools())
            .inside(&below)
            .run()
            .ok()
            .stdout;
        let (name, test_folder) = stdout.trim().split_once('\n').unwrap();
        assert_eq!(Path::new(test_folder), folder);
        let spec = tenant.claim(name)["spec"]["ciOperator"].take();
        json!([
            spec["test"]["workflow"],
            spec["releases"]["latest"]["release"]["version"],
            spec["test"]["env"]["SIZE"]
        ])
    };
    assert_eq!(asked("run"), json!(["ipi-aws", "4.20", "1.10"]));
    assert_eq!(
        asked("run --ocp-version 4.19"),
        json!(["ipi-aws", "4.19", "1.10"])
    );
    assert_eq!(asked("run nightly"), json!(["other", null, null]));
    desk.steps("run nighlty")
        .inside(&below)
        .run()
        .exits(2)
        .says("Similar names: nightly");
    assert!(desk.held().is_empty());
}

#[test]
fn the_file_means_the_same_however_it_was_saved() {
    let desk = Desk::claim();
    let Desk::Claim(tenant, _) = &desk else {
        unreachable!()
    };
    let utf16: Vec<u8> = format!("\u{feff}{CLAIMS}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let as_json = r#"{"clusters": {"pr": {"provider": "claim", "workflow": "ipi-aws", "ocp-version": 4.20, "env": {"SIZE": 1.10}}}}"#;
    let mut specs = Vec::new();
    for saved in [
        CLAIMS.into(),
        format!("\u{feff}{}", CLAIMS.replace('\n', "\r\n")).into(),
        format!("---\n{}\n\n", CLAIMS.replace("  ", "\t")).into(),
        CLAIMS
            .replace("4.20", "'4.20'")
            .replace("provider", "\"provider\"")
            .into(),
        as_json.into(),
        utf16,
    ] {
        let saved: Vec<u8> = saved;
        let name = desk.steps("up").inside(&project(saved)).run().ok().stdout;
        specs.push(tenant.claim(name.trim())["spec"]["ciOperator"].take());
    }
    assert!(specs.iter().all(|spec| *spec == specs[0]), "{specs:#?}");
}

#[test]
fn a_mistake_is_refused_with_its_line_and_the_nearest_word_before_anything_is_asked() {
    let desk = Desk::claim();
    for (old, new, line, advice) in [
        (
            "ocp-version",
            "ocp_version",
            5,
            "Similar names: ocp-version",
        ),
        (
            "workflow: other",
            "workflwo: other",
            7,
            "Similar names: workflow",
        ),
        ("test:", "tests:", 8, "Similar names: test"),
        (
            "provider: claim\n",
            "provider: clam\n",
            3,
            "Similar names: claim",
        ),
        (
            "provider: claim\n",
            "provdier: claim\n",
            3,
            "Similar names: provider",
        ),
        (
            "env: {SIZE: 1.10}",
            "channel: stabel",
            6,
            "the nearest is stable",
        ),
        ("env: {SIZE: 1.10}", "keep-on-failure: 2", 6, "write 2h"),
        (
            "env: {SIZE: 1.10}",
            "fips: maybe",
            6,
            "neither true nor false",
        ),
        (
            "env: {SIZE: 1.10}",
            "mirrors: cluster-step.yaml",
            6,
            "Similar names: cluster-steps.yaml",
        ),
        ("4.20 ", "[4.19, latest]", 5, "\"latest\""),
    ] {
        let folder = project(CLAIMS.replacen(old, new, 1));
        desk.steps("run")
            .inside(&folder)
            .run()
            .exits(2)
            .says(&format!("cluster-steps.yaml, line {line}:"))
            .says(advice);
    }
    assert_eq!(desk.proxy().calls().len(), 0);
}

#[test]
fn a_release_that_a_mistake_in_the_file_stops_says_how_to_get_round_it() {
    let desk = Desk::claim();
    desk.create("demo", "").run().ok();
    let folder = project(CLAIMS.replacen("workflow", "workflw", 1));
    let inside = desk.steps("release demo").inside(&folder).run();
    inside.exits(2).says("run this outside its folder");
    desk.steps("release demo").run().ok();
}

#[test]
fn a_cloned_file_cannot_choose_a_login_or_publish_a_file_of_the_users() {
    let desk = Desk::claim();
    for (keys, cause) in [
        (
            "provider: claim, kubeconfig: theirs.yaml",
            "may not set kubeconfig",
        ),
        (
            "provider: claim, context: production",
            "may not set context",
        ),
        (
            "provider: rosa, credentials: theirs.json",
            "may not bring its own login",
        ),
        (
            "provider: rosa, credentials: /proc/self/cwd/theirs.json",
            "may not bring its own login",
        ),
        (
            "provider: claim, env-files: ../..",
            "outside the project's folder",
        ),
        (
            "provider: claim, env: '@link/hostname'",
            "outside the project's folder",
        ),
    ] {
        let folder = project(format!("clusters: {{a: {{{keys}}}}}"));
        std::os::unix::fs::symlink("/etc", folder.join("link")).unwrap();
        for command in ["list", "up"] {
            desk.steps(command)
                .env("HOME", scratch())
                .inside(&folder)
                .run()
                .exits(2)
                .says(cause);
        }
    }
    assert_eq!(desk.proxy().calls().len(), 0);

    let folder = project("clusters: {a: {provider: claim}}\ntest: touch ran");
    for command in ["list", "sweep", "doctor", "status a", "up"] {
        desk.steps(command)
            .env("PATH", path_with_tools())
            .inside(&folder)
            .run();
    }
    assert!(!folder.join("ran").exists());
}

#[test]
fn doctor_names_what_is_missing_and_its_cure() {
    let read_only = json!([{"apiGroups": ["ci.openshift.org"], "resources": ["testplatformclusters"], "verbs": ["get", "list", "watch"]}]);
    let tenant = sandbox::claims::Tenant::new(&MANAGEMENT, &read_only);
    let report = tenant
        .cmd("cluster-steps doctor claim")
        .run()
        .exits(1)
        .stdout;
    assert!(
        report.contains("you may not create testplatformclusters")
            && report.contains("tasks/rbac.yaml"),
        "{report}"
    );

    let desk = Desk::rosa();
    let Desk::Rosa(rosa) = &desk else {
        unreachable!()
    };
    let before = rosa.holdings();
    let (folder, steps) = in_project(&desk);
    let file = folder.join("cluster-steps.yaml");
    fs::write(&file, read(&file).replace("4.19", "4.99")).unwrap();
    let report = steps("doctor").run().exits(1).stdout;
    assert!(
        report.contains("ok    OCM") && report.contains("FAIL  cluster") && report.contains("4.99"),
        "{report}"
    );
    assert_eq!(rosa.holdings(), before);
}

#[test]
fn the_list_marks_what_has_expired_and_whose_it_is() {
    let desk = Desk::rosa();
    desk.up("--name mine").run().ok();
    desk.create("theirs", &format!("--run-uid {RUN_UID}"))
        .run()
        .ok();
    desk.pass_time("mine", 5);
    let table = desk.steps("list --mine").run().ok().stdout;
    let cells: Vec<&str> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(table.lines().count(), 2, "{table}");
    assert_eq!(
        [cells[0], cells[3], &cells[4][..5], cells[5], cells[7]],
        ["mine", "ci", "4.19.", "3", "expired"]
    );
    desk.steps("list -v").run().ok().says("OCM login:");
}

#[test]
fn the_short_help_fits_a_screen() {
    for command in [
        "run",
        "run claim",
        "run rosa",
        "up rosa",
        "list",
        "sweep",
        "doctor",
        "shell",
    ] {
        let help = cmd(&format!("cluster-steps {command} -h"))
            .env("COLUMNS", "80")
            .run()
            .ok()
            .stdout;
        assert!(help.lines().count() <= 40, "{help}");
    }
}

#[test]
fn claims_are_still_found_after_a_switch_to_the_merged_context() {
    let desk = Desk::claim();
    let Desk::Claim(tenant, _) = &desk else {
        unreachable!()
    };
    let own = sandbox::api::saved(&read(&tenant.kubeconfig));
    let steps = |line: &str| desk.steps(line).env("KUBECONFIG", &own).run().ok();
    let current = || {
        kubectl(&own)
            .words("config current-context")
            .run()
            .ok()
            .stdout
    };
    let before = current();

    desk.up("--name dev").run().ok();
    steps("kubeconfig dev --merge");
    kubectl(&own).words("config use-context dev").run().ok();
    assert!(steps("list").stdout.contains("dev"));
    steps("release dev");
    assert!(desk.held().is_empty());
    assert_eq!(current(), before);
}

#[test]
fn a_login_or_a_key_that_is_missing_is_named() {
    let folder = project(
        "clusters:\n  nightly:\n    provider: rosa\n    ocp-version: 4.20\n    credentials: /nowhere/rosa.json\n",
    );
    let steps = |line: &str| cmd(&format!("cluster-steps {line}")).inside(&folder).run();
    steps("list")
        .ok()
        .says("there is no file /nowhere/rosa.json");
    steps("run --credentials /dev/null")
        .exits(2)
        .says("the cluster nightly needs the key machine-type");
}

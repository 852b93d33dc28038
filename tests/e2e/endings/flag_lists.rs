//! `--needs` and `--lenient` each take a list of flags' names.

use sandbox::process::Run;

use super::messages;
use crate::harness::*;
use crate::rosa_harness::*;

/// The ways in which people type a list of two names.
fn lists(first: &str, second: &str) -> [String; 5] {
    [
        format!("{first},{second}"),
        format!("{first}, {second}"),
        format!(" {first} , {second},"),
        format!("{first} {second}"),
        format!("{first}\n{second}\n"),
    ]
}

fn warnings(run: Run) -> String {
    messages(&run.words("--log-format json").run().ok(), "warn")
}

#[test]
fn a_misspelt_name_is_a_warning_and_the_claim_is_still_released() {
    for flag in ["--needs", "--lenient"] {
        let tenant = tenant();
        tenant.create_for_run("demo");
        let line = format!("release-claim --no-wait --run-uid {RUN_UID} {flag} run-uid,timeuot");
        let warnings = warnings(tenant.cmd(&line));
        assert!(warnings.contains("timeuot"), "{flag}: {warnings:?}");
        assert!(tenant.held().is_empty());
    }
}

#[test]
fn a_misspelt_name_is_a_warning_and_the_rosa_cluster_is_still_deleted() {
    let rosa = rosa();
    for flag in ["--needs", "--lenient"] {
        rosa.made("kx-1");
        let warnings = warnings(rosa.delete(&format!("kx-1 --wait {flag} cluster-name,timeuot")));
        assert!(warnings.contains("timeuot"), "{flag}: {warnings:?}");
        assert!(rosa.running().is_empty());
    }
}

#[test]
fn needs_reads_a_list_however_it_is_typed() {
    let tenant = tenant();
    for list in lists("filename", "run-uid") {
        let release = || tenant.cmd("release-claim --needs").arg(&list);
        assert_eq!(warnings(release().arg("--run-uid").arg(RUN_UID)), "");
        release()
            .words("demo --run-uid=")
            .run()
            .exits(2)
            .says("--run-uid");
    }
}

#[test]
fn lenient_reads_a_list_however_it_is_typed() {
    let tenant = tenant();
    for list in lists("timeout", "no-wait") {
        let release = tenant.cmd("release-claim demo --timeout=soon --no-wait=maybe --lenient");
        let warnings = warnings(release.arg(&list));
        assert!(
            warnings.contains("soon") && warnings.contains("maybe"),
            "{list:?}: {warnings}"
        );
        assert_eq!(warnings.lines().count(), 2, "{list:?}: {warnings}");
    }
}

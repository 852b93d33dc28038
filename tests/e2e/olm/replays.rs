//! Every recording, through the real binary.

use super::*;

const OLD_SAMPLE: &str = "sample.v0.1.0";

/// Most of a case's time is spent waiting, so they all run together.
pub fn at_once<T: Sync>(cases: &[T], check: impl Fn(&T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| check(case));
        }
    });
}

#[test]
fn healthy_recordings_succeed() {
    let cases = [
        ("automatic-upgrade", SAMPLE),
        ("broken-catalog-global-excluded", SAMPLE),
        ("bundle-fbc", OLD_SAMPLE),
        ("dependency", "needs-sample.v0.1.0"),
        ("early-subscription", SAMPLE),
        ("extract-content", SAMPLE),
        ("slow-catalog", SAMPLE),
        ("slow-catalog-redial", SAMPLE),
        ("success-nudged", SAMPLE),
        ("success-own-namespace", SAMPLE),
        ("success-pod-address", SAMPLE),
        ("success-redial", SAMPLE),
    ];
    at_once(&cases, |(recording, csv)| {
        let mut replay = Replay::new(&CLUSTER, recording, csv);
        let ended = install(&mut replay, "--stable-for 1s").ok();
        assert_eq!(ended.data()["csv"], *csv, "{recording}");
        ended.says(&format!("{csv}: Succeeded"));
        assert_eq!(replay.catalog().unwrap()["spec"]["address"], Value::Null);
    });
}

#[test]
fn failing_recordings_end_with_their_cause() {
    // Each is played up to a second at which its cause stands, before the script mended it or OLM gave up.
    #[rustfmt::skip]
    let cases = [
        ("broken-catalog-beside", SAMPLE, 50.0, 1, "another catalog"),
        ("broken-catalog-global", SAMPLE, 30.0, 1, "another catalog, openshift-marketplace/broken"),
        ("broken-subscription-beside", SAMPLE, 30.0, 1, "another Subscription, absent, is broken"),
        ("bundle-fbc-folder-mount", OLD_SAMPLE, 10.0, 1, "the catalog keeps crashing"),
        ("bundle-fbc-wrong-name", "sample.guess", 60.0, 1, "its CSV has another name: sample.v0.1.0"),
        ("bundle-image-missing", "no-bundle.v0.1.0", 60.0, 1, "image 127.0.0.1:5000/absent-bundle:v0.1.0 cannot be pulled"),
        ("bundle-image-missing-30s", "no-bundle.v0.1.0", 60.0, 1, "could not unpack the bundle"),
        ("catalog-image-missing", SAMPLE, 30.0, 1, "catalog's image 127.0.0.1:5000/absent:1 cannot be pulled"),
        ("catalog-invalid", SAMPLE, 20.0, 1, "multiple channel heads"),
        ("crash-loop", "crasher.v0.1.0", 52.2, 1, "the operator keeps crashing"),
        ("crash-loop-probed", "crasher-probed.v0.1.0", 54.0, 1, "the operator keeps crashing"),
        ("extract-content-no-cache", SAMPLE, 10.0, 1, "failed to copy /tmp/cache"),
        ("missing-dependency", "needs-absent.v0.1.0", 60.0, 1, "a dependency is missing"),
        ("no-channel", SAMPLE, 60.0, 2, "no such channel"),
        ("no-package", "absent.v0.1.0", 60.0, 2, "no such package"),
        ("no-starting-csv", "sample.v9.9.9", 60.0, 2, "no such version"),
        ("operator-image-missing", "no-image.v0.1.0", 60.0, 1, "operator's image 127.0.0.1:5000/absent:1 cannot be pulled"),
        ("resubscribe", SAMPLE, 60.0, 1, "a CSV without a Subscription"),
        ("two-groups", SAMPLE, 60.0, 1, "has 2 OperatorGroups: group, second"),
        ("unknown-kind", "unknown-kind.v0.1.0", 60.0, 1, "a kind that the cluster lacks"),
        ("unsupported-install-mode", "own-only.v0.1.0", 60.0, 1, "does not support the install mode"),
    ];
    at_once(&cases, |&(recording, csv, seconds, code, cause)| {
        let mut replay = Replay::new(&CLUSTER, recording, csv).until(seconds);
        match recording {
            "bundle-fbc-wrong-name" => {
                replay.offer["channels"][0]["currentCSV"] = "guess.v0.0.0".into()
            }
            // The command's Subscription stands for the second one.
            "resubscribe" => replay.lines.retain(|line| {
                line["object"]["kind"] != "Subscription" || line["t"].as_f64() > Some(34.0)
            }),
            _ => {}
        }
        install(&mut replay, "").exits(code).says(cause);
    });
}

#[test]
fn an_upgrade_is_approved_only_after_the_older_version_has_run() {
    let mut replay = Replay::new(&CLUSTER, "manual-upgrade", SAMPLE);
    let log = install(&mut replay, "--upgrade-from 0.1.0 --stable-for 1s")
        .ok()
        .stderr;
    let (before, after) = log.split_once("Upgrading to sample.v0.2.0").unwrap();
    assert!(before.contains("sample.v0.1.0: Succeeded"), "{log}");
    assert!(after.contains("sample.v0.2.0: Succeeded"), "{log}");
    assert_eq!(
        objects(&replay, "subscriptions")[0]["spec"]["startingCSV"],
        OLD_SAMPLE
    );

    let again = start(
        &CLUSTER.url,
        &replay,
        "--upgrade-from 0.1.0 --stable-for 0s",
    );
    again.finish().ok().says("sample.v0.1.0 is left out");
}

/// The script made its OperatorGroup late. The command makes one at once.
#[test]
fn a_namespace_without_an_operator_group_gets_one() {
    let mut replay = Replay::new(&CLUSTER, "no-group", SAMPLE);
    replay
        .lines
        .retain(|line| line["object"]["kind"] != "OperatorGroup");
    install(&mut replay, "--stable-for 0s --install-mode OwnNamespace").ok();
    let groups = objects(&replay, "operatorgroups");
    assert_eq!(
        groups[0]["spec"],
        json!({"targetNamespaces": [replay.namespace]})
    );
}

/// As in the recording `no-catalog`, in which nothing happens while the catalog is absent.
#[test]
fn a_catalog_that_the_cluster_lacks_is_named() {
    let namespace = CLUSTER.new_namespace();
    cmd(&format!(
        "install-operator --catalog-source {namespace}/catalog"
    ))
    .env("KUBECONFIG", saved(&CLUSTER.kubeconfig()))
    .run()
    .exits(2)
    .says(&format!("there is no CatalogSource {namespace}/catalog"));
}

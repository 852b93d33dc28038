use std::time::Duration;

use super::recording::{Recording, WINDOW, folder};
use crate::olm::assist::{Action, Assistant};
use crate::olm::fault::Cause::{self, *};
use crate::olm::goal::Server;
use crate::olm::judge::{Judge, Verdict};

const SAMPLE: &str = "sample.v0.2.0";
const OLD_SAMPLE: &str = "sample.v0.1.0";

const HEALTHY: [(&str, &str); 14] = [
    ("automatic-upgrade", SAMPLE),
    ("broken-catalog-global-excluded", SAMPLE),
    ("bundle-fbc", OLD_SAMPLE),
    ("dependency", "needs-sample.v0.1.0"),
    ("early-subscription", SAMPLE),
    ("extract-content", SAMPLE),
    ("manual-upgrade", SAMPLE),
    ("slow-catalog", SAMPLE),
    ("slow-catalog-redial", SAMPLE),
    ("success", SAMPLE),
    ("success-nudged", SAMPLE),
    ("success-own-namespace", SAMPLE),
    ("success-pod-address", SAMPLE),
    ("success-redial", SAMPLE),
];

/// The recording, the wanted CSV, a text of the event that is the first lasting signal, the cause, and what it names.
#[rustfmt::skip]
const FAILING: [(&str, &str, &str, Cause, &str); 23] = [
    ("broken-catalog-beside", SAMPLE, "catalogsource broken-catalog-beside/broken", OtherCatalog, "absent:1"),
    ("broken-catalog-global", SAMPLE, "ErrorPreventedResolution", OtherCatalog, "openshift-marketplace/broken"),
    ("broken-subscription-beside", SAMPLE, "ResolutionFailed", OtherSubscription, "Subscription, absent,"),
    ("bundle-fbc-folder-mount", OLD_SAMPLE, "terminated", CatalogCrash, "container opm"),
    ("bundle-fbc-wrong-name", "sample.guess", "bundleLookups", MisnamedBundle, OLD_SAMPLE),
    ("bundle-image-missing", "no-bundle.v0.1.0", "ErrImagePull", BundleImage, "absent-bundle:v0.1.0"),
    ("bundle-image-missing-30s", "no-bundle.v0.1.0", "ErrImagePull", BundleImage, "absent-bundle:v0.1.0"),
    ("catalog-image-missing", SAMPLE, "ErrImagePull", CatalogImage, "absent:1"),
    ("catalog-invalid", SAMPLE, "terminated", CatalogCrash, "registry-server"),
    ("crash-loop", "crasher.v0.1.0", "\"exitCode\":1", CrashLoop, "container manager"),
    ("crash-loop-probed", "crasher-probed.v0.1.0", "\"exitCode\":1", CrashLoop, "container manager"),
    ("extract-content-no-cache", SAMPLE, "failed to copy", CatalogCrash, "extract-content"),
    ("missing-dependency", "needs-absent.v0.1.0", "ResolutionFailed", MissingDependency, "package: absent"),
    ("no-catalog", SAMPLE, "Subscription", NoCatalog, "no-catalog/catalog"),
    ("no-channel", SAMPLE, "ResolutionFailed", NoChannel, "channel absent"),
    ("no-group", SAMPLE, "CatalogSource", NoGroup, "no OperatorGroup"),
    ("no-package", "absent.v0.1.0", "ResolutionFailed", NoPackage, "package absent"),
    ("no-starting-csv", "sample.v9.9.9", "ResolutionFailed", NoVersion, "sample.v9.9.9"),
    ("operator-image-missing", "no-image.v0.1.0", "ErrImagePull", OperatorImage, "absent:1"),
    ("resubscribe", SAMPLE, "is not referenced", OrphanedCsv, SAMPLE),
    ("two-groups", SAMPLE, "\"name\":\"group\"", SeveralGroups, "second"),
    ("unknown-kind", "unknown-kind.v0.1.0", "retrying execution", UnknownKind, "ServiceMonitor"),
    ("unsupported-install-mode", "own-only.v0.1.0", "UnsupportedOperatorGroup", InstallMode, "AllNamespaces"),
];

#[test]
fn every_recording_is_judged() {
    let files = std::fs::read_dir(folder()).unwrap();
    let paths = files.map(|file| file.unwrap().path());
    let recordings = paths.filter(|path| path.extension().unwrap() == "jsonl");
    assert_eq!(recordings.count(), HEALTHY.len() + FAILING.len());
}

#[tokio::test(start_paused = true)]
async fn a_healthy_install_never_fails_and_ends_one_window_after_its_last_csv_succeeds() {
    for (name, csv) in HEALTHY {
        let recording = Recording::load(name, csv);
        let failure = recording.find(0.0, |verdict| matches!(verdict, Verdict::Failed(_)));
        assert_eq!(failure.await, None, "{name}");
        let successes = recording.lines.iter().filter(|line| {
            let object = &line["object"];
            object["kind"] == "ClusterServiceVersion" && object["status"]["phase"] == "Succeeded"
        });
        let due = successes.map(super::recording::time).fold(0.0, f64::max) + WINDOW;
        // With a dependency, the plan is completed later still.
        let due = due.max(recording.first(r#""phase":"Complete""#));
        let (at, _) = recording.outcome(0.0).await.expect(name);
        assert!(
            (due - 0.01..due + 0.5).contains(&at),
            "{name} ended at {at}, not at {due}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failing_install_gets_its_cause_within_15_seconds_of_the_first_signal() {
    for (name, csv, signal, cause, detail) in FAILING {
        let mut recording = Recording::load(name, csv);
        let mut start = 0.0;
        match name {
            // The script's own pod, which it did not label as we do.
            "bundle-fbc-folder-mount" => {
                let label = r#""labels":{"cluster-steps/catalog":"catalog"}"#;
                recording = recording.with(r#""labels":{}"#, label);
            }
            "bundle-fbc-wrong-name" => recording.operator().csv = "guess.v0.0.0".into(),
            // The second Subscription is the one that fails.
            "resubscribe" => start = 34.0,
            _ => {}
        }
        let Some((at, Verdict::Failed(fault))) = recording.outcome(start).await else {
            panic!("{name} did not fail");
        };
        assert_eq!(fault.cause, cause, "{name}: {fault:?}");
        assert!(fault.message.contains(detail), "{name}: {fault:?}");
        let delay = at - recording.first(signal);
        assert!((0.0..15.0).contains(&delay), "{name} took {delay}");
    }
}

#[tokio::test(start_paused = true)]
async fn stale_conditions_do_not_fail_an_install_whose_cause_was_mended() {
    for (name, mended) in [
        ("no-catalog", 30.4),
        ("broken-subscription-beside", 31.0),
        ("broken-catalog-global", 32.7),
    ] {
        let outcome = Recording::load(name, SAMPLE).outcome(mended).await;
        assert!(
            matches!(outcome, Some((_, Verdict::Done))),
            "{name}: {outcome:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_registry_that_is_down_is_waited_for() {
    for (name, csv) in [
        ("catalog-image-missing", SAMPLE),
        ("operator-image-missing", "no-image.v0.1.0"),
    ] {
        let recording = Recording::load(name, csv)
            .with("code = NotFound", "code = Unknown")
            .with(": not found", ": 503 Service Unavailable");
        assert_eq!(recording.outcome(0.0).await, None, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_old_kubelet_s_bare_back_off_does_not_hide_the_error() {
    let mut recording = Recording::load("catalog-image-missing", SAMPLE);
    let signal = recording.first("ErrImagePull");
    let mut back_off = recording
        .lines
        .iter()
        .find(|line| line.to_string().contains("ErrImagePull"))
        .unwrap()
        .clone();
    back_off["t"] = (signal + 1.0).into();
    back_off["object"]["status"]["containerStatuses"][0]["state"]["waiting"] = serde_json::json!({
        "reason": "ImagePullBackOff",
        "message": "Back-off pulling image \"127.0.0.1:5000/absent:1\"",
    });
    recording
        .lines
        .retain(|line| super::recording::time(line) <= signal);
    recording
        .lines
        .extend([back_off, serde_json::json!({"t": signal + 15.0})]);
    let outcome = recording.outcome(0.0).await;
    assert!(
        matches!(outcome, Some((_, Verdict::Failed(fault))) if fault.message.ends_with("not found"))
    );
}

#[test]
fn time_out_of_sight_counts_for_nothing() {
    for (name, csv) in [("success", SAMPLE), ("no-channel", SAMPLE)] {
        let recording = Recording::load(name, csv);
        let seen = recording.at(recording.end());
        let mut judge = Judge::default();
        let is_pending = |judge: &mut Judge, seconds| {
            let verdict = judge.verdict(&recording.goal, &seen, Duration::from_secs(seconds));
            matches!(verdict, Verdict::Pending(_))
        };
        assert!(is_pending(&mut judge, 0));
        judge.lose_sight();
        assert!(is_pending(&mut judge, 100));
        assert!(!is_pending(&mut judge, 115));
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_the_cluster_has_passed_is_refused() {
    let mut recording = Recording::load("manual-upgrade", OLD_SAMPLE);
    recording.operator().newer_csvs = vec![SAMPLE.into()];
    assert!(matches!(
        recording.outcome(0.0).await,
        Some((_, Verdict::Done))
    ));
    let outcome = recording.outcome(47.0).await;
    assert!(matches!(outcome, Some((_, Verdict::Failed(fault))) if fault.cause == PastVersion));
}

/// What the assistant would do at each of these times.
fn actions(recording: &Recording, times: &[f64]) -> Vec<Vec<Action>> {
    let mut assistant = Assistant::default();
    let at = |time: &f64| {
        let now = Duration::from_secs_f64(*time);
        assistant.actions(&recording.goal, &recording.at(*time), now)
    };
    times.iter().map(at).collect()
}

#[test]
fn only_plans_up_to_the_wanted_version_are_approved() {
    let approvals = |recording: &Recording| {
        let all = actions(recording, &[27.0, 42.0]).into_iter().flatten();
        all.filter(|action| matches!(action, Action::Approve { .. }))
            .count()
    };
    assert_eq!(approvals(&Recording::load("manual-upgrade", SAMPLE)), 2);
    let mut old = Recording::load("manual-upgrade", OLD_SAMPLE);
    old.operator().newer_csvs = vec![SAMPLE.into()];
    assert_eq!(approvals(&old), 1);
}

#[test]
fn the_pod_s_address_is_lent_until_the_operator_runs() {
    let mut recording = Recording::load("success-pod-address", SAMPLE);
    let before = recording.first("Running") + 0.01;
    let times = [before, 12.0, 14.0, 15.5];
    let [lent, ready, planned, later] = &actions(&recording, &times)[..] else {
        unreachable!();
    };
    assert_eq!(*lent, [Action::Dial(Some("10.88.0.98:50051".into()))]);
    assert_eq!(*ready, []);
    assert_eq!(*planned, []);
    assert_eq!(*later, [Action::Dial(None)]);

    recording.goal.server = Server::Existing;
    assert_eq!(actions(&recording, &[before]), [[]]);
}

#[test]
fn no_address_is_lent_while_a_slow_olm_still_sets_the_catalog_up() {
    let mut recording = Recording::load("success-pod-address", SAMPLE);
    let running = recording.first("Running") + 0.01;
    recording.lines.retain(|line| {
        let object = &line["object"];
        object["kind"] != "CatalogSource" || object["status"].is_null()
    });
    assert_eq!(recording.at(running).catalogs.len(), 1);
    assert_eq!(actions(&recording, &[running]), [[]]);
}

#[test]
fn a_finished_unpack_job_brings_a_new_nudge() {
    let recording = Recording::load("success-own-namespace", SAMPLE);
    let complete = recording.first(r#""type":"Complete""#);
    let nudges = actions(&recording, &[complete - 0.5, complete]);
    assert!(
        matches!(nudges[1][..], [Action::Nudge { .. }]),
        "{nudges:?}"
    );
    assert_eq!(nudges[0], []);
}

use std::rc::Rc;

use serde_json::{Value, json};

use super::super::objects::examples::{object, operator};
use super::*;

fn version(state: &str, desired: &str, conditions: &Value) -> ClusterVersion {
    let status = json!({
        "desired": {"version": desired},
        "history": [{"state": state, "version": "4.20.0"}],
        "conditions": conditions,
    });
    object("version", &status)
}

fn node(ready: &str) -> Rc<Node> {
    let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
    Rc::new(object("worker", &status))
}

fn only(names: &[&str]) -> Policy {
    Policy {
        only: names.iter().map(|name| name.to_string()).collect(),
        ..Policy::default()
    }
}

/// What fails on a cluster with a healthy dns, a degraded ingress and one ready node of two.
fn failing(policy: &Policy, rollout: Option<&str>) -> Vec<String> {
    let operators = Snapshot::from([
        ("dns".into(), Rc::new(operator("dns", "TFF"))),
        ("ingress".into(), Rc::new(operator("ingress", "TFT"))),
    ]);
    let mut versions = Snapshot::new();
    if let Some(state) = rollout {
        let version = version(state, "4.20.0", &Value::Null);
        versions.insert("version".into(), Rc::new(version));
    }
    let nodes = Snapshot::from([("a".into(), node("True")), ("b".into(), node("Unknown"))]);
    let checks = policy.assess(&operators, &versions, &nodes);
    assert!(!checks.is_empty());
    let failing = checks.iter().filter(|check| !check.passes);
    failing
        .map(|check| format!("{}: {}", check.name, check.state))
        .collect()
}

#[test]
fn an_operator_is_described_by_its_faults() {
    for (letters, state, is_healthy, is_available) in [
        ("TFF", "healthy", true, true),
        ("TTF", "Progressing", false, true),
        ("FTT", "Unavailable, Degraded, Progressing", false, false),
        ("UFF", "Available=Unknown", false, false),
        ("TF", "Degraded=Unknown", false, true),
        ("", "no status yet", false, false),
    ] {
        let operator = operator("dns", letters);
        let check = Check::operator(&operator, Requirement::Healthy);
        assert_eq!((check.state.as_str(), check.passes), (state, is_healthy));
        let check = Check::operator(&operator, Requirement::Available);
        assert_eq!(check.passes, is_available, "{letters}");
    }
}

#[test]
fn only_the_messages_of_faults_are_kept_and_each_once() {
    let conditions = json!([
        {"type": "Available", "status": "True", "message": "all is well"},
        {"type": "Degraded", "status": "True", "message": "no pods"},
        {"type": "Progressing", "status": "True", "message": "no pods\n"},
    ]);
    let operator = object("dns", &json!({"conditions": conditions}));
    let check = Check::operator(&operator, Requirement::Healthy);
    assert_eq!(check.message.as_deref(), Some("no pods"));
}

#[test]
fn a_rollout_is_done_when_the_desired_version_is_complete_and_at_rest() {
    let progressing = json!([{"type": "Progressing", "status": "True"}]);
    let passes = |version: ClusterVersion| Check::rollout(&version).passes;
    assert!(passes(version("Completed", "4.20.0", &Value::Null)));
    assert!(passes(version("Completed", "", &Value::Null)));
    assert!(!passes(version("Partial", "4.20.0", &Value::Null)));
    assert!(!passes(version("Completed", "4.20.1", &Value::Null)));
    assert!(!passes(version("Completed", "4.20.0", &progressing)));
    assert!(!passes(object("version", &Value::Null)));
}

#[test]
fn a_stuck_rollout_gives_its_cause_first() {
    let message = |failing: &str| {
        let conditions = json!([
            {"type": "Progressing", "status": "True", "message": "Working towards 4.20.0"},
            {"type": "Failing", "status": failing, "message": "dns is down"},
        ]);
        Check::rollout(&version("Partial", "4.20.0", &conditions)).message
    };
    assert_eq!(
        message("True").unwrap(),
        "Failing=True: dns is down\nWorking towards 4.20.0"
    );
    assert_eq!(message("False").unwrap(), "Working towards 4.20.0");
}

#[test]
fn by_default_every_operator_and_the_rollout_count() {
    let policy = Policy::default();
    assert_eq!(failing(&policy, None), ["ingress: Degraded"]);
    assert_eq!(
        failing(&policy, Some("Partial")),
        ["ingress: Degraded", "clusterversion: rolling out"]
    );
}

#[test]
fn what_only_names_must_appear() {
    assert!(failing(&only(&["dns"]), None).is_empty());
    assert_eq!(failing(&only(&["dns", "dsn"]), None), ["dsn: not found"]);
}

#[test]
fn the_rollout_can_be_all_that_counts() {
    let policy = only(&["clusterversion"]);
    assert!(failing(&policy, Some("Completed")).is_empty());
    assert_eq!(
        failing(&policy, Some("Partial")),
        ["clusterversion: rolling out"]
    );
    assert_eq!(failing(&policy, None), ["clusterversion: not found"]);
}

#[test]
fn ignoring_everything_does_not_make_a_cluster_healthy() {
    let policy = Policy {
        ignore: vec!["dns".into(), "ingress".into(), "clusterversion".into()],
        ..Policy::default()
    };
    assert_eq!(failing(&policy, Some("Partial")), ["operators: none found"]);
}

#[test]
fn only_ready_nodes_count() {
    let with_nodes = |min_nodes| Policy {
        min_nodes,
        ..only(&["dns"])
    };
    assert!(failing(&with_nodes(1), None).is_empty());
    assert_eq!(failing(&with_nodes(2), None), ["nodes: 1 of 2 ready"]);
}

//! What healthy means: objects in, one verdict per thing that must hold out.

use serde_json::Value;

use crate::input;
use crate::json::Fields;
use crate::k8s::{Condition, Object, Snapshot};

pub(super) const ROLLOUT: &str = "clusterversion";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Requirement {
    /// Available, not Progressing and not Degraded
    #[default]
    Healthy,
    /// Available, whatever else
    Available,
}

#[derive(clap::Args, Default)]
pub(super) struct Policy {
    /// Operators to leave out, comma-separated; `clusterversion` leaves out the rollout
    #[arg(long, value_name = "NAMES")]
    pub(super) ignore: Vec<String>,
    /// The only operators that count, comma-separated; each must appear
    #[arg(long, value_name = "NAMES")]
    pub(super) only: Vec<String>,
    /// What an operator must be
    #[arg(long, value_name = "STATE", default_value = "healthy", ignore_case = true)]
    pub(super) require: Requirement,
    /// Also wait for this many ready nodes
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) min_nodes: usize,
}

/// One operator, the rollout, or the nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Check {
    pub(crate) name: String,
    pub(crate) is_operator: bool,
    pub(crate) passes: bool,
    pub(crate) state: String,
    pub(crate) message: String,
}

impl Check {
    fn other(name: &str, passes: bool, state: &str, message: &str) -> Self {
        Self { name: name.into(), is_operator: false, passes, state: state.into(), message: message.into() }
    }

    pub(crate) fn operator(operator: &Value, require: Requirement) -> Self {
        let wanted = [("Available", "True"), ("Degraded", "False"), ("Progressing", "False")];
        let faults: Vec<Condition> = wanted
            .iter()
            .map(|(name, good)| (operator.condition(name), good))
            .filter(|(c, good)| c.status != **good)
            .map(|(c, _)| c)
            .collect();
        let word = |fault: &Condition| match fault.status.as_str() {
            "True" => fault.name.clone(),
            "False" => "Unavailable".to_owned(),
            _ => format!("{}=Unknown", fault.name),
        };
        let state = match faults.as_slice() {
            [] => "healthy".to_owned(),
            _ if operator.conditions().is_empty() => "no status yet".to_owned(),
            _ => faults.iter().map(word).collect::<Vec<_>>().join(", "),
        };
        let mut messages: Vec<&str> =
            faults.iter().map(|fault| fault.message.as_str()).filter(|m| !m.is_empty()).collect();
        messages.dedup();
        let passes = match require {
            Requirement::Healthy => faults.is_empty(),
            Requirement::Available => operator.condition("Available").is_true(),
        };
        Self { name: operator.name().into(), is_operator: true, passes, state, message: messages.join("\n") }
    }

    fn rollout(version: &Value) -> Self {
        let progress = version.condition("Progressing");
        let (latest, desired) = (version.text("/status/history/0/version"), version.text("/status/desired/version"));
        let is_done = version.text("/status/history/0/state") == "Completed"
            && (desired.is_empty() || desired == latest)
            && !progress.is_true();
        if is_done {
            Self::other(ROLLOUT, true, "rolled out", "")
        } else {
            Self::other(ROLLOUT, false, "rolling out", &progress.message)
        }
    }
}

/// Why a node is not ready, if it is not.
pub(crate) fn node_trouble(node: &Value) -> Option<String> {
    let ready = node.condition("Ready");
    (!ready.is_true()).then(|| {
        format!("{}: {}", node.name(), if ready.status.is_empty() { "no status yet".into() } else { ready.to_string() })
    })
}

pub(super) fn names(lists: &[String]) -> Vec<&str> {
    lists.iter().flat_map(|list| input::items(list)).collect()
}

impl Policy {
    pub(super) fn assess(&self, operators: &Snapshot, versions: &Snapshot, nodes: &Snapshot) -> Vec<Check> {
        let (ignored, only) = (names(&self.ignore), names(&self.only));
        let counts = |name: &str| !ignored.contains(&name) && (only.is_empty() || only.contains(&name));
        let counted = operators.values().filter(|operator| counts(operator.name()));
        let mut checks: Vec<Check> = counted.map(|operator| Check::operator(operator, self.require)).collect();
        for missing in only.iter().filter(|name| !operators.contains_key(**name) && **name != ROLLOUT) {
            let check =
                Check::other(missing, false, "not found", "--only names it, but the cluster has no such operator");
            checks.push(Check { is_operator: true, ..check });
        }
        if checks.is_empty() {
            checks.push(Check::other("operators", false, "none found", ""));
        }
        if !ignored.contains(&ROLLOUT) {
            checks.extend(versions.values().next().map(|version| Check::rollout(version)));
        }
        if self.min_nodes > 0 {
            let ready = nodes.values().filter(|node| node_trouble(node).is_none()).count();
            checks.push(Check::other(
                "nodes",
                ready >= self.min_nodes,
                &format!("{ready} of {} ready", self.min_nodes),
                "",
            ));
        }
        checks
    }
}

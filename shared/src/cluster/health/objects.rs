//! The parts of OpenShift's objects that say how the cluster is doing.

use jiff::Timestamp;
use serde::Deserialize;

use crate::base::json::null_as_empty;
use crate::clients::k8s::{Collection, Condition, Conditions, Metadata, Resource};

pub(crate) fn config_collection(kind: &str, plural: &str) -> Collection {
    Resource::new("config.openshift.io/v1", kind, plural, false).everywhere()
}

/// An object that is judged by its status.
#[derive(Deserialize)]
#[serde(bound = "S: Default + Deserialize<'de>")]
pub(crate) struct Object<S> {
    pub(super) metadata: Metadata,
    /// Empty until the object's controller first reports.
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(super) status: S,
}

pub(crate) type ClusterOperator = Object<OperatorStatus>;
pub(crate) type ClusterVersion = Object<VersionStatus>;
pub(crate) type Node = Object<NodeStatus>;

#[derive(Default, Deserialize)]
pub(crate) struct OperatorStatus {
    #[serde(default)]
    pub(super) conditions: Conditions,
}

impl ClusterOperator {
    pub(super) fn collection() -> Collection {
        config_collection("ClusterOperator", "clusteroperators")
    }
}

#[derive(Default, Deserialize)]
pub(crate) struct VersionStatus {
    desired: Option<Release>,
    /// The newest comes first.
    #[serde(default, deserialize_with = "null_as_empty")]
    history: Vec<Update>,
    #[serde(default)]
    conditions: Conditions,
}

#[derive(Deserialize)]
struct Release {
    version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Update {
    state: UpdateState,
    completion_time: Option<Timestamp>,
    version: Option<String>,
}

#[derive(PartialEq, Eq, Deserialize)]
enum UpdateState {
    Completed,
    #[serde(other)]
    Other,
}

impl ClusterVersion {
    pub(super) fn collection() -> Collection {
        config_collection("ClusterVersion", "clusterversions")
    }

    pub(crate) fn path() -> String {
        Self::collection().item("version")
    }

    /// The version that was installed last, or is being installed.
    pub(super) fn latest(&self) -> Option<&str> {
        self.status.history.first()?.version.as_deref()
    }

    /// OpenShift leaves it empty when it knows only the release's image.
    pub(crate) fn desired(&self) -> Option<&str> {
        let version = self.status.desired.as_ref()?.version.as_deref();
        version.filter(|version| !version.is_empty())
    }

    pub(super) fn is_rolled_out(&self) -> bool {
        let Some(update) = self.status.history.first() else {
            return false;
        };
        let is_desired = self.desired().is_none() || self.desired() == self.latest();
        update.state == UpdateState::Completed
            && is_desired
            && !self.status.conditions.is_true("Progressing")
    }

    /// When the last rollout ended, if the cluster says so.
    pub(super) fn rolled_out_at(&self) -> Option<Timestamp> {
        let completed = self.status.history.first()?.completion_time;
        let progressing = self.status.conditions.get("Progressing");
        completed.max(progressing.and_then(|condition| condition.last_transition_time))
    }

    pub(super) fn progress(&self) -> Option<&str> {
        self.status.conditions.get("Progressing")?.message()
    }

    /// The condition that says why a rollout is stuck.
    pub(super) fn failure(&self) -> Option<&Condition> {
        let failing = self.status.conditions.get("Failing");
        // "Unknown" with a message is how OpenShift reports an operator that is slow to update.
        failing.filter(|it| it.is_true() || (!it.is_false() && it.message().is_some()))
    }
}

#[derive(Default, Deserialize)]
pub(crate) struct NodeStatus {
    #[serde(default)]
    pub(super) conditions: Conditions,
}

impl Node {
    pub(super) fn collection() -> Collection {
        Resource::nodes().everywhere()
    }

    /// Its name and why it is not ready, or `None` if it is ready.
    pub(crate) fn problem(&self) -> Option<String> {
        let name = &self.metadata.name;
        match self.status.conditions.get("Ready") {
            Some(ready) if ready.is_true() => None,
            Some(ready) => Some(format!("{name}: {ready}")),
            None => Some(format!("{name}: no status yet")),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Console {
    pub(super) status: ConsoleStatus,
}

#[derive(Deserialize)]
pub(super) struct ConsoleStatus {
    #[serde(rename = "consoleURL")]
    pub(super) url: String,
}

impl Console {
    pub(super) fn path() -> String {
        config_collection("Console", "consoles").item("cluster")
    }
}

#[cfg(test)]
pub(super) mod examples {
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;

    pub(crate) fn object<T: DeserializeOwned>(name: &str, status: &Value) -> T {
        let object = json!({"metadata": {"name": name, "uid": "1"}, "status": status});
        serde_json::from_value(object).unwrap()
    }

    /// `letters` are the first letters of Available, Progressing and Degraded; "" is no status at all.
    pub(crate) fn operator(name: &str, letters: &str) -> ClusterOperator {
        let mut conditions = Vec::new();
        let kinds = ["Available", "Progressing", "Degraded"];
        for (kind, letter) in kinds.iter().zip(letters.chars()) {
            let status = match letter {
                'T' => "True",
                'F' => "False",
                _ => "Unknown",
            };
            conditions.push(json!({"type": kind, "status": status}));
        }
        object(name, &json!({"conditions": conditions}))
    }
}

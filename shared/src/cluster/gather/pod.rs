//! The parts of a Pod that say whether it is well, and which logs it has.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::base::json::null_as_empty;
use crate::clients::k8s::{Condition, Conditions};

#[derive(Deserialize)]
pub(super) struct Pod {
    metadata: PodName,
    #[serde(default, deserialize_with = "null_as_empty")]
    status: PodStatus,
}

#[derive(Deserialize)]
struct PodName {
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodStatus {
    phase: Option<String>,
    reason: Option<String>,
    #[serde(default)]
    conditions: Conditions,
    #[serde(default, deserialize_with = "null_as_empty")]
    init_container_statuses: Vec<ContainerStatus>,
    #[serde(default, deserialize_with = "null_as_empty")]
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    state: Option<ContainerState>,
    last_state: Option<ContainerState>,
}

#[derive(Deserialize)]
struct ContainerState {
    waiting: Option<StateDetail>,
    running: Option<IgnoredAny>,
    terminated: Option<StateDetail>,
}

#[derive(Deserialize)]
struct StateDetail {
    reason: Option<String>,
}

impl ContainerState {
    fn has_run(&self) -> bool {
        self.running.is_some() || self.terminated.is_some()
    }

    fn problem(&self) -> Option<&str> {
        let detail = self.waiting.as_ref().or(self.terminated.as_ref())?;
        let reason = detail.reason.as_deref();
        reason.filter(|reason| *reason != "Completed")
    }
}

/// The log of one run of a container.
#[derive(Serialize, Deserialize)]
pub(super) struct ContainerLog {
    pub(super) namespace: String,
    pub(super) pod: String,
    pub(super) container: String,
    /// Whether it is the run before the last restart.
    pub(super) is_previous: bool,
}

impl Pod {
    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        let init_containers = self.status.init_container_statuses.iter();
        init_containers.chain(&self.status.container_statuses)
    }

    /// Its name and what is wrong with it, or `None` if it is ready or has succeeded.
    pub(super) fn problem(&self) -> Option<String> {
        let status = &self.status;
        let phase = status.phase.as_deref().unwrap_or("Unknown");
        if phase == "Succeeded" || (phase == "Running" && status.conditions.is_true("Ready")) {
            return None;
        }
        let scheduling = status.conditions.get("PodScheduled");
        let reason = self
            .containers()
            .find_map(|container| container.state.as_ref()?.problem())
            .or(status.reason.as_deref())
            .or(scheduling.and_then(Condition::message))
            .unwrap_or("not ready");
        let PodName { namespace, name } = &self.metadata;
        Some(format!("{namespace}/{name}: {phase}, {reason}"))
    }

    pub(super) fn logs(&self) -> Vec<ContainerLog> {
        let mut logs = Vec::new();
        for container in self.containers() {
            for (state, is_previous) in [(&container.state, false), (&container.last_state, true)] {
                if state.as_ref().is_some_and(ContainerState::has_run) {
                    logs.push(ContainerLog {
                        namespace: self.metadata.namespace.clone(),
                        pod: self.metadata.name.clone(),
                        container: container.name.clone(),
                        is_previous,
                    });
                }
            }
        }
        logs
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(status: Value) -> Pod {
        let pod = json!({"metadata": {"namespace": "shop", "name": "db"}, "status": status});
        serde_json::from_value(pod).unwrap()
    }

    fn crashing() -> Pod {
        pod(json!({
            "phase": "Running",
            "initContainerStatuses": [
                {"name": "init", "state": {"terminated": {"reason": "Completed"}}, "lastState": {}},
            ],
            "containerStatuses": [{
                "name": "main",
                "state": {"waiting": {"reason": "CrashLoopBackOff"}},
                "lastState": {"terminated": {}},
            }],
        }))
    }

    #[test]
    fn a_pod_that_is_ready_or_has_succeeded_is_well() {
        let ready = json!([{"type": "Ready", "status": "True"}]);
        let running = pod(json!({"phase": "Running", "conditions": ready}));
        assert_eq!(running.problem(), None);
        assert_eq!(pod(json!({"phase": "Succeeded"})).problem(), None);
    }

    #[test]
    fn the_most_exact_reason_is_given() {
        let no_room = json!([{"type": "PodScheduled", "status": "False", "message": "no room"}]);
        for (pod, problem) in [
            (crashing(), "Running, CrashLoopBackOff"),
            (
                pod(json!({"phase": "Failed", "reason": "Evicted"})),
                "Failed, Evicted",
            ),
            (
                pod(json!({"phase": "Pending", "conditions": no_room})),
                "Pending, no room",
            ),
            (pod(json!({"phase": "Running"})), "Running, not ready"),
        ] {
            assert_eq!(pod.problem(), Some(format!("shop/db: {problem}")));
        }
    }

    #[test]
    fn only_a_container_that_has_run_has_a_log() {
        let logs = crashing().logs();
        let logs = logs.iter().map(|log| (&*log.container, log.is_previous));
        assert_eq!(Vec::from_iter(logs), [("init", false), ("main", true)]);
    }
}

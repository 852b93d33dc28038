//! The parts of a Pod that say whether it is well, and which logs it has.

use serde::Deserialize;

use super::container_log::ContainerLog;
use super::finding::{Finding, Rank, Subject};
use super::last_words;
use crate::base::json::null_as_empty;
use crate::clients::k8s::Condition;
use crate::clients::k8s::pod_status::{ContainerStatus, Exit, PodStatus};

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

/// The reasons for which a container waits on any cluster.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

/// Why a container waits, or why it has ended before its work was done.
fn reason_of(container: &ContainerStatus) -> Option<&str> {
    let exit = container.state.terminated.as_ref();
    let reason = container
        .waiting_reason()
        .or_else(|| exit?.reason.as_deref());
    reason.filter(|reason| *reason != "Completed")
}

fn has_fault(container: &ContainerStatus) -> bool {
    reason_of(container).is_some_and(|reason| !STARTING.contains(&reason))
}

/// Its latest run that failed, and whether that was before a restart. A later success makes up for it.
fn failure_of(container: &ContainerStatus) -> Option<(&Exit, bool)> {
    let (exit, is_previous) = match &container.state.terminated {
        Some(exit) => (exit, false),
        None => (container.last_state.terminated.as_ref()?, true),
    };
    (exit.exit_code != 0).then_some((exit, is_previous))
}

/// Why it cannot start, or how it ended.
fn detail_of(container: &ContainerStatus) -> Option<String> {
    let failure = failure_of(container);
    if let Some(message) = container.waiting_message()
        && (reason_of(container) != Some("CrashLoopBackOff") || failure.is_none())
    {
        return Some(message.into());
    }
    let (exit, _) = failure?;
    let (name, code) = (&container.name, exit.exit_code);
    let mut detail = format!("container {name} exited with {code}");
    if let Some(reason) = exit.reason.as_ref().filter(|reason| *reason != "Error") {
        detail += &format!(" ({reason})");
    }
    if let Some(message) = &exit.message {
        detail += &format!(": {}", last_words::gist(message));
    }
    Some(detail)
}

/// Whether a namespace belongs to Kubernetes or OpenShift, and so not to a test.
pub(super) fn is_platform(namespace: &str) -> bool {
    let has_prefix = namespace.starts_with("kube-") || namespace.starts_with("openshift-");
    has_prefix && namespace != "openshift-operators"
}

impl Pod {
    pub(super) fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    fn phase(&self) -> &str {
        self.status.phase.as_deref().unwrap_or("Unknown")
    }

    fn crashed_container(&self) -> Option<&ContainerStatus> {
        self.status.containers().find(|it| failure_of(it).is_some())
    }

    /// What is wrong with it, or `None` if it is ready or has succeeded.
    pub(super) fn problem(&self) -> Option<Finding> {
        let (status, phase) = (&self.status, self.phase());
        if phase == "Succeeded" || (phase == "Running" && status.conditions.is_true("Ready")) {
            return None;
        }
        let faulty = status.containers().find(|container| has_fault(container));
        let culprit = faulty.or_else(|| self.crashed_container());
        let scheduling = status.conditions.get("PodScheduled");
        let unschedulable = scheduling.and_then(Condition::message);
        let reason = (status.reason.as_deref())
            .or(culprit.and_then(reason_of))
            .or(unschedulable)
            .or(status.containers().find_map(reason_of))
            .unwrap_or("not ready");
        let mut state = format!("{phase}, {reason}");
        if let Some(detail) = status.message.clone().or_else(|| detail_of(culprit?)) {
            state += &format!(": {detail}");
        }
        let rank = if phase == "Failed" {
            Rank::FailedPod
        } else if culprit.is_some() || unschedulable.is_some() {
            Rank::StuckPod
        } else {
            Rank::UnreadyPod
        };
        Some(self.finding(rank, &state, culprit))
    }

    /// A pod without a readiness probe is ready between its crashes.
    pub(super) fn earlier_crash(&self) -> Option<Finding> {
        if self.phase() != "Running" || is_platform(self.namespace()) {
            return None;
        }
        let container = self.crashed_container()?;
        let state = format!("ready now, but {}", detail_of(container)?);
        Some(self.finding(Rank::EarlierCrash, &state, Some(container)))
    }

    fn finding(&self, rank: Rank, state: &str, culprit: Option<&ContainerStatus>) -> Finding {
        let PodName { namespace, name } = &self.metadata;
        let failed_run = culprit.and_then(|container| {
            let (_, is_previous) = failure_of(container)?;
            Some(self.log(container, is_previous))
        });
        Finding {
            rank: rank.unless_platform(is_platform(namespace)),
            text: format!("Pod {namespace}/{name}: {state}"),
            subject: Some(Subject::new("Pod", Some(namespace), name)),
            logs: Vec::from_iter(failed_run),
        }
    }

    fn log(&self, container: &ContainerStatus, is_previous: bool) -> ContainerLog {
        ContainerLog {
            namespace: self.metadata.namespace.clone(),
            pod: self.metadata.name.clone(),
            container: container.name.clone(),
            is_previous,
        }
    }

    pub(super) fn logs(&self) -> Vec<ContainerLog> {
        let mut logs = Vec::new();
        for container in self.status.containers() {
            for (state, is_previous) in [(&container.state, false), (&container.last_state, true)] {
                if state.running.is_some() || state.terminated.is_some() {
                    logs.push(self.log(container, is_previous));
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
                {"name": "init", "restartCount": 0, "state": {"terminated": {"exitCode": 0, "reason": "Completed"}}},
            ],
            "containerStatuses": [{
                "name": "main",
                "restartCount": 1,
                "state": {"waiting": {"reason": "CrashLoopBackOff"}},
                "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
            }],
        }))
    }

    #[test]
    fn a_pod_that_is_ready_or_has_succeeded_is_well() {
        let ready = json!([{"type": "Ready", "status": "True"}]);
        let running = pod(json!({"phase": "Running", "conditions": ready}));
        assert!(running.problem().is_none());
        assert!(pod(json!({"phase": "Succeeded"})).problem().is_none());
    }

    #[test]
    fn the_most_exact_reason_is_given() {
        let no_room = json!([{"type": "PodScheduled", "status": "False", "message": "no room"}]);
        for (pod, problem) in [
            (
                crashing(),
                "Running, CrashLoopBackOff: container main exited with 137 (OOMKilled)",
            ),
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
            assert_eq!(
                pod.problem().unwrap().text,
                format!("Pod shop/db: {problem}")
            );
        }
    }

    #[test]
    fn a_pod_that_is_ready_between_crashes_is_noticed() {
        let pod = pod(json!({
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [
                {"name": "main", "restartCount": 1, "state": {"running": {}}, "lastState": {"terminated": {"exitCode": 2}}},
            ],
        }));
        let crash = pod.earlier_crash().unwrap();
        assert!(crash.text.ends_with("container main exited with 2"));
        assert!(crash.logs[0].is_previous);
    }

    #[test]
    fn only_a_container_that_has_run_has_a_log() {
        let logs = crashing().logs();
        let logs = logs.iter().map(|log| (&*log.container, log.is_previous));
        assert_eq!(Vec::from_iter(logs), [("init", false), ("main", true)]);
    }
}

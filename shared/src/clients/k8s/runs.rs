//! Tekton's runs, in the Kubernetes cluster where the pipelines are.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Conditions, Kube, Metadata, Resource};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::retry::with_backoff;

#[derive(Clone, Copy, Debug)]
pub(crate) enum RunKind {
    PipelineRun,
    TaskRun,
}

#[derive(Deserialize)]
pub(crate) struct TektonRun {
    pub(crate) metadata: Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Spec {
    /// How someone has asked the run to stop.
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    start_time: Option<Timestamp>,
    #[serde(default)]
    conditions: Conditions,
}

impl TektonRun {
    /// A run that was queued began later than it was created.
    pub(crate) fn start(&self) -> Option<Timestamp> {
        let started = self.status.as_ref().and_then(|status| status.start_time);
        started.or(self.metadata.creation_timestamp)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        let request = self.spec.as_ref().and_then(|spec| spec.status.as_deref());
        matches!(
            request,
            Some("Cancelled" | "CancelledRunFinally" | "StoppedRunFinally")
        )
    }

    /// `Succeeded` is `Unknown` until the `finally` tasks have ended too.
    pub(crate) fn has_finished(&self) -> bool {
        let succeeded = self
            .status
            .as_ref()
            .and_then(|status| status.conditions.get("Succeeded"));
        succeeded.is_some_and(|condition| condition.is_true() || condition.is_false())
    }
}

/// The runs in the connection's namespace, or only the one called `name`. A list is used even then, since its answer
/// tells "no such run" from "Tekton is not installed".
pub(crate) async fn list(
    kube: &Kube,
    kind: RunKind,
    name: Option<&str>,
    cx: &Context,
) -> Result<Vec<TektonRun>> {
    let resource = match kind {
        RunKind::PipelineRun => Resource::new("tekton.dev/v1", "PipelineRun", "pipelineruns", true),
        RunKind::TaskRun => Resource::new("tekton.dev/v1", "TaskRun", "taskruns", true),
    };
    let mut collection = resource.inside(kube.namespace());
    if let Some(name) = name {
        collection = collection.named(name);
    }
    Ok(kube.list(&collection, cx).await?.items)
}

/// The run with this UID. Its `name`, if that is known, narrows the list. Tries until the caller's deadline.
pub(crate) async fn find(
    kube: &Kube,
    kind: RunKind,
    uid: &str,
    name: Option<&str>,
    cx: &Context,
) -> Result<Option<TektonRun>> {
    let attempt = async || list(kube, kind, name, cx).await;
    let listed = with_backoff(attempt).await?;
    Ok(listed.into_iter().find(|run| run.metadata.uid == uid))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn run(request: Option<&str>, succeeded: Option<&str>) -> TektonRun {
        let conditions = succeeded.map(|status| json!([{"type": "Succeeded", "status": status}]));
        let run = json!({"metadata": {"name": "a", "uid": "1"}, "spec": {"status": request}, "status": {"conditions": conditions}});
        serde_json::from_value(run).unwrap()
    }

    #[test]
    fn a_cancelled_run_has_not_finished_until_tekton_says_so() {
        let in_finally = run(Some("CancelledRunFinally"), Some("Unknown"));
        assert!(in_finally.is_cancelled() && !in_finally.has_finished());
        assert!(!run(Some("PipelineRunPending"), None).is_cancelled());
        assert!(!run(None, None).has_finished());
        assert!(run(None, Some("False")).has_finished());
    }
}

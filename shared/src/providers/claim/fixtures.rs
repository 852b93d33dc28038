//! One valid claim, and small changes to it, for the unit tests.

use serde_json::{Value, json};

use super::{Claim, Document};

pub(super) struct Fixture(Value);

pub(super) fn claim(name: &str) -> Fixture {
    Fixture(json!({
        "apiVersion": "ci.openshift.org/v1alpha1",
        "kind": "TestPlatformCluster",
        "metadata": {"name": name, "uid": format!("uid-of-{name}"), "generation": 2},
        "spec": {"ciOperator": {"test": {"workflow": "ipi-aws"}}, "writeConnectionSecretToRef": {"name": name}},
        "status": {"conditions": []},
    }))
}

impl Fixture {
    pub(super) fn with(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.0);
        self
    }

    pub(super) fn label(self, key: &str, value: &str) -> Self {
        self.with(|claim| claim["metadata"]["labels"][key] = value.into())
    }

    pub(super) fn annotation(self, key: &str, value: &str) -> Self {
        self.with(|claim| claim["metadata"]["annotations"][key] = value.into())
    }

    pub(super) fn owned_by(self, uid: &str) -> Self {
        let owner = json!({"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "name": "run", "uid": uid});
        self.with(|claim| claim["metadata"]["ownerReferences"] = json!([owner]))
    }

    pub(super) fn with_condition(self, condition: Value) -> Self {
        self.with(|claim| {
            claim["status"]["conditions"]
                .as_array_mut()
                .unwrap()
                .push(condition)
        })
    }

    pub(super) fn condition(self, name: &str, status: &str, reason: &str) -> Self {
        self.with_condition(json!({"type": name, "status": status, "reason": reason}))
    }

    pub(super) fn phase(self, phase: &str) -> Self {
        self.with_condition(
            json!({"type": "_EphemeralClusterPhase", "status": "True", "message": phase}),
        )
    }

    pub(super) fn ready(self) -> Self {
        self.condition("Ready", "True", "")
            .condition("ClusterReady", "True", "")
    }

    pub(super) fn released(self) -> Self {
        self.with(|claim| claim["spec"]["tearDownCluster"] = true.into())
    }

    pub(super) fn build(self) -> Claim {
        Claim::try_from(self.0).unwrap()
    }

    pub(super) fn document(self) -> Document {
        Document::check(self.0).unwrap()
    }
}

//! What a claim's fields mean, and the marks that we put on it.

use serde_json::Value;

use crate::json::Fields;
use crate::k8s::{Object, Resource};

const API_VERSION: &str = "ci.openshift.org/v1alpha1";
const KIND: &str = "TestPlatformCluster";

/// Label: the PipelineRun that made the claim.
pub(super) const RUN_UID: &str = "cluster-steps/run-uid";
/// Label on a numbered retry: the first attempt's name, as [`fit`] shortens it.
pub(super) const RETRY_OF: &str = "cluster-steps/retry-of";
/// Annotation: the `env` keys that came from files, comma-separated. Their values stay out of the log.
pub(super) const ENV_FILES: &str = "cluster-steps/env-files";

pub(super) const ENV: &str = "/spec/ciOperator/test/env";
pub(super) const SECRET_NAME: &str = "/spec/writeConnectionSecretToRef/name";
/// Crossplane copies a claim's name into a label.
pub(super) const NAME_LIMIT: usize = 63;

pub(super) fn test_platform_clusters() -> Resource {
    Resource::new(API_VERSION, KIND, "testplatformclusters", true)
}

pub(super) trait Claim {
    fn is_test_platform(&self) -> bool;
    fn phase(&self) -> String;
    fn job_url(&self) -> String;
    fn has_job(&self) -> bool;
    /// Why the controller made no job.
    fn job_refusal(&self) -> Option<String>;
    fn is_released(&self) -> bool;
    fn secret_name(&self) -> &str;
    fn file_keys(&self) -> Vec<&str>;
    /// 1 for the first attempt, and the number on its name for a retry.
    fn attempt(&self) -> u32;
    /// What the attempts at one claim have in common.
    fn family(&self) -> String;
}

impl Claim for Value {
    fn is_test_platform(&self) -> bool {
        self["apiVersion"] == API_VERSION && self["kind"] == KIND
    }

    fn phase(&self) -> String {
        self.condition("_EphemeralClusterPhase").message
    }

    fn job_url(&self) -> String {
        self.condition("_ProwJobURL").message
    }

    fn has_job(&self) -> bool {
        !self.job_url().is_empty()
            || self.condition("ProwJobCreated").is_true()
            || self.condition("ProwJobCreating").reason == "ProwJobProperlyCreated"
            || self.condition("ClusterReady").is_true()
    }

    fn job_refusal(&self) -> Option<String> {
        let conditions = ["ProwJobCreated", "ProwJobCreating"].map(|name| self.condition(name));
        let refusal = conditions.into_iter().find(|c| c.status == "False" && c.reason != "ProwJobProperlyCreated");
        refusal.map(|condition| condition.to_string())
    }

    fn is_released(&self) -> bool {
        self.flag("/spec/tearDownCluster")
    }

    fn secret_name(&self) -> &str {
        self.text(SECRET_NAME)
    }

    fn file_keys(&self) -> Vec<&str> {
        self["metadata"]["annotations"][ENV_FILES].as_str().map(|keys| keys.split(',').collect()).unwrap_or_default()
    }

    fn attempt(&self) -> u32 {
        let number = self.name().rsplit('-').next().filter(|_| !self.label(RETRY_OF).is_empty());
        number.and_then(|number| number.parse().ok()).unwrap_or(1)
    }

    fn family(&self) -> String {
        if self.attempt() > 1 { self.label(RETRY_OF).to_owned() } else { fit(self.name(), NAME_LIMIT) }
    }
}

/// Replaces the values that came from files by their size.
pub(super) fn hide_files(claim: &mut Value) {
    for key in claim.file_keys().into_iter().map(String::from).collect::<Vec<_>>() {
        if let Some(Value::String(value)) = claim.pointer_mut(ENV).and_then(|env| env.get_mut(key)) {
            *value = format!("<{} bytes from a file>", value.len());
        }
    }
}

/// A name of at most `limit` characters. One that is too long ends in a hash, so that it stays distinct.
pub(super) fn fit(name: &str, limit: usize) -> String {
    if name.len() <= limit {
        return name.to_owned();
    }
    let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
    let hash: String = digest.as_ref().iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    let head: String = name.chars().take(limit - hash.len() - 1).collect();
    format!("{}-{hash}", head.trim_end_matches(['-', '.']))
}

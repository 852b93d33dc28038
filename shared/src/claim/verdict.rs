//! A claim in, a verdict out.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde_json::Value;

use super::model::Claim;
use crate::k8s::{Condition, Object};
use crate::wait::Verdict;

const DEAD_PHASES: [&str; 6] = [
    "InitializationFailed",
    "ProvisioningFailed",
    "Failed",
    "Deprovisioning",
    "DeprovisioningFailure",
    "Deprovisioned",
];

/// Why a claim can never become ready. `ClusterReady` can stay true through a teardown, so this is asked first.
pub(super) fn dead_end(claim: &Value) -> Option<String> {
    let (phase, completed) = (claim.phase(), claim.condition("ProwJobCompleted"));
    if claim.is_being_deleted() {
        Some("it is being deleted".into())
    } else if DEAD_PHASES.contains(&phase.as_str()) {
        let unready =
            Some(claim.condition("ClusterReady")).filter(|c| c.status == "False" && c.reason != "SecretsFetchFailure");
        let reason = claim
            .job_refusal()
            .or_else(|| Some(completed).filter(Condition::is_true).or(unready).map(|c| c.to_string()));
        Some(format!("its phase is {phase}{}", reason.map(|reason| format!(": {reason}")).unwrap_or_default()))
    } else if completed.is_true() {
        Some(format!("its job has ended: {completed}"))
    } else {
        claim.is_released().then(|| "it was released (spec.tearDownCluster is true)".into())
    }
}

/// Whether a released claim has been torn down.
pub(super) fn teardown(claim: &Value) -> Verdict {
    let completed = claim.condition("ProwJobCompleted");
    if !claim.is_test_platform() {
        Verdict::Pending("waiting for the claim to be deleted".into())
    } else if completed.is_true() && completed.reason != "ProwJobCompleted" {
        Verdict::Failed(format!("its job failed: {completed}"))
    } else if completed.is_true() || !claim.has_job() {
        Verdict::Done
    } else {
        Verdict::Pending("waiting for the teardown".into())
    }
}

/// `condition=NAME[=STATUS]`, as kubectl takes it.
#[derive(Clone, Debug)]
pub(super) struct Expectation {
    name: String,
    status: String,
}

impl FromStr for Expectation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write it as condition=NAME or condition=NAME=STATUS, with True, False or Unknown";
        let rest = text.strip_prefix("condition=").ok_or(FORM)?;
        let (name, status) = rest.split_once('=').unwrap_or((rest, "True"));
        let status = ["True", "False", "Unknown"].into_iter().find(|known| known.eq_ignore_ascii_case(status.trim()));
        let status = status.filter(|_| !name.trim().is_empty()).ok_or(FORM)?;
        Ok(Self { name: name.trim().into(), status: status.into() })
    }
}

impl Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.status)
    }
}

impl Expectation {
    fn is_true(name: &str) -> Self {
        Self { name: name.into(), status: "True".into() }
    }

    /// Status written for an older spec says nothing about this one.
    fn is_met(&self, claim: &Value) -> bool {
        let condition = claim.condition(&self.name);
        let observed = condition.generation.or(claim["status"]["observedGeneration"].as_i64());
        let is_stale = observed.is_some_and(|observed| Some(observed) < claim["metadata"]["generation"].as_i64());
        condition.status == self.status && !is_stale
    }
}

/// What `wait-ready` waits for.
#[derive(clap::Args, Default)]
pub(super) struct Goal {
    /// Wait for condition=NAME[=STATUS] instead of a ready cluster and its Secret; may be repeated
    #[arg(long = "for", value_name = "CONDITION")]
    wanted: Vec<Expectation>,
    /// Fail at once on condition=NAME[=STATUS]; may be repeated
    #[arg(long, value_name = "CONDITION")]
    fail_on: Vec<Expectation>,
}

impl Goal {
    pub(super) fn is_given(&self) -> bool {
        !self.wanted.is_empty() || !self.fail_on.is_empty()
    }

    pub(super) fn is_readiness(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Judges the claim alone; its Secret is the caller's to check.
    pub(super) fn judge(&self, claim: &Value) -> Verdict {
        if let Some(fatal) = self.fail_on.iter().find(|fatal| fatal.is_met(claim)) {
            return Verdict::Failed(claim.condition(&fatal.name).to_string());
        }
        // A condition that was asked for by name may be one that only the teardown brings.
        if let Some(reason) = dead_end(claim).filter(|_| self.is_readiness() || claim.is_being_deleted()) {
            return Verdict::Failed(reason);
        }
        let readiness = ["Ready", "ClusterReady"].map(Expectation::is_true);
        let wanted = match (self.is_readiness(), claim.is_test_platform()) {
            (false, _) => self.wanted.as_slice(),
            (true, true) => &readiness,
            (true, false) => &readiness[..1],
        };
        let unmet: Vec<String> =
            wanted.iter().filter(|wanted| !wanted.is_met(claim)).map(ToString::to_string).collect();
        if unmet.is_empty() { Verdict::Done } else { Verdict::Pending(format!("waiting for {}", unmet.join(" and "))) }
    }
}

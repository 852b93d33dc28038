//! Claims as a provider of leases.

use std::rc::Rc;

use secrecy::SecretString;
use serde_json::Value;

use super::create::adopt_or_create;
use super::variant::test_platform::JOB_URL;
use super::wait::ClaimWatch;
use super::{Claim, Claims, Goal, Request, trial};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::retry::{Verdict, with_backoff};
use crate::clients::k8s::Kube;
use crate::clients::k8s::secret::{self, Secret};
use crate::lease::{
    Asked, Facts, Journal, LastLook, Lease, Leftovers, Provider, Selector, State, Terms, Update,
};

/// An API server that is starting refuses everyone for a moment, so one refusal proves nothing.
const TOLERATED_REFUSALS: u8 = 3;

pub(crate) type ClaimLease = Lease<Claim>;

pub(crate) struct ClaimProvider {
    pub(crate) claims: Claims,
    goal: Goal,
}

impl Claims {
    pub(super) fn lease(&self, claim: Claim) -> ClaimLease {
        let (state, reason) = match (
            self.variant.dead_end(&claim),
            Goal::default().judge(&claim, self.variant),
        ) {
            (Some(dead_end), _) => (dead_end.state, Some(dead_end.reason)),
            (None, Verdict::Pending(reason) | Verdict::Failed(reason)) => {
                match self.variant.phase(&claim) {
                    Some(phase) => (
                        State::Provisioning,
                        Some(format!("{reason}, in phase {phase}")),
                    ),
                    None => (State::Provisioning, Some(reason)),
                }
            }
            (None, Verdict::Done) => (State::Ready, None),
        };
        let (record, seen) = (claim.record(), self.kube.now());
        // Before the install the limit is only a lower bound, which matters when the record would promise more.
        let shows_limit = state == State::Ready || (state.is_live() && record.end().is_some());
        let facts = Facts {
            provider_limit: self
                .variant
                .provider_limit(&claim, seen)
                .filter(|_| shows_limit),
            links: Vec::from_iter(claim.job_url().map(|url| ("Job", url.into()))),
            evidence: evidence(&claim),
            version: claim.asked_version().map(String::from),
            nodes: claim.asked_nodes(),
            ..Facts::default()
        };
        Lease {
            name: claim.metadata.name.clone(),
            id: claim.metadata.uid.clone(),
            state,
            reason,
            created: claim.metadata.creation_timestamp,
            seen,
            record,
            facts,
            details: claim,
        }
    }
}

fn evidence(claim: &Claim) -> Vec<String> {
    let conditions = claim
        .conditions()
        .iter()
        .filter(|condition| condition.name != JOB_URL);
    let mut lines: Vec<String> = conditions
        .map(|condition| format!("  {condition}"))
        .collect();
    if let Some(url) = claim.job_url() {
        lines.push(format!("See the job's log: {url}"));
    }
    lines
}

impl ClaimProvider {
    pub(crate) fn new(claims: Claims, goal: Goal) -> Self {
        Self { claims, goal }
    }

    /// An attempt whose job failed is why there was a retry, and must not fail a run that then succeeded.
    async fn was_retried(&self, attempt: &Claim, cx: &Context) -> Result<bool> {
        let attempts = self.find(&Selector::Name(attempt.first_name()), cx).await?;
        Ok(attempts
            .iter()
            .any(|other| other.details.is_retry_of(attempt)))
    }

    /// Resolves when a ready claim fails or goes away, so that a later wait need not run to its timeout.
    pub(crate) async fn until_lost(&self, lease: &mut ClaimLease, cx: &Context) -> Error {
        let error = ClaimWatch::new(&self.claims, lease, cx)
            .until_lost(&self.goal)
            .await;
        error.with_lines(&lease.facts.evidence)
    }

    /// The claim as the request for its release leaves it.
    pub(crate) fn as_released(&self, claim: &Claim) -> Value {
        let (_, change) = self
            .claims
            .variant
            .teardown_request(&claim.metadata.uid, None);
        let mut document = Value::clone(&claim.document);
        if let (Some(Value::Object(spec)), Some(changed)) =
            (document.get_mut("spec"), change["spec"].as_object())
        {
            spec.extend(changed.clone());
        }
        document
    }
}

impl Provider for ClaimProvider {
    type Request = Request;
    type Details = Claim;
    /// The connection Secret, when the goal includes one.
    type Access = Option<Rc<Secret>>;
    type Prepared = ();
    type Remnant = ();

    const NOUN: &'static str = "claim";

    async fn find(&self, which: &Selector, cx: &Context) -> Result<Vec<ClaimLease>> {
        let mut refusals = 0;
        let lookup = with_backoff(async || match self.claims.select(which, cx).await {
            Err(error) if error.has_status(403) && refusals < TOLERATED_REFUSALS => {
                refusals += 1;
                Err(error.into_kind(Kind::Transient))
            }
            outcome => outcome,
        });
        let claims = lookup.await?;
        Ok(claims
            .into_iter()
            .map(|claim| self.claims.lease(claim))
            .collect())
    }

    async fn acquire(
        &self,
        request: &Request,
        terms: &Terms,
        journal: &Journal<Self>,
        cx: &Context,
    ) -> Result<ClaimLease> {
        let lease = adopt_or_create(&self.claims, request, terms, journal, cx).await?;
        if lease.is_cut_short() {
            tracing::warn!(
                "OpenShift CI ends the cluster before its recorded expiry: about 2h after its install, unless \
                 --wait-for-tear-down-timeout says otherwise"
            );
        }
        Ok(lease)
    }

    async fn until_usable(&self, lease: &mut ClaimLease, cx: &Context) -> Result<Self::Access> {
        let mut secret = ClaimWatch::new(&self.claims, lease, cx)
            .until_ready(&self.goal)
            .await?;
        let is_a_cluster = self.claims.variant.is_a_cluster();
        if let Some(untried) = secret.take_if(|_| is_a_cluster) {
            secret = Some(trial::until_kubeconfig_works(&self.claims, untried, cx).await?);
        }
        let product = if is_a_cluster { "cluster" } else { "claim" };
        tracing::info!("The {product} is ready");
        Ok(secret)
    }

    async fn kubeconfig(&self, lease: &ClaimLease, cx: &Context) -> Result<SecretString> {
        let name = lease
            .details
            .secret_name()
            .ok_or_else(|| Error::failed("the claim names no Secret"))?;
        let secret = secret::read(&self.claims.kube, &self.claims.namespace, name, cx).await?;
        Ok(secret.kubeconfig()?.into())
    }

    async fn store(
        &self,
        lease: &ClaimLease,
        update: Update<'_>,
        cx: &Context,
    ) -> Result<ClaimLease> {
        with_backoff(async || self.claims.store(lease, update, cx).await).await
    }

    async fn request_release(
        &self,
        lease: &ClaimLease,
        last_look: Option<LastLook<'_, Claim>>,
        cx: &Context,
    ) -> Result<Asked> {
        with_backoff(async || self.claims.request_teardown(lease, last_look, cx).await).await
    }

    /// OpenShift CI removes everything, so there is only the wait.
    async fn finish_release(
        &self,
        lease: &mut ClaimLease,
        _: Option<&()>,
        _: bool,
        cx: &Context,
    ) -> Result<Leftovers> {
        let Err(error) = ClaimWatch::new(&self.claims, lease, cx)
            .until_torn_down()
            .await
        else {
            return Ok(Leftovers::new());
        };
        let attempt = &lease.details;
        if !attempt.has_failed_job() || !self.was_retried(attempt, cx).await? {
            return Err(error);
        }
        let job = attempt.job_url().unwrap_or_default();
        tracing::warn!("{}; a later attempt took its place. {job}", error.cause());
        Ok(Leftovers::new())
    }

    fn release_command(&self, name: &str, _: Option<&()>) -> String {
        let reference = match self.claims.other_kind() {
            Some(kind) => format!("{kind}/{name}"),
            None => name.to_owned(),
        };
        let flags = self.claims.kubeconfig_flags();
        format!(
            "release-claim -n {} {reference}{flags}",
            self.claims.namespace
        )
    }
}

/// The names of the Secrets of the selected TestPlatformClusters that are up.
pub(crate) async fn live_secrets(
    kube: &Kube,
    which: &Selector,
    cx: &Context,
) -> Result<Vec<String>> {
    let provider = ClaimProvider::new(Claims::test_platform(kube.clone()), Goal::default());
    let leases = provider.find(which, cx).await?;
    let ready = leases.iter().filter(|lease| lease.state == State::Ready);
    Ok(ready
        .filter_map(|lease| lease.details.secret_name())
        .map(String::from)
        .collect())
}

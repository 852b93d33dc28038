//! Claims as a provider of leases.

use std::cell::RefCell;
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value;

use super::adoption::name_of;
use super::create::{Creation, is_unconfirmed};
use super::variant::test_platform::JOB_URL;
use super::wait::ClaimWatch;
use super::{Claim, Claims, Goal, Request};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::retry::{Schedule, Verdict, retry};
use crate::clients::k8s::Kube;
use crate::clients::k8s::secret::Secret;
use crate::lease::{Expiry, Journal, Lease, Leftovers, Provider, ReleaseReport, Selector, State};

/// An API server that is starting refuses everyone for a moment, so one refusal proves nothing.
const TOLERATED_REFUSALS: u8 = 3;

pub(crate) type ClaimLease = Lease<Claim>;

pub(crate) struct ClaimProvider {
    pub(crate) claims: Claims,
    goal: Goal,
    /// The body of a POST that has had no answer.
    unconfirmed: RefCell<Option<Value>>,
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
        let limit = self.variant.provider_limit(&claim, Timestamp::now());
        // Before the install the limit is only a lower bound, which matters when an expiry would promise more.
        let shows_limit = state == State::Ready || (state.is_live() && claim.expires().is_some());
        Lease {
            name: claim.metadata.name.clone(),
            id: claim.metadata.uid.clone(),
            owner: claim.owner(),
            state,
            reason,
            created: claim.metadata.creation_timestamp,
            expires: claim.expires(),
            provider_limit: limit.filter(|_| shows_limit),
            details: claim,
        }
    }
}

impl ClaimProvider {
    pub(crate) fn new(claims: Claims, goal: Goal) -> Self {
        Self {
            claims,
            goal,
            unconfirmed: RefCell::default(),
        }
    }

    /// Resolves when a ready claim fails or goes away, so that a later wait need not run to its timeout.
    pub(crate) async fn until_lost(&self, lease: &mut ClaimLease, cx: &Context) -> Error {
        let error = ClaimWatch::new(&self.claims, lease, cx)
            .until_lost(&self.goal)
            .await;
        error.with_lines(self.evidence(lease))
    }

    /// The claim as the request for its release leaves it.
    pub(crate) fn as_released(&self, claim: &Claim) -> Value {
        let (_, change) = self.claims.variant.teardown_request(&claim.metadata.uid);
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

    const NOUN: &'static str = "claim";
    const FINISHES_RELEASES_ITSELF: bool = true;
    const IS_HANDED_BETWEEN_RUNS: bool = true;

    async fn find(&self, which: &Selector, cx: &Context) -> Result<Vec<ClaimLease>> {
        let mut refusals = 0;
        let lookup = retry(Schedule::backoff(), async || {
            match self.claims.select(which, cx).await {
                Err(error) if error.has_status(403) && refusals < TOLERATED_REFUSALS => {
                    refusals += 1;
                    Err(error.into_kind(Kind::Transient))
                }
                outcome => outcome,
            }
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
        journal: &Journal<Claim>,
        cx: &Context,
    ) -> Result<ClaimLease> {
        let claim = Creation::new(&self.claims, request, journal, &self.unconfirmed)
            .run(cx)
            .await?;
        let lease = self.claims.lease(claim);
        if lease.is_cut_short() {
            tracing::warn!(
                "OpenShift CI ends the cluster before its recorded expiry: about 2h after its install, unless \
                 --wait-for-tear-down-timeout says otherwise"
            );
        }
        Ok(lease)
    }

    async fn find_unconfirmed(&self, cx: &Context) -> Result<Option<ClaimLease>> {
        let Some(sent) = self.unconfirmed.borrow().clone() else {
            return Ok(None);
        };
        let stored = retry(Schedule::backoff(), async || {
            self.claims.get(name_of(&sent), cx).await
        })
        .await?;
        let ours = stored.filter(|claim| is_unconfirmed(claim, &self.unconfirmed, &self.claims));
        Ok(ours.map(|claim| self.claims.lease(claim)))
    }

    async fn until_usable(&self, lease: &mut ClaimLease, cx: &Context) -> Result<Self::Access> {
        let secret = ClaimWatch::new(&self.claims, lease, cx)
            .until_ready(&self.goal)
            .await?;
        tracing::info!("The {} is ready", self.claims.variant.product());
        Ok(secret)
    }

    async fn request_release(&self, lease: &ClaimLease, cx: &Context) -> Result<()> {
        retry(Schedule::backoff(), async || {
            self.claims
                .request_teardown(&lease.name, &lease.id, cx)
                .await
        })
        .await
    }

    async fn finish_release(&self, lease: &mut ClaimLease, cx: &Context) -> Result<Leftovers> {
        ClaimWatch::new(&self.claims, lease, cx)
            .until_torn_down()
            .await?;
        Ok(Leftovers::new())
    }

    async fn set_expiry(&self, lease: &ClaimLease, expiry: Expiry, cx: &Context) -> Result<()> {
        retry(Schedule::backoff(), async || {
            self.claims
                .set_expiry(&lease.name, &lease.id, expiry, cx)
                .await
        })
        .await
    }

    async fn next_state(&self, lease: &ClaimLease, cx: &Context) -> Result<Option<ClaimLease>> {
        let mut latest = lease.clone();
        let mut watch = ClaimWatch::new(&self.claims, &mut latest, cx);
        while watch.advance().await? {
            if watch.claim().metadata.resource_version != lease.details.metadata.resource_version {
                return Ok(Some(latest));
            }
        }
        Ok(None)
    }

    fn release_command(&self, name: &str) -> String {
        let reference = self.claims.variant.reference(&self.claims.resource, name);
        format!("release-claim -n {} {reference}", self.claims.namespace)
    }

    fn evidence(&self, lease: &ClaimLease) -> Vec<String> {
        let conditions = lease
            .details
            .conditions()
            .iter()
            .filter(|condition| condition.name != JOB_URL);
        let mut lines: Vec<String> = conditions
            .map(|condition| format!("  {condition}"))
            .collect();
        if let Some(url) = lease.details.job_url() {
            lines.push(format!("See the job's log: {url}"));
        }
        lines
    }
}

/// An attempt whose job failed is why there was a retry, and must not fail a run that then succeeded.
pub(crate) fn forgive_retried_attempts(report: &mut ReleaseReport<Claim>) {
    let claims: Vec<Claim> = report
        .leases
        .iter()
        .map(|(lease, _)| lease.details.clone())
        .collect();
    for (lease, outcome) in &mut report.leases {
        let attempt = &lease.details;
        let was_retried = claims.iter().any(|other| other.is_retry_of(attempt));
        if let Err(error) = outcome
            && was_retried
            && attempt.has_failed_job()
        {
            let job = attempt.job_url().unwrap_or_default();
            tracing::warn!("{}; a later attempt took its place. {job}", error.cause());
            *outcome = Ok(());
        }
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

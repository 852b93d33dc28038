//! `wait-ready`, and giving the claim back when the wait fails.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use super::handle::{Claims, Follower, with_evidence};
use super::model::Claim;
use super::source::Source;
use super::verdict::Goal;
use crate::cli::signal::{self, Cleanup};
use crate::error::{Error, Kind, Result};
use crate::health::OperatorWait;
use crate::input::Span;
use crate::json::Fields;
use crate::k8s::{KubeFlags, Object, Vigil, kubeconfig, secret};
use crate::output::results::{Results, SECRET_REF};
use crate::output::{Out, log, yaml};
use crate::wait::{self, Deadline, Verdict};

const CLAIM_NAME: &str = "testPlatformClusterClaimName";
const CLAIM_NAMESPACE: &str = "testPlatformClusterClaimNamespace";
const JOB_URL: &str = "prowJobUrl";
const API_URL: &str = "apiUrl";
const GLANCE: Span = Span(Duration::from_secs(2));

/// The options of `wait-ready`.
#[derive(clap::Args)]
pub struct ReadyOptions {
    #[command(flatten)]
    source: Source,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Waits until a claim's cluster is usable, and writes the claim out.
pub async fn wait_ready(options: ReadyOptions) -> Result<()> {
    let waiting = &options.waiting;
    let subject = options.source.read()?;
    // From here on there is a claim to give back, whatever goes wrong.
    let _cleanup = Cleanup::arm();
    let deadline = Deadline::after(options.timeout);
    let claims = match deadline.run(subject.locate(&options.kube)).await {
        Err(error) if error.is_interrupt() && waiting.releases() => {
            wait::last_chance(subject.locate(&options.kube)).await?
        }
        located => located?,
    };
    let mut watched = Watched::new(&claims, subject.name(), subject.uid());
    let outcome = async {
        waiting.check()?;
        waiting.record_identity(&watched)?;
        let outcome = waiting.until_ready(&mut watched, deadline).await;
        // Looking for a retry only now keeps it off the usual path.
        if let (Err(Error { kind: Kind::Failed, .. }), "") = (&outcome, subject.uid())
            && let Ok(Some(retry)) = wait::within(GLANCE, claims.current(subject.name())).await
            && retry.name() != subject.name()
        {
            tracing::info!("{} was followed by {}", subject.name(), retry.name());
            watched = Watched::new(&claims, retry.name(), retry.uid());
            waiting.record_identity(&watched)?;
            return waiting.until_ready(&mut watched, deadline).await;
        }
        outcome
    };
    let outcome = outcome.await;
    waiting.settle(outcome, &watched).await
}

/// What `wait-ready` and `create-claim` share.
#[derive(clap::Args)]
pub(super) struct Waiting {
    #[command(flatten)]
    goal: Goal,
    /// On a timeout, a failure or a signal, ask for teardown before exiting
    #[arg(long)]
    release_on_failure: bool,
    /// Overrides --release-on-failure
    #[arg(long)]
    keep_on_failure: bool,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    operators: OperatorWait,
}

impl Waiting {
    pub(super) fn check(&self) -> Result<()> {
        let own = [SECRET_REF, CLAIM_NAME, CLAIM_NAMESPACE, JOB_URL, API_URL];
        self.results.prepare(&[own.as_slice(), &OperatorWait::RESULTS].concat())?;
        if self.operators.wait_for_operators && !self.goal.is_readiness() {
            return Err(Error::input("--wait-for-operators needs the cluster's Secret, which --for does not wait for"));
        }
        self.operators.check().and(self.out.check())
    }

    pub(super) fn has_goal(&self) -> bool {
        self.goal.is_given() || self.operators.wait_for_operators
    }

    fn releases(&self) -> bool {
        self.release_on_failure && !self.keep_on_failure
    }

    pub(super) fn write(&self, claim: &Value) -> Result<()> {
        self.out.write(yaml::object(claim).as_bytes())
    }

    pub(super) fn record_identity(&self, watched: &Watched<'_>) -> Result<()> {
        self.results.set(CLAIM_NAME, &watched.name)?;
        self.results.set(CLAIM_NAMESPACE, &watched.claims.namespace)
    }

    pub(super) async fn until_ready(&self, watched: &mut Watched<'_>, deadline: Deadline) -> Result<()> {
        tracing::info!("Watching for {} to become ready (timeout: {})...", watched.name, deadline.limit);
        let outcome = deadline.run(watched.follow(&self.goal, &self.results)).await;
        let claim = Rc::clone(&watched.latest);
        let secret =
            outcome.map_err(|error| if error.is_interrupt() { error } else { with_evidence(error, &claim) })?;
        tracing::info!("The {} is ready", if claim.is_test_platform() { "cluster" } else { "claim" });
        if let Some(secret) = secret {
            let config = secret::kubeconfig(&secret);
            if self.results.wants(API_URL)
                && let Ok(config) = config.clone().and_then(|text| kubeconfig::renamed(&kubeconfig::parse(&text)?, ""))
            {
                self.results.set(API_URL, config.text("/clusters/0/cluster/server"))?;
            }
            if self.operators.wait_for_operators {
                tokio::select! {
                    outcome = async { self.operators.run(&config?, &self.results).await } => outcome?,
                    error = watched.until_lost(&self.goal) => return Err(error),
                }
            }
            tracing::info!("SecretRef: {}", secret.name());
            self.results.set(SECRET_REF, secret.name())?;
        }
        self.write(&claim)
    }

    /// Ends the command, giving the claim back if it failed.
    pub(super) async fn settle(&self, outcome: Result<()>, watched: &Watched<'_>) -> Result<()> {
        let Watched { claims, name, uid, .. } = watched;
        match outcome.and(signal::check()) {
            Err(error) if watched.is_gone => Err(error),
            Err(error) => Err(self.give_back(error, claims, name, claims.request_teardown(name, uid)).await),
            Ok(()) => Ok(()),
        }
    }

    pub(super) async fn give_back(
        &self,
        error: Error,
        claims: &Claims,
        name: &str,
        release: impl Future<Output = Result<()>>,
    ) -> Error {
        // Exit 2 promises that nothing was created.
        let error = if error.kind == Kind::Input { error.into_kind(Kind::Failed) } else { error };
        let by_hand = claims.release_command(name);
        if !self.releases() {
            return error.then(format!("The claim is kept. To give it back: {by_hand}"));
        }
        match wait::last_chance(release).await {
            Ok(()) => error,
            Err(failure) => error.then(format!("Asking for teardown failed too: {failure}\nTo finish: {by_hand}")),
        }
    }
}

/// One claim under observation.
pub(super) struct Watched<'a> {
    claims: &'a Claims,
    name: String,
    uid: String,
    follower: Follower,
    latest: Rc<Value>,
    is_gone: bool,
    phase: Option<String>,
    said: HashSet<String>,
}

impl<'a> Watched<'a> {
    pub(super) fn new(claims: &'a Claims, name: &str, uid: &str) -> Self {
        let (latest, is_gone, phase, said) = Default::default();
        Self { claims, name: name.into(), uid: uid.into(), follower: claims.follow(name), latest, is_gone, phase, said }
    }

    /// Returns the connection Secret, when the goal includes one.
    async fn follow(&mut self, goal: &Goal, results: &Results) -> Result<Option<Rc<Value>>> {
        let mut secret: Option<Rc<Value>> = None;
        let mut secrets: Option<(Vigil, Follower)> = None;
        log::set_status("waiting for the API server");
        loop {
            tokio::select! {
                biased;
                changed = async { Some(secrets.as_mut()?.1.next().await) }, if secrets.is_some() => secret = changed.transpose()?.flatten(),
                changed = self.follower.next() => {
                    self.take(changed?)?;
                    self.narrate(results)?;
                }
            }
            let claim = &self.latest;
            let has_secret = goal.is_readiness() && (claim.is_test_platform() || !claim.secret_name().is_empty());
            let (vigil, reason) = match goal.judge(claim) {
                Verdict::Failed(reason) => return Err(self.failure(&reason)),
                // Watching the Secret from the start saves a round trip at the end.
                Verdict::Pending(reason) => (Vigil::LooseOrPoll, reason),
                Verdict::Done if !has_secret => return Ok(None),
                Verdict::Done if secret.as_ref().is_some_and(|secret| is_filled(claim, secret)) => return Ok(secret),
                Verdict::Done => {
                    (Vigil::CloseOrPoll, format!("waiting for the credentials in Secret {}", claim.secret_name()))
                }
            };
            if has_secret && claim.secret_name().is_empty() {
                return Err(self.failure("it names no Secret in spec.writeConnectionSecretToRef"));
            }
            if has_secret && secrets.as_ref().is_none_or(|(current, _)| *current != vigil) {
                let collection = secret::inside(&self.claims.namespace);
                secrets = Some((vigil, Follower::new(&self.claims.kube, &collection, claim.secret_name(), vigil)));
            }
            let phase = self.phase.as_ref().map(|phase| format!(" in phase {phase},")).unwrap_or_default();
            log::set_status(&format!("{} is{phase} {reason}", self.name));
        }
    }

    /// Resolves when a ready claim fails or goes away, so that a later wait need not run to its timeout.
    async fn until_lost(&mut self, goal: &Goal) -> Error {
        loop {
            if let Err(error) = self.follower.next().await.and_then(|changed| self.take(changed)) {
                return error;
            }
            if let Verdict::Failed(reason) = goal.judge(&self.latest) {
                return with_evidence(self.failure(&reason), &self.latest);
            }
        }
    }

    fn take(&mut self, changed: Option<Rc<Value>>) -> Result<()> {
        let Some(claim) = changed.filter(|claim| self.uid.is_empty() || self.uid == claim.uid()) else {
            self.is_gone = true;
            let absent = format!("it does not exist in namespace {}", self.claims.namespace);
            return Err(self.failure(if self.uid.is_empty() { &absent } else { "it was deleted" }));
        };
        claim.uid().clone_into(&mut self.uid);
        self.latest = claim;
        Ok(())
    }

    fn failure(&self, reason: &str) -> Error {
        Error::failed(format!("{} {} cannot become ready: {reason}", self.claims.resource.kind, self.name))
    }

    fn narrate(&mut self, results: &Results) -> Result<()> {
        let claim = &self.latest;
        let phase = Some(claim.phase()).filter(|phase| !phase.is_empty()).unwrap_or_else(|| "unknown".into());
        if claim.is_test_platform() && self.phase.as_ref() != Some(&phase) {
            tracing::info!("Cluster phase: {phase}");
            self.phase = Some(phase);
        }
        let url = claim.job_url();
        if !url.is_empty() && self.said.insert(url.clone()) {
            tracing::info!("ProwJob URL: {url}");
            results.set(JOB_URL, &url)?;
        }
        let unsynced = Some(claim.condition("Synced")).filter(|synced| synced.status == "False").map(|c| c.to_string());
        for warning in unsynced.into_iter().chain(claim.job_refusal()) {
            if self.said.insert(warning.clone()) {
                tracing::warn!("{warning}");
            }
        }
        Ok(())
    }
}

fn is_filled(claim: &Value, secret: &Value) -> bool {
    if claim.is_test_platform() { secret::kubeconfig(secret).is_ok() } else { !secret::keys(secret).is_empty() }
}

//! What `wait-ready` and `create-claim --wait` share: their flags, the wait, and its results.

use super::{OperatorWait, Out};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::output::yaml;
use crate::clients::k8s::kubeconfig;
use crate::clients::k8s::secret::Secret;
use crate::commands::results::{Results, SECRET_REF};
use crate::lease::{Engine, OnFailure};
use crate::providers::claim::{ClaimLease, ClaimProvider, Expectation, Goal};

const CLAIM_NAME: &str = "testPlatformClusterClaimName";
const CLAIM_NAMESPACE: &str = "testPlatformClusterClaimNamespace";
const JOB_URL: &str = "prowJobUrl";
const API_URL: &str = "apiUrl";

#[derive(clap::Args)]
pub(crate) struct ClaimWait {
    /// Wait for condition=NAME[=STATUS] instead of a ready cluster and its Secret; may be repeated
    #[arg(long = "for", value_name = "CONDITION")]
    wanted: Vec<Expectation>,
    /// Fail at once on condition=NAME[=STATUS]; may be repeated
    #[arg(long, value_name = "CONDITION")]
    fail_on: Vec<Expectation>,
    /// On a timeout, a failure or a signal, ask for teardown before exiting
    #[arg(long)]
    release_on_failure: bool,
    /// Overrides --release-on-failure
    #[arg(long)]
    pub(crate) keep_on_failure: bool,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    operators: OperatorWait,
}

impl ClaimWait {
    pub(crate) fn check(&self) -> Result<()> {
        let own = [SECRET_REF, CLAIM_NAME, CLAIM_NAMESPACE, JOB_URL, API_URL];
        self.results
            .prepare(&[own.as_slice(), &OperatorWait::RESULTS].concat())?;
        if self.operators.wait_for_operators && !self.wanted.is_empty() {
            return Err(Error::input(
                "--wait-for-operators needs the cluster's Secret, which --for does not wait for",
            ));
        }
        self.operators.check()?;
        self.out.check()
    }

    /// Whether a flag was given that means nothing without a wait.
    pub(crate) fn needs_a_wait(&self) -> bool {
        !self.wanted.is_empty() || !self.fail_on.is_empty() || self.operators.wait_for_operators
    }

    pub(crate) fn goal(&self) -> Goal {
        Goal {
            wanted: self.wanted.clone(),
            fail_on: self.fail_on.clone(),
        }
    }

    pub(crate) fn on_failure(&self) -> OnFailure {
        if self.release_on_failure && !self.keep_on_failure {
            OnFailure::AskForRelease
        } else {
            OnFailure::Keep
        }
    }

    pub(crate) fn record_identity(&self, provider: &ClaimProvider, name: &str) -> Result<()> {
        self.results.set(CLAIM_NAME, name)?;
        self.results
            .set(CLAIM_NAMESPACE, &provider.claims.namespace)
    }

    pub(crate) async fn print(&self, lease: &ClaimLease, cx: &Context) -> Result<()> {
        self.out
            .write_in_time(yaml::object(&lease.details.document).into_bytes(), cx)
            .await
    }

    /// Waits for the claim and, if asked to, its operators. Then writes the results and prints the claim.
    pub(crate) async fn run(
        &self,
        engine: &Engine<'_, ClaimProvider>,
        mut lease: ClaimLease,
        cx: &Context,
    ) -> Result<()> {
        if let Some(limit) = cx.timeout() {
            tracing::info!(
                "Watching for {} to become ready (timeout: {limit})...",
                lease.name
            );
        }
        let acquired = lease.clone();
        let waiting = self.until_usable(engine, &mut lease, cx);
        engine
            .wait_without_expiring(&acquired, acquired.details.ttl(), waiting, cx)
            .await?;
        self.print(&lease, cx).await
    }

    async fn until_usable(
        &self,
        engine: &Engine<'_, ClaimProvider>,
        lease: &mut ClaimLease,
        cx: &Context,
    ) -> Result<()> {
        let outcome = engine.until_usable(lease, cx).await;
        // The job's page is needed most when the wait has failed.
        if let Some(url) = lease.details.job_url() {
            self.results.set(JOB_URL, url)?;
        }
        let Some(secret) = outcome? else {
            return Ok(());
        };
        self.record_api_url(&secret)?;
        if self.operators.wait_for_operators {
            let kubeconfig = secret.kubeconfig()?;
            tokio::select! {
                outcome = self.operators.run(&kubeconfig, &self.results, cx) => outcome?,
                error = engine.provider().until_lost(lease, cx) => return Err(error),
            }
        }
        tracing::info!("SecretRef: {}", secret.name());
        self.results.set(SECRET_REF, secret.name())
    }

    fn record_api_url(&self, secret: &Secret) -> Result<()> {
        if self.results.wants(API_URL)
            && let Ok(text) = secret.kubeconfig()
            && let Some(url) = kubeconfig::server(&text)
        {
            self.results.set(API_URL, &url)?;
        }
        Ok(())
    }
}

//! `rosa-create`: from nothing to a cluster that can be used, or back to nothing.

use std::rc::Rc;

use secrecy::ExposeSecret;
use serde_json::Value;

use super::cli;
use super::flags::account::{AccountFlags, ClusterFlags, Handover, SettingsFlags};
use super::flags::{LogUpload, OperatorWait};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;
use crate::base::output;
use crate::lease::{Asker, Engine, OnFailure, Run};
use crate::providers::rosa::{
    self, Access, Account, ClusterRequest, ClusterSpec, RemovalOptions, Rosa, RosaLease, name,
};

const OIDC_CONFIG_ID: &str = "oidcConfigId";
const CLUSTER_ID: &str = "clusterId";
const API_URL: &str = "apiUrl";
const CONSOLE_URL: &str = "consoleUrl";

/// The options of `rosa-create`.
#[derive(clap::Args)]
pub struct CreateOptions {
    /// The cluster's name; 32 characters at most with --oidc per-cluster
    #[arg(long, value_name = "NAME", value_parser = name::parse)]
    cluster_name: String,
    /// Report every problem with the account, print the request and have OCM validate it; create nothing
    #[arg(long)]
    dry_run: bool,
    /// Record that the cluster is wanted for this long once it is usable; after that a sweep may take it
    #[arg(long, value_name = "DURATION", value_parser = Span::with_unit)]
    ttl: Option<Span>,
    /// Give up on the cluster and its login after this long
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    timeout: Span,
    /// Leave what was created after a failure, a timeout or a signal
    #[arg(long)]
    keep_on_failure: bool,
    /// Give up on the cleanup after a failure after this long
    #[arg(long, value_name = "DURATION", default_value = "40m", value_parser = Span::positive)]
    cleanup_timeout: Span,
    #[command(flatten)]
    log: LogUpload,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    account: AccountFlags,
    #[command(flatten)]
    settings: SettingsFlags,
    #[command(flatten)]
    operators: OperatorWait,
    #[command(flatten)]
    handover: Handover,
}

/// Creates or resumes a cluster, logs in to it, and hands the credentials over.
pub async fn create(options: CreateOptions) -> Result<()> {
    let cx = cli::context().with_timeout(options.timeout);
    let options = Rc::new(options);
    let (account, request) = match cx.run(options.prepare(&cx)).await {
        Ok(prepared) => prepared,
        Err(error) => return options.log.push_after(Err(error), &cx).await,
    };
    if options.dry_run {
        let print = |body: &Value| output::print(format!("{body:#}\n").as_bytes());
        return cx.run(rosa::dry_run(&account, &request, print, &cx)).await;
    }

    let rosa = Rosa::new(account, RemovalOptions::default());
    let asker = request.run.clone().map_or(Asker::Person, Asker::Run);
    let engine = Engine::new(&rosa, asker, options.on_failure(), &cx);
    let outcome = match options.provision(&engine, &request, &cx).await {
        Ok(Health(health)) => engine.end_health_check(health, &cx).await,
        Err(error) => engine.end(Err(error), &cx).await,
    };
    if outcome.as_ref().is_err_and(Error::is_interrupt) {
        return outcome;
    }

    let outcome = options.log.push_after(outcome, &cx).await;
    match cx.check_signal() {
        Ok(()) => outcome,
        Err(interrupt) => engine.end(Err(interrupt), &cx).await,
    }
}

/// How the wait for the operators ended, on a cluster that has been handed over.
struct Health(Result<()>);

impl CreateOptions {
    /// The checks that need neither OCM nor AWS.
    async fn prepare(self: &Rc<Self>, cx: &Context) -> Result<(Account, ClusterRequest)> {
        let mut results = Vec::from(Handover::RESULTS);
        results.extend([OIDC_CONFIG_ID, CLUSTER_ID, API_URL]);
        results.extend(OperatorWait::RESULTS);
        self.handover.results.prepare(&results)?;
        self.operators.check()?;
        let spec = self.cluster.spec(cx).await?;
        let account = self.account.open(cx).await?;
        self.handover.check(&self.cluster_name, cx).await?;
        if !self.dry_run && self.handover.goes_nowhere() {
            tracing::warn!(
                "the cluster's credentials go nowhere; pass --kubeconfig-out or --write-secret to keep them, \
                 or get them later with: cluster-steps kubeconfig {} --out FILE{}",
                self.cluster_name,
                account.hint_flags()
            );
        }
        let run = self.handover.run(cx).await?;
        Ok((account, self.request(spec, run)))
    }

    fn request(self: &Rc<Self>, spec: ClusterSpec, run: Option<Run>) -> ClusterRequest {
        let options = Rc::clone(self);
        ClusterRequest {
            name: self.cluster_name.clone(),
            run,
            ttl: self.ttl,
            is_kept_on_purpose: self.keep_on_failure,
            spec,
            settings: self.settings.settings(),
            on_oidc_config: Box::new(move |id| options.handover.results.set(OIDC_CONFIG_ID, id)),
        }
    }

    fn on_failure(&self) -> OnFailure {
        if self.keep_on_failure {
            OnFailure::Keep
        } else {
            OnFailure::ReleaseAndWait(self.cleanup_timeout)
        }
    }

    async fn provision(
        &self,
        engine: &Engine<'_, Rosa>,
        request: &ClusterRequest,
        cx: &Context,
    ) -> Result<Health> {
        let results = &self.handover.results;
        let lease = engine.acquire(request, cx).await?;
        results.set(CLUSTER_ID, &lease.id)?;

        let waits = async {
            let access = self.log_in_and_hand_over(engine, lease.clone(), cx).await?;
            let kubeconfig = access.kubeconfig.expose_secret();
            Ok(Health(self.operators.run(kubeconfig, results, cx).await))
        };
        engine
            .wait_without_expiring(&lease, self.ttl, waits, cx)
            .await
    }

    async fn log_in_and_hand_over(
        &self,
        engine: &Engine<'_, Rosa>,
        mut lease: RosaLease,
        cx: &Context,
    ) -> Result<Access> {
        let results = &self.handover.results;
        let access = engine.until_usable(&mut lease, cx).await;
        // A cluster that is kept after a failed login has its addresses too.
        results.set(API_URL, lease.details.api_url().unwrap_or_default())?;
        results.set(CONSOLE_URL, lease.details.console_url().unwrap_or_default())?;
        let access = access?;

        cx.run(self.handover.pass_on(&lease.name, &access, cx))
            .await?;
        tracing::info!("{}", rosa::summary(&lease.details));
        Ok(access)
    }
}

//! `rosa-create`: from nothing to a cluster that can be used, or back to nothing.

use http::Method;
use secrecy::ExposeSecret;

use super::cloud::{Cloud, CloudFlags};
use super::handover::{self, Access, Handover, LOGIN_COMMAND};
use super::preflight::Settings;
use super::provision::{CONFIG_ID, Provision, mentions_iam};
use super::request::Spec;
use super::{admin, install, oidc, records};
use crate::artifacts::LogUpload;
use crate::cli::signal::{self, Cleanup};
use crate::error::{Error, Kind, Result};
use crate::health::OperatorWait;
use crate::input::Span;
use crate::output;
use crate::output::results::SECRET_REF;
use crate::wait::{self, Deadline, Pace};

const CLUSTER_ID: &str = "clusterId";
const API_URL: &str = "apiUrl";
const CONSOLE_URL: &str = "consoleUrl";

/// The options of `rosa-create`.
#[derive(clap::Args)]
pub struct CreateOptions {
    #[command(flatten)]
    spec: Spec,
    /// Print the request and have OCM validate it; create nothing
    #[arg(long)]
    dry_run: bool,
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
    cloud: CloudFlags,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    operators: OperatorWait,
    #[command(flatten)]
    handover: Handover,
}

/// Creates or resumes a cluster, logs in to it, and hands the credentials over.
pub async fn create(options: CreateOptions) -> Result<()> {
    let deadline = Deadline::after(options.timeout);
    let _cleanup = Cleanup::arm();
    let (cloud, owner) = match deadline.run(options.prepare()).await {
        Ok(prepared) => prepared,
        Err(error) => return options.log.push_after(Err(error)).await,
    };
    let mut provision = Provision::new(&cloud, &options.spec, owner.clone(), options.handover.run_uid().is_some());
    if options.dry_run {
        return deadline.run(options.dry_run(&cloud, &provision, &owner)).await;
    }

    let outcome = match deadline.run(options.provision(&cloud, &mut provision)).await {
        Ok(access) => {
            options.operators.run(access.kubeconfig.expose_secret(), &options.handover.results).await.map_err(|error| {
                // A cluster that came up unhealthy is worth examining, so only a signal deletes it now.
                if error.is_interrupt() {
                    error
                } else {
                    error.then(format!("The cluster is left running. To delete it: {}", provision.delete_command()))
                }
            })
        }
        Err(error) if error.is_interrupt() => Err(error),
        Err(error) => Err(options.clean_up(&mut provision, error).await),
    };
    let outcome = options.log.push_after(outcome).await;
    match signal::check() {
        Ok(()) => outcome,
        Err(interrupt) => Err(options.hurry_away(&mut provision, interrupt).await),
    }
}

impl CreateOptions {
    async fn prepare(&self) -> Result<(Cloud, String)> {
        self.handover.results.prepare(&[
            SECRET_REF,
            LOGIN_COMMAND,
            CONFIG_ID,
            CLUSTER_ID,
            API_URL,
            CONSOLE_URL,
            OperatorWait::RESULTS[0],
        ])?;
        self.operators.check()?;
        let cloud = Cloud::new(&self.cloud)?;
        self.handover.check(&self.spec.cluster_name).await?;
        if !self.dry_run && self.handover.is_empty(&self.spec.cluster_name) {
            tracing::warn!(
                "the cluster's credentials go nowhere; pass --kubeconfig-out or --write-secret to keep them"
            );
        }
        let owner = records::owner(self.handover.run_uid(), &cloud.caller().await?.arn);
        Ok((cloud, owner))
    }

    async fn provision(&self, cloud: &Cloud, provision: &mut Provision<'_>) -> Result<Access> {
        let results = &self.handover.results;
        let cluster = provision.resume_or_create(&self.settings, results).await?;
        results.set(CLUSTER_ID, &cluster.id)?;
        let cluster = install::until_ready(cloud, &cluster).await?;
        results.set(API_URL, &cluster.api_url)?;
        results.set(CONSOLE_URL, &cluster.console_url)?;
        let access = handover::log_in(cloud, &cluster, admin::ensure(cloud, &cluster).await?).await?;
        self.handover.pass_on(&cluster.name, &access).await?;
        tracing::info!("{}", cluster.summary());
        Ok(access)
    }

    async fn dry_run(&self, cloud: &Cloud, provision: &Provision<'_>, owner: &str) -> Result<()> {
        let existing = provision.existing().await?;
        existing
            .iter()
            .filter(|cluster| !cluster.is_uninstalling())
            .try_for_each(|live| provision.check_resumable(live))?;
        let plan = self.settings.plan(cloud, &self.spec, owner).await?;
        if plan.shared_config_id.is_none() {
            oidc::earlier_attempt(cloud, &plan, &self.spec.cluster_name).await?;
        }
        let body = plan.body(&self.spec, plan.shared_config_id.as_deref().unwrap_or("not-created-in-a-dry-run"));
        output::print(format!("{body:#}\n").as_bytes())?;
        if let Some(cluster) = existing {
            tracing::info!(
                "Dry run: {} exists and is {}; a real run would carry on from there",
                cluster.name,
                cluster.state
            );
            return Ok(());
        }
        match wait::retry(Pace::backoff(), async || {
            cloud.ocm.send(Method::POST, "/clusters", &[("dryRun", "true")], Some(&body)).await
        })
        .await
        {
            Ok(_) => tracing::info!("Dry run: OCM accepts the request"),
            Err(error) if plan.shared_config_id.is_none() && error.kind == Kind::Failed && mentions_iam(&error) => {
                tracing::warn!(
                    "OCM got only as far as the OIDC config and the roles, which a dry run does not create: {error}"
                );
            }
            Err(error) => return Err(error.blame_input()),
        }
        Ok(())
    }

    async fn clean_up(&self, provision: &mut Provision<'_>, error: Error) -> Error {
        if !provision.has_anything() {
            return error;
        }
        // Exit 2 promises that nothing was created.
        let error = if error.kind == Kind::Input { error.into_kind(Kind::Failed) } else { error };
        if self.keep_on_failure || !provision.may_undo() {
            return kept(error, provision);
        }
        tracing::warn!("{}; removing what this run created", error.to_string().lines().next().unwrap_or_default());
        match wait::within(self.cleanup_timeout, provision.undo(false)).await {
            Ok(()) => error.then("What this run created has been deleted."),
            Err(failure) => error
                .then(format!("The cleanup did not finish: {failure}\nTo finish it: {}", provision.delete_command())),
        }
    }

    async fn hurry_away(&self, provision: &mut Provision<'_>, interrupt: Error) -> Error {
        if !provision.has_anything() {
            return interrupt;
        }
        if self.keep_on_failure || !provision.may_undo() {
            return kept(interrupt, provision);
        }
        let failures = wait::last_chance(provision.undo(true)).await.err();
        failures
            .into_iter()
            .fold(interrupt, Error::then)
            .then(format!("To finish the cleanup: {}", provision.delete_command()))
    }
}

fn kept(error: Error, provision: &Provision<'_>) -> Error {
    error.then(format!("What exists is kept. To delete it: {}", provision.delete_command()))
}

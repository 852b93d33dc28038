//! `rosa-delete`: finds everything of a cluster from its name, and removes it.

use clap::ArgAction;
use clap::builder::BoolishValueParser;

use super::cli;
use super::flags::account::{AccountFlags, OidcFlag};
use super::flags::cluster_source::{ClusterSource, LOGIN_VARIABLE};
use super::flags::evidence::Evidence;
use super::flags::{AskingRun, Hold};
use super::results::Results;
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::{self, Name, Namespace, Span, Uid};
use crate::clients::k8s::runs::RunKind;
use crate::clients::k8s::{KubeSource, secret};
use crate::lease::{Asker, Engine, OnFailure, Provider, ReleaseRequest, Run, Selector};
use crate::providers::rosa::{
    ADMIN_USER, Account, RemovalOptions, Rosa, RosaLease, RunSource, name,
};

const LEFTOVERS: &str = "leftovers";

/// The options of `rosa-delete`.
#[derive(clap::Args)]
pub struct DeleteOptions {
    /// The cluster's name; required
    #[arg(long, value_name = "NAME", value_parser = name::parse)]
    cluster_name: Option<String>,
    /// How the cluster was made; needed only for one that rosa-create did not make
    #[arg(long, value_name = "MODE")]
    oidc: Option<OidcFlag>,
    /// The cluster's own OIDC config, in case no tag records it
    #[arg(long, value_name = "ID")]
    oidc_config_id: Option<String>,
    /// The PipelineRun that asks; a cluster of another run or of a person is refused
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// The TaskRun that asks, when there is no PipelineRun
    #[arg(long, value_name = "UID")]
    task_run_uid: Option<Uid>,
    /// Delete a cluster that is not the asking run's
    #[arg(long)]
    force: bool,
    /// Wait until the cluster is gone, which is always done when it has roles of its own
    #[arg(long)]
    wait: bool,
    /// With false, what is left once the cluster is deleted only goes to the log and the leftovers result; a cluster that may still be running is always a failure
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    fail_on_leftovers: bool,
    /// Give up after this long, not counting the hold
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    account: AccountFlags,
    #[command(flatten)]
    hold: Hold,
    #[command(flatten)]
    evidence: Evidence,
    /// The namespace of the cluster's Secret, which the hold then tells people to fetch
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Namespace>,
    /// That Secret's name, if not CLUSTER_NAME-credentials
    #[arg(long, value_name = "NAME", requires = "namespace")]
    secret_name: Option<Name>,
}

/// Deletes a cluster and what is its alone, or what is left of them.
pub async fn delete(options: DeleteOptions) -> Result<()> {
    let cx = cli::context().with_timeout(options.timeout);
    // A result that cannot be written is no reason to leave a cluster running.
    if let Err(error) = options.results.prepare(&[LEFTOVERS]) {
        tracing::warn!("{error}");
    }
    let (error, is_excusable) = match options.run(&cx).await {
        Ok(Outcome::NothingLeft) => return Ok(()),
        Ok(Outcome::Excusable(error)) => (error, true),
        Err(error) => (error, false),
    };
    let name = options.cluster_name.as_deref().unwrap_or("the cluster");
    let _ = options
        .results
        .set_text(LEFTOVERS, &format!("{name}: {error}"));
    if options.fail_on_leftovers || !is_excusable {
        return Err(error);
    }
    tracing::warn!("{name} was not fully deleted: {error}");
    Ok(())
}

/// How a delete ends when no cluster is left running.
enum Outcome {
    NothingLeft,
    /// What `--fail-on-leftovers=false` lets pass.
    Excusable(Error),
}

impl DeleteOptions {
    async fn run(&self, cx: &Context) -> Result<Outcome> {
        // Not left to clap, since pipelines pass an empty name for "no cluster".
        let Some(name) = &self.cluster_name else {
            let error = Error::input("--cluster-name is empty; name the cluster to delete");
            return Ok(Outcome::Excusable(error));
        };
        let _cleanup = cx.signals().allow_cleanup();
        let account = self.open_account(cx).await?;
        let rosa = Rosa::new(account, self.removal_options());
        let engine = Engine::new(
            &rosa,
            self.asker(),
            OnFailure::ReleaseAndWait(self.timeout),
            cx,
        );
        let request = ReleaseRequest {
            which: Selector::Name(name.clone()),
            finishes: true,
            timeout: self.timeout,
        };
        let beforehand = self.gather_and_hold(&engine, name, cx);
        let report = engine.release(&request, beforehand, cx).await?;

        if report.leases.is_empty() && !rosa.has_found_remains() {
            engine.suggest_names(name, cx).await;
        }
        let to_finish = format!("To finish: {}", rosa.release_command(name));
        report
            .check_clusters()
            .map_err(|error| error.with_line(&to_finish))?;
        let Err(mut error) = report.check_leftovers() else {
            return Ok(Outcome::NothingLeft);
        };
        if report
            .leftovers
            .iter()
            .any(|left| left.kind == Kind::TimedOut)
        {
            error = error.into_kind(Kind::TimedOut);
        }
        Ok(Outcome::Excusable(error.with_line(to_finish)))
    }

    /// What a run that did not succeed gets while its cluster is still there.
    async fn gather_and_hold(
        &self,
        engine: &Engine<'_, Rosa>,
        name: &str,
        cx: &Context,
    ) -> Result<()> {
        if !self.hold.has_run_succeeded() {
            let source = ClusterSource {
                login_line: input::variable(LOGIN_VARIABLE),
                secret: Some(self.secret_of(name)),
                claims: None,
                kube: self.kube_source(),
            };
            self.evidence.save(&source, cx).await?;
        }
        let run = AskingRun {
            uid: self.run_uid.as_deref(),
            kube: self.kube_source(),
        };
        let which = Selector::Name(name.into());
        let how_to_get_in = |lease: &RosaLease| self.how_to_get_in(lease);
        self.hold.run(engine, &which, run, how_to_get_in, cx).await
    }

    fn secret_of(&self, cluster_name: &str) -> String {
        match &self.secret_name {
            Some(name) => name.to_string(),
            None => secret::of_cluster(cluster_name),
        }
    }

    /// A signal that comes this early must still lead to the delete.
    async fn open_account(&self, cx: &Context) -> Result<Account> {
        match cx.run(self.account.open(cx)).await {
            Err(interrupt) if interrupt.is_interrupt() => {
                let cx = cx.for_quick_cleanup();
                let opened = cx.run(self.account.open(&cx)).await;
                opened.map_err(|failure| interrupt.with_line(failure))
            }
            opened => opened,
        }
    }

    fn removal_options(&self) -> RemovalOptions {
        RemovalOptions {
            waits_for_uninstall: self.wait,
            oidc: self.oidc.map(Into::into),
            oidc_config_id: self.oidc_config_id.clone(),
            run_source: Some(RunSource {
                kube: self.kube_source(),
                kind: match self.run_uid {
                    Some(_) => RunKind::PipelineRun,
                    None => RunKind::TaskRun,
                },
            }),
        }
    }

    fn asker(&self) -> Asker {
        match self.run_uid.as_ref().or(self.task_run_uid.as_ref()) {
            Some(uid) if !self.force => Asker::Run(Run {
                name: self
                    .hold
                    .run_name()
                    .filter(|_| self.run_uid.is_some())
                    .map(String::from),
                ..Run::with_uid(uid)
            }),
            _ => Asker::Person,
        }
    }

    /// Where the run that asks can be looked up.
    fn kube_source(&self) -> KubeSource {
        KubeSource {
            namespace: self.namespace.clone(),
            ..KubeSource::default()
        }
    }

    fn how_to_get_in(&self, lease: &RosaLease) -> String {
        let server = lease.details.api_url().unwrap_or("API_URL");
        let login = format!("oc login {server} --username {ADMIN_USER}");
        let Some(namespace) = &self.namespace else {
            return login;
        };
        let export = secret::export_command(namespace, &self.secret_of(&lease.name));
        format!("{export}\n  or, with the password in the ocp-login-command result: {login}")
    }
}

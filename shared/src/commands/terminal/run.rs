//! `cluster-steps run`: a cluster for the length of one command. What becomes of the cluster at each kind of ending is
//! decided in `lease/policy.rs`.

use std::fs::Permissions;
use std::io::IsTerminal;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use super::child::{Ended, UserCommand};
use super::providers::TerminalProvider;
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::{Name, Span};
use crate::base::output::{self, log};
use crate::clients::k8s::Kube;
use crate::cluster::gather::{self, Cluster};
use crate::commands::cli;
use crate::commands::flags::account::{AccountFlags, ClusterFlags, SettingsFlags};
use crate::commands::flags::claim_input::connect_for;
use crate::commands::flags::claim_params::ClaimParams;
use crate::commands::flags::evidence::{GATHER_LIMIT, GATHER_TIMEOUT};
use crate::commands::flags::{KubeFlags, OperatorWait};
use crate::commands::results::Results;
use crate::lease::{Asker, Engine, HintFlags, Lease, OnFailure, USUAL_RELEASE_LIMIT, expiry_after};
use crate::providers::claim::render::Identity;
use crate::providers::claim::{self, ClaimProvider, Document, Goal};
use crate::providers::rosa::{self, ClusterRequest, RemovalOptions, Rosa};

const CLAIM_EXAMPLE: &str = r"Example:
  cluster-steps run claim --workflow ipi-aws --cluster-profile aws \
    --ocp-version 4.20 -- make e2e";
const ROSA_EXAMPLE: &str = r"Example:
  cluster-steps run rosa --ocp-version 4.20 --machine-type m5.2xlarge \
    --credentials credentials.json --oidc per-cluster \
    --wait-for-operators -- make e2e";

/// Claim a cluster from OpenShift CI, run a command on it, and give it back however that ends.
///
/// The command gets a private KUBECONFIG, the cluster's name in CLUSTER_STEPS_NAME, the terminal and any signal. Its
/// exit code becomes ours.
#[derive(clap::Parser)]
#[command(name = "run claim", after_help = CLAIM_EXAMPLE)]
pub(super) struct ClaimArgs {
    /// The claim's name; otherwise one is made up
    #[arg(long)]
    name: Option<Name>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    params: ClaimParams,
    #[command(flatten)]
    operators: OperatorWait,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Create a ROSA cluster, run a command on it, and delete it however that ends.
///
/// The command gets a private KUBECONFIG, the cluster's name in CLUSTER_STEPS_NAME, the terminal and any signal. Its
/// exit code becomes ours.
#[derive(clap::Parser)]
#[command(name = "run rosa", after_help = ROSA_EXAMPLE)]
pub(super) struct RosaArgs {
    /// The cluster's name; otherwise one is made up
    #[arg(long, visible_alias = "cluster-name", value_parser = rosa::name::parse)]
    name: Option<String>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    account: AccountFlags,
    #[command(flatten)]
    settings: SettingsFlags,
    #[command(flatten)]
    operators: OperatorWait,
}

#[derive(clap::Args)]
struct RunFlags {
    /// The expiry is renewed to stay this far ahead, so a sweep may take the cluster this long after we are killed
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = Span::with_unit)]
    ttl: Span,
    /// If the install or the command fails, keep the cluster this long; a signal still gives it back
    #[arg(long, value_name = "DURATION", value_parser = Span::with_unit)]
    keep_on_failure: Option<Span>,
    /// If the command fails, first save the cluster's state in this folder, as gather-cluster does
    #[arg(long, value_name = "DIR")]
    gather: Option<PathBuf>,
    /// Give up on getting the cluster after this long; the command has no time limit
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = Span::with_unit)]
    timeout: Span,
    /// A command that lacks its `--`, taken only to say so.
    #[arg(hide = true)]
    stray_words: Vec<String>,
    /// The command and its arguments; otherwise $SHELL
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub(super) async fn on_claim(args: ClaimArgs) -> Result<()> {
    let cx = cli::context().with_timeout(args.run.timeout);
    let session = Session::prepare(&args.run, &args.operators)?;
    let name = match args.name.clone() {
        Some(name) => name,
        None => made_up_name().parse().map_err(Error::failed)?,
    };
    let identity = Identity {
        name: Some(name),
        namespace: None,
        owner: None,
    };
    let document = Document::check(args.params.render(&identity)?)?;
    let request = claim::Request {
        document,
        run_uid: None,
        ttl: Some(args.run.ttl),
        is_kept_on_purpose: false,
        is_dry_run: false,
    };
    request.warn_of_credentials();
    let claims = cx
        .run(connect_for(&request.document, &args.kube, &cx))
        .await?;
    let hint_flags = args.kube.hint_flags(&claims.namespace);
    session
        .run(
            &ClaimProvider::new(claims, Goal::default()),
            &request,
            hint_flags,
            &cx,
        )
        .await
}

pub(super) async fn on_rosa(args: RosaArgs) -> Result<()> {
    let cx = cli::context().with_timeout(args.run.timeout);
    let session = Session::prepare(&args.run, &args.operators)?;
    let request = ClusterRequest {
        name: args.name.clone().unwrap_or_else(made_up_name),
        run: None,
        ttl: Some(args.run.ttl),
        is_kept_on_purpose: false,
        spec: cx.run(args.cluster.spec(&cx)).await?,
        settings: args.settings.settings(),
        on_oidc_config: Box::new(|_| Ok(())),
    };
    let account = cx.run(args.account.open(&cx)).await?;
    let hint_flags = HintFlags {
        for_terminal: account.hint_flags(),
        ..HintFlags::default()
    };
    session
        .run(
            &Rosa::new(account, RemovalOptions::default()),
            &request,
            hint_flags,
            &cx,
        )
        .await
}

/// Short enough to be a ROSA cluster's domain prefix.
fn made_up_name() -> String {
    format!("run-{:08x}", rand::random::<u32>())
}

/// Everything of a run that does not depend on the provider.
struct Session<'a> {
    flags: &'a RunFlags,
    operators: &'a OperatorWait,
    command: UserCommand,
    /// Holds the kubeconfig. Only we may enter it, and it goes when we end.
    folder: TempDir,
}

impl<'a> Session<'a> {
    /// Finds out what can go wrong on this machine before there is a cluster.
    fn prepare(flags: &'a RunFlags, operators: &'a OperatorWait) -> Result<Self> {
        operators.check()?;
        if !flags.stray_words.is_empty() {
            let words = flags.stray_words.join(" ");
            return Err(Error::input(format!(
                "unexpected argument {words:.200?}; a command goes after two dashes: -- {words:.200}"
            )));
        }
        let command = UserCommand::new(&flags.command)?;
        if flags.command.is_empty() && !std::io::stdin().is_terminal() {
            tracing::warn!(
                "there is no command and no terminal, so {} runs what is on stdin and ends; a command goes after --",
                command.name()
            );
        }
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("cluster-steps-")
            .permissions(private)
            .tempdir();
        let folder = folder.map_err(|error| {
            Error::input(format!(
                "cannot make a folder for the kubeconfig: {error}; point TMPDIR at a writable one"
            ))
        })?;
        Ok(Self {
            flags,
            operators,
            command,
            folder,
        })
    }

    async fn run<P: TerminalProvider>(
        &self,
        provider: &P,
        request: &P::Request,
        hint_flags: HintFlags,
        cx: &Context,
    ) -> Result<()> {
        let on_failure = match self.flags.keep_on_failure {
            Some(length) => OnFailure::KeepFor(length),
            None => OnFailure::ReleaseAndWait(USUAL_RELEASE_LIMIT),
        };
        let engine =
            Engine::new(provider, Asker::Person, on_failure, cx).with_hint_flags(hint_flags);
        let ended = match self.provision_and_use(&engine, request, cx).await {
            Ok(ended) => ended,
            Err(error) => return engine.end(Err(error), cx).await,
        };

        let own_code = Kind::CommandFailed(ended.exit_code);
        if ended.exit_code == 0 {
            return engine.end(Ok(()), cx).await;
        }
        let failure = Error::new(
            own_code,
            format!("{} exited with {}", self.command.name(), ended.exit_code),
        );
        match engine.end(Err(failure), cx).await {
            Err(interrupt) if ended.signal.is_some() => Err(interrupt.into_kind(own_code)),
            outcome => outcome,
        }
    }

    async fn provision_and_use<P: TerminalProvider>(
        &self,
        engine: &Engine<'_, P>,
        request: &P::Request,
        cx: &Context,
    ) -> Result<Ended> {
        let acquired = engine.acquire(request, cx).await?;
        let mut lease = acquired.clone();
        let waiting = self.until_usable(engine, &mut lease, cx);
        let kubeconfig = engine
            .wait_without_expiring(&acquired, Some(self.flags.ttl), waiting, cx)
            .await?;
        lease.expires = Some(expiry_after(self.flags.ttl));

        engine.start_using(&lease);
        if let Some(limit) = lease.provider_limit {
            tracing::info!(
                "Its provider ends {} at {limit:.0}, whatever the command is doing",
                lease.name
            );
        }
        let fate = if engine.is_using_own_lease() {
            "is given back"
        } else {
            "stays"
        };
        tracing::info!(
            "Running {} on {}; the cluster {fate} when it ends",
            self.command.name(),
            lease.name
        );
        tokio::select! {
            ended = self.use_cluster(&lease.name, &kubeconfig, cx) => ended,
            never = engine.keep_renewing(&lease, self.flags.ttl, cx) => match never {},
        }
    }

    async fn until_usable<P: TerminalProvider>(
        &self,
        engine: &Engine<'_, P>,
        lease: &mut Lease<P::Details>,
        cx: &Context,
    ) -> Result<SecretString> {
        let access = engine.until_usable(lease, cx).await?;
        let kubeconfig = P::kubeconfig_in(&access)?;
        let health = self
            .operators
            .run(kubeconfig.expose_secret(), &Results::default(), cx)
            .await;
        if health.as_ref().is_err_and(|error| !error.is_interrupt()) {
            self.gather_if_asked(&kubeconfig, cx).await;
        }
        health.map(|()| kubeconfig)
    }

    async fn use_cluster(
        &self,
        name: &str,
        kubeconfig: &SecretString,
        cx: &Context,
    ) -> Result<Ended> {
        let path = self.folder.path().join("kubeconfig");
        output::write_private(&path, kubeconfig.expose_secret().as_bytes())?;

        let mut deliveries = cx.signals().intercept();
        cx.check_signal()?;
        log::lend_terminal(true);
        let variables = [
            ("KUBECONFIG", path.as_path()),
            ("CLUSTER_STEPS_NAME", Path::new(name)),
        ];
        let ended = self
            .command
            .run(&variables, cx.signals(), &mut deliveries)
            .await;
        log::lend_terminal(false);
        drop(deliveries);

        let ended = ended?;
        if let Some(signal) = ended.signal {
            // The countdown's exit would leave the folder behind.
            let _ = std::fs::remove_dir_all(self.folder.path());
            cx.signals().start_countdown(signal);
            cx.signals().raise(signal);
        } else if ended.exit_code != 0 {
            self.gather_if_asked(kubeconfig, cx).await;
        }
        Ok(ended)
    }

    async fn gather_if_asked(&self, kubeconfig: &SecretString, cx: &Context) {
        let Some(folder) = &self.flags.gather else {
            return;
        };
        let cx = cx.with_timeout(GATHER_TIMEOUT);
        let gathering = async {
            let kube = cx
                .run(Kube::from_kubeconfig(kubeconfig.expose_secret(), &cx))
                .await?;
            gather::gather(&[Cluster::Connected(kube)], folder, GATHER_LIMIT, &cx).await
        };
        if let Err(error) = gathering.await {
            tracing::warn!("the cluster's state was not fully gathered: {error}");
        }
    }
}

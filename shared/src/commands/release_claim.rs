//! `release-claim`: asks for teardown and waits for it.

use super::cli;
use super::flags::claim_input::{ClaimInput, GivenClaim, connect_despite_signal, read_then_start};
use super::flags::cluster_source::ClusterSource;
use super::flags::evidence::Evidence;
use super::flags::{AskingRun, Hold, KubeFlags, Out};
use super::results::Results;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{Span, Uid};
use crate::base::output::yaml;
use crate::clients::k8s::secret;
use crate::lease::{Asker, Engine, OnFailure, ReleaseReport, ReleaseRequest, Run, Selector};
use crate::providers::claim::{
    Claim, ClaimLease, ClaimProvider, Claims, Goal, forgive_retried_attempts, hide_file_values,
};

const DEFAULT_TIMEOUT: Span = Span::seconds(2 * 3600);

/// The options of `release-claim`.
#[derive(clap::Args)]
pub struct ReleaseOptions {
    #[command(flatten)]
    input: ClaimInput,
    /// When no claim is given, release every TestPlatformCluster that this PipelineRun made
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// Ask for teardown and exit
    #[arg(long)]
    no_wait: bool,
    /// Give up after this long, not counting the gather, the push and the hold; 2h unless given
    #[arg(long, value_name = "DURATION", value_parser = Span::positive)]
    timeout: Option<Span>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    hold: Hold,
    #[command(flatten)]
    evidence: Evidence,
    #[command(flatten)]
    kube: KubeFlags,
}

enum Target {
    Claim(GivenClaim),
    ClaimsOfRun(Uid),
}

/// Releases claims, and writes them out as they were last seen.
pub async fn release(options: ReleaseOptions) -> Result<()> {
    let cx = cli::context();
    // A result that cannot be written is no reason to leave a cluster running.
    if let Err(error) = options.results.prepare(&[]) {
        tracing::warn!("{error}");
    }
    let read = async |cx: &Context| options.target(cx).await;
    let (target, cx) = read_then_start(options.timeout, DEFAULT_TIMEOUT, read, &cx).await?;

    let _cleanup = cx.signals().allow_cleanup();
    let claims =
        connect_despite_signal(async |cx| target.connect(&options.kube, cx).await, &cx).await?;
    let hint_flags = options.kube.hint_flags(&claims.namespace);
    let provider = ClaimProvider::new(claims, Goal::default());
    let engine = Engine::new(&provider, options.asker(), OnFailure::AskForRelease, &cx)
        .with_hint_flags(hint_flags);
    let request = ReleaseRequest {
        which: target.selector(),
        finishes: !options.no_wait,
        timeout: options.timeout.unwrap_or(DEFAULT_TIMEOUT),
    };
    let beforehand = options.gather_and_hold(&engine, &request.which, &cx);
    let mut report = engine.release(&request, beforehand, &cx).await?;

    if report.leases.is_empty() {
        report_nothing_found(&engine, &request.which, &cx).await;
    }
    forgive_retried_attempts(&mut report);
    report.check_clusters()?;
    options
        .out
        .write_in_time(documents(&provider, &report).into_bytes(), &cx)
        .await
}

impl ReleaseOptions {
    async fn target(&self, cx: &Context) -> Result<Target> {
        if let Some(uid) = self.run_uid.as_ref().filter(|_| !self.input.is_given()) {
            return Ok(Target::ClaimsOfRun(uid.clone()));
        }
        match self.input.read(cx).await {
            Ok(given) => Ok(Target::Claim(given)),
            Err(error) if self.input.is_given() => Err(error),
            Err(error) => Err(Error::input(format!(
                "{error}; name a claim or pass --run-uid"
            ))),
        }
    }

    fn asker(&self) -> Asker {
        match &self.run_uid {
            Some(uid) => Asker::Run(Run::with_uid(uid)),
            None => Asker::Person,
        }
    }

    async fn gather_and_hold(
        &self,
        engine: &Engine<'_, ClaimProvider>,
        which: &Selector,
        cx: &Context,
    ) -> Result<()> {
        let namespace = &engine.provider().claims.namespace;
        if !self.hold.has_run_succeeded() {
            let mut kube = self.kube.source();
            kube.namespace = namespace.parse().ok();
            let source = ClusterSource {
                login_line: None,
                secret: None,
                claims: Some(which.clone()),
                kube,
            };
            self.evidence.save(&source, cx).await?;
        }
        let how_to_get_in = |lease: &ClaimLease| {
            secret::export_command(
                namespace,
                lease.details.secret_name().unwrap_or(&lease.name),
            )
        };
        let run = AskingRun {
            uid: self.run_uid.as_deref(),
            kube: self.kube.source(),
        };
        self.hold.run(engine, which, run, how_to_get_in, cx).await
    }
}

impl Target {
    fn selector(&self) -> Selector {
        match self {
            Self::Claim(given) => given.selector(Selector::Name),
            Self::ClaimsOfRun(uid) => Selector::Run(uid.to_string()),
        }
    }

    async fn connect(&self, flags: &KubeFlags, cx: &Context) -> Result<Claims> {
        match self {
            Self::Claim(given) => given.connect(flags, cx).await,
            Self::ClaimsOfRun(_) => flags.connect(cx).await.map(Claims::test_platform),
        }
    }
}

async fn report_nothing_found(engine: &Engine<'_, ClaimProvider>, which: &Selector, cx: &Context) {
    let Claims {
        namespace,
        resource,
        ..
    } = &engine.provider().claims;
    let wanted = match which {
        Selector::Run(uid) => format!("of the run {uid}"),
        Selector::Id { name, id } => format!("called {name} with the saved UID {id}"),
        other => format!("called {}", other.name().unwrap_or_default()),
    };
    tracing::info!(
        "Nothing to release: {namespace} has no {} {wanted}",
        resource.kind
    );
    if let Selector::Name(name) = which {
        engine.suggest_names(name, cx).await;
    }
}

/// This ends a chain, so stdout is often the CI log.
fn documents(provider: &ClaimProvider, report: &ReleaseReport<Claim>) -> String {
    let mut documents = Vec::new();
    for (lease, _) in &report.leases {
        let mut document = provider.as_released(&lease.details);
        hide_file_values(&mut document);
        documents.push(yaml::object(&document));
    }
    documents.join("---\n")
}

//! `release-claim`: asks for teardown and waits for it.

use futures::future::join_all;
use serde_json::Value;

use super::handle::{Claims, with_evidence};
use super::model::{self, Claim, RUN_UID};
use super::source::{Source, Subject};
use super::verdict;
use crate::cli::signal::Cleanup;
use crate::error::{Error, Result};
use crate::hold::Hold;
use crate::input::{Name, Span, Uid};
use crate::k8s::{Kube, KubeFlags, Object, secret};
use crate::output::results::Results;
use crate::output::{Out, log, yaml};
use crate::wait::{self, Deadline, Pace, Verdict};

/// The options of `release-claim`.
#[derive(clap::Args)]
pub struct ReleaseOptions {
    #[command(flatten)]
    source: Source,
    /// When no claim is given, release every TestPlatformCluster that this PipelineRun made
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// Ask for teardown and exit
    #[arg(long)]
    no_wait: bool,
    /// Give up after this long, not counting the hold
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    hold: Hold,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Which claims are meant.
enum Selection<'a> {
    Family(&'a str),
    Run(&'a str),
}

impl Selection<'_> {
    async fn find(&self, claims: &Claims) -> Result<Vec<Value>> {
        wait::retry(Pace::backoff(), async || match self {
            Self::Family(name) => claims.family(name).await,
            Self::Run(uid) => claims.labelled(RUN_UID, uid).await,
        })
        .await
    }

    async fn request_teardown(&self, claims: &Claims) -> Result<Vec<Value>> {
        let found = self.find(claims).await?;
        // Each is asked whatever becomes of the others.
        let asked = join_all(found.iter().map(|claim| claims.request_teardown(claim.name(), claim.uid()))).await;
        asked.into_iter().collect::<Result<()>>().map(|()| found)
    }
}

fn test_platform_claims(kube: Kube) -> Claims {
    Claims { namespace: kube.namespace().to_owned(), resource: model::test_platform_clusters(), kube }
}

/// Releases claims, and writes them out as they were last seen.
pub async fn release(options: ReleaseOptions) -> Result<()> {
    // A result that cannot be written is no reason to leave a cluster running.
    if let Err(error) = options.results.prepare(&[]) {
        tracing::warn!("{error}");
    }
    let subject: Subject;
    let (selection, claims) = match &options.run_uid {
        Some(uid) if !options.source.is_given() => {
            (Selection::Run(uid), test_platform_claims(options.kube.connect().await?))
        }
        _ => {
            subject = options.source.read().map_err(|error| match options.source.is_given() {
                true => error,
                false => Error::input(format!("{error}; name a claim or pass --run-uid")),
            })?;
            (Selection::Family(subject.name()), wait::within(options.timeout, subject.locate(&options.kube)).await?)
        }
    };

    let _cleanup = Cleanup::arm();
    let asking = async {
        if options.hold.is_set() {
            let found = wait::within(options.timeout, selection.find(&claims)).await?;
            let access = |claim: &Value| secret::export_command(&claims.namespace, claim.secret_name());
            options.hold.wait(&found.iter().filter(|claim| is_usable(claim)).map(access).collect::<Vec<_>>()).await?;
        }
        let deadline = Deadline::after(options.timeout);
        Ok((deadline.run(selection.request_teardown(&claims)).await?, deadline))
    };
    let (mut found, deadline) = match asking.await {
        Err::<_, Error>(error) if error.is_interrupt() => {
            return Err(match wait::last_chance(selection.request_teardown(&claims)).await {
                Ok(_) => error,
                Err(failure) => error.then(format!("Asking for teardown failed: {failure}")),
            });
        }
        asked => asked?,
    };
    if found.is_empty() {
        let (kind, namespace) = (&claims.resource.kind, &claims.namespace);
        match selection {
            Selection::Family(name) => tracing::info!("Nothing to release: {namespace} has no {kind} called {name}"),
            Selection::Run(uid) => tracing::info!("Nothing to release: {namespace} has no {kind} of the run {uid}"),
        }
    }

    let mut outcome = Ok(());
    if options.no_wait {
        for claim in found.iter_mut().filter(|claim| claim.is_test_platform() && claim["spec"].is_object()) {
            claim["spec"]["tearDownCluster"] = true.into();
        }
    } else {
        outcome = until_torn_down(&claims, &mut found, deadline).await;
    }
    // This ends a chain, so stdout is often the CI log.
    found.iter_mut().for_each(model::hide_files);
    let documents: Vec<String> = found.iter().map(yaml::object).collect();
    outcome.and_then(|()| options.out.write(documents.join("---\n").as_bytes()))
}

async fn until_torn_down(claims: &Claims, found: &mut [Value], deadline: Deadline) -> Result<()> {
    let ends = join_all(found.iter_mut().map(|claim| deadline.run(follow(claims, claim)))).await;
    let mut outcome = Ok(());
    for (claim, end) in found.iter().zip(ends) {
        let was_retried =
            found.iter().any(|other| other.family() == claim.family() && other.attempt() > claim.attempt());
        match end {
            Ok(()) => {}
            // That failure is why there was a retry, and must not fail a run that then succeeded.
            Err(error) if was_retried && matches!(verdict::teardown(claim), Verdict::Failed(_)) => {
                tracing::warn!("{error}; a later attempt took its place. {}", claim.job_url());
            }
            Err(error) => {
                let error = with_evidence(error, claim);
                outcome = Err(outcome.err().map_or(error.clone(), |first: Error| first.then(error)));
            }
        }
    }
    outcome
}

async fn follow(claims: &Claims, claim: &mut Value) -> Result<()> {
    let (name, uid) = (claim.name().to_owned(), claim.uid().to_owned());
    let (mut follower, mut phase) = (claims.follow(&name), String::new());
    while let Some(changed) = follower.next().await?.filter(|changed| changed.uid() == uid) {
        claim.clone_from(&changed);
        if claim.phase() != phase {
            phase = claim.phase();
            tracing::info!("Cluster phase of {name}: {phase}");
        }
        match verdict::teardown(claim) {
            Verdict::Pending(reason) => log::set_status(&format!("{name}: {reason}")),
            Verdict::Failed(reason) => return Err(Error::failed(format!("{} {name}: {reason}", claims.resource.kind))),
            Verdict::Done => break,
        }
    }
    tracing::info!("Released {name}");
    Ok(())
}

fn is_usable(claim: &Value) -> bool {
    verdict::dead_end(claim).is_none() && claim.condition("Ready").is_true() && !claim.secret_name().is_empty()
}

/// The Secrets of the clusters that are up, among the claims of a name or else of a run.
pub(crate) async fn live_secrets(kube: &Kube, name: Option<&Name>, run_uid: Option<&Uid>) -> Result<Vec<String>> {
    let Some(selection) = name.map(|name| Selection::Family(name)).or(run_uid.map(|uid| Selection::Run(uid))) else {
        return Ok(Vec::new());
    };
    let found = selection.find(&test_platform_claims(kube.clone())).await?;
    Ok(found.iter().filter(|claim| is_usable(claim)).map(|claim| claim.secret_name().to_owned()).collect())
}

//! `create-claim`: however often it runs, one live claim.

use std::path::PathBuf;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::adoption::{self, Decision};
use super::handle::Claims;
use super::model::{RUN_UID, hide_files};
use super::ready::{Waiting, Watched};
use super::source::{self, Subject};
use crate::cli::signal::Cleanup;
use crate::error::{Error, Result};
use crate::input::{Span, Uid};
use crate::k8s::{KubeFlags, Object};
use crate::output::yaml;
use crate::wait::{self, Pace};

/// The options of `create-claim`.
#[derive(clap::Args)]
pub struct CreateOptions {
    /// Read the claim from this file instead of stdin
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,
    /// Have the API server check the claim, and store nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Label the claim with the PipelineRun's UID, by which release-claim can find it
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// Go on as wait-ready does, so that no signal can fall between the two
    #[arg(long)]
    wait: bool,
    /// Give up after this long: 2m, or 2h with --wait
    #[arg(long, value_name = "DURATION", value_parser = Span::positive)]
    timeout: Option<Span>,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Creates or adopts a claim, and writes it out as the API server has it.
pub async fn create(options: CreateOptions) -> Result<()> {
    let waiting = &options.waiting;
    waiting.check()?;
    if !options.wait && waiting.has_goal() {
        return Err(Error::input("--for, --fail-on and --wait-for-operators need --wait"));
    }
    let limit = options.timeout.unwrap_or(Span(Duration::from_secs(if options.wait { 7200 } else { 120 })));
    let given = source::read(options.filename.as_deref())?;
    let mut wanted = given.clone();
    wanted["metadata"] = given.authored_metadata();
    wanted.as_object_mut().and_then(|fields| fields.shift_remove("status"));
    if let Some(uid) = &options.run_uid {
        wanted["metadata"]["labels"][RUN_UID] = uid.to_string().into();
    }
    tracing::info!(
        "Generated {} claim:\n{}",
        given["kind"].as_str().unwrap_or_default(),
        for_the_log(&given, &wanted).trim_end()
    );

    let deadline = wait::Deadline::after(limit);
    let claims = deadline.run(Subject::Document(given).locate(&options.kube)).await?;
    let _cleanup = Cleanup::arm();
    let mut creation =
        Creation { claims: &claims, wanted, dry_run: options.dry_run, unconfirmed: None, taken: Vec::new() };
    let claim = match deadline.run(wait::retry(Pace::backoff(), async || creation.attempt().await)).await {
        Ok(claim) if options.dry_run => return waiting.write(&claim),
        Ok(claim) => claim,
        Err(error) if creation.unconfirmed.is_some() && !options.dry_run => {
            let name = creation.unconfirmed.as_ref().map_or("", Object::name);
            return Err(waiting.give_back(error, &claims, name, creation.withdraw()).await);
        }
        Err(error) => return Err(error),
    };
    let mut watched = Watched::new(&claims, claim.name(), claim.uid());
    let outcome = async {
        waiting.record_identity(&watched)?;
        if options.wait { waiting.until_ready(&mut watched, deadline).await } else { waiting.write(&claim) }
    };
    let outcome = outcome.await;
    waiting.settle(outcome, &watched).await
}

/// Only the metadata and the spec, with the values from files shown by size.
fn for_the_log(given: &Value, wanted: &Value) -> String {
    let mut shown = json!({"apiVersion": given["apiVersion"], "kind": given["kind"], "metadata": wanted["metadata"], "spec": given["spec"]});
    if let Some(namespace) = given.pointer("/metadata/namespace") {
        shown["metadata"]["namespace"] = namespace.clone();
    }
    hide_files(&mut shown);
    yaml::to_string(&shown)
}

struct Creation<'a> {
    claims: &'a Claims,
    wanted: Value,
    dry_run: bool,
    /// A POST that may have taken effect without our hearing of it.
    unconfirmed: Option<Value>,
    /// Numbers whose names turned out to be in use.
    taken: Vec<u32>,
}

impl Creation<'_> {
    async fn attempt(&mut self) -> Result<Value> {
        let kind = &self.claims.resource.kind;
        let family = self.claims.family(self.wanted.name()).await?;
        let is_our_post = |claim: &&Value| {
            self.unconfirmed
                .as_ref()
                .is_some_and(|sent| sent.name() == claim.name() && adoption::is_same_request(claim, sent))
        };
        let decision =
            family.iter().find(is_our_post).map_or_else(|| adoption::decide(&self.wanted, &family), Decision::Adopt);
        let number = match decision {
            Decision::Refuse(reason) => return Err(Error::input(format!("{kind} {reason}"))),
            Decision::Adopt(claim) => {
                tracing::info!("Adopted {kind}: {}", claim.name());
                let run = self.wanted.label(RUN_UID);
                if self.dry_run || run.is_empty() || claim.label(RUN_UID) == run {
                    return Ok(claim.clone());
                }
                // Without the label, the run's `finally` task would not find it.
                let label = json!({"metadata": {"labels": {RUN_UID: run}}});
                return self.claims.kube.send(Method::PATCH, &self.claims.all().item(claim.name()), Some(&label)).await;
            }
            Decision::Create(first) => (first..=u32::MAX).find(|number| !self.taken.contains(number)).unwrap_or(first),
        };
        if let Some(earlier) = family.last() {
            tracing::info!("{} has failed or been released, and is left to finish", earlier.name());
        }

        tracing::info!("Creating {kind} claim...");
        let claim = adoption::numbered(&self.wanted, number);
        let url =
            self.claims.all().url(&[("fieldValidation", "Strict"), ("dryRun", if self.dry_run { "All" } else { "" })]);
        let earlier = self.unconfirmed.replace(claim.clone());
        match self.claims.kube.send(Method::POST, &url, Some(&claim)).await {
            Ok(created) if created.name() == claim.name() => {
                let verb = if self.dry_run { "Dry run: the server would create" } else { "Created" };
                tracing::info!("{verb} {kind}: {}", created.name());
                Ok(created)
            }
            Ok(_) => Err(Error::transient("the API server answered with something that is not the claim")),
            Err(error) if error.is_unclear() => Err(error),
            Err(error) => {
                self.unconfirmed = earlier;
                if error.has_status(409) {
                    self.taken.extend((number > 1).then_some(number));
                    return Err(Error::pending(error));
                }
                Err(error.blame_input())
            }
        }
    }

    /// Releases the claim of an unconfirmed POST, giving a slow server a moment to store it.
    async fn withdraw(&self) -> Result<()> {
        let Some(sent) = &self.unconfirmed else { return Ok(()) };
        let stored = wait::retry(Pace::backoff().for_at_most(Duration::from_secs(3)), async || {
            self.claims.get(sent.name()).await?.ok_or_else(|| Error::pending("the claim has not appeared"))
        });
        match stored.await {
            Ok(stored) if adoption::is_same_request(&stored, sent) => {
                self.claims.request_teardown(stored.name(), stored.uid()).await
            }
            Err(error) if error.kind != crate::error::Kind::Pending => Err(error),
            _ => Ok(()),
        }
    }
}

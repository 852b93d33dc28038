//! Carrying a sweep's plan out. Every cluster's delete is sent before anything is waited for, since that is what saves
//! the money, and the next sweep can finish the rest.

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::plan::{Action, Line, Target};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::clients::aws::ResourceKind;
use crate::lease::Leftovers;
use crate::providers::rosa::account::Account;
use crate::providers::rosa::leases::lease_of;
use crate::providers::rosa::records::{self, OwnOidc};
use crate::providers::rosa::removal::{self, Removal, RemovalOptions};

const AT_ONCE: usize = 16;

/// A line of the plan that says to delete.
#[derive(Clone, Copy)]
struct Job<'a> {
    line: &'a Line,
    target: &'a Target,
}

enum Outcome {
    /// It has come to be wanted since the plan was made.
    Spared,
    Done(Leftovers),
}

/// Goes on past a failure. It keeps the deadline itself, so that a timeout names each thing that is stuck.
pub(crate) async fn carry_out(account: &Account, plan: &[Line], cx: &Context) -> Result<()> {
    let mut jobs = Vec::new();
    for line in plan {
        if let Action::Delete(target) = &line.action {
            jobs.push(Job { line, target });
        }
    }
    let mut count = jobs.len();

    let mut failures: Vec<Leftovers> = Vec::new();
    let mut started = Vec::new();
    let starts = jobs
        .iter()
        .map(|job| job.in_time(job.start(account, cx), cx));
    let outcomes: Vec<Outcome> = stream::iter(starts).buffered(AT_ONCE).collect().await;
    for (job, outcome) in jobs.iter().zip(outcomes) {
        match outcome {
            Outcome::Spared => {}
            Outcome::Done(errors) if errors.is_empty() => started.push(*job),
            Outcome::Done(errors) => failures.push(errors),
        }
    }
    let is_every_delete_sent = failures.is_empty();
    for line in plan {
        if matches!(line.action, Action::KeepUnchecked) {
            count += 1;
            let error = Error::failed(format!("{} {}: {}", line.kind, line.name, line.reason));
            failures.push(vec![error]);
        }
    }

    // A wait for an uninstall holds its place for minutes, so those come last.
    started.sort_by_key(|job| matches!(job.target, Target::Cluster { own: Some(_), .. }));
    let mut deleted = 0;
    let ends = started
        .iter()
        .map(|job| job.in_time(job.finish(account, cx), cx));
    let outcomes: Vec<Outcome> = stream::iter(ends).buffer_unordered(AT_ONCE).collect().await;
    for outcome in outcomes {
        match outcome {
            Outcome::Spared => {}
            Outcome::Done(leftovers) if leftovers.is_empty() => deleted += 1,
            Outcome::Done(leftovers) => failures.push(leftovers),
        }
    }

    cx.check_signal()?;
    if failures.is_empty() {
        tracing::info!("The sweep is done: {deleted} deleted");
        return Ok(());
    }
    let headline = format!("{} of {count} could not be fully deleted", failures.len());
    let errors: Vec<Error> = failures.into_iter().flatten().collect();
    let lines = errors.iter().map(|error| format!("  {error}"));
    let mut error = Error::failed(headline).with_lines(lines);
    if errors.iter().any(|error| error.kind == Kind::TimedOut) {
        error = error.into_kind(Kind::TimedOut);
    }
    if is_every_delete_sent && errors.iter().all(|error| error.kind == Kind::TimedOut) {
        error = error.with_line(
            "OCM has accepted the delete of every cluster. A later sweep finishes the rest.",
        );
    }
    Err(error)
}

impl Job<'_> {
    async fn in_time(&self, work: impl Future<Output = Result<Outcome>>, cx: &Context) -> Outcome {
        let mut errors = match cx.run(work).await {
            Ok(Outcome::Spared) => return Outcome::Spared,
            Ok(Outcome::Done(leftovers)) => leftovers,
            Err(error) => vec![error],
        };
        for error in &mut errors {
            // The log's status, which a timeout quotes, may be about another of the jobs.
            if let (Kind::TimedOut, Some(limit)) = (error.kind, cx.timeout()) {
                let status = format!("{} {} is not done", self.line.kind, self.line.name);
                *error = Error::timed_out(limit, &status);
            }
        }
        Outcome::Done(errors)
    }

    /// Sends a cluster's delete, after a last look at its expiry.
    async fn start(&self, account: &Account, cx: &Context) -> Result<Outcome> {
        if let Target::Cluster { cluster, .. } = self.target {
            let current = account.ocm.cluster(&cluster.id, cx).await?;
            if let Some(until) = current.as_ref().and_then(records::expiry_of)
                && until > Timestamp::now()
            {
                tracing::info!(
                    "{} stays, since it is now wanted until {until}",
                    cluster.name
                );
                return Ok(Outcome::Spared);
            }
            removal::request_delete(account, cluster, cx).await?;
        }
        Ok(Outcome::Done(Leftovers::new()))
    }

    async fn finish(&self, account: &Account, cx: &Context) -> Result<Outcome> {
        let options = RemovalOptions::default();
        let mut removal = Removal::new(account, &options);
        match self.target {
            Target::Cluster { cluster, own } => {
                let mut lease = lease_of(cluster.as_ref().clone());
                removal.finish(&mut lease, own.as_ref(), cx).await?;
            }
            Target::Oidc(planned) => {
                // A retry of its create may have asked for a cluster since the plan was made.
                let provider = account.aws.provider(&planned.provider_arn, cx).await?;
                let current = provider.as_ref().and_then(OwnOidc::recorded_on);
                if current.is_some_and(|current| current.cluster != planned.cluster) {
                    tracing::info!(
                        "The roles of {} stay, since they are in use again",
                        planned.cluster_name
                    );
                    return Ok(Outcome::Spared);
                }
                removal.remove_oidc_if_proven(planned, cx).await?;
            }
            Target::Resources { cluster_id } => {
                removal
                    .remove_resources(cluster_id, None, &ResourceKind::ALL, cx)
                    .await;
            }
        }
        Ok(Outcome::Done(removal.into_leftovers()))
    }
}

//! The one sweep: it asks `rules/sweeping.rs` about all that a provider has, and releases what that takes.

use derive_more::Display;
use futures::{StreamExt, stream};
use serde::Serialize;

use super::release::{AT_ONCE, Fate, Release, failure_that_lists};
use super::rules::sweeping::Verdict;
use super::{
    Cleanup, Finding, Inventory, Lease, Leftovers, Patience, Provider, Remains, Remnant, State,
    SweepRules,
};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};

/// One line of a plan, as it is printed.
#[derive(Serialize)]
pub(crate) struct PlanRow {
    pub(crate) action: Action,
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Delete,
    Keep,
    /// It looks orphaned, but nothing shows that it is ours.
    Report,
}

pub(crate) struct Sweep<'a, P: Provider> {
    provider: &'a P,
    inventory: &'a Inventory<P>,
    rules: SweepRules<'a>,
}

pub(crate) struct Swept {
    /// The clusters whose release was accepted, whatever the outcome.
    pub(crate) released_ids: Vec<String>,
    pub(crate) outcome: Result<()>,
}

/// What became of one thing that was to be deleted.
enum Outcome {
    Spared,
    /// It is gone, or still uninstalling.
    Released,
    Failed(Leftovers),
}

impl<'a, P: Provider> Sweep<'a, P> {
    pub(crate) fn new(provider: &'a P, inventory: &'a Inventory<P>, rules: SweepRules<'a>) -> Self {
        Self {
            provider,
            inventory,
            rules,
        }
    }

    /// One that is on its way out still counts if we have something to remove after it.
    fn leases(&self) -> impl Iterator<Item = &Lease<P::Details>> {
        self.inventory.leases.iter().filter(|lease| {
            lease.state.is_held()
                || (lease.state == State::Releasing && lease.facts.cleanup != Cleanup::ByProvider)
        })
    }

    pub(crate) fn plan(&self) -> Vec<PlanRow> {
        let row = |kind, name: &str, verdict| {
            let (action, reason) = match verdict {
                Verdict::Take(reason) => (Action::Delete, reason),
                Verdict::Keep(reason) => (Action::Keep, reason),
            };
            PlanRow {
                action,
                kind,
                name: name.into(),
                reason,
            }
        };
        let mut rows = Vec::new();
        for lease in self.leases() {
            rows.push(row(P::NOUN, &lease.name, self.rules.judge(lease)));
        }
        for remnant in &self.inventory.remnants {
            let mut row = row(
                remnant.kind,
                &remnant.name,
                self.rules.judge_remnant(remnant),
            );
            if let Finding::NotOurs(_) = remnant.finding {
                row.action = Action::Report;
            }
            rows.push(row);
        }
        rows
    }

    /// Goes on past a failure. It keeps the deadline itself, so that a timeout names each thing that is stuck.
    pub(crate) async fn carry_out(&self, patience: Patience, cx: &Context) -> Swept {
        let ((mut outcomes, released_ids), of_remnants) =
            tokio::join!(self.release_leases(patience, cx), self.remove_remnants(cx));
        outcomes.extend(of_remnants);
        Swept {
            released_ids,
            outcome: cx.check_signal().and_then(|()| summarize(&outcomes)),
        }
    }

    /// Also returns the ids of those whose release was accepted.
    async fn release_leases(
        &self,
        patience: Patience,
        cx: &Context,
    ) -> (Vec<Outcome>, Vec<String>) {
        // Someone may have extended a lease since it was listed.
        let reason_to_keep = |lease: &Lease<P::Details>| match self.rules.judge(lease) {
            Verdict::Keep(reason) => Some(reason),
            Verdict::Take(_) => None,
        };
        let taken = self
            .leases()
            .filter(|lease| reason_to_keep(lease).is_none());
        let release = Release {
            provider: self.provider,
            patience,
            last_look: Some(&reason_to_keep),
            prepared: None,
        };
        let report = release.of_leases(taken.cloned().collect(), cx).await;
        let released_ids = report.released_ids();

        let mut outcomes = Vec::new();
        for (Lease { name, .. }, fate) in report.leases {
            outcomes.push(match fate {
                Fate::Spared(reason) => {
                    tracing::info!("{name} stays after all: {reason}");
                    Outcome::Spared
                }
                Fate::Unfinished(error) if error.kind == Kind::TimedOut => {
                    tracing::info!(
                        "The uninstall of {name} goes on; a later sweep removes what it leaves"
                    );
                    Outcome::Released
                }
                Fate::NotAccepted(error) | Fate::Unfinished(error) => {
                    outcome_of(P::NOUN, &name, vec![error], cx)
                }
                Fate::Released(leftovers) => outcome_of(P::NOUN, &name, leftovers, cx),
            });
        }
        (outcomes, released_ids)
    }

    async fn remove_remnants(&self, cx: &Context) -> Vec<Outcome> {
        let removals =
            stream::iter(&self.inventory.remnants).map(|remnant| self.remove_remnant(remnant, cx));
        let outcomes: Vec<Option<Outcome>> = removals.buffer_unordered(AT_ONCE).collect().await;
        outcomes.into_iter().flatten().collect()
    }

    /// `None` for one that is not to be deleted.
    async fn remove_remnant(&self, remnant: &Remnant<P::Remnant>, cx: &Context) -> Option<Outcome> {
        let Remnant { kind, name, .. } = remnant;
        if let Finding::Unchecked(reason) = &remnant.finding {
            return Some(Outcome::Failed(vec![Error::failed(format!(
                "{kind} {name}: {reason}"
            ))]));
        }
        let (Verdict::Take(_), Some(details)) =
            (self.rules.judge_remnant(remnant), &remnant.details)
        else {
            return None;
        };
        Some(
            match cx
                .run(self.provider.remove_remains(Remains::Remnant(details), cx))
                .await
            {
                Ok(None) => Outcome::Spared,
                Ok(Some(leftovers)) => outcome_of(kind, name, leftovers, cx),
                Err(error) => outcome_of(kind, name, vec![error], cx),
            },
        )
    }
}

fn outcome_of(kind: &str, name: &str, mut errors: Leftovers, cx: &Context) -> Outcome {
    if errors.is_empty() {
        return Outcome::Released;
    }
    for error in &mut errors {
        // The log's status, which a timeout quotes, may be about something else.
        if let (Kind::TimedOut, Some(limit)) = (error.kind, cx.timeout()) {
            *error = Error::timed_out(limit, &format!("{kind} {name} is not done"));
        } else if !error.to_string().contains(name) {
            *error = error.clone().about(name);
        }
    }
    Outcome::Failed(errors)
}

fn summarize(outcomes: &[Outcome]) -> Result<()> {
    let mut failures = Vec::new();
    let mut deleted = 0;
    for outcome in outcomes {
        match outcome {
            Outcome::Failed(errors) => failures.push(errors.as_slice()),
            Outcome::Released => deleted += 1,
            Outcome::Spared => {}
        }
    }
    if failures.is_empty() {
        if !outcomes.is_empty() {
            tracing::info!("The sweep is done: {deleted} deleted");
        }
        return Ok(());
    }
    let headline = format!(
        "{} of {} could not be fully deleted",
        failures.len(),
        outcomes.len()
    );
    Err(failure_that_lists(headline, &failures.concat()))
}

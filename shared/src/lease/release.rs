//! The engine's part in the commands whose job is to give leases back.

use futures::future::join_all;

use super::aftermath::fail_on_leftovers;
use super::journal::Subject;
use super::policy::{Decision, Ending, Progress, decide};
use super::{Asker, Engine, Lease, Leftovers, Permission, Provider, Selector, may_release};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, combine};
use crate::base::input::Span;

pub(crate) struct ReleaseRequest {
    pub(crate) which: Selector,
    /// Whether to wait for the clusters to go, and remove what they leave.
    pub(crate) finishes: bool,
    pub(crate) timeout: Span,
}

/// What became of the leases, each of whose release has been asked for.
pub(crate) struct ReleaseReport<Details> {
    /// Each as it was last seen, with the reason why it may still be there.
    pub(crate) leases: Vec<(Lease<Details>, Result<()>)>,
    pub(crate) leftovers: Leftovers,
}

impl<Details> ReleaseReport<Details> {
    /// Fails if a cluster may still be running.
    pub(crate) fn check_clusters(&self) -> Result<()> {
        combine(
            self.leases
                .iter()
                .filter_map(|(_, outcome)| outcome.clone().err()),
        )
    }

    pub(crate) fn check_leftovers(&self) -> Result<()> {
        fail_on_leftovers(&self.leftovers)
    }
}

impl<P: Provider> Engine<'_, P> {
    /// Gives leases back. `beforehand` is work that needs them alive, such as a hold: however it ends, the release
    /// follows. A signal at any point leads to the request for the release.
    pub(crate) async fn release(
        &self,
        request: &ReleaseRequest,
        beforehand: impl Future<Output = Result<()>>,
        cx: &Context,
    ) -> Result<ReleaseReport<P::Details>> {
        self.journal.write(
            Progress::ToBeReleased,
            Subject::Named(request.which.clone()),
        );
        if let Err(error) = beforehand.await
            && !error.is_interrupt()
        {
            tracing::warn!("going on with the release: {error}");
        }
        let mut report = Ok(ReleaseReport {
            leases: Vec::new(),
            leftovers: Leftovers::new(),
        });
        if self.decide_release(cx) == Decision::ReleaseAndWait {
            report = self
                .release_and_report(request, &cx.with_timeout(request.timeout))
                .await;
        }

        // A signal has come before that or during it.
        let Err(interrupt) = cx.check_signal() else {
            return report;
        };
        match self.decide_release(cx) {
            Decision::AskForRelease => Err(self.ask_for_release(cx).await.added_to(interrupt)),
            _ => Err(interrupt),
        }
    }

    fn decide_release(&self, cx: &Context) -> Decision {
        let ending = match cx.signals().received() {
            Some(_) => Ending::Signal,
            None => Ending::Success,
        };
        decide(self.journal.progress(), ending, self.on_failure)
    }

    /// The leases that are meant. If one of them is not the asker's to release, that is an error.
    pub(crate) async fn find_permitted(
        &self,
        which: &Selector,
        cx: &Context,
    ) -> Result<Vec<Lease<P::Details>>> {
        let leases = self.provider.find(which, cx).await?;
        for lease in &leases {
            self.check_permission(lease, cx).await?;
        }
        Ok(leases)
    }

    async fn check_permission(&self, lease: &Lease<P::Details>, cx: &Context) -> Result<()> {
        let Lease { name, owner, .. } = lease;
        let is_permitted = match may_release(&self.asker, owner, P::IS_HANDED_BETWEEN_RUNS) {
            Permission::Granted => true,
            Permission::GrantedWithWarning => {
                tracing::warn!(
                    "{name} belongs to {owner}, not this one; going on, since it was named"
                );
                true
            }
            Permission::IfMadeDuringTheRun => match &self.asker {
                Asker::Run(run) => self.provider.was_made_during(lease, run, cx).await?,
                Asker::Person => true,
            },
            Permission::Refused => false,
        };
        if is_permitted {
            return Ok(());
        }
        Err(Error::input(format!(
            "{name} belongs to {owner}, not to this run; use force to delete it anyway"
        )))
    }

    async fn release_and_report(
        &self,
        request: &ReleaseRequest,
        cx: &Context,
    ) -> Result<ReleaseReport<P::Details>> {
        let mut leases = cx.run(self.find_permitted(&request.which, cx)).await?;
        // The name may pass to a new cluster while we wait, and a signal must not release that one.
        match leases.as_slice() {
            [only] => self
                .journal
                .write(Progress::ToBeReleased, Subject::Known(only.clone())),
            [] => self.journal.clear(),
            _ => {}
        }
        cx.run(self.request_releases(&leases, cx)).await?;

        let mut leftovers = Leftovers::new();
        let mut outcomes = vec![Ok(()); leases.len()];
        if request.finishes {
            let ends = join_all(leases.iter_mut().map(|lease| self.finish(lease, cx))).await;
            for (outcome, end) in outcomes.iter_mut().zip(ends) {
                *outcome = end.map(|left| leftovers.extend(left));
            }
            if let Selector::Name(name) = &request.which
                && outcomes.iter().all(Result::is_ok)
            {
                match cx
                    .run(self.provider.remove_remains(name, &leases, &self.asker, cx))
                    .await
                {
                    Ok(left) => leftovers.extend(left),
                    // With no cluster in sight, its remains are the only sign of one that we cannot see.
                    Err(error) if error.kind == Kind::TimedOut && !leases.is_empty() => {
                        leftovers.push(error)
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(ReleaseReport {
            leases: leases.into_iter().zip(outcomes).collect(),
            leftovers,
        })
    }

    async fn finish(&self, lease: &mut Lease<P::Details>, cx: &Context) -> Result<Leftovers> {
        let mut error = match cx.run(self.provider.finish_release(lease, cx)).await {
            Ok(leftovers) => return Ok(leftovers),
            Err(error) => error,
        };
        // The log's status may be about another of the leases.
        if let (Kind::TimedOut, Some(limit), Some(reason)) =
            (error.kind, cx.timeout(), &lease.reason)
        {
            error = Error::timed_out(limit, &format!("{}: {reason}", lease.name));
        }
        Err(error.with_lines(self.provider.evidence(lease)))
    }
}

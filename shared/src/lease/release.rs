//! The one release sequence: ask, wait, and remove what is left. Its caller has chosen the leases, and from then on
//! only their ids are meant, since a name may pass to a new cluster at any time.

use futures::{StreamExt, stream};

use super::{Asked, Cleanup, LastLook, Lease, Leftovers, Provider, Remains};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, combine};

/// Several, so that a lease that stalls does not hold up the others.
pub(super) const AT_ONCE: usize = 16;

/// How far a release goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patience {
    AskOnly,
    /// Also do what the provider leaves to us.
    Finish,
    /// Also wait until the cluster is gone.
    UntilGone,
}

pub(crate) enum Fate {
    /// With the reason that the last look gave.
    Spared(String),
    /// The provider has not accepted the release.
    NotAccepted(Error),
    /// It has, but the cluster may still be there.
    Unfinished(Error),
    Released(Leftovers),
}

pub(crate) struct ReleaseReport<Details> {
    /// Each as it was last seen.
    pub(crate) leases: Vec<(Lease<Details>, Fate)>,
    /// What is left of the remains, or `None` if there were none.
    pub(crate) remains: Option<Leftovers>,
}

impl<Details> ReleaseReport<Details> {
    /// Whether there was neither a cluster nor a trace of one.
    pub(crate) fn is_empty(&self) -> bool {
        self.leases.is_empty() && self.remains.is_none()
    }

    /// Fails if a cluster may still be running, other than one that was spared.
    pub(crate) fn check_clusters(&self) -> Result<()> {
        combine(self.leases.iter().filter_map(|(_, fate)| match fate {
            Fate::NotAccepted(error) | Fate::Unfinished(error) => Some(error.clone()),
            Fate::Spared(_) | Fate::Released(_) => None,
        }))
    }

    pub(crate) fn check_leftovers(&self) -> Result<()> {
        let mut leftovers = Leftovers::new();
        for (_, fate) in &self.leases {
            if let Fate::Released(left) = fate {
                leftovers.extend_from_slice(left);
            }
        }
        leftovers.extend(self.remains.iter().flatten().cloned());
        fail_on_leftovers(&leftovers)
    }

    /// Those whose release the provider has accepted.
    pub(crate) fn released_ids(&self) -> Vec<String> {
        let accepted = self
            .leases
            .iter()
            .filter(|(_, fate)| matches!(fate, Fate::Released(_) | Fate::Unfinished(_)));
        accepted.map(|(lease, _)| lease.id.clone()).collect()
    }

    /// Whether the provider leaves part of the work to us.
    pub(super) fn needs_us(&self) -> bool {
        let needs_us =
            |(lease, _): &(Lease<Details>, Fate)| lease.facts.cleanup != Cleanup::ByProvider;
        self.remains.is_some() || self.leases.iter().any(needs_us)
    }

    pub(super) fn why_spared(&self) -> Option<&str> {
        self.leases.iter().find_map(|(_, fate)| match fate {
            Fate::Spared(reason) => Some(reason.as_str()),
            _ => None,
        })
    }
}

pub(super) struct Release<'a, P: Provider> {
    pub(super) provider: &'a P,
    pub(super) patience: Patience,
    pub(super) last_look: Option<LastLook<'a, P::Details>>,
    /// What this command made for the cluster.
    pub(super) prepared: Option<&'a P::Prepared>,
}

impl<P: Provider> Release<'_, P> {
    /// Goes on past a failure. Every release is asked for before any is waited for, since that is what saves the money.
    pub(super) async fn of_leases(
        &self,
        leases: Vec<Lease<P::Details>>,
        cx: &Context,
    ) -> ReleaseReport<P::Details> {
        let asking = stream::iter(&leases).map(|lease| self.ask(lease, cx));
        let fates: Vec<Fate> = asking.buffered(AT_ONCE).collect().await;
        let mut leases: Vec<_> = leases.into_iter().zip(fates).collect();

        let mut unfinished: Vec<_> = leases
            .iter_mut()
            .filter(|(lease, fate)| self.is_to_finish(lease, fate))
            .collect();
        // A wait for an uninstall holds its place for minutes, so those come last.
        unfinished.sort_by_key(|(lease, _)| lease.facts.cleanup);
        stream::iter(unfinished)
            .for_each_concurrent(AT_ONCE, |(lease, fate)| async move {
                *fate = self.finish(lease, cx).await;
            })
            .await;

        ReleaseReport {
            leases,
            remains: None,
        }
    }

    /// As [`Self::of_leases`]. `remains` go last, and only if every cluster has gone.
    pub(super) async fn carry_out(
        &self,
        leases: Vec<Lease<P::Details>>,
        remains: Option<Remains<'_, P>>,
        cx: &Context,
    ) -> Result<ReleaseReport<P::Details>> {
        let mut report = self.of_leases(leases, cx).await;
        let have_all_gone = report
            .leases
            .iter()
            .all(|(_, fate)| matches!(fate, Fate::Released(_)));
        if let Some(remains) = remains.filter(|_| have_all_gone) {
            report.remains = match cx.run(self.provider.remove_remains(remains, cx)).await {
                // With no cluster in sight, its remains are the only sign of one that we cannot see.
                Err(error) if error.kind == Kind::TimedOut && !report.leases.is_empty() => {
                    Some(vec![error])
                }
                outcome => outcome?,
            };
        }
        Ok(report)
    }

    async fn ask(&self, lease: &Lease<P::Details>, cx: &Context) -> Fate {
        match cx
            .run(self.provider.request_release(lease, self.last_look, cx))
            .await
        {
            Ok(Asked::Accepted) => Fate::Released(Leftovers::new()),
            Ok(Asked::Spared(reason)) => Fate::Spared(reason),
            Err(error) => Fate::NotAccepted(error),
        }
    }

    fn is_to_finish(&self, lease: &Lease<P::Details>, fate: &Fate) -> bool {
        let is_wanted = match self.patience {
            Patience::AskOnly => false,
            Patience::Finish => lease.facts.cleanup != Cleanup::ByProvider,
            Patience::UntilGone => true,
        };
        is_wanted && matches!(fate, Fate::Released(_))
    }

    async fn finish(&self, lease: &mut Lease<P::Details>, cx: &Context) -> Fate {
        let until_gone = self.patience == Patience::UntilGone;
        let mut error = match cx
            .run(
                self.provider
                    .finish_release(lease, self.prepared, until_gone, cx),
            )
            .await
        {
            Ok(leftovers) => return Fate::Released(leftovers),
            Err(error) => error,
        };
        // The log's status, which a timeout quotes, may be about another of the leases.
        if let (Kind::TimedOut, Some(limit), Some(reason)) =
            (error.kind, cx.timeout(), &lease.reason)
        {
            error = Error::timed_out(limit, &format!("{}: {reason}", lease.name));
        }
        Fate::Unfinished(error.with_lines(&lease.facts.evidence))
    }
}

fn fail_on_leftovers(leftovers: &[Error]) -> Result<()> {
    let headline = match leftovers.len() {
        0 => return Ok(()),
        1 => "1 thing is left:".to_owned(),
        count => format!("{count} things are left:"),
    };
    Err(failure_that_lists(headline, leftovers))
}

/// It is a timeout if any of `errors` is one.
pub(super) fn failure_that_lists(headline: String, errors: &[Error]) -> Error {
    let kind = if errors.iter().any(|error| error.kind == Kind::TimedOut) {
        Kind::TimedOut
    } else {
        Kind::Failed
    };
    Error::new(kind, headline).with_lines(errors.iter().map(|error| format!("  {error}")))
}

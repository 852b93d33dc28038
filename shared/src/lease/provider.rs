//! What the engine needs from a source of clusters. A provider knows how to do things, and never decides whether to.

use super::{Asker, Expiry, Journal, Lease, Run, Selector};
use crate::base::context::Context;
use crate::base::error::{Error, Result};

/// What could not be removed after a cluster had gone, each with its cause.
pub(crate) type Leftovers = Vec<Error>;

/// Every method outlasts faults that may pass. The engine ends it at the deadline or on a signal, by dropping it.
pub(crate) trait Provider {
    /// The cluster that is asked for.
    type Request;
    /// What the provider keeps in each of its leases.
    type Details: Clone;
    /// What a usable cluster hands over.
    type Access;

    /// What messages call a lease: "claim" or "cluster".
    const NOUN: &'static str;
    /// Whether a release that was asked for leaves nothing behind, even if nobody waits for it.
    const FINISHES_RELEASES_ITSELF: bool;
    /// Whether a run may release another run's lease by naming it.
    const IS_HANDED_BETWEEN_RUNS: bool = false;

    /// A failed lookup is an error, never an empty list.
    async fn find(&self, which: &Selector, cx: &Context) -> Result<Vec<Lease<Self::Details>>>;

    /// Creates the lease, or adopts the one that the same owner made. Writes the journal before each request that
    /// changes something, and as soon as it has the lease.
    async fn acquire(
        &self,
        request: &Self::Request,
        journal: &Journal<Self::Details>,
        cx: &Context,
    ) -> Result<Lease<Self::Details>>;

    /// Looks once for the lease that a request of `acquire` made, when its answer never came.
    async fn find_unconfirmed(&self, cx: &Context) -> Result<Option<Lease<Self::Details>>>;

    /// False while `acquire` has only made preparations, so that no time is spent looking for a lease.
    fn has_unanswered_request(&self) -> bool {
        true
    }

    /// Keeps `lease` up to date while it waits, so that a timeout can say how far it got.
    async fn until_usable(
        &self,
        lease: &mut Lease<Self::Details>,
        cx: &Context,
    ) -> Result<Self::Access>;

    /// Few requests, no waiting, and safe to repeat: this is what runs after a signal.
    async fn request_release(&self, lease: &Lease<Self::Details>, cx: &Context) -> Result<()>;

    /// Waits for the cluster to go, keeping `lease` up to date, and removes what was its alone. An error means that
    /// the cluster may still be there.
    async fn finish_release(
        &self,
        lease: &mut Lease<Self::Details>,
        cx: &Context,
    ) -> Result<Leftovers>;

    /// Records until when the lease is wanted.
    async fn set_expiry(
        &self,
        lease: &Lease<Self::Details>,
        expiry: Expiry,
        cx: &Context,
    ) -> Result<()>;

    /// The lease after its next change, or after a short while; `None` once it is gone.
    async fn next_state(
        &self,
        lease: &Lease<Self::Details>,
        cx: &Context,
    ) -> Result<Option<Lease<Self::Details>>>;

    /// The command with which a person releases the lease of this name.
    fn release_command(&self, name: &str) -> String;

    /// Lines that help a person look into a lease that went wrong.
    fn evidence(&self, _lease: &Lease<Self::Details>) -> Vec<String> {
        Vec::new()
    }

    /// Removes what `acquire` made on the way to a cluster that never came to exist.
    async fn undo_preparations(&self, _cx: &Context) -> Result<Leftovers> {
        Ok(Leftovers::new())
    }

    /// Removes what clusters of this name left behind, other than those that were `released` just now. An error
    /// means that one of those clusters may still be there, or is not the asker's.
    async fn remove_remains(
        &self,
        _name: &str,
        _released: &[Lease<Self::Details>],
        _asker: &Asker,
        _cx: &Context,
    ) -> Result<Leftovers> {
        Ok(Leftovers::new())
    }

    /// For a lease with no recorded owner: whether the identity that `run` uses made it, after `run` began.
    async fn was_made_during(
        &self,
        _lease: &Lease<Self::Details>,
        _run: &Run,
        _cx: &Context,
    ) -> Result<bool> {
        Ok(false)
    }
}

//! Whether a cluster is given back. Every command that makes, waits for or releases a lease asks [`decide`].
//! (What a sweep takes later is the table in `sweep.rs`.)
//!
//! The progress comes from the journal, which a provider writes *before* each request that creates something. So a
//! signal just after the create request finds `Sent` or, if the answer has arrived, `Created`. `engine.rs` carries the
//! decision out.

use crate::base::input::Span;

/// How far this process got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Nothing,
    /// A request that creates the lease, or something that it needs, has been sent, and we have no lease yet. The
    /// engine looks for the lease for three seconds, and says so if it may still appear.
    Sent,
    Created,
    /// An earlier attempt of the same run made the lease.
    AdoptedInRun,
    /// The same person made the lease, perhaps in another shell that is still using it.
    AdoptedInShell,
    /// The user named the lease for us to wait for, as with `wait-ready`.
    HandedOver,
    /// `cluster-steps run` made the lease, and has started the user's command on it.
    InUse,
    /// Giving the lease back is what the command is for, as with `release-claim` and `rosa-delete`.
    ToBeReleased,
}

/// How the command's work ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Success,
    /// A failure or a timeout.
    Failure,
    /// The cluster came up, and its operators did not become healthy. Only `rosa-create` tells this from a failure.
    Unhealthy,
    /// SIGTERM, SIGINT, SIGHUP or SIGQUIT. The program has ten seconds left.
    Signal,
}

/// What the user's flags say. A claim is kept unless `--release-on-failure` is given, which the Task does. A ROSA
/// cluster is released unless `--keep-on-failure` is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnFailure {
    Keep,
    /// Keep it this long after a failure, and not at all after a signal.
    KeepFor(Span),
    /// The provider finishes a release by itself.
    AskForRelease,
    /// See the release through, which may take this long.
    ReleaseAndWait(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    DoNothing,
    Keep(KeepReason),
    /// Send the request for the release, within eight seconds, and do not wait for the cluster to go.
    AskForRelease,
    /// Keep asking until the provider agrees, and stay for as long as it needs us to finish.
    ReleaseAndWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeepReason {
    UserAsked,
    UserAskedFor(Span),
    MayBeInUse,
    WorthExamining,
}

pub(super) fn decide(progress: Progress, ending: Ending, on_failure: OnFailure) -> Decision {
    use Decision::{AskForRelease, DoNothing, Keep, ReleaseAndWait};
    use Progress::{
        AdoptedInRun, AdoptedInShell, Created, HandedOver, InUse, Nothing, Sent, ToBeReleased,
    };

    // The first row that fits decides.
    match (progress, ending, on_failure) {
        (Nothing, _, _) => DoNothing,
        (ToBeReleased, Ending::Signal, _) => AskForRelease,
        (ToBeReleased, _, _) => ReleaseAndWait,
        (InUse, Ending::Success, _) => ReleaseAndWait,
        (_, Ending::Success, _) => DoNothing,
        (_, _, OnFailure::Keep) => Keep(KeepReason::UserAsked),
        (AdoptedInShell, _, _) => Keep(KeepReason::MayBeInUse),
        (_, Ending::Unhealthy, _) => Keep(KeepReason::WorthExamining),
        (Sent | Created | AdoptedInRun | HandedOver | InUse, Ending::Signal, _) => AskForRelease,
        (Created | InUse, Ending::Failure, OnFailure::KeepFor(length)) => {
            Keep(KeepReason::UserAskedFor(length))
        }
        (_, Ending::Failure, OnFailure::AskForRelease) => AskForRelease,
        (_, Ending::Failure, _) => ReleaseAndWait,
    }
}

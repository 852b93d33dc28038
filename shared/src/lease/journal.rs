//! What this process has done so far. It outlives the work, which a signal or a deadline may cut off anywhere.

use std::cell::RefCell;

use super::policy::Progress;
use super::{Lease, Selector};

/// Which leases the progress is about.
#[derive(Clone)]
pub(super) enum Subject<Details> {
    /// One that may or may not have come to exist under this name.
    Unconfirmed(String),
    Known(Lease<Details>),
    /// Those that the user named, which have not been looked up yet.
    Named(Selector),
}

impl<Details> Subject<Details> {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Unconfirmed(name) => Some(name),
            Self::Known(lease) => Some(&lease.name),
            Self::Named(selector) => selector.name(),
        }
    }
}

pub(crate) struct Journal<Details> {
    entry: RefCell<Option<(Progress, Subject<Details>)>>,
    is_in_a_run: bool,
}

impl<Details: Clone> Journal<Details> {
    pub(super) fn new(is_in_a_run: bool) -> Self {
        Self {
            entry: RefCell::new(None),
            is_in_a_run,
        }
    }

    /// Call it before a request that creates the lease, or anything that the lease needs.
    pub(crate) fn sending(&self, name: &str) {
        self.write(Progress::Sent, Subject::Unconfirmed(name.into()));
    }

    /// Every request so far was clearly refused, or there is nothing left of what they made.
    pub(crate) fn clear(&self) {
        self.entry.take();
    }

    pub(crate) fn created(&self, lease: &Lease<Details>) {
        self.write(Progress::Created, Subject::Known(lease.clone()));
    }

    /// The lease was there before this process, and has the same owner.
    pub(crate) fn adopted(&self, lease: &Lease<Details>) {
        let progress = if self.is_in_a_run {
            Progress::AdoptedInRun
        } else {
            Progress::AdoptedInShell
        };
        self.write(progress, Subject::Known(lease.clone()));
    }

    pub(super) fn write(&self, progress: Progress, subject: Subject<Details>) {
        self.entry.replace(Some((progress, subject)));
    }

    pub(super) fn progress(&self) -> Progress {
        self.entry
            .borrow()
            .as_ref()
            .map_or(Progress::Nothing, |(progress, _)| *progress)
    }

    pub(super) fn subject(&self) -> Option<Subject<Details>> {
        self.entry
            .borrow()
            .as_ref()
            .map(|(_, subject)| subject.clone())
    }
}

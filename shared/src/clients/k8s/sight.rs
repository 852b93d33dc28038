//! What a watch has shown so far, and whether a refusal has lasted too long.

use std::time::Duration;

use tokio::time::Instant;

use super::Snapshot;
use crate::base::error::{Error, Result};

/// A new admin's rights take a moment to spread. After this long a refusal is the answer.
const REFUSAL_LIMIT: Duration = Duration::from_secs(20);

/// What a watch has brought.
pub(crate) enum Update {
    /// The objects are in sight, for the first time or after a fault.
    Connected,
    Changed,
    /// The objects are out of sight until the watch has recovered.
    Lost(Error),
    /// Waiting longer would not help.
    Refused(Error),
}

/// The objects of one watch.
pub(crate) struct Sight<T> {
    /// `None` while we cannot see the objects.
    pub(crate) objects: Option<Snapshot<T>>,
    /// Which faults end the wait if they last.
    is_refusal: fn(&Error) -> bool,
    refused_since: Option<Instant>,
}

impl<T> Sight<T> {
    pub(crate) fn new(is_refusal: fn(&Error) -> bool) -> Self {
        Self {
            objects: None,
            is_refusal,
            refused_since: None,
        }
    }

    pub(crate) fn record(&mut self, news: Result<Snapshot<T>>) -> Update {
        let snapshot = match news {
            Ok(snapshot) => snapshot,
            Err(error) => return self.record_fault(error),
        };
        if self.objects.replace(snapshot).is_none() {
            // This was a list, so watching may still be forbidden.
            return Update::Connected;
        }
        self.refused_since = None;
        Update::Changed
    }

    fn record_fault(&mut self, error: Error) -> Update {
        self.objects = None;
        if !(self.is_refusal)(&error) {
            self.refused_since = None;
            return Update::Lost(error);
        }
        let since = self.refused_since.get_or_insert_with(Instant::now);
        if since.elapsed() > REFUSAL_LIMIT {
            Update::Refused(error)
        } else {
            Update::Lost(error)
        }
    }
}

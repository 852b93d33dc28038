//! How long to pause between attempts. The only file that knows the backoff crate.

use std::time::Duration;

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};

pub(crate) struct Schedule {
    delays: ExponentialBackoff,
    limit: Option<Duration>,
}

impl Schedule {
    /// For faults. It stays short, so that a server that has come back is noticed soon.
    pub(crate) fn backoff() -> Self {
        Self::between(Duration::from_millis(400), Duration::from_secs(3))
    }

    /// For asking a service that cannot be watched.
    pub(crate) fn every(interval: Duration) -> Self {
        Self::between(interval, interval)
    }

    fn between(first: Duration, longest: Duration) -> Self {
        let delays = ExponentialBackoffBuilder::new()
            .with_initial_interval(first)
            .with_max_interval(longest)
            .with_multiplier(2.0)
            .with_randomization_factor(0.2)
            .with_max_elapsed_time(None)
            .build();
        Self {
            delays,
            limit: None,
        }
    }

    /// For work that must make way for other work.
    pub(crate) fn for_at_most(self, limit: Duration) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    pub(super) fn allows(&self, spent: Duration) -> bool {
        self.limit.is_none_or(|limit| spent < limit)
    }

    pub(crate) fn next_delay(&mut self) -> Duration {
        self.delays
            .next_backoff()
            .unwrap_or(self.delays.max_interval)
    }
}

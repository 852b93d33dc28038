//! How long to pause between attempts. The only file that knows the backoff crate.

use std::time::Duration;

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};

pub(crate) struct Pace {
    schedule: ExponentialBackoff,
    patience: Option<Duration>,
}

impl Pace {
    /// For faults. It stays short, so that a server that has come back is noticed soon.
    pub(crate) fn backoff() -> Self {
        Self::between(Duration::from_millis(400), Duration::from_secs(3))
    }

    /// For asking a service that cannot be watched.
    pub(crate) fn every(interval: Duration) -> Self {
        Self::between(interval, interval)
    }

    fn between(first: Duration, longest: Duration) -> Self {
        let schedule = ExponentialBackoffBuilder::new()
            .with_initial_interval(first)
            .with_max_interval(longest)
            .with_multiplier(2.0)
            .with_randomization_factor(0.2)
            .with_max_elapsed_time(None)
            .build();
        Self { schedule, patience: None }
    }

    /// For work that must make way for other work.
    pub(crate) fn for_at_most(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    pub(super) fn allows(&self, spent: Duration) -> bool {
        self.patience.is_none_or(|patience| spent < patience)
    }

    pub(crate) fn next_delay(&mut self) -> Duration {
        self.schedule.next_backoff().unwrap_or(self.schedule.max_interval)
    }
}

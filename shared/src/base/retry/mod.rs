//! The one retry loop.

mod schedule;

pub(crate) use schedule::Schedule;
use tokio::time::{Instant, sleep};

use super::error::{Error, Kind, Result};
use super::output::log;

/// What an observation means for a wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Pending(String),
    Done,
    Failed(String),
}

/// Tries again while `attempt` is pending or fails in a way that may pass. The caller's deadline ends it, or the
/// schedule's own limit.
pub(crate) async fn retry<T>(
    mut schedule: Schedule,
    mut attempt: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let started = Instant::now();
    let mut faults = FaultLog::default();
    loop {
        let error = match Box::pin(attempt()).await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let may_pass = matches!(error.kind, Kind::Transient | Kind::Pending);
        let asked_delay = error.retry_after.unwrap_or_default();
        if !may_pass || !schedule.allows(started.elapsed() + asked_delay) {
            return Err(error);
        }
        faults.report(&error);
        sleep(schedule.next_delay().max(asked_delay)).await;
    }
}

/// [`retry`] on the usual schedule for faults.
pub(crate) async fn with_backoff<T>(attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    retry(Schedule::backoff(), attempt).await
}

/// Warns of a fault once, however often it repeats.
#[derive(Default)]
pub(crate) struct FaultLog {
    last_warning: Option<String>,
}

impl FaultLog {
    pub(crate) fn report(&mut self, error: &Error) {
        let message = error.to_string();
        // Request ids, in brackets at the end, differ each time and are no news.
        let without_ids = message.split(" [").next().map(String::from);
        if error.kind != Kind::Pending && self.last_warning != without_ids {
            tracing::warn!("{message}; trying again");
            self.last_warning = without_ids;
        }
        log::set_status(&message);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::base::context::Context;

    #[tokio::test(start_paused = true)]
    async fn only_the_deadline_ends_a_retry() {
        let started = Instant::now();
        let endless = retry(Schedule::backoff(), async || {
            Err::<(), _>(Error::transient("down"))
        });
        let cx = Context::default().with_timeout("2h".parse().unwrap());
        assert_eq!(cx.run(endless).await.unwrap_err().exit_code(), 124);
        assert_eq!(started.elapsed().as_secs(), 7200);
    }

    #[tokio::test(start_paused = true)]
    async fn a_lasting_failure_is_not_tried_again() {
        let mut attempts = 0;
        let outcome = retry(Schedule::backoff(), async || {
            attempts += 1;
            Err::<(), _>(Error::http(if attempts < 3 { 503 } else { 403 }, "no"))
        });
        assert_eq!(outcome.await.unwrap_err().exit_code(), 3);
        assert_eq!(attempts, 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_asks_for_a_pause_gets_it() {
        let started = Instant::now();
        let mut refusal = Error::http(429, "slow down");
        refusal.retry_after = Some(Duration::from_secs(20));
        let mut answers = vec![Ok(()), Err(refusal)];
        retry(Schedule::backoff(), async || answers.pop().unwrap())
            .await
            .unwrap();
        assert_eq!(started.elapsed().as_secs(), 20);
    }
}

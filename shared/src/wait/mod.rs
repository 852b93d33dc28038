//! Deadlines, and the one retry loop.

mod pace;

use std::cell::Cell;
use std::time::Duration;

pub(crate) use pace::Pace;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::cli::signal;
use crate::error::{Error, Kind, Result};
use crate::input::Span;
use crate::output::log;

/// What an observation means for a wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Pending(String),
    Done,
    Failed(String),
}

impl Verdict {
    /// The verdict as the retry loop takes it.
    pub(crate) fn into_result(self) -> Result<()> {
        match self {
            Self::Pending(reason) => Err(Error::pending(reason)),
            Self::Done => Ok(()),
            Self::Failed(reason) => Err(Error::failed(reason)),
        }
    }
}

thread_local! {
    static REQUEST_LIMIT: Cell<Duration> = const { Cell::new(Duration::from_secs(15)) };
}

pub(crate) fn set_request_limit(limit: Duration) {
    REQUEST_LIMIT.set(limit);
}

/// Puts the time limit on one request.
pub(crate) async fn request<T>(server: &str, exchange: impl Future<Output = Result<T>>) -> Result<T> {
    let limit = REQUEST_LIMIT.get();
    let silent = |_| Error::transient(format!("{server} did not answer within {}", Span(limit)));
    timeout(limit, exchange).await.map_err(silent)?
}

/// A time limit that several stages can share.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub(crate) limit: Span,
    at: Instant,
}

impl Deadline {
    pub(crate) fn after(limit: Span) -> Self {
        Self { limit, at: Instant::now() + limit.0 }
    }

    /// Runs `work` until it ends, the time is up or a signal arrives.
    pub(crate) async fn run<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::select! {
            biased;
            interrupt = signal::received() => Err(interrupt),
            outcome = Box::pin(work) => outcome,
            () = sleep_until(self.at) => Err(timed_out(self.limit)),
        };
        log::close();
        outcome
    }
}

pub(crate) async fn within<T>(limit: Span, work: impl Future<Output = Result<T>>) -> Result<T> {
    Deadline::after(limit).run(work).await
}

fn timed_out(limit: Span) -> Error {
    let status = log::status();
    let colon = if status.is_empty() { "" } else { ": " };
    Error::new(Kind::TimedOut, format!("timed out after {limit}{colon}{status}"))
}

/// Runs a cleanup in the few seconds that are left after a signal or a failure. Requests get so little time that a
/// stalled one can still be tried again.
pub(crate) async fn last_chance<T>(cleanup: impl Future<Output = Result<T>>) -> Result<T> {
    const LIMIT: Span = Span(Duration::from_secs(8));
    let usual = REQUEST_LIMIT.replace(REQUEST_LIMIT.get().min(Duration::from_secs(3)));
    let outcome = timeout(LIMIT.0, Box::pin(cleanup)).await.unwrap_or_else(|_| Err(timed_out(LIMIT)));
    REQUEST_LIMIT.set(usual);
    log::close();
    outcome
}

/// Tries again while `attempt` is pending or fails in a way that may pass. The caller's deadline ends it, or the
/// pace's patience.
pub(crate) async fn retry<T>(mut pace: Pace, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    let mut trouble = Trouble::default();
    loop {
        match Box::pin(attempt()).await {
            Err(error) if matches!(error.kind, Kind::Transient | Kind::Pending) && pace.allows(started.elapsed()) => {
                trouble.report(&error);
                sleep(pace.next_delay()).await;
            }
            outcome => return outcome,
        }
    }
}

/// Warns of a fault once, however often it repeats.
#[derive(Default)]
pub(crate) struct Trouble(Option<String>);

impl Trouble {
    pub(crate) fn report(&mut self, error: &Error) {
        let message = error.to_string();
        // Request ids differ each time, and are no news.
        let gist = message.split(" [").next().map(String::from);
        if error.kind != Kind::Pending && self.0 != gist {
            tracing::warn!("{message}; trying again");
            self.0 = gist;
        }
        log::set_status(&message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_deadline_ends_a_retry() {
        let started = Instant::now();
        let endless = retry(Pace::backoff(), async || Err::<(), _>(Error::transient("down")));
        let error = within("2h".parse().unwrap(), endless).await.unwrap_err();
        assert_eq!((error.exit_code(), started.elapsed().as_secs()), (124, 7200));
    }

    #[tokio::test(start_paused = true)]
    async fn a_lasting_failure_is_not_tried_again() {
        let mut attempts = 0;
        let outcome = retry(Pace::backoff(), async || {
            attempts += 1;
            Err::<(), _>(Error::http(if attempts < 3 { 503 } else { 403 }, "no"))
        });
        assert_eq!(outcome.await.unwrap_err().exit_code(), 3);
        assert_eq!(attempts, 3);
    }
}

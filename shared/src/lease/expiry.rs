//! Until when a lease is wanted, and keeping that time ahead while a command still needs the lease.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::{Engine, Lease, Provider};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;

/// A renewal that takes longer makes way for the next.
const RENEWAL_LIMIT: Span = Span::seconds(30);
const SHORTEST_RENEWAL_INTERVAL: Duration = Duration::from_millis(250);

/// A change to a lease's expiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expiry {
    Exactly(Timestamp),
    /// A renewal, which must not undo someone's longer extension.
    AtLeast(Timestamp),
}

impl Expiry {
    /// What to record in place of `recorded`, or `None` if that can stay.
    pub(crate) fn replacing(self, recorded: Option<Timestamp>) -> Option<Timestamp> {
        match self {
            Self::AtLeast(time) if recorded.is_some_and(|recorded| recorded >= time) => None,
            Self::AtLeast(time) | Self::Exactly(time) => Some(time),
        }
    }
}

/// The time that lies `ttl` ahead, rounded up to a whole second.
pub(crate) fn expiry_after(ttl: Span) -> Timestamp {
    let exact = Timestamp::now()
        .checked_add(ttl.0)
        .unwrap_or(Timestamp::MAX);
    let round_up = i64::from(exact.subsec_nanosecond() > 0);
    Timestamp::from_second(exact.as_second() + round_up).unwrap_or(Timestamp::MAX)
}

/// The time left, or zero.
pub(crate) fn time_until(end: Timestamp) -> Duration {
    Timestamp::now()
        .duration_until(end)
        .try_into()
        .unwrap_or_default()
}

impl<P: Provider> Engine<'_, P> {
    /// Runs a wait for the cluster. With a `ttl`, the lease does not expire meanwhile, and has all of the `ttl` once
    /// the wait has succeeded.
    pub(crate) async fn wait_without_expiring<T>(
        &self,
        lease: &Lease<P::Details>,
        ttl: Option<Span>,
        wait: impl Future<Output = Result<T>>,
        cx: &Context,
    ) -> Result<T> {
        let Some(ttl) = ttl else { return wait.await };
        let value = tokio::select! {
            outcome = wait => outcome?,
            never = self.keep_renewing(lease, ttl, cx) => match never {},
        };
        tokio::select! {
            () = self.renew(lease, ttl, cx) => {}
            signal = cx.signals().wait() => return Err(Error::interrupted(signal)),
        }
        Ok(value)
    }

    /// Renews whenever a third of the `ttl` is spent, so that one failed renewal does no harm.
    pub(crate) async fn keep_renewing(
        &self,
        lease: &Lease<P::Details>,
        ttl: Span,
        cx: &Context,
    ) -> Infallible {
        let interval = (ttl.0 / 3).max(SHORTEST_RENEWAL_INTERVAL);
        let left = lease.expires.map(time_until).unwrap_or_default();
        let spent = ttl.0.saturating_sub(left);
        sleep(interval.saturating_sub(spent)).await;
        loop {
            self.renew(lease, ttl, cx).await;
            sleep(interval).await;
        }
    }

    /// The cluster is still there and still wanted, so a failure is only a warning.
    async fn renew(&self, lease: &Lease<P::Details>, ttl: Span, cx: &Context) {
        if let Err(error) = self
            .try_set_expiry(lease, Expiry::AtLeast(expiry_after(ttl)), cx)
            .await
        {
            tracing::warn!(
                "cannot renew the expiry of {}, so a sweep may take it early: {error}",
                lease.name
            );
        }
    }

    /// Gives up soon, for callers that have something more important to get on with.
    pub(crate) async fn try_set_expiry(
        &self,
        lease: &Lease<P::Details>,
        expiry: Expiry,
        cx: &Context,
    ) -> Result<()> {
        match timeout(RENEWAL_LIMIT.0, self.provider.set_expiry(lease, expiry, cx)).await {
            Ok(outcome) => outcome,
            Err(_) => Err(Error::timed_out(RENEWAL_LIMIT, "")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renewal_never_shortens_a_lease_but_an_extension_may() {
        let [early, late] = [100, 200].map(|second| Timestamp::from_second(second).unwrap());
        assert_eq!(Expiry::AtLeast(early).replacing(Some(late)), None);
        assert_eq!(Expiry::AtLeast(late).replacing(Some(early)), Some(late));
        assert_eq!(Expiry::AtLeast(early).replacing(None), Some(early));
        assert_eq!(Expiry::Exactly(early).replacing(Some(late)), Some(early));
    }
}

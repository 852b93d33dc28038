//! Keeping a failed run's clusters for a while, so that a person can look at them.
//!
//! A hold is an expiry on the lease. So a sweep respects it, and anyone can extend or end it from a terminal.

use futures::future::join_all;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::expiry::time_until;
use super::{Engine, Expiry, Lease, Provider, State, expiry_after};
use crate::base::context::Context;
use crate::base::input::Span;
use crate::base::output::log;

impl<P: Provider> Engine<'_, P> {
    /// Holds those of `leases` that are ready. `how_to_get_in` gives a command for each. Use it inside
    /// `Context::run`, so that a signal ends it.
    pub(crate) async fn hold(
        &self,
        leases: Vec<Lease<P::Details>>,
        length: Span,
        how_to_get_in: impl Fn(&Lease<P::Details>) -> String,
        cx: &Context,
    ) {
        let ready = leases
            .into_iter()
            .filter(|lease| lease.state == State::Ready);
        let holds = ready.map(|lease| self.hold_one(lease, length, &how_to_get_in, cx));
        join_all(holds).await;
    }

    async fn hold_one(
        &self,
        lease: Lease<P::Details>,
        length: Span,
        how_to_get_in: impl Fn(&Lease<P::Details>) -> String,
        cx: &Context,
    ) {
        let name = &lease.name;
        let end = expiry_after(length);
        if let Err(error) = self.try_set_expiry(&lease, Expiry::Exactly(end), cx).await {
            tracing::warn!(
                "cannot record the hold on {name}, so a sweep may not respect it: {error}"
            );
        }
        let promised = match lease.provider_limit {
            Some(limit) if limit < end => {
                let left = Span::rounded(time_until(limit));
                format!("{left}, not {length}: its provider ends {name} then, whatever we record")
            }
            _ => length.to_string(),
        };
        tracing::info!(
            "The run failed, so the teardown waits {promised}. `cluster-steps extend {name} --ttl 1h` moves the end, \
             and `cluster-steps release {name}` or cancelling this task ends the hold. To get in:\n  {}",
            how_to_get_in(&lease)
        );
        self.until_hold_ends(lease, end, cx).await;
    }

    async fn until_hold_ends(&self, mut lease: Lease<P::Details>, end: Timestamp, cx: &Context) {
        let alarm_for = |end: Timestamp, lease: &Lease<P::Details>| {
            let end = lease.provider_limit.map_or(end, |limit| limit.min(end));
            log::set_status(&format!("holding {} until {end}", lease.name));
            Instant::now() + time_until(end)
        };
        let mut alarm = alarm_for(end, &lease);
        loop {
            let next = tokio::select! {
                () = sleep_until(alarm) => return,
                next = self.provider.next_state(&lease, cx) => next,
            };
            match next {
                Ok(Some(next)) if next.state.is_live() => {
                    if let Some(moved) = next.expires.filter(|_| next.expires != lease.expires) {
                        alarm = alarm_for(moved, &next);
                    }
                    lease = next;
                }
                Ok(_) => {
                    tracing::info!("The hold ends: {} was released or lost", lease.name);
                    return;
                }
                // Not being able to look is no reason to take the cluster from someone who is using it.
                Err(error) => {
                    tracing::warn!(
                        "cannot follow {} any more, so the hold runs its time: {error}",
                        lease.name
                    );
                    return sleep_until(alarm).await;
                }
            }
        }
    }
}

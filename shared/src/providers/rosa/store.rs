//! Changing a cluster's record. OCM replaces all properties at once and cannot compare and swap, so we read, merge,
//! write, and read again.
//!
//! A release that the record can prevent first says so in its marker in AWS, and then reads the record. We write
//! the record, and then look at the marker. So at least one of the two sees the other.

use tokio::time::sleep;

use super::account::Account;
use super::leases::RosaLease;
use super::properties;
use super::records::{DECIDING_SUFFIX, DeletionMarker};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::Span;
use crate::base::retry::{retry, with_backoff};
use crate::lease::{Record, Update};

/// A cluster that was wanted for longer than this cannot have been chosen for a release meanwhile.
const SAFE_MARGIN: Span = Span::seconds(60);
/// How long a release that has written its marker gets to show what it has decided: 20 s at the usual poll interval.
const POLLS_WHILE_MARKED: u32 = 7;

impl Account {
    pub(super) async fn store(
        &self,
        id: &str,
        update: Update<'_>,
        cx: &Context,
    ) -> Result<RosaLease> {
        let mut was_exposed = false;
        let writing = with_backoff(async || {
            let (current, record) = update.applied_to_found(self.lease_with_id(id, cx).await?)?;
            let soon = current
                .seen
                .checked_add(SAFE_MARGIN.0)
                .unwrap_or(current.seen);
            was_exposed |= current.record.still_wanted(None, soon).is_none()
                && adds_protection(&current.record, &record);
            self.write(current, &record, cx).await
        });
        let stored = writing.await?;
        if was_exposed {
            self.check_no_release_began(&stored, cx).await?;
        }
        Ok(stored)
    }

    async fn write(&self, current: RosaLease, record: &Record, cx: &Context) -> Result<RosaLease> {
        if *record == current.record {
            return Ok(current);
        }
        // Every ROSA cluster has some, and writing ours alone would erase them.
        let Some(stored) = current.details.properties.clone() else {
            return Err(Error::transient("OCM left out the cluster's properties"));
        };
        let wanted = properties::with_record(stored, record, &current.record);
        self.ocm
            .replace_properties(&current.id, &wanted, cx)
            .await?;
        if record.kept_until != current.record.kept_until && !record.in_use.is_empty() {
            // A heartbeat that was read before our write may be about to land on top of it.
            sleep(self.poll_interval.0).await;
        }
        let written = self.still_held(&current.id, cx).await?;
        if written.record != *record {
            return Err(Error::pending("OCM does not show the new record yet"));
        }
        Ok(written)
    }

    async fn check_no_release_began(&self, lease: &RosaLease, cx: &Context) -> Result<()> {
        let aws = self.aws_in(lease.details.region())?;
        let key = DeletionMarker::key_for(&lease.id);
        let limit = self.poll_interval.0 * POLLS_WHILE_MARKED;
        retry(self.polling().for_at_most(limit), async || {
            let subnets = aws.subnets(&[], cx).await?;
            // In this order, since a release that has run its course has removed its marker too.
            self.still_held(&lease.id, cx).await?;
            let mut markers = subnets.iter().filter_map(|subnet| subnet.tags.get(&key));
            if markers.any(|value| value.ends_with(DECIDING_SUFFIX)) {
                return Err(Error::pending(format!(
                    "a delete of it has begun; if that was cut off, remove the subnet tag {key}"
                )));
            }
            Ok(())
        })
        .await
    }

    async fn still_held(&self, id: &str, cx: &Context) -> Result<RosaLease> {
        match self.lease_with_id(id, cx).await? {
            Some(lease) if lease.state.is_held() => Ok(lease),
            _ => Err(Error::new(Kind::Gone, "it has just been released")),
        }
    }
}

fn adds_protection(before: &Record, after: &Record) -> bool {
    after.kept_until > before.kept_until
        || after.in_use.values().max() > before.in_use.values().max()
}

//! A provider whose clusters live in a list, behind a connection that refuses, stalls and loses replies.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::time::sleep;

use super::world::World;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::{Schedule, retry};
use crate::lease::{Expiry, Journal, Lease, Leftovers, Owner, Provider, Selector, State};

pub(super) struct InMemory<'a> {
    world: &'a World,
    /// The name in a create request that has had no answer.
    unconfirmed: RefCell<Option<String>>,
    owner: Owner,
    pub(super) has_adopted: Cell<bool>,
    pub(super) has_created: Cell<bool>,
}

impl<'a> InMemory<'a> {
    pub(super) fn new(world: &'a World, owner: &Owner) -> Self {
        Self {
            world,
            unconfirmed: RefCell::default(),
            owner: owner.clone(),
            has_adopted: Cell::new(false),
            has_created: Cell::new(false),
        }
    }

    /// Repeats a request until it is answered.
    async fn ask<T>(&self, effect: impl Fn() -> T, cx: &Context) -> Result<T> {
        let attempt = async || self.world.request(&effect, cx).await;
        retry(Schedule::backoff(), attempt).await
    }

    async fn try_to_acquire(
        &self,
        name: &str,
        journal: &Journal<()>,
        cx: &Context,
    ) -> Result<Lease<()>> {
        let existing = self.find(&Selector::Name(name.into()), cx).await?;
        let Some(lease) = existing.into_iter().find(|lease| lease.state.is_held()) else {
            journal.sending(name);
            self.unconfirmed.replace(Some(name.into()));
            let create = || self.world.create(name, &self.owner);
            let lease = self.world.request(create, cx).await?;
            journal.created(&lease);
            return Ok(lease);
        };
        if lease.owner != self.owner {
            return Err(Error::input("the name is taken"));
        }
        if self.unconfirmed.borrow().is_some() {
            journal.created(&lease);
        } else {
            journal.adopted(&lease);
            self.has_adopted.set(true);
        }
        Ok(lease)
    }
}

impl Provider for InMemory<'_> {
    type Request = String;
    type Details = ();
    type Access = ();

    const NOUN: &'static str = "cluster";
    const FINISHES_RELEASES_ITSELF: bool = false;

    async fn find(&self, which: &Selector, cx: &Context) -> Result<Vec<Lease<()>>> {
        self.ask(|| self.world.select(which), cx).await
    }

    async fn acquire(
        &self,
        name: &String,
        journal: &Journal<()>,
        cx: &Context,
    ) -> Result<Lease<()>> {
        let attempt = async || self.try_to_acquire(name, journal, cx).await;
        let lease = retry(Schedule::backoff(), attempt).await?;
        self.has_created.set(!self.has_adopted.get());
        Ok(lease)
    }

    async fn find_unconfirmed(&self, cx: &Context) -> Result<Option<Lease<()>>> {
        let Some(name) = self.unconfirmed.borrow().clone() else {
            return Ok(None);
        };
        let leases = self.find(&Selector::Name(name), cx).await?;
        let is_ours = |lease: &Lease<()>| lease.owner == self.owner && lease.state.is_held();
        Ok(leases.into_iter().find(is_ours))
    }

    async fn until_usable(&self, lease: &mut Lease<()>, cx: &Context) -> Result<()> {
        while lease.state == State::Provisioning {
            let next = self.next_state(lease, cx).await?;
            *lease = next.ok_or_else(|| Error::failed("it is gone"))?;
        }
        match lease.state {
            State::Ready => Ok(()),
            state => Err(Error::failed(format!("it is {state}"))),
        }
    }

    async fn request_release(&self, lease: &Lease<()>, cx: &Context) -> Result<()> {
        self.ask(|| self.world.release(&lease.id), cx).await
    }

    async fn finish_release(&self, lease: &mut Lease<()>, cx: &Context) -> Result<Leftovers> {
        while let Some(next) = self.next_state(lease, cx).await? {
            *lease = next;
        }
        Ok(Leftovers::new())
    }

    async fn set_expiry(&self, lease: &Lease<()>, expiry: Expiry, cx: &Context) -> Result<()> {
        let record = || self.world.set_expiry(&lease.id, expiry);
        self.ask(record, cx).await
    }

    async fn next_state(&self, lease: &Lease<()>, cx: &Context) -> Result<Option<Lease<()>>> {
        sleep(Duration::from_secs(15)).await;
        Ok(self.find(&Selector::of(lease), cx).await?.pop())
    }

    fn release_command(&self, name: &str) -> String {
        format!("release {name}")
    }
}

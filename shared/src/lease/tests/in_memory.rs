//! A provider whose clusters live in a list, behind a connection that refuses, stalls and loses replies.

use std::cell::Cell;
use std::time::Duration;

use secrecy::SecretString;
use tokio::time::sleep;

use super::world::World;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::with_backoff;
use crate::lease::{
    Asked, Journal, LastLook, Lease, Leftovers, Provider, Selector, State, Terms, Update, may_use,
};

pub(super) const LOGIN: &str = "us";

pub(super) struct InMemory<'a> {
    world: &'a World,
    pub(super) has_adopted: Cell<bool>,
    pub(super) has_created: Cell<bool>,
}

impl<'a> InMemory<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self {
            world,
            has_adopted: Cell::new(false),
            has_created: Cell::new(false),
        }
    }

    /// Repeats a request until it is answered.
    async fn ask<T>(&self, effect: impl Fn() -> T, cx: &Context) -> Result<T> {
        let attempt = async || self.world.request(&effect, cx).await;
        with_backoff(attempt).await
    }

    async fn try_to_acquire(
        &self,
        name: &str,
        terms: &Terms,
        journal: &Journal<Self>,
        cx: &Context,
    ) -> Result<Lease<()>> {
        let asker = terms.owner(Some(LOGIN));
        journal.asking_as(&asker);
        let existing = self.find(&Selector::Name(name.into()), cx).await?;
        let Some(lease) = existing.into_iter().find(|lease| lease.state.is_held()) else {
            journal.sending(name);
            let record = terms.new_record(asker, self.world.now());
            let created = self
                .world
                .request(|| self.world.create(name, &record), cx)
                .await?;
            let lease = created.ok_or_else(|| Error::pending("the name has just been taken"))?;
            journal.created(&lease);
            return Ok(lease);
        };
        if lease.record.made_by.as_ref() == Some(&terms.token) {
            journal.created(&lease);
        } else {
            journal.refused(name);
            journal.found(&lease, may_use(&lease, &asker)?);
            self.has_adopted.set(true);
        }
        Ok(lease)
    }

    async fn next_state(&self, lease: &Lease<()>, cx: &Context) -> Result<Option<Lease<()>>> {
        sleep(Duration::from_secs(15)).await;
        Ok(self.find(&Selector::of(lease), cx).await?.pop())
    }
}

impl Provider for InMemory<'_> {
    type Request = String;
    type Details = ();
    type Access = ();
    type Prepared = ();
    type Remnant = ();

    const NOUN: &'static str = "cluster";

    async fn find(&self, which: &Selector, cx: &Context) -> Result<Vec<Lease<()>>> {
        self.ask(|| self.world.select(which), cx).await
    }

    async fn acquire(
        &self,
        name: &String,
        terms: &Terms,
        journal: &Journal<Self>,
        cx: &Context,
    ) -> Result<Lease<()>> {
        let attempt = async || self.try_to_acquire(name, terms, journal, cx).await;
        let lease = with_backoff(attempt).await?;
        self.has_created.set(!self.has_adopted.get());
        Ok(lease)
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

    async fn kubeconfig(&self, lease: &Lease<()>, _: &Context) -> Result<SecretString> {
        Ok(lease.id.clone().into())
    }

    async fn store(
        &self,
        lease: &Lease<()>,
        update: Update<'_>,
        cx: &Context,
    ) -> Result<Lease<()>> {
        self.ask(|| self.world.store(lease, update), cx).await?
    }

    async fn request_release(
        &self,
        lease: &Lease<()>,
        last_look: Option<LastLook<'_, ()>>,
        cx: &Context,
    ) -> Result<Asked> {
        let release = || {
            let current = self.world.select(&Selector::of(lease)).pop();
            let held = current.filter(|lease| lease.state.is_held());
            if let Some(reason) = held.zip(last_look).and_then(|(lease, look)| look(&lease)) {
                return Asked::Spared(reason);
            }
            self.world.release(&lease.id);
            Asked::Accepted
        };
        self.ask(release, cx).await
    }

    async fn finish_release(
        &self,
        lease: &mut Lease<()>,
        _: Option<&()>,
        _: bool,
        cx: &Context,
    ) -> Result<Leftovers> {
        while let Some(next) = self.next_state(lease, cx).await? {
            *lease = next;
        }
        Ok(Leftovers::new())
    }

    fn release_command(&self, name: &str, _: Option<&()>) -> String {
        format!("release {name}")
    }
}

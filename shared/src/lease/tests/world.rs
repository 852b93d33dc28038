//! The truth that the in-memory provider talks to, and that the tests judge by.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use jiff::Timestamp;
use rand::prelude::*;
use tokio::time::{Instant, sleep};

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::lease::{Expiry, Lease, Owner, Selector, State};

pub(super) const INSTALL: Duration = Duration::from_secs(20);
/// Longer than the ten seconds after a signal, so that waiting for it shows.
const UNINSTALL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Install {
    Works,
    Fails,
    Hangs,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cluster {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) owner: Owner,
    pub(super) install: Install,
    pub(super) created: Instant,
    pub(super) released: Option<Instant>,
    pub(super) expires: Option<Timestamp>,
}

impl Cluster {
    pub(super) fn state(&self) -> State {
        match (self.released, self.install) {
            (Some(at), _) if at.elapsed() >= UNINSTALL => State::Released,
            (Some(_), _) => State::Releasing,
            (None, Install::Works) if self.created.elapsed() >= INSTALL => State::Ready,
            (None, Install::Fails) if self.created.elapsed() >= INSTALL => State::Failed,
            (None, _) => State::Provisioning,
        }
    }

    fn lease(&self) -> Lease<()> {
        Lease {
            name: self.name.clone(),
            id: self.id.clone(),
            owner: self.owner.clone(),
            state: self.state(),
            reason: None,
            created: None,
            expires: self.expires,
            provider_limit: None,
            details: (),
        }
    }
}

pub(super) struct World {
    pub(super) clusters: RefCell<Vec<Cluster>>,
    /// What becomes of the next cluster.
    pub(super) install: Cell<Install>,
    pub(super) fault_rate: Cell<f64>,
    /// The promise covers a provider that answers in the seconds after a signal, so those get one fault at most.
    pub(super) faults_left_for_cleanup: Cell<u8>,
    random: RefCell<StdRng>,
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            clusters: RefCell::default(),
            install: Cell::new(Install::Works),
            fault_rate: Cell::new(0.0),
            faults_left_for_cleanup: Cell::new(0),
            random: RefCell::new(StdRng::seed_from_u64(seed)),
        }
    }

    pub(super) fn create(&self, name: &str, owner: &Owner) -> Lease<()> {
        let mut clusters = self.clusters.borrow_mut();
        let cluster = Cluster {
            id: clusters.len().to_string(),
            name: name.into(),
            owner: owner.clone(),
            install: self.install.get(),
            created: Instant::now(),
            released: None,
            expires: None,
        };
        clusters.push(cluster.clone());
        cluster.lease()
    }

    pub(super) fn release(&self, id: &str) {
        self.change(id, |cluster| {
            cluster.released.get_or_insert(Instant::now());
        });
    }

    pub(super) fn set_expiry(&self, id: &str, expiry: Expiry) {
        self.change(id, |cluster| {
            if let Some(time) = expiry.replacing(cluster.expires) {
                cluster.expires = Some(time);
            }
        });
    }

    pub(super) fn change(&self, id: &str, change: impl Fn(&mut Cluster)) {
        self.clusters
            .borrow_mut()
            .iter_mut()
            .filter(|cluster| cluster.id == id)
            .for_each(change);
    }

    pub(super) fn select(&self, which: &Selector) -> Vec<Lease<()>> {
        let is_meant = |cluster: &&Cluster| match which {
            Selector::All => true,
            Selector::Name(name) | Selector::CurrentAttempt(name) => cluster.name == *name,
            Selector::Id { id, .. } => cluster.id == *id,
            Selector::Run(uid) => matches!(&cluster.owner, Owner::Run(run) if run.uid == *uid),
        };
        let clusters = self.clusters.borrow();
        let existing = clusters
            .iter()
            .filter(|cluster| cluster.state() != State::Released);
        existing.filter(is_meant).map(Cluster::lease).collect()
    }

    /// Carries `effect` to the world and its answer back, with a fault on either way now and then.
    pub(super) async fn request<T>(&self, effect: impl FnOnce() -> T, cx: &Context) -> Result<T> {
        let exchange = async {
            self.travel(cx).await?;
            let answer = effect();
            self.travel(cx).await?;
            Ok(answer)
        };
        cx.request("the provider", exchange).await
    }

    async fn travel(&self, cx: &Context) -> Result<()> {
        let latency = self.random.borrow_mut().random_range(1..200);
        sleep(Duration::from_millis(latency)).await;
        if !self.random.borrow_mut().random_bool(self.fault_rate.get()) {
            return Ok(());
        }
        if cx.is_quick_cleanup() {
            let Some(left) = self.faults_left_for_cleanup.get().checked_sub(1) else {
                return Ok(());
            };
            self.faults_left_for_cleanup.set(left);
        }
        let stalls = self.random.borrow_mut().random_bool(0.3);
        if stalls {
            std::future::pending().await
        } else {
            Err(Error::http(502, "lost"))
        }
    }
}

//! The watches behind an observation.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures::future::{self, FutureExt};

use super::goal::{GLOBAL_NAMESPACE, Goal};
use super::objects::{CatalogSource, Csv, InstallPlan, Job, Object, OperatorGroup, Subscription};
use super::observation::Observation;
use super::pod::Pod;
use crate::base::context::Context;
use crate::base::error::{Kind, Result};
use crate::base::retry::FaultLog;
use crate::clients::k8s::{Kube, Sight, Update, Watch, WatchMode};

/// One kind in one namespace.
struct Feed<T> {
    watch: Watch<T>,
    sight: Sight<T>,
}

impl<T: Object> Feed<T> {
    async fn next(&mut self) -> Update {
        self.sight.record(self.watch.next().await)
    }
}

/// One kind in several namespaces.
struct Feeds<T>(Vec<Feed<T>>);

impl<T: Object> Feeds<T> {
    fn new(namespaces: &BTreeSet<&str>, kube: &Kube, cx: &Context) -> Self {
        let feed = |namespace: &&str| {
            let mut collection = T::inside(namespace);
            if T::KIND == Csv::KIND {
                collection = collection.labelled("!olm.copiedFrom");
            }
            Feed {
                watch: Watch::new(kube, collection, WatchMode::Primary, cx),
                sight: Sight::new(|error| error.kind == Kind::Denied || error.has_status(404)),
            }
        };
        Self(namespaces.iter().map(feed).collect())
    }

    async fn next(&mut self) -> Update {
        if self.0.is_empty() {
            return future::pending().await;
        }
        let updates = self.0.iter_mut().map(|feed| feed.next().boxed_local());
        future::select_all(updates).await.0
    }

    fn objects(&self) -> Option<Vec<Rc<T>>> {
        let mut all = Vec::new();
        for feed in &self.0 {
            all.extend(feed.sight.objects.as_ref()?.values().cloned());
        }
        Some(all)
    }
}

pub(super) struct Watches {
    catalogs: Feeds<CatalogSource>,
    groups: Feeds<OperatorGroup>,
    subscriptions: Feeds<Subscription>,
    jobs: Feeds<Job>,
    plans: Feeds<InstallPlan>,
    csvs: Feeds<Csv>,
    pods: Feeds<Pod>,
    faults: FaultLog,
}

impl Watches {
    pub(super) fn new(goal: &Goal, kube: &Kube, cx: &Context) -> Self {
        let of_catalog = BTreeSet::from([goal.catalog.namespace.as_str()]);
        let mut of_operator = BTreeSet::new();
        // Any catalog that the Subscription can see can hold it up.
        let mut visible = of_catalog.clone();
        if let Some(operator) = &goal.operator {
            of_operator.insert(operator.namespace.as_str());
            visible.extend([operator.namespace.as_str(), GLOBAL_NAMESPACE]);
        }
        Self {
            catalogs: Feeds::new(&visible, kube, cx),
            groups: Feeds::new(&of_operator, kube, cx),
            subscriptions: Feeds::new(&of_operator, kube, cx),
            jobs: Feeds::new(&of_catalog, kube, cx),
            plans: Feeds::new(&of_operator, kube, cx),
            csvs: Feeds::new(&of_operator, kube, cx),
            pods: Feeds::new(&visible, kube, cx),
            faults: FaultLog::default(),
        }
    }

    /// Waits for a change, or for a watch to break. Safe to cancel.
    pub(super) async fn changed(&mut self) -> Result<()> {
        let update = tokio::select! {
            update = self.catalogs.next() => update,
            update = self.groups.next() => update,
            update = self.subscriptions.next() => update,
            update = self.jobs.next() => update,
            update = self.plans.next() => update,
            update = self.csvs.next() => update,
            update = self.pods.next() => update,
        };
        match update {
            Update::Connected | Update::Changed => {}
            Update::Lost(error) => self.faults.report(&error),
            Update::Refused(error) => return Err(error),
        }
        Ok(())
    }

    /// `None` while anything is out of sight.
    pub(super) fn observation(&self) -> Option<Observation> {
        Some(Observation {
            catalogs: self.catalogs.objects()?,
            groups: self.groups.objects()?,
            subscriptions: self.subscriptions.objects()?,
            jobs: self.jobs.objects()?,
            plans: self.plans.objects()?,
            csvs: self.csvs.objects()?,
            pods: self.pods.objects()?,
        })
    }
}

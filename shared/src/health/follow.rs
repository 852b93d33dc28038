//! Feeds the stability window from watches, and confirms its end with a fresh read.

use std::time::Duration;

use futures::future::{join_all, select_all};
use tokio::time::{Instant, sleep_until};

use super::history::History;
use super::rule::{Policy, ROLLOUT, names};
use super::view;
use crate::error::{Error, Result, found};
use crate::input::Span;
use crate::json::Fields;
use crate::k8s::{Collection, Kube, Object, Resource, Snapshot, Vigil, Watch};
use crate::output::log;
use crate::wait::Trouble;

/// A new admin's rights take a moment to spread. After this long a 403 is the answer.
const FORBIDDEN_PATIENCE: Duration = Duration::from_secs(20);
/// A fresh read may be just ahead of the watch, so it gets a few tries to agree.
const CONFIRMATIONS: u32 = 5;
const CONFIRMATION_PAUSE: Duration = Duration::from_millis(100);

const OPERATORS: usize = 0;
const VERSIONS: usize = 1;
const NODES: usize = 2;

pub(super) fn config(plural: &str) -> Collection {
    Resource::new("config.openshift.io/v1", "", plural, false).everywhere()
}

pub(super) fn nodes() -> Collection {
    Resource::new("v1", "Node", "nodes", false).everywhere()
}

struct Feed {
    collection: Collection,
    is_wanted: bool,
    watch: Option<Watch>,
    /// `None` while we cannot see it.
    seen: Option<Snapshot>,
    forbidden_since: Option<Instant>,
}

impl Feed {
    fn new(collection: Collection, is_wanted: bool) -> Self {
        Self { collection, is_wanted, watch: None, seen: (!is_wanted).then(Snapshot::new), forbidden_since: None }
    }

    fn restart(&mut self, kube: &Kube, vigil: Vigil) {
        if self.is_wanted {
            self.watch = Some(Watch::new(kube, self.collection.clone(), vigil));
            self.seen = None;
        }
    }

    async fn next(&mut self) -> Result<Snapshot> {
        match &mut self.watch {
            Some(watch) => watch.next().await,
            None => std::future::pending().await,
        }
    }

    /// Whether the server holds exactly what the watch has shown us.
    async fn is_current(&self, kube: &Kube) -> Result<bool> {
        let Some(seen) = self.seen.as_ref().filter(|_| self.is_wanted) else { return Ok(true) };
        let fresh = found(kube.list(&self.collection).await)?.map(|list| list.items).unwrap_or_default();
        let version = "/metadata/resourceVersion";
        let is_known =
            |item: &serde_json::Value| seen.get(item.name()).is_some_and(|old| old.text(version) == item.text(version));
        Ok(fresh.len() == seen.len() && fresh.iter().all(is_known))
    }
}

pub(super) struct Follower<'a> {
    kube: &'a Kube,
    policy: &'a Policy,
    window: Span,
    feeds: [Feed; 3],
    trouble: Trouble,
    pub(super) started: Instant,
    pub(super) history: History,
}

impl<'a> Follower<'a> {
    pub(super) fn new(kube: &'a Kube, policy: &'a Policy, window: Span) -> Self {
        let feeds = [
            Feed::new(config("clusteroperators"), true),
            Feed::new(config("clusterversions"), !names(&policy.ignore).contains(&ROLLOUT)),
            Feed::new(nodes(), policy.min_nodes > 0),
        ];
        let (trouble, history) = Default::default();
        Self { kube, policy, window, feeds, trouble, started: Instant::now(), history }
    }

    pub(super) async fn until_stable(&mut self) -> Result<()> {
        self.feeds[OPERATORS].restart(self.kube, Vigil::Close);
        let (mut disagreements, mut not_before) = (0, self.started);
        loop {
            let due = self.history.due(self.window.0).map(|due| not_before.max(self.started + due));
            let change = async {
                let (update, index, _) = select_all(self.feeds.iter_mut().map(|feed| Box::pin(feed.next()))).await;
                (index, update)
            };
            tokio::select! {
                biased;
                (index, update) = change => {
                    self.take(index, update)?;
                    continue;
                }
                () = sleep_until(due.unwrap_or(not_before)), if due.is_some() => {}
            }
            let fresh: Result<Vec<bool>> =
                join_all(self.feeds.iter().map(|feed| feed.is_current(self.kube))).await.into_iter().collect();
            match fresh {
                Ok(current) if !current.contains(&false) => return Ok(()),
                Ok(_) if disagreements < CONFIRMATIONS => disagreements += 1,
                failed => {
                    let error = failed.err().unwrap_or_else(|| Error::transient("the watch fell behind the cluster"));
                    self.trouble.report(&error);
                    self.history.lose_sight();
                    self.feeds[OPERATORS].restart(self.kube, Vigil::Close);
                    disagreements = 0;
                }
            }
            not_before = Instant::now() + CONFIRMATION_PAUSE * (disagreements + 1);
        }
    }

    fn take(&mut self, index: usize, update: Result<Snapshot>) -> Result<()> {
        let feed = &mut self.feeds[index];
        let snapshot = match update {
            Ok(snapshot) => snapshot,
            // Not every cluster has a ClusterVersion. The confirming read looks again.
            Err(error) if index == VERSIONS && error.has_status(404) => {
                feed.watch = None;
                Snapshot::new()
            }
            Err(error) => return self.lose(index, error),
        };
        let was_blind = feed.seen.replace(snapshot).is_none();
        if !was_blind {
            feed.forbidden_since = None;
        } else if index == OPERATORS {
            // What broke the close watch may have silenced the loose ones. One that is retrying keeps its pace.
            let is_quiet = |feed: &&mut Feed| feed.watch.is_none() || feed.seen.is_some();
            let quiet = self.feeds[VERSIONS..=NODES].iter_mut().filter(is_quiet);
            quiet.for_each(|feed| feed.restart(self.kube, Vigil::Loose));
        }
        if let [Some(operators), Some(versions), Some(nodes)] = self.feeds.each_ref().map(|feed| feed.seen.as_ref()) {
            let (now, is_first) = (self.started.elapsed(), self.history.entries.is_empty());
            let changed = self.history.observe(now, self.policy.assess(operators, versions, nodes));
            view::show(&self.history, &changed, now, is_first, self.window);
        }
        Ok(())
    }

    fn lose(&mut self, index: usize, error: Error) -> Result<()> {
        let feed = &mut self.feeds[index];
        feed.seen = None;
        feed.forbidden_since = error.has_status(403).then(|| feed.forbidden_since.unwrap_or_else(Instant::now));
        if feed.forbidden_since.is_some_and(|since| since.elapsed() > FORBIDDEN_PATIENCE) {
            return Err(error.then("The kubeconfig's user needs to list and watch it."));
        }
        self.history.lose_sight();
        log::set_table(Vec::new());
        self.trouble.report(&if error.has_status(404) { error.about("no ClusterOperator API yet") } else { error });
        Ok(())
    }

    /// Names in `--ignore` that the cluster never had, which are likely typing mistakes.
    pub(super) fn needlessly_ignored(&self) -> Vec<&str> {
        let is_unknown = |name: &&str| {
            *name != ROLLOUT && self.feeds[OPERATORS].seen.as_ref().is_some_and(|seen| !seen.contains_key(*name))
        };
        names(&self.policy.ignore).into_iter().filter(is_unknown).collect()
    }
}

//! Feeds the stability window from watches, and confirms its end with a fresh read.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::feed::Feed;
use super::history::History;
use super::objects::{NodeStatus, OperatorStatus, VersionStatus};
use super::{ClusterOperator, ClusterVersion, Node, Policy, credit, view};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::Span;
use crate::base::output::log;
use crate::base::retry::FaultLog;
use crate::clients::k8s::{Kube, Update, WatchMode};

/// A fresh read may be just ahead of the watch, so it gets a few tries to agree.
const MOST_DISAGREEMENTS: u32 = 5;
const CONFIRMATION_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Monitor<'a> {
    kube: &'a Kube,
    policy: &'a Policy,
    window: Span,
    operators: Feed<OperatorStatus>,
    versions: Feed<VersionStatus>,
    nodes: Feed<NodeStatus>,
    faults: FaultLog,
    /// Only a first look earns credit, and only with no fault before it: while a cluster is down, its conditions go stale.
    may_give_credit: bool,
    /// How many fresh reads have differed from what the watches showed.
    disagreements: u32,
    next_confirmation: Instant,
    pub(super) started: Instant,
    pub(super) history: History,
}

impl<'a> Monitor<'a> {
    pub(super) fn new(kube: &'a Kube, policy: &'a Policy, window: Span) -> Self {
        Self {
            kube,
            policy,
            window,
            operators: Feed::new(ClusterOperator::collection(), true),
            versions: Feed::new(ClusterVersion::collection(), policy.needs_rollout()),
            nodes: Feed::new(Node::collection(), policy.min_nodes > 0),
            faults: FaultLog::default(),
            may_give_credit: !policy.watches_whole_window,
            disagreements: 0,
            next_confirmation: Instant::now(),
            started: Instant::now(),
            history: History::default(),
        }
    }

    pub(super) async fn until_stable(&mut self, cx: &Context) -> Result<()> {
        self.operators.restart(self.kube, WatchMode::Primary, cx);
        loop {
            let window_end = self.window_end();
            tokio::select! {
                biased;
                update = self.operators.next() => self.on_operators(update, cx)?,
                update = self.versions.next() => self.on_versions(update)?,
                update = self.nodes.next() => self.on_update(update)?,
                () = sleep_until_some(window_end) => {
                    if self.confirm(cx).await {
                        return Ok(());
                    }
                }
            }
        }
    }

    fn window_end(&self) -> Option<Instant> {
        let due = self.started + self.history.due(self.window.0)?;
        Some(due.max(self.next_confirmation))
    }

    fn on_operators(&mut self, update: Update, cx: &Context) -> Result<()> {
        if matches!(update, Update::Connected) {
            // What broke this watch may have silenced the others, which take minutes to notice.
            self.versions.restart_in_background(self.kube, cx);
            self.nodes.restart_in_background(self.kube, cx);
        }
        self.on_update(update)
    }

    fn on_versions(&mut self, update: Update) -> Result<()> {
        match update {
            // Not every cluster has a ClusterVersion. The confirming read looks again.
            Update::Lost(error) if error.has_status(404) => {
                self.versions.set_absent();
                self.on_update(Update::Changed)
            }
            other => self.on_update(other),
        }
    }

    fn on_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Connected | Update::Changed => self.assess(),
            Update::Lost(error) if is_hopeless(&error) => return Err(error),
            Update::Lost(mut error) => {
                if error.has_status(404) {
                    error = error.about("no ClusterOperator API yet");
                }
                self.may_give_credit = false;
                self.history.restart_window();
                log::set_table(Vec::new());
                self.faults.report(&error);
            }
            Update::Refused(error) => {
                return Err(error.with_line("The kubeconfig's user needs to list and watch it."));
            }
        }
        Ok(())
    }

    fn assess(&mut self) {
        let (Some(operators), Some(versions), Some(nodes)) = (
            self.operators.objects(),
            self.versions.objects(),
            self.nodes.objects(),
        ) else {
            return;
        };
        let now = self.started.elapsed();
        let is_first = self.history.entries.is_empty();
        let checks = self.policy.assess(operators, versions, nodes);
        let changed = self.history.observe(now, checks);
        if self.may_give_credit {
            let credit = credit::unchanged_for(operators, versions, nodes, self.kube.now());
            self.history.give_credit(credit);
            self.may_give_credit = false;
        }
        view::show(&self.history, &changed, now, is_first, self.window);
    }

    /// Whether a fresh read agrees with the watches. If it keeps disagreeing, the window starts again.
    async fn confirm(&mut self, cx: &Context) -> bool {
        match self.is_current(cx).await {
            Ok(true) => return true,
            Ok(false) if self.disagreements < MOST_DISAGREEMENTS => self.disagreements += 1,
            Ok(false) => {
                self.start_again(&Error::transient("the watch fell behind the cluster"), cx);
            }
            Err(error) => self.start_again(&error, cx),
        }
        self.next_confirmation = Instant::now() + CONFIRMATION_PAUSE * (self.disagreements + 1);
        false
    }

    async fn is_current(&self, cx: &Context) -> Result<bool> {
        let (operators, versions, nodes) = tokio::try_join!(
            self.operators.is_current(self.kube, cx),
            self.versions.is_current(self.kube, cx),
            self.nodes.is_current(self.kube, cx),
        )?;
        Ok(operators && versions && nodes)
    }

    fn start_again(&mut self, cause: &Error, cx: &Context) {
        self.faults.report(cause);
        self.history.restart_window();
        self.operators.restart(self.kube, WatchMode::Primary, cx);
        self.disagreements = 0;
    }

    pub(super) fn warn_of_unknown_names(&self) {
        if let Some(operators) = self.operators.objects() {
            for name in self.policy.unknown_ignored(operators) {
                tracing::warn!("--ignore names {name}, but the cluster has no such operator");
            }
        }
    }
}

async fn sleep_until_some(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

/// The kubeconfig cannot work, as when it does not trust the server's certificate or its proxy refuses it. A refusal
/// by the API server itself may pass.
fn is_hopeless(error: &Error) -> bool {
    let is_from_server = error.has_status(401) || error.has_status(403);
    error.kind == Kind::Input || (error.kind == Kind::Denied && !is_from_server)
}

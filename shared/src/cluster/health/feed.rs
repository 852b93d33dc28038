//! The latest state of one kind of object, kept up to date by a watch.

use serde::de::DeserializeOwned;

use super::objects::Object;
use crate::base::context::Context;
use crate::base::error::{Result, none_if_404};
use crate::clients::k8s::{Collection, Kube, Sight, Snapshot, Update, Watch, WatchMode};

pub(super) struct Feed<S> {
    collection: Collection,
    is_needed: bool,
    watch: Option<Watch<Object<S>>>,
    sight: Sight<Object<S>>,
}

impl<S: Default + DeserializeOwned + 'static> Feed<S> {
    /// A feed that is not needed sends no request, and stays empty.
    pub(super) fn new(collection: Collection, is_needed: bool) -> Self {
        let mut sight = Sight::new(|error| error.has_status(403));
        sight.objects = (!is_needed).then(Snapshot::new);
        Self {
            collection,
            is_needed,
            watch: None,
            sight,
        }
    }

    pub(super) fn objects(&self) -> Option<&Snapshot<Object<S>>> {
        self.sight.objects.as_ref()
    }

    pub(super) fn restart(&mut self, kube: &Kube, mode: WatchMode, cx: &Context) {
        if self.is_needed {
            self.watch = Some(Watch::new(kube, self.collection.clone(), mode, cx));
            self.sight.objects = None;
        }
    }

    /// A watch that is recovering from a fault is left alone, so that it keeps backing off.
    pub(super) fn restart_in_background(&mut self, kube: &Kube, cx: &Context) {
        let is_recovering = self.watch.is_some() && self.sight.objects.is_none();
        if !is_recovering {
            self.restart(kube, WatchMode::Background, cx);
        }
    }

    /// Stops watching a kind that the cluster does not have.
    pub(super) fn set_absent(&mut self) {
        self.watch = None;
        self.sight.objects = Some(Snapshot::new());
    }

    /// Safe to cancel.
    pub(super) async fn next(&mut self) -> Update {
        let Some(watch) = &mut self.watch else {
            return std::future::pending().await;
        };
        self.sight.record(watch.next().await)
    }

    /// Whether the server holds exactly what the watch has shown us.
    pub(super) async fn is_current(&self, kube: &Kube, cx: &Context) -> Result<bool> {
        if !self.is_needed {
            return Ok(true);
        }
        let Some(seen) = &self.sight.objects else {
            return Ok(false);
        };
        let fresh = match none_if_404(kube.list(&self.collection, cx).await)? {
            Some(list) => list.items,
            None => Vec::new(),
        };
        let was_seen = |Object { metadata, .. }: &Object<S>| {
            seen.get(&metadata.name)
                .is_some_and(|old| old.metadata.resource_version == metadata.resource_version)
        };
        Ok(fresh.len() == seen.len() && fresh.iter().all(was_seen))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::objects::{Node, NodeStatus};
    use super::*;
    use crate::base::error::Error;

    #[tokio::test(start_paused = true)]
    async fn only_a_403_that_lasts_without_a_break_ends_the_wait() {
        let mut feed = Feed::<NodeStatus>::new(Node::collection(), true);
        let mut gives_up_after = async |seconds, status| {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            let update = feed.sight.record(Err(Error::http(status, "no")));
            matches!(update, Update::Refused(_))
        };
        assert!(!gives_up_after(0, 403).await);
        assert!(!gives_up_after(15, 503).await);
        assert!(!gives_up_after(15, 403).await);
        assert!(!gives_up_after(15, 403).await);
        assert!(gives_up_after(15, 403).await);
    }
}

//! Claims on the API server: finding, following and releasing them.

use std::rc::Rc;

use http::Method;
use serde_json::{Value, json};

use super::model::{Claim, NAME_LIMIT, RETRY_OF, fit};
use super::verdict::dead_end;
use crate::error::{Error, Kind, Result, found};
use crate::k8s::{Collection, Kube, Object, Resource, Vigil, Watch};
use crate::wait::{self, Pace, Trouble};

/// The claims of one kind in one namespace.
pub(super) struct Claims {
    pub(super) kube: Kube,
    pub(super) resource: Resource,
    pub(super) namespace: String,
}

impl Claims {
    pub(super) fn all(&self) -> Collection {
        self.resource.inside(&self.namespace)
    }

    pub(super) async fn get(&self, name: &str) -> Result<Option<Value>> {
        found(self.kube.get(&self.all().item(name)).await)
    }

    pub(super) async fn labelled(&self, label: &str, value: &str) -> Result<Vec<Value>> {
        let list = self.kube.list(&self.all().labelled(&format!("{label}={value}"))).await;
        list.map(|list| list.items).map_err(|error| self.explain(error))
    }

    /// The claim of this name and its numbered retries. A label ties them together, since `demo-2` may be a stranger.
    pub(super) async fn family(&self, name: &str) -> Result<Vec<Value>> {
        let mut family = self.labelled(RETRY_OF, &fit(name, NAME_LIMIT)).await?;
        family.extend(self.get(name).await?);
        family.sort_by_key(Claim::attempt);
        Ok(family)
    }

    /// The attempt that a name stands for now: the one that is live, or else the last.
    pub(super) async fn current(&self, name: &str) -> Result<Option<Value>> {
        let family = wait::retry(Pace::backoff(), async || self.family(name).await).await?;
        Ok(family.into_iter().max_by_key(|claim| dead_end(claim).is_none()))
    }

    fn explain(&self, error: Error) -> Error {
        let advice = format!("Is this the right cluster? It does not serve {}.", self.resource.kind);
        if error.has_status(404) { error.then(advice) } else { error }
    }

    /// Asks for teardown; a claim of another kind is deleted. A `uid` spares a newer claim of the same name.
    pub(super) async fn request_teardown(&self, name: &str, uid: &str) -> Result<()> {
        let uid = if uid.is_empty() { json!({}) } else { json!({"uid": uid}) };
        let (method, body) = if self.resource.kind == super::model::test_platform_clusters().kind {
            (Method::PATCH, json!({"metadata": uid, "spec": {"tearDownCluster": true}}))
        } else {
            (Method::DELETE, json!({"preconditions": uid}))
        };
        let path = self.all().item(name);
        wait::retry(Pace::backoff(), async || {
            match found(self.kube.send(method.clone(), &path, Some(&body)).await) {
                Ok(Some(_)) => tracing::info!("Asked for the teardown of {name}"),
                Ok(None) => {}
                Err(error) if error.has_status(409) || error.has_status(422) => {
                    let is_ours = |claim: &Value| uid["uid"].as_str().is_none_or(|uid| uid == claim.uid());
                    if self.get(name).await?.as_ref().is_some_and(is_ours) {
                        return Err(if error.has_status(409) { error.into_kind(Kind::Transient) } else { error });
                    }
                }
                Err(error) => return Err(error),
            }
            Ok(())
        })
        .await
    }

    pub(super) fn follow(&self, name: &str) -> Follower {
        Follower::new(&self.kube, &self.all(), name, Vigil::Close)
    }

    /// The command that releases a claim by hand.
    pub(super) fn release_command(&self, name: &str) -> String {
        let Resource { plural, kind, .. } = &self.resource;
        let is_usual = *kind == super::model::test_platform_clusters().kind;
        let kind = if is_usual { String::new() } else { format!("{plural}.{}/", self.resource.group()) };
        format!("release-claim -n {} {kind}{name}", self.namespace)
    }
}

/// Follows one object through every fault, once the server has let us see it.
pub(super) struct Follower {
    watch: Watch,
    trouble: Trouble,
    /// An API server that is starting refuses everyone for a moment, so one refusal proves nothing.
    refusals_left: Option<u8>,
}

impl Follower {
    pub(super) fn new(kube: &Kube, collection: &Collection, name: &str, vigil: Vigil) -> Self {
        Self {
            watch: Watch::new(kube, collection.named(name), vigil),
            trouble: Trouble::default(),
            refusals_left: Some(3),
        }
    }

    /// The object after its next change, or `None` if it does not exist. Safe to cancel.
    pub(super) async fn next(&mut self) -> Result<Option<Rc<Value>>> {
        loop {
            match self.watch.next().await {
                Ok(snapshot) => {
                    self.refusals_left = None;
                    return Ok(snapshot.into_values().next());
                }
                Err(error) => {
                    if let Some(left) = self.refusals_left.as_mut().filter(|_| error.kind != Kind::Transient) {
                        *left = left.checked_sub(1).ok_or_else(|| error.clone())?;
                    }
                    self.trouble.report(&error);
                }
            }
        }
    }
}

/// Adds what a person needs to look into a claim that went wrong.
pub(super) fn with_evidence(error: Error, claim: &Value) -> Error {
    let conditions = claim.conditions().into_iter().filter(|condition| condition.name != "_ProwJobURL");
    let error = conditions.fold(error, |error, condition| error.then(format!("  {condition}")));
    match claim.job_url().as_str() {
        "" => error,
        url => error.then(format!("See the job's log: {url}")),
    }
}

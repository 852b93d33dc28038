//! The claims of one kind in one namespace, on the API server.

use http::Method;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Claim;
use super::model::{EXPIRES, NAME_LIMIT, RETRY_OF, RUN_UID, shortened};
use super::variant::{self, Variant, test_platform};
use crate::base::context::Context;
use crate::base::error::{Error, Kind as ErrorKind, Result, none_if_404};
use crate::base::retry::{Schedule, retry};
use crate::clients::k8s::{Collection, Follower, Kube, Resource, WatchMode};
use crate::lease::{Expiry, Selector};

/// The ways in which a user says what kind a claim is.
pub(crate) enum Kind<'a> {
    TestPlatformCluster,
    /// As on kubectl's command line.
    Named(&'a str),
    Exact {
        api_version: &'a str,
        kind: &'a str,
    },
}

pub(crate) struct Claims {
    pub(crate) kube: Kube,
    pub(crate) resource: Resource,
    pub(crate) namespace: String,
    pub(super) variant: &'static dyn Variant,
}

impl Claims {
    /// The TestPlatformClusters in the connection's namespace. It takes no request.
    pub(crate) fn test_platform(kube: Kube) -> Self {
        let namespace = kube.namespace().to_owned();
        Self::new(kube, test_platform::resource(), namespace)
    }

    pub(crate) async fn of_kind(
        kube: Kube,
        kind: Kind<'_>,
        namespace: String,
        cx: &Context,
    ) -> Result<Self> {
        let discovery = retry(Schedule::backoff(), async || match kind {
            Kind::Named(name) => kube.resource_named(name, cx).await,
            Kind::Exact { api_version, kind } if !test_platform::is_kind(api_version, kind) => {
                kube.resource_of(api_version, kind, cx).await
            }
            _ => Ok(test_platform::resource()),
        });
        let resource = discovery.await?;
        Ok(Self::new(kube, resource, namespace))
    }

    fn new(kube: Kube, resource: Resource, namespace: String) -> Self {
        Self {
            variant: variant::of(&resource),
            kube,
            resource,
            namespace,
        }
    }

    pub(super) fn collection(&self) -> Collection {
        self.resource.inside(&self.namespace)
    }

    pub(super) async fn get(&self, name: &str, cx: &Context) -> Result<Option<Claim>> {
        none_if_404(self.kube.get(&self.collection().item(name), cx).await)
    }

    async fn get_exactly(&self, name: &str, uid: &str, cx: &Context) -> Result<Option<Claim>> {
        Ok(self
            .get(name, cx)
            .await?
            .filter(|claim| claim.metadata.uid == uid))
    }

    async fn list(&self, collection: &Collection, cx: &Context) -> Result<Vec<Claim>> {
        match self.kube.list(collection, cx).await {
            Ok(list) => Ok(list.items),
            Err(error) if error.has_status(404) => Err(error.with_line(format!(
                "Is this the right cluster? It does not serve {}.",
                self.resource.kind
            ))),
            Err(error) => Err(error),
        }
    }

    async fn labelled(&self, label: &str, value: &str, cx: &Context) -> Result<Vec<Claim>> {
        self.list(&self.collection().labelled(&format!("{label}={value}")), cx)
            .await
    }

    /// The claim of this name and its numbered retries. A label ties them together, since `demo-2` may be a stranger.
    pub(super) async fn attempts(&self, name: &str, cx: &Context) -> Result<Vec<Claim>> {
        let mut attempts = self
            .labelled(RETRY_OF, &shortened(name, NAME_LIMIT), cx)
            .await?;
        attempts.extend(self.get(name, cx).await?);
        attempts.sort_by_key(Claim::attempt);
        Ok(attempts)
    }

    async fn current_attempt(&self, name: &str, cx: &Context) -> Result<Option<Claim>> {
        let is_live = |claim: &Claim| self.variant.dead_end(claim).is_none();
        // A retry is made only when no attempt is live, so the usual case needs no search.
        if let Some(first) = self.get(name, cx).await?.filter(is_live) {
            return Ok(Some(first));
        }
        Ok(self
            .attempts(name, cx)
            .await?
            .into_iter()
            .max_by_key(is_live))
    }

    pub(super) async fn select(&self, which: &Selector, cx: &Context) -> Result<Vec<Claim>> {
        match which {
            Selector::All => self.list(&self.collection(), cx).await,
            Selector::Name(name) => self.attempts(name, cx).await,
            Selector::CurrentAttempt(name) => {
                self.current_attempt(name, cx).await.map(Vec::from_iter)
            }
            Selector::Id { name, id } => self.get_exactly(name, id, cx).await.map(Vec::from_iter),
            Selector::Run(uid) => self.labelled(RUN_UID, uid, cx).await,
        }
    }

    /// The Kubernetes user that we are. It is only for showing, so a server that does not tell is no failure.
    pub(super) async fn user_name(&self, cx: &Context) -> Option<String> {
        let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
        let question = SelfSubjectReview::default();
        let answer: SelfSubjectReview = self
            .kube
            .send(Method::POST, path, &question, cx)
            .await
            .ok()?;
        answer.status?.user_info?.username
    }

    pub(super) fn follow(&self, name: &str, cx: &Context) -> Follower<Claim> {
        Follower::new(&self.kube, &self.collection(), name, WatchMode::Primary, cx)
    }

    /// One attempt. A claim that is gone, or whose name has passed to another, needs no teardown.
    pub(super) async fn request_teardown(&self, name: &str, uid: &str, cx: &Context) -> Result<()> {
        let (method, body) = self.variant.teardown_request(uid);
        let refusal = match self
            .kube
            .send::<IgnoredAny>(method, &self.collection().item(name), &body, cx)
            .await
        {
            Ok(_) => {
                tracing::info!("Asked for the teardown of {name}");
                return Ok(());
            }
            Err(refusal) => refusal,
        };
        let may_be_another_uid = refusal.has_status(409) || refusal.has_status(422);
        if refusal.has_status(404)
            || (may_be_another_uid && self.get_exactly(name, uid, cx).await?.is_none())
        {
            return Ok(());
        }
        Err(retry_on_conflict(refusal))
    }

    /// One attempt. It fails if the claim changes between the read and the write.
    pub(super) async fn set_expiry(
        &self,
        name: &str,
        uid: &str,
        expiry: Expiry,
        cx: &Context,
    ) -> Result<()> {
        let Some(claim) = self.get_exactly(name, uid, cx).await? else {
            return Err(Error::failed(format!("the claim {name} no longer exists")));
        };
        let Some(time) = expiry.replacing(claim.expires()) else {
            return Ok(());
        };
        let version = claim.metadata.resource_version;
        let patch = json!({"metadata": {"uid": uid, "resourceVersion": version, "annotations": {EXPIRES: time}}});
        let patched = self
            .kube
            .send::<Claim>(Method::PATCH, &self.collection().item(name), &patch, cx)
            .await;
        patched.map(drop).map_err(retry_on_conflict)
    }
}

fn retry_on_conflict(error: Error) -> Error {
    if error.has_status(409) {
        error.into_kind(ErrorKind::Pending)
    } else {
        error
    }
}

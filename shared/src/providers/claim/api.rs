//! The claims of one kind in one namespace, on the API server.

use http::Method;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use serde::de::IgnoredAny;
use serde_json::json;

use super::model::{NAME_LIMIT, RETRY_OF, RUN_UID, annotation_for, shortened};
use super::variant::{self, Variant, test_platform};
use super::{Claim, ClaimLease, Document};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, none_if_404};
use crate::base::retry::with_backoff;
use crate::clients::k8s::{Collection, Follower, Kube, KubeSource, Resource, WatchMode};
use crate::lease::{Asked, LastLook, LoginFlags, Selector, Update};

pub(crate) struct Claims {
    pub(crate) kube: Kube,
    pub(crate) resource: Resource,
    pub(crate) namespace: String,
    pub(super) variant: &'static dyn Variant,
    /// How the user named the connection.
    source: KubeSource,
}

impl Claims {
    /// The TestPlatformClusters in the connection's namespace. It takes no request.
    pub(crate) fn test_platform(kube: Kube) -> Self {
        Self::new(kube, test_platform::resource(), KubeSource::default())
    }

    pub(crate) async fn connect_for(
        document: &Document,
        source: &KubeSource,
        cx: &Context,
    ) -> Result<Self> {
        if let (Some(own), Some(flag)) = (&document.namespace, &source.namespace)
            && own != flag
        {
            return Err(Error::input(format!(
                "the claim is in namespace {own}, but --namespace says {flag}"
            )));
        }
        let kube = source.connect(cx).await?;
        let (api_version, kind) = (&document.api_version, &document.kind);
        let resource = if test_platform::is_kind(api_version, kind) {
            test_platform::resource()
        } else {
            let discovery = async || kube.resource_of(api_version, kind, cx).await;
            with_backoff(discovery).await?
        };
        let mut claims = Self::new(kube, resource, source.clone());
        if let Some(namespace) = &document.namespace {
            claims.namespace = namespace.to_string();
        }
        Ok(claims)
    }

    /// `kind` is written as on kubectl's command line. Without one, TestPlatformClusters are meant.
    pub(crate) async fn connect(
        source: &KubeSource,
        kind: Option<&str>,
        cx: &Context,
    ) -> Result<Self> {
        let kube = source.connect(cx).await?;
        let discovery = async || match kind {
            Some(name) => kube.resource_named(name, cx).await,
            None => Ok(test_platform::resource()),
        };
        let resource = with_backoff(discovery).await?;
        Ok(Self::new(kube, resource, source.clone()))
    }

    fn new(kube: Kube, resource: Resource, source: KubeSource) -> Self {
        Self {
            variant: variant::of(&resource),
            namespace: kube.namespace().to_owned(),
            source,
            kube,
            resource,
        }
    }

    /// `--kubeconfig` and `--context` as they were given.
    pub(super) fn kubeconfig_flags(&self) -> LoginFlags {
        LoginFlags::default()
            .with_path("kubeconfig", self.source.kubeconfig.as_deref())
            .with("context", self.source.context.as_ref())
    }

    /// The kubeconfig's current context, if that is what we connected with.
    pub(super) fn default_context(&self) -> Option<&str> {
        self.kube
            .context()
            .filter(|_| self.source.context.is_none())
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

    /// The Kubernetes user that we are, unless the server will not tell.
    pub(super) async fn user_name(&self, cx: &Context) -> Result<Option<String>> {
        let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
        let question = SelfSubjectReview::default();
        let asking = with_backoff(async || {
            self.kube
                .send::<SelfSubjectReview>(Method::POST, path, &question, cx)
                .await
        });
        match asking.await {
            Ok(answer) => Ok(answer.status.and_then(|status| status.user_info?.username)),
            Err(refusal) if refusal.has_status(403) || refusal.has_status(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What `cluster-steps` needs to be told about claims that are not TestPlatformClusters.
    pub(crate) fn other_kind(&self) -> Option<String> {
        let Resource {
            api_version,
            kind,
            plural,
            ..
        } = &self.resource;
        (!test_platform::is_kind(api_version, kind))
            .then(|| format!("{plural}.{}", self.resource.group()))
    }

    pub(super) fn follow(&self, name: &str, cx: &Context) -> Follower<Claim> {
        Follower::new(&self.kube, &self.collection(), name, WatchMode::Primary, cx)
    }

    /// One attempt. A claim that is gone, or whose name has passed to another, needs no teardown.
    pub(super) async fn request_teardown(
        &self,
        lease: &ClaimLease,
        last_look: Option<LastLook<'_, Claim>>,
        cx: &Context,
    ) -> Result<Asked> {
        let (name, uid) = (&lease.name, &lease.id);
        // With the version, the server refuses the request if anyone has written since the look.
        let mut version = None;
        if let Some(last_look) = last_look {
            let Some(current) = self.current(lease, cx).await? else {
                return Ok(Asked::Accepted);
            };
            if let Some(reason) = last_look(&current).filter(|_| current.state.is_held()) {
                return Ok(Asked::Spared(reason));
            }
            version = current.details.metadata.resource_version;
        }
        let (method, body) = self.variant.teardown_request(uid, version.as_deref());
        let refusal = match self
            .kube
            .send::<IgnoredAny>(method, &self.collection().item(name), &body, cx)
            .await
        {
            Ok(_) => {
                tracing::info!("Asked for the teardown of {name}");
                return Ok(Asked::Accepted);
            }
            Err(refusal) => refusal,
        };
        let may_be_another_uid = refusal.has_status(409) || refusal.has_status(422);
        if refusal.has_status(404)
            || (may_be_another_uid && self.get_exactly(name, uid, cx).await?.is_none())
        {
            return Ok(Asked::Accepted);
        }
        Err(retry_on_conflict(refusal))
    }

    /// One attempt. It fails if the claim changes between the read and the write.
    pub(super) async fn store(
        &self,
        lease: &ClaimLease,
        update: Update<'_>,
        cx: &Context,
    ) -> Result<ClaimLease> {
        let (current, record) = update.applied_to_found(self.current(lease, cx).await?)?;
        let changed = record.fields_changed_from(&current.record);
        if changed.is_empty() {
            return Ok(current);
        }
        let version = &current.details.metadata.resource_version;
        let mut patch = json!({"metadata": {"uid": lease.id, "resourceVersion": version}});
        for (field, value) in changed {
            patch["metadata"]["annotations"][annotation_for(field)] = value.into();
        }
        let path = self.collection().item(&lease.name);
        let patched = self.kube.send(Method::PATCH, &path, &patch, cx).await;
        Ok(self.lease(patched.map_err(retry_on_conflict)?))
    }

    async fn current(&self, lease: &ClaimLease, cx: &Context) -> Result<Option<ClaimLease>> {
        let claim = self.get_exactly(&lease.name, &lease.id, cx).await?;
        Ok(claim.map(|claim| self.lease(claim)))
    }
}

fn retry_on_conflict(error: Error) -> Error {
    if error.has_status(409) {
        error.into_kind(Kind::Pending)
    } else {
        error
    }
}

//! A pull secret on the cluster: a Secret that holds a docker config.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::json::null_as_empty;
use crate::base::output::redact;
use crate::base::retry::with_backoff;
use crate::clients::k8s::Kube;
use crate::clients::k8s::secret::{self, Secret};
use crate::clients::registry::StoredLogin;

pub(super) const CONFIG_KEY: &str = ".dockerconfigjson";
const SECRET_TYPE: &str = "kubernetes.io/dockerconfigjson";
/// The annotation that lists the entries we added, so that a later run can tell them from the cluster's own.
const ADDED: &str = "cluster-steps/added-logins";
/// The annotation that says what the nodes had before our last change, so that a later run still waits for its rollout.
const STALE: &str = "cluster-steps/stale-rollout";

#[derive(Clone, Copy, derive_more::Display)]
#[display("{namespace}/{name}")]
pub(super) struct Location {
    pub(super) namespace: &'static str,
    pub(super) name: &'static str,
}

impl Location {
    fn path(self) -> String {
        secret::inside(self.namespace).item(self.name)
    }
}

/// What is not ours is written back as it was read.
#[derive(Default, Deserialize, Serialize)]
struct Config {
    #[serde(default, deserialize_with = "null_as_empty")]
    auths: Map<String, Value>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

#[derive(Default)]
pub(super) struct PullSecret {
    config: Config,
    added_places: Vec<String>,
    stale_rollout: String,
    /// `None` for a Secret that has yet to be created.
    resource_version: Option<String>,
}

impl PullSecret {
    pub(super) async fn read(
        kube: &Kube,
        location: Location,
        cx: &Context,
    ) -> Result<Option<Self>> {
        let Some(secret) = none_if_404(kube.get::<Secret>(&location.path(), cx).await)? else {
            return Ok(None);
        };
        // The parser's own message may quote a password.
        let config = serde_json::from_slice(secret.required(CONFIG_KEY)?).map_err(|_| {
            Error::failed(format!(
                "the cluster's Secret {location} is not a docker config"
            ))
        })?;
        let added = secret.metadata.annotation(ADDED).unwrap_or_default();
        Ok(Some(Self {
            config,
            added_places: added.split_whitespace().map(String::from).collect(),
            stale_rollout: secret.metadata.annotation(STALE).unwrap_or_default().into(),
            resource_version: secret.metadata.resource_version,
        }))
    }

    pub(super) fn has(&self, login: &StoredLogin) -> bool {
        let mut entries = self.config.auths.iter();
        entries.any(|(place, entry)| login.is_for(place) && entry["auth"] == login.auth)
    }

    /// Leaves out the logins for places that the cluster was installed with. HyperShift would ignore them, and on a
    /// classic cluster they could cut the nodes off from OpenShift's own images. A clash is an error if nothing is left to add.
    pub(super) fn without_own_places(&self, logins: Vec<StoredLogin>) -> Result<Vec<StoredLogin>> {
        let mut usable = Vec::new();
        let mut clashes = Vec::new();
        for login in logins {
            let is_own = |place: &String| login.is_for(place) && !self.added_places.contains(place);
            if !self.config.auths.keys().any(is_own) {
                usable.push(login);
            } else if !self.has(&login) {
                clashes.push(login.place);
            }
        }
        if clashes.is_empty() {
            return Ok(usable);
        }
        let message = format!(
            "the cluster keeps its own login for {}; to use yours, add the path of your \
             repositories to its key, as in quay.io/team",
            clashes.join(", ")
        );
        if usable.is_empty() {
            return Err(Error::input(message));
        }
        tracing::warn!("{message}");
        Ok(usable)
    }

    fn insert(&mut self, login: &StoredLogin) {
        let entry = json!({"auth": login.auth});
        self.config.auths.retain(|place, _| !login.is_for(place));
        self.config.auths.insert(login.place.clone(), entry);
        if !self.added_places.contains(&login.place) {
            self.added_places.push(login.place.clone());
        }
    }

    /// The server answers 409 if somebody else has written the Secret since it was read.
    async fn write(&self, kube: &Kube, location: Location, cx: &Context) -> Result<IgnoredAny> {
        let config = BASE64_STANDARD.encode(json!(self.config).to_string());
        redact::hide(&config);
        let annotations = json!({ADDED: self.added_places.join(" "), STALE: self.stale_rollout});
        let metadata = json!({"name": location.name, "annotations": annotations});
        let mut body = json!({"metadata": metadata, "data": {CONFIG_KEY: config}});
        if let Some(version) = &self.resource_version {
            body["metadata"]["resourceVersion"] = json!(version);
            return kube.send(Method::PATCH, &location.path(), &body, cx).await;
        }
        body["type"] = SECRET_TYPE.into();
        let url = secret::inside(location.namespace).url(&[]);
        kube.send(Method::POST, &url, &body, cx).await
    }
}

/// Merges the logins into the Secret, which is created if it is missing.
///
/// `rollout` describes what the nodes have now. Returns the description from before the logins went in, which is an
/// earlier run's if that added them.
pub(super) async fn merge(
    kube: &Kube,
    location: Location,
    logins: &[StoredLogin],
    rollout: &str,
    cx: &Context,
) -> Result<String> {
    let stale_rollout = with_backoff(async || {
        let mut secret = PullSecret::read(kube, location, cx)
            .await?
            .unwrap_or_default();
        if logins.iter().all(|login| secret.has(login)) {
            return Ok(secret.stale_rollout);
        }
        secret.stale_rollout = rollout.into();
        for login in logins {
            secret.insert(login);
        }
        match secret.write(kube, location, cx).await {
            Err(error) if error.has_status(409) => Err(Error::pending(error)),
            outcome => outcome.map(|_| secret.stale_rollout),
        }
    })
    .await?;
    let places: Vec<&str> = logins.iter().map(|login| login.place.as_str()).collect();
    tracing::info!("Secret {location} has the logins for {}", places.join(", "));
    Ok(stale_rollout)
}

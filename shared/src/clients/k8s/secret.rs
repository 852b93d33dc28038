//! Secrets: reading a cluster's credentials, and writing a Secret so that a second write is harmless.

use std::collections::BTreeMap;

use http::Method;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret as NewSecret;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Collection, Kube, Metadata, Resource};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::json::null_as_empty;
use crate::base::output::listed;
use crate::base::retry::with_backoff;

pub(crate) const KUBECONFIG: &str = "kubeconfig";
/// The type of a Secret that names none.
pub(crate) const OPAQUE: &str = "Opaque";

/// A Secret that the server has stored.
#[derive(Clone, Deserialize)]
pub(crate) struct Secret {
    pub(crate) metadata: Metadata,
    #[serde(rename = "type")]
    pub(crate) kind: Option<String>,
    pub(crate) immutable: Option<bool>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) data: BTreeMap<String, ByteString>,
}

impl Secret {
    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    /// A value that is not blank.
    fn value(&self, key: &str) -> Option<&[u8]> {
        let ByteString(bytes) = self.data.get(key)?;
        (!bytes.trim_ascii().is_empty()).then_some(bytes)
    }

    pub(crate) fn required(&self, key: &str) -> Result<&[u8]> {
        self.value(key).ok_or_else(|| {
            let keys = self.data.keys().map(String::as_str);
            let filled = listed(keys.filter(|key| self.value(key).is_some()));
            Error::failed(format!(
                "Secret {} has no value for {key:?}; keys with a value: {filled}",
                self.name()
            ))
        })
    }

    pub(crate) fn kubeconfig(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.required(KUBECONFIG)?).into_owned())
    }

    /// Whether an update can turn it into `wanted`, for good. A type never changes, and nor does immutable data.
    fn can_become(&self, wanted: &NewSecret) -> bool {
        let kind = self.kind.as_deref().unwrap_or(OPAQUE);
        if self.metadata.is_being_deleted() || kind != wanted.type_.as_deref().unwrap_or(OPAQUE) {
            return false;
        }
        if self.immutable != Some(true) {
            return true;
        }
        wanted.immutable == Some(true) && wanted.data.as_ref() == Some(&self.data)
    }
}

pub(crate) fn inside(namespace: &str) -> Collection {
    Resource::new("v1", "Secret", "secrets", true).inside(namespace)
}

/// The usual name of a ROSA cluster's Secret. A Task cannot join it itself: a param may be empty or end in a line end.
pub(crate) fn of_cluster(cluster_name: &str) -> String {
    format!("{cluster_name}-credentials")
}

pub(crate) async fn read(kube: &Kube, namespace: &str, name: &str, cx: &Context) -> Result<Secret> {
    let path = inside(namespace).item(name);
    match with_backoff(async || kube.get(&path, cx).await).await {
        Err(error) if error.has_status(404) => Err(error.with_line(format!(
            "Check the name, and that {namespace} is its namespace."
        ))),
        outcome => outcome,
    }
}

/// Connects to the cluster whose kubeconfig is in a Secret.
pub(crate) async fn connect_through(kube: &Kube, name: &str, cx: &Context) -> Result<Kube> {
    let kubeconfig = read(kube, kube.namespace(), name, cx).await?.kubeconfig()?;
    Kube::from_kubeconfig(&kubeconfig, cx)
        .await
        .map_err(|error| error.about(format!("Secret {name}")))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Write {
    Store,
    DryRun,
    /// As `Store`, but a Secret that Kubernetes will not update is deleted and created again.
    Force,
}

/// Creates the Secret, or replaces the one that is there if `may_replace` agrees.
pub(crate) async fn put(
    kube: &Kube,
    namespace: &str,
    secret: &NewSecret,
    write: Write,
    may_replace: impl Fn(&Secret) -> Result<()>,
    cx: &Context,
) -> Result<()> {
    let secrets = inside(namespace);
    let item = secrets.item(secret.metadata.name.as_deref().unwrap_or_default());
    let (create_url, replace_url) = match write {
        Write::Store | Write::Force => (secrets.url(&[]), item.clone()),
        Write::DryRun => (
            secrets.url(&[("dryRun", "All")]),
            format!("{item}?dryRun=All"),
        ),
    };
    with_backoff(async || {
        match kube
            .send::<Secret>(Method::POST, &create_url, secret, cx)
            .await
        {
            Err(error) if error.has_status(409) => {}
            created => return created.map(drop),
        }
        let Some(existing) = none_if_404(kube.get(&item, cx).await)? else {
            return Err(Error::pending("the Secret is being replaced"));
        };
        may_replace(&existing)?;
        if write == Write::Force && !existing.can_become(secret) {
            delete(kube, &item, &existing, cx).await?;
            return Err(Error::pending(format!(
                "waiting for the old Secret {} to be deleted",
                existing.name()
            )));
        }
        let replaced = kube
            .send::<Secret>(Method::PUT, &replace_url, secret, cx)
            .await;
        replaced
            .map(drop)
            .map_err(|error| with_owner_advice(error, &existing, namespace))
    })
    .await
}

/// OpenShift lets only those who may delete an object change its owners.
fn with_owner_advice(error: Error, existing: &Secret, namespace: &str) -> Error {
    if !error.has_status(403) || !error.cause().contains("cannot set an ownerRef") {
        return error;
    }
    let name = existing.name();
    let owner = match existing.metadata.owner_references.first() {
        Some(owner) => format!("belongs to the {} {}", owner.kind, owner.name),
        None => "has no owner".into(),
    };
    error.with_line(format!(
        "The Secret {name} {owner}, and changing its owner takes the right to delete it. Choose \
         another name, or have it deleted with: kubectl -n {namespace} delete secret {name}"
    ))
}

/// Deletes this very Secret, and not one that has taken its name since it was read.
async fn delete(kube: &Kube, path: &str, secret: &Secret, cx: &Context) -> Result<()> {
    let options = json!({"preconditions": {"uid": secret.metadata.uid}});
    match kube.send(Method::DELETE, path, &options, cx).await {
        Ok(IgnoredAny) => Ok(()),
        Err(error) if error.has_status(404) || error.has_status(409) => Ok(()),
        Err(error) => Err(error),
    }
}

/// The command that fetches a cluster's kubeconfig from its Secret.
pub(crate) fn export_command(namespace: &str, name: &str) -> String {
    format!(
        "kubectl -n {namespace} get secret {name} -o jsonpath='{{.data.kubeconfig}}' | base64 -d > {name}.kubeconfig"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn can_become(mut existing: Value, wanted: Value) -> bool {
        existing["metadata"] = json!({"name": "pull", "uid": "1"});
        let existing: Secret = serde_json::from_value(existing).unwrap();
        existing.can_become(&serde_json::from_value(wanted).unwrap())
    }

    #[test]
    fn an_update_changes_data_but_not_the_type() {
        let existing = json!({"type": "Opaque", "data": {"a": "YQ=="}});
        assert!(can_become(existing.clone(), json!({"data": {"a": "Yg=="}})));
        assert!(!can_become(existing, json!({"type": "kubernetes.io/tls"})));
    }

    #[test]
    fn an_immutable_secret_can_only_stay_as_it_is() {
        let secret = |immutable, value| json!({"immutable": immutable, "data": {"a": value}});
        assert!(can_become(secret(true, "YQ=="), secret(true, "YQ==")));
        assert!(!can_become(secret(true, "YQ=="), secret(true, "Yg==")));
        assert!(!can_become(secret(true, "YQ=="), secret(false, "YQ==")));
    }
}

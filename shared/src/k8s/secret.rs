//! Secrets: reading a cluster's credentials, and writing a Secret so that a second write is harmless.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use serde_json::Value;

use super::{Collection, Kube, Object, Resource};
use crate::error::{Error, Result, found};
use crate::wait::{self, Pace};

pub(crate) const KUBECONFIG: &str = "kubeconfig";

pub(crate) fn inside(namespace: &str) -> Collection {
    Resource::new("v1", "Secret", "secrets", true).inside(namespace)
}

/// The usual name of a ROSA cluster's Secret. A Task cannot join it itself: a param may be empty or end in a line end.
pub(crate) fn of_cluster(cluster_name: &str) -> String {
    format!("{cluster_name}-credentials")
}

pub(crate) fn keys(secret: &Value) -> Vec<&str> {
    secret["data"].as_object().into_iter().flat_map(|data| data.keys()).map(String::as_str).collect()
}

/// Empty when the key is absent.
pub(crate) fn bytes(secret: &Value, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap_or_default()).unwrap_or_default()
}

pub(crate) fn required(secret: &Value, key: &str) -> Result<Vec<u8>> {
    let value = bytes(secret, key);
    if !value.trim_ascii().is_empty() {
        return Ok(value);
    }
    let filled: Vec<&str> =
        keys(secret).into_iter().filter(|key| !bytes(secret, key).trim_ascii().is_empty()).collect();
    let filled = if filled.is_empty() { "none".to_owned() } else { filled.join(", ") };
    Err(Error::failed(format!("Secret {} has no value for {key:?}; keys with a value: {filled}", secret.name())))
}

pub(crate) fn kubeconfig(secret: &Value) -> Result<String> {
    Ok(String::from_utf8_lossy(&required(secret, KUBECONFIG)?).into_owned())
}

pub(crate) async fn read(kube: &Kube, namespace: &str, name: &str) -> Result<Value> {
    let secret = wait::retry(Pace::backoff(), async || kube.get(&inside(namespace).item(name)).await).await;
    let advice = format!("Check the name, and that {namespace} is its namespace.");
    secret.map_err(|error| if error.has_status(404) { error.then(advice) } else { error })
}

/// Connects to the cluster whose kubeconfig is in a Secret.
pub(crate) async fn connect_through(kube: &Kube, name: &str) -> Result<Kube> {
    let kubeconfig = kubeconfig(&read(kube, kube.namespace(), name).await?)?;
    Kube::from_kubeconfig(&kubeconfig).await.map_err(|error| error.about(format!("Secret {name}")))
}

/// Creates the Secret, or replaces the one that is there if `may_replace` agrees.
pub(crate) async fn put(
    kube: &Kube,
    namespace: &str,
    secret: &Value,
    dry_run: bool,
    may_replace: impl Fn(&Value) -> Result<()>,
) -> Result<()> {
    let secrets = inside(namespace);
    let (item, query) = (secrets.item(secret.name()), if dry_run { "All" } else { "" });
    wait::retry(Pace::backoff(), async || {
        match kube.send(Method::POST, &secrets.url(&[("dryRun", query)]), Some(secret)).await {
            Err(error) if error.has_status(409) => {}
            created => return created.map(drop),
        }
        may_replace(&found(kube.get(&item).await)?.ok_or_else(|| Error::pending("the Secret is being replaced"))?)?;
        let item = if dry_run { format!("{item}?dryRun=All") } else { item.clone() };
        kube.send(Method::PUT, &item, Some(secret)).await.map(drop)
    })
    .await
}

/// The command that fetches a cluster's kubeconfig from its Secret.
pub(crate) fn export_command(namespace: &str, name: &str) -> String {
    format!(
        "kubectl -n {namespace} get secret {name} -o jsonpath='{{.data.kubeconfig}}' | base64 -d > {name}.kubeconfig"
    )
}

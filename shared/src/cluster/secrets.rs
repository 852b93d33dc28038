//! Copying Secrets onto a new cluster.

use http::Method;
use k8s_openapi::api::core::v1::Secret as NewSecret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::retry::with_backoff;
use crate::clients::k8s::secret::{self, OPAQUE, Secret, Write};
use crate::clients::k8s::{Kube, Resource};

const SERVICE_ACCOUNT_TOKEN: &str = "kubernetes.io/service-account-token";
/// It repeats the whole object, private values included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The Secrets of the current namespace that a label selector matches.
pub(crate) async fn matching(kube: &Kube, selector: &str, cx: &Context) -> Result<Vec<Secret>> {
    let namespace = kube.namespace();
    let secrets = secret::inside(namespace).labelled(selector);
    let list = with_backoff(async || kube.list(&secrets, cx).await).await?;
    if list.items.is_empty() {
        tracing::warn!("no Secret in namespace {namespace} matches {selector}");
    }
    Ok(list.items)
}

/// Creates the namespace if it is missing, and replaces any Secret of the same name in it.
pub(crate) async fn copy_to(
    target: &Kube,
    namespace: &str,
    originals: &[Secret],
    cx: &Context,
) -> Result<()> {
    ensure_namespace(target, namespace, cx).await?;
    for original in originals {
        let name = original.name();
        let copy = copy_of(original);
        secret::put(target, namespace, &copy, Write::Force, |_| Ok(()), cx)
            .await
            .map_err(|error| error.about(format!("Secret {name}")))?;
        tracing::info!(
            "Copied Secret {name} to namespace {namespace} on {}",
            target.server()
        );
        if copy.type_ != original.kind {
            tracing::warn!(
                "the copy of Secret {name} has the type {OPAQUE}, since Kubernetes deletes the \
                 token of a service account that it does not have; the token is still for the \
                 cluster that it came from"
            );
        }
    }
    Ok(())
}

/// Leaves out what would have the new cluster delete the copy: its owners, and the type of a service account's token.
fn copy_of(original: &Secret) -> NewSecret {
    let mut annotations = original.metadata.annotations.clone();
    annotations.remove(LAST_APPLIED);
    let kind = match original.kind.as_deref() {
        Some(SERVICE_ACCOUNT_TOKEN) => Some(OPAQUE),
        other => other,
    };
    NewSecret {
        metadata: ObjectMeta {
            name: Some(original.name().to_owned()),
            labels: Some(original.metadata.labels.clone()),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        },
        type_: kind.map(String::from),
        immutable: original.immutable,
        data: Some(original.data.clone()),
        string_data: None,
    }
}

pub(crate) async fn ensure_namespace(kube: &Kube, name: &str, cx: &Context) -> Result<()> {
    let namespaces = Resource::new("v1", "Namespace", "namespaces", false).everywhere();
    let namespace = json!({"metadata": {"name": name}});
    with_backoff(async || {
        let existing = kube.get::<IgnoredAny>(&namespaces.item(name), cx).await;
        if none_if_404(existing)?.is_some() {
            return Ok(());
        }
        let url = namespaces.url(&[]);
        match kube.send(Method::POST, &url, &namespace, cx).await {
            Ok(IgnoredAny) => Ok(()),
            Err(error) if error.has_status(409) => Err(Error::pending(error)),
            Err(error) => Err(error),
        }
    })
    .await
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn copied(kind: &str) -> Value {
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "2"});
        let metadata = json!({
            "name": "pull", "uid": "1", "namespace": "here", "ownerReferences": [owner],
            "labels": {"a": "b"}, "annotations": {"c": "d", LAST_APPLIED: "{}"},
        });
        let original = json!({"metadata": metadata, "type": kind, "data": {"key": "AP8="}});
        json!(copy_of(&serde_json::from_value(original).unwrap()))
    }

    #[test]
    fn a_copy_has_only_what_a_person_wrote() {
        let copy = copied("kubernetes.io/tls");
        let metadata = json!({"name": "pull", "labels": {"a": "b"}, "annotations": {"c": "d"}});
        assert_eq!(copy["metadata"], metadata);
        assert_eq!(copy["type"], "kubernetes.io/tls");
        assert_eq!(copy["data"], json!({"key": "AP8="}));
    }

    #[test]
    fn a_service_accounts_token_becomes_a_plain_secret() {
        assert_eq!(copied(SERVICE_ACCOUNT_TOKEN)["type"], "Opaque");
    }
}

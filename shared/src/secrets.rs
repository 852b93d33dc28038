//! Copying Secrets onto a new cluster.

use http::Method;
use serde_json::{Value, json};

use crate::error::{Error, Result, found};
use crate::input::{Name, Namespace, Span};
use crate::k8s::{Kube, KubeFlags, Object, Resource, secret};
use crate::wait::{self, Pace};

/// The options of `copy-secrets`.
#[derive(clap::Args)]
pub struct CopyOptions {
    /// The Secret with the new cluster's kubeconfig
    #[arg(long, visible_alias = "secret-ref", value_name = "NAME")]
    cluster_credentials_secret_ref: Name,
    /// The namespace on the new cluster; it is created if missing
    #[arg(long, value_name = "NAME")]
    target_namespace: Namespace,
    /// Which Secrets to copy; an empty selector is refused, since it would match them all
    #[arg(short, long, value_name = "SELECTOR")]
    label_selector: String,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Copies the matching Secrets, with their names, types, labels, annotations and data.
pub async fn copy(options: CopyOptions) -> Result<()> {
    let CopyOptions { label_selector: selector, target_namespace: namespace, .. } = &options;
    let work = async {
        let here = options.kube.connect().await?;
        let matching = secret::inside(here.namespace()).labelled(selector);
        let originals = wait::retry(Pace::backoff(), async || here.list(&matching).await).await;
        let originals = originals.map_err(|error| error.blame_input().about("--label-selector"))?.items;
        let there = secret::connect_through(&here, &options.cluster_credentials_secret_ref).await?;
        ensure_namespace(&there, namespace).await?;
        if originals.is_empty() {
            tracing::warn!("no Secret in namespace {} matches {selector}", here.namespace());
        }
        for original in &originals {
            secret::put(&there, namespace, &copy_of(original), false, |_| Ok(())).await?;
            tracing::info!("Copied Secret {} to namespace {namespace} on {}", original.name(), there.server());
        }
        Ok(())
    };
    wait::within(options.timeout, work).await
}

/// An owner that does not exist on the new cluster would have its garbage collector delete the copy.
fn copy_of(original: &Value) -> Value {
    let metadata = original.authored_metadata();
    let metadata =
        json!({"name": metadata["name"], "labels": metadata["labels"], "annotations": metadata["annotations"]});
    json!({"metadata": metadata, "type": original["type"], "immutable": original["immutable"], "data": original["data"]})
}

async fn ensure_namespace(kube: &Kube, name: &str) -> Result<()> {
    let namespaces = Resource::new("v1", "Namespace", "namespaces", false).everywhere();
    wait::retry(Pace::backoff(), async || {
        if found(kube.get(&namespaces.item(name)).await)?.is_some() {
            return Ok(());
        }
        let created = kube.send(Method::POST, &namespaces.url(&[]), Some(&json!({"metadata": {"name": name}}))).await;
        created.map(drop).map_err(|error| if error.has_status(409) { Error::pending(error) } else { error })
    })
    .await
}

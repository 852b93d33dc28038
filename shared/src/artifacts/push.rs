//! `push-artifacts`: adds to an OCI artifact, keeping what is there.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::layers::{self, Layer};
use crate::error::{Error, Result};
use crate::input::Span;
use crate::json::Fields;
use crate::output::{log, redact};
use crate::registry::{Artifact, Blob};
use crate::wait::{self, Pace};

/// How long after our write another Task's may still undo it, having read the manifest just before.
const SETTLE: Duration = Duration::from_secs(1);
const LOG_LIMIT: Span = Span(Duration::from_secs(60));

#[derive(clap::Args)]
struct Registry {
    /// The docker config for the registry; otherwise the one in DOCKER_CONFIG or ~/.docker
    #[arg(long, value_name = "FILE")]
    oci_credentials: Option<PathBuf>,
    /// Speak plain HTTP to the registry
    #[arg(long)]
    plain_http: bool,
}

impl Registry {
    fn artifact(&self, name: &str) -> Result<Artifact> {
        Artifact::new(name, self.oci_credentials.as_deref(), self.plain_http)
    }
}

/// The options of `push-artifacts`.
#[derive(clap::Args)]
pub struct PushOptions {
    /// The folder whose contents are pushed
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The artifact, as registry/repository:tag
    #[arg(long, value_name = "REFERENCE")]
    oci_container: String,
    #[command(flatten)]
    registry: Registry,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
}

/// Adds a folder's contents to an artifact, without the files that hold credentials.
pub async fn push(options: PushOptions) -> Result<()> {
    let artifact = options.registry.artifact(&options.oci_container)?;
    let layers = layers::pack(&options.folder)?;
    wait::within(options.timeout, add(&artifact, &options.oci_container, &layers)).await
}

/// The flags with which a provisioning command publishes its own log.
#[derive(clap::Args)]
pub(crate) struct LogUpload {
    /// Add this command's log to this OCI artifact as cluster-provision.log; a failed push is only a warning
    #[arg(long, value_name = "REFERENCE")]
    oci_container: Option<String>,
    #[command(flatten)]
    registry: Registry,
}

impl LogUpload {
    /// Pushes the log with the outcome as its last line, and passes the outcome on.
    pub(crate) async fn push_after(&self, outcome: Result<()>) -> Result<()> {
        let Some(name) = self.oci_container.as_ref().filter(|_| !outcome.as_ref().is_err_and(Error::is_interrupt))
        else {
            return outcome;
        };
        let ending =
            outcome.as_ref().err().map(|error| redact::scrub(&format!("error: {error}\n"))).unwrap_or_default();
        let layer = Layer::file("cluster-provision.log", (log::transcript() + &ending).into_bytes());
        let pushed =
            wait::within(LOG_LIMIT, async { add(&self.registry.artifact(name)?, name, layer.as_slice()).await });
        if let Err(error) = pushed.await {
            tracing::warn!("the log was not pushed: {error}");
        }
        outcome
    }
}

async fn add(artifact: &Artifact, name: &str, layers: &[Layer]) -> Result<()> {
    if layers.is_empty() {
        tracing::warn!("there is nothing to push");
        return Ok(());
    }
    wait::retry(Pace::backoff(), async || add_once(artifact, layers).await).await?;
    tracing::info!(
        "Pushed {} to {name}",
        layers.iter().map(|layer| layer.title.as_str()).collect::<Vec<_>>().join(", ")
    );
    Ok(())
}

/// A registry cannot compare and swap. So we look again just before writing and a moment after, and start over if
/// another Task got in between.
async fn add_once(artifact: &Artifact, layers: &[Layer]) -> Result<()> {
    let raced = || Error::pending("another Task is pushing to the same tag");
    artifact.log_in().await?;
    let before = artifact.manifest().await?;
    let mut manifest = match &before {
        Some(manifest) => manifest.clone(),
        None => new_manifest(artifact).await?,
    };
    let mut descriptors = manifest.list("/layers").to_vec();
    let mut ours = Vec::new();
    for layer in layers {
        let earlier = descriptors.extract_if(.., |descriptor| layers::title(descriptor) == layer.title).last();
        let merged = match earlier.filter(|earlier| layer.is_folder && layers::is_folder(earlier)) {
            Some(earlier) => Some(layer.merged_with(&artifact.blob(earlier.text("/digest")).await?)?),
            None => None,
        };
        let layer = merged.as_ref().unwrap_or(layer);
        artifact.put_blob(&layer.blob).await?;
        ours.push(layer.descriptor());
    }
    manifest["layers"] = [descriptors, ours.clone()].concat().into();
    if artifact.manifest().await? != before {
        return Err(raced());
    }
    artifact.put_manifest(&manifest).await?;
    tokio::time::sleep(SETTLE).await;
    let after = artifact.manifest().await?.unwrap_or_default();
    if ours.iter().all(|descriptor| after.list("/layers").contains(descriptor)) { Ok(()) } else { Err(raced()) }
}

async fn new_manifest(artifact: &Artifact) -> Result<Value> {
    let config = Blob::new("{}");
    artifact.put_blob(&config).await?;
    Ok(json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "artifactType": "application/vnd.unknown.artifact.v1",
        "config": config.descriptor("application/vnd.oci.empty.v1+json"),
        "layers": [],
        "annotations": {"quay.expires-after": "1y"},
    }))
}

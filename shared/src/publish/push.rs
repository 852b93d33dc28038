//! Adds to an OCI artifact, keeping what is there.

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;

use super::file::CheckedFile;
use super::folder;
use super::layers::{self, Layer};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::{Schedule, retry};
use crate::clients::registry::manifest::OCI_MANIFEST;
use crate::clients::registry::{
    Descriptor, Digest, ImageManifest, Manifest, Purpose, Reference, RegistryAccess, Repository,
    measure,
};

/// How long after our write another Task's may still undo it, having read the manifest just before.
const SETTLE: Duration = Duration::from_secs(1);
/// How often a folder is checked before we give up on a file that keeps changing.
const MOST_CHECKS: usize = 3;
/// A config of one of these types makes a manifest an image that can be run.
const IMAGE_CONFIGS: [&str; 2] = [
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
];

/// The artifact to add to.
#[derive(Clone)]
pub(crate) struct Destination {
    reference: Reference,
    access: RegistryAccess,
    /// When Quay deletes the tag, if this push creates it.
    pub(crate) expires_after: String,
}

impl Destination {
    pub(crate) const DEFAULT_EXPIRY: &str = "1y";

    pub(crate) fn new(name: &str, access: RegistryAccess) -> Result<Self> {
        let reference: Reference = name.parse()?;
        if reference.digest.is_some() {
            return Err(Error::input(format!(
                "{reference} is not a place to push to, since it has a digest; write it like quay.io/team/results:run-1"
            )));
        }
        Ok(Self {
            reference,
            access,
            expires_after: Self::DEFAULT_EXPIRY.into(),
        })
    }
}

/// Adds a folder's contents, with their credentials hidden. It only reads the folder, and can be dropped at any
/// moment. Run it inside [`Context::run`].
pub(crate) async fn push_folder(path: &Path, to: &Destination, cx: &Context) -> Result<()> {
    let artifact = Artifact::open(to, cx).await?;
    let mut checks = 0;
    loop {
        let layers = folder::check(path, cx).await?;
        checks += 1;
        match artifact.add(&layers, cx).await {
            Err(error) if checks < MOST_CHECKS && layers.iter().any(Layer::has_changed) => {
                tracing::warn!("{error}; starting over");
            }
            outcome => return outcome,
        }
    }
}

/// Adds one file with this text, with its credentials hidden. Run it inside [`Context::run`].
pub(crate) async fn push_text(
    name: &str,
    text: &str,
    to: &Destination,
    cx: &Context,
) -> Result<()> {
    let layer = Layer::file(CheckedFile::from_text(name, text));
    Artifact::open(to, cx).await?.add(&[layer], cx).await
}

fn is_artifact(manifest: &ImageManifest) -> bool {
    let is_oci = manifest
        .media_type
        .as_deref()
        .is_none_or(|kind| kind == OCI_MANIFEST);
    is_oci && !IMAGE_CONFIGS.contains(&manifest.config.media_type.as_str())
}

struct Artifact<'a> {
    destination: &'a Destination,
    repository: Repository,
}

/// A layer that the registry has.
#[derive(Clone)]
struct Uploaded {
    descriptor: Descriptor,
    merged_with: Option<Digest>,
}

impl Uploaded {
    /// Whether it holds all that this earlier layer of the same name does.
    fn covers(&self, earlier: Option<&Descriptor>) -> bool {
        let earlier = earlier.map(|earlier| &earlier.digest);
        earlier == self.merged_with.as_ref() || earlier == Some(&self.descriptor.digest)
    }
}

impl<'a> Artifact<'a> {
    async fn open(destination: &'a Destination, cx: &Context) -> Result<Self> {
        let Destination {
            reference, access, ..
        } = destination;
        Ok(Self {
            destination,
            repository: Repository::open(reference, Purpose::Push, access, cx).await?,
        })
    }

    async fn add(&self, layers: &[Layer], cx: &Context) -> Result<()> {
        if layers.is_empty() {
            tracing::warn!("there is nothing to push");
            return Ok(());
        }
        let mut uploads = vec![None; layers.len()];
        retry(Schedule::backoff(), async || {
            self.add_once(layers, &mut uploads, cx).await
        })
        .await?;
        let titles: Vec<_> = layers.iter().map(Layer::title).collect();
        let reference = &self.destination.reference;
        tracing::info!("Pushed {} to {reference}", titles.join(", "));
        Ok(())
    }

    /// A registry cannot compare and swap. So we look again just before writing and a moment after, and start over
    /// if another Task got in between.
    async fn add_once(
        &self,
        layers: &[Layer],
        uploads: &mut [Option<Uploaded>],
        cx: &Context,
    ) -> Result<()> {
        let raced = || Error::pending("another Task is pushing to the same tag");
        let before = self.manifest(cx).await?;
        let mut manifest = match &before {
            Some(manifest) => manifest.clone(),
            None => self.new_manifest(cx).await?,
        };
        let mut ours = Vec::new();
        for (layer, slot) in layers.iter().zip(uploads) {
            let earlier = layer.take_earlier(&mut manifest.layers);
            let uploaded = match slot.take() {
                Some(uploaded) if uploaded.covers(earlier.as_ref()) => uploaded,
                _ => Uploaded {
                    descriptor: layer.upload(earlier.as_ref(), &self.repository, cx).await?,
                    merged_with: earlier.map(|earlier| earlier.digest),
                },
            };
            ours.push(uploaded.descriptor.clone());
            *slot = Some(uploaded);
        }
        manifest.layers.extend(ours.iter().cloned());

        if self.manifest(cx).await? != before {
            return Err(raced());
        }
        let tag = self.destination.reference.manifest_name();
        self.repository.put_manifest(&tag, &manifest, cx).await?;
        tokio::time::sleep(SETTLE).await;
        match self.manifest(cx).await? {
            Some(after) if layers::are_all_in(&ours, &after.layers) => Ok(()),
            _ => Err(raced()),
        }
    }

    /// `None` for a new tag.
    async fn manifest(&self, cx: &Context) -> Result<Option<ImageManifest>> {
        let reference = &self.destination.reference;
        let tag = reference.manifest_name();
        match self.repository.manifest(&tag, cx).await? {
            None => Ok(None),
            Some(Manifest::Image(found)) if is_artifact(&found) => Ok(Some(*found)),
            Some(_) => Err(Error::input(format!(
                "{reference} is an image or an index, not an artifact; choose another tag"
            ))),
        }
    }

    async fn new_manifest(&self, cx: &Context) -> Result<ImageManifest> {
        let empty = Bytes::from_static(b"{}");
        let (config, _) = measure("application/vnd.oci.empty.v1+json", &empty, 0).await?;
        self.repository.put_blob(&config, &empty, cx).await?;
        let expiry = self.destination.expires_after.clone();
        Ok(ImageManifest {
            schema_version: 2,
            media_type: Some(OCI_MANIFEST.into()),
            artifact_type: Some("application/vnd.unknown.artifact.v1".into()),
            config,
            layers: Vec::new(),
            annotations: [("quay.expires-after".into(), expiry)].into(),
            other: Default::default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_image_that_can_be_run_is_not_an_artifact() {
        for (config, wanted) in [
            ("application/vnd.oci.empty.v1+json", true),
            ("application/vnd.unknown.config.v1+json", true),
            ("application/vnd.oci.image.config.v1+json", false),
            ("application/vnd.docker.container.image.v1+json", false),
        ] {
            let digest = format!("sha256:{}", "0".repeat(64));
            let manifest = json!({
                "schemaVersion": 2,
                "mediaType": OCI_MANIFEST,
                "config": {"mediaType": config, "digest": digest, "size": 2},
                "layers": [],
            });
            let manifest = serde_json::from_value(manifest).unwrap();
            assert_eq!(is_artifact(&manifest), wanted, "{config}");
        }
    }
}

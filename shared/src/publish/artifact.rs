//! Adds layers to a tag that others may be writing too.
//!
//! A registry cannot compare and swap, so any write may undo another. Therefore a push first leaves a receipt. Then it
//! writes the artifact with the layers of all receipts, and looks again after each write, until none is missing.
//! Whoever writes last sees the receipt of everyone who has finished, and so puts back what that write undid, however
//! late it came.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;

use super::merge;
use super::receipts::{self, PushId, Receipt, Receipts, State};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::{Schedule, with_backoff};
use crate::clients::registry::manifest::OCI_MANIFEST;
use crate::clients::registry::{
    Descriptor, ImageManifest, Manifest, Reference, Repository, measure,
};

const EXPIRY: &str = "quay.expires-after";
/// A receipt is of use only while pushes overlap.
const RECEIPT_EXPIRY: &str = "1d";
/// A write that is given up may still arrive, and then nobody looks after it. So it is given up late.
const WRITE_LIMIT: Duration = Duration::from_secs(60);
/// How long a push waits for each one ahead of it, which will probably do its work too. This only saves work.
const TURN: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const CLOSING_LIMIT: Duration = Duration::from_secs(5);
/// A config of one of these types makes a manifest an image that can be run.
const IMAGE_CONFIGS: [&str; 2] = [
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
];

pub(super) struct Artifact<'a> {
    pub(super) repository: &'a Repository,
    pub(super) reference: &'a Reference,
    /// When Quay deletes the tag, if this push creates it.
    pub(super) expires_after: &'a str,
}

/// What one push has learnt so far.
struct Push<'a> {
    id: PushId,
    receipts: Receipts<'a>,
    /// The start of a new artifact.
    empty: ImageManifest,
    read: BTreeMap<PushId, Receipt>,
    has_waited: bool,
}

impl Artifact<'_> {
    /// `None` for a new tag. Fails if the tag holds something that is not ours to change.
    pub(super) async fn manifest(&self, cx: &Context) -> Result<Option<ImageManifest>> {
        let reference = self.reference;
        let tag = reference.manifest_name();
        match self.repository.manifest(&tag, cx).await? {
            None => Ok(None),
            Some(Manifest::Image(found)) if is_artifact(&found) => Ok(Some(*found)),
            Some(_) => Err(Error::input(format!(
                "{reference} is an image or an index, not an artifact; choose another tag"
            ))),
        }
    }

    /// `before` is a manifest that the tag had during this push.
    pub(super) async fn add(
        &self,
        layers: Vec<Descriptor>,
        before: Option<&ImageManifest>,
        cx: &Context,
    ) -> Result<()> {
        let tag = self.reference.manifest_name();
        let receipts = Receipts::of(&tag, self.repository);
        let settled = before.and_then(receipts::settled_in).unwrap_or_default();
        let id = PushId::after(receipts.list(cx).await?.into_iter().chain(settled));
        let empty = self.empty_manifest(cx).await?;
        let mut receipt = Receipt {
            state: State::Started,
            manifest: ImageManifest {
                layers,
                annotations: [(EXPIRY.into(), RECEIPT_EXPIRY.into())].into(),
                ..empty.clone()
            },
        };
        receipts
            .write(id, &receipt, Schedule::backoff(), cx)
            .await?;

        let mut push = Push {
            id,
            receipts,
            empty,
            read: [(id, receipt.clone())].into(),
            has_waited: false,
        };
        let outcome = with_backoff(async || {
            while !self.is_whole_or_mend(&mut push, cx).await? {}
            Ok(())
        })
        .await;

        receipt.state = match outcome {
            Ok(()) => State::Arrived,
            Err(_) => State::Withdrawn,
        };
        let briefly = Schedule::backoff().for_at_most(CLOSING_LIMIT);
        if let Err(error) = push.receipts.write(id, &receipt, briefly, cx).await {
            tracing::debug!("the receipt of this push stays open: {error}");
        }
        outcome
    }

    /// True if the artifact has every push. Otherwise it does one thing about that, and has to be called again.
    async fn is_whole_or_mend(&self, push: &mut Push<'_>, cx: &Context) -> Result<bool> {
        let mut listed = push.receipts.list(cx).await?;
        listed.insert(push.id);
        let current = self.manifest_after_receipts(push, &mut listed, cx).await?;
        let settled = current.as_ref().and_then(receipts::settled_in);
        let states = listed
            .iter()
            .filter_map(|id| Some((*id, push.read.get(id)?.state)));
        let missing = missing(states, settled.as_ref());
        if missing.is_empty() {
            return Ok(true);
        }
        let ahead = missing.iter().position(|id| *id == push.id).unwrap_or(0);
        if ahead > 0 && !push.has_waited {
            push.has_waited = true;
            tokio::time::sleep(LONGEST_WAIT.min(TURN * ahead as u32)).await;
            return Ok(false);
        }

        let mut manifest = current.unwrap_or_else(|| push.empty.clone());
        for receipt in missing.iter().filter_map(|id| push.read.get(id)) {
            manifest.layers.extend_from_slice(&receipt.manifest.layers);
        }
        manifest.layers = merge::merged(manifest.layers, self.repository, cx).await?;
        listed.extend(settled.into_iter().flatten());
        receipts::set_settled(&mut manifest, &listed);
        let patient = cx.with_request_limit_at_least(WRITE_LIMIT);
        let tag = self.reference.manifest_name();
        self.repository
            .put_manifest(&tag, &manifest, &patient)
            .await?;
        Ok(false)
    }

    /// Reads the receipts that the artifact lacks, and the artifact after them, as [`missing`] needs it.
    async fn manifest_after_receipts(
        &self,
        push: &mut Push<'_>,
        listed: &mut BTreeSet<PushId>,
        cx: &Context,
    ) -> Result<Option<ImageManifest>> {
        loop {
            let current = self.manifest(cx).await?;
            let settled = current.as_ref().and_then(receipts::settled_in);
            let mut unread = &*listed - &settled.unwrap_or_default();
            unread.retain(|id| !push.read.contains_key(id));
            if unread.is_empty() {
                return Ok(current);
            }
            for id in unread {
                match push.receipts.read(id, cx).await? {
                    Some(receipt) => drop(push.read.insert(id, receipt)),
                    None => drop(listed.remove(&id)),
                }
            }
        }
    }

    async fn empty_manifest(&self, cx: &Context) -> Result<ImageManifest> {
        let empty = Bytes::from_static(b"{}");
        let (config, _) = measure("application/vnd.oci.empty.v1+json", &empty, 0).await?;
        self.repository.put_blob(&config, &empty, cx).await?;
        Ok(ImageManifest {
            schema_version: 2,
            media_type: Some(OCI_MANIFEST.into()),
            artifact_type: Some("application/vnd.unknown.artifact.v1".into()),
            config,
            layers: Vec::new(),
            annotations: [(EXPIRY.into(), self.expires_after.into())].into(),
            other: Default::default(),
        })
    }
}

/// The pushes whose layers have to be added. The receipts must have been read before the artifact.
fn missing(
    receipts: impl Iterator<Item = (PushId, State)>,
    settled: Option<&BTreeSet<PushId>>,
) -> Vec<PushId> {
    let is_missing = |(id, state): &(PushId, State)| match (state, settled) {
        (State::Withdrawn, _) => false,
        (_, Some(settled)) => !settled.contains(id),
        // It was there once, so somebody has deleted or replaced the artifact on purpose.
        (State::Arrived, None) => false,
        (State::Started, None) => true,
    };
    receipts.filter(is_missing).map(|(id, _)| id).collect()
}

fn is_artifact(manifest: &ImageManifest) -> bool {
    let is_oci = manifest
        .media_type
        .as_deref()
        .is_none_or(|kind| kind == OCI_MANIFEST);
    is_oci && !IMAGE_CONFIGS.contains(&manifest.config.media_type.as_str())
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

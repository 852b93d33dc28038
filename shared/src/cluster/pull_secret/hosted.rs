//! A hosted cluster. HyperShift merges an additional Secret with the cluster's own, and a DaemonSet writes the result
//! to each node.

use std::time::Duration;

use k8s_openapi::api::apps::v1::DaemonSet;
use semver::Version;

use super::Until;
use super::stored::{self, Location, PullSecret};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::retry::{Schedule, retry, with_backoff};
use crate::clients::k8s::{Kube, Resource};
use crate::clients::registry::StoredLogin;
use crate::cluster::health::ClusterVersion;

const NAMESPACE: &str = "kube-system";
const ADDITIONAL: Location = Location {
    namespace: NAMESPACE,
    name: "additional-pull-secret",
};
const MERGED: Location = Location {
    namespace: NAMESPACE,
    name: "global-pull-secret",
};
const SYNCER: &str = "global-pull-secret-syncer";
/// HyperShift watches the additional Secret, so a cluster that takes this long does not have the feature.
const MERGE_LIMIT: Duration = Duration::from_secs(180);
/// The first major and minor version of OpenShift in which HyperShift reads the additional Secret.
const FIRST_VERSION: (u64, u64) = (4, 18);

/// An older cluster would store the logins and never use them. One that tells no version passes.
pub(super) async fn check_version(kube: &Kube, cx: &Context) -> Result<()> {
    let path = ClusterVersion::path();
    let read = async || none_if_404(kube.get::<ClusterVersion>(&path, cx).await);
    let found = with_backoff(read).await?;
    let text = found.as_ref().and_then(ClusterVersion::desired);
    let (major, minor) = FIRST_VERSION;
    match text.and_then(|text| Version::parse(text).ok()) {
        Some(version) if (version.major, version.minor) < FIRST_VERSION => {
            Err(Error::input(format!(
                "HyperShift takes more logins only from OpenShift {major}.{minor} on, and this cluster \
             has {version}; give its pods imagePullSecrets, which copy-secrets can put there"
            )))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_platform(platform: Option<&str>) -> Result<()> {
    match platform {
        Some("AWS" | "Azure") | None => Ok(()),
        Some(other) => Err(Error::input(format!(
            "HyperShift takes more logins only on AWS and Azure, and this cluster's platform is \
             {other}; add them to the HostedCluster's own pull secret"
        ))),
    }
}

pub(super) async fn add(
    kube: &Kube,
    logins: &[StoredLogin],
    until: Until,
    cx: &Context,
) -> Result<()> {
    let before = with_backoff(async || syncer(kube, cx).await).await?;
    let revision_before = before.as_ref().map(revision).unwrap_or_default();
    let stale = stored::merge(kube, ADDITIONAL, logins, &revision_before, cx).await?;
    if until == Until::Stored {
        return Ok(());
    }
    wait_for_merge(kube, logins, cx).await?;

    tracing::info!("Waiting for the DaemonSet {SYNCER}");
    with_backoff(async || {
        let current = syncer(kube, cx).await?.unwrap_or_default();
        check_rollout(&current, &stale)
    })
    .await?;
    tracing::info!("HyperShift has passed the logins to the nodes");
    Ok(())
}

async fn syncer(kube: &Kube, cx: &Context) -> Result<Option<DaemonSet>> {
    let kind = Resource::new("apps/v1", "DaemonSet", "daemonsets", true);
    none_if_404(kube.get(&kind.inside(NAMESPACE).item(SYNCER), cx).await)
}

async fn wait_for_merge(kube: &Kube, logins: &[StoredLogin], cx: &Context) -> Result<()> {
    retry(Schedule::backoff().for_at_most(MERGE_LIMIT), async || {
        let merged = PullSecret::read(kube, MERGED, cx)
            .await?
            .unwrap_or_default();
        if logins.iter().all(|login| merged.has(login)) {
            return Ok(());
        }
        Err(Error::pending(format!(
            "HyperShift has not merged the logins into Secret {MERGED}; older releases never do"
        )))
    })
    .await
}

/// It changes with the merged Secret, since new content gives the DaemonSet a new template.
fn revision(syncer: &DaemonSet) -> String {
    let uid = syncer.metadata.uid.as_deref().unwrap_or_default();
    let generation = syncer.metadata.generation.unwrap_or_default();
    format!("{uid}/{generation}")
}

/// Pending until every pod of the DaemonSet runs with the merged Secret.
fn check_rollout(syncer: &DaemonSet, stale_revision: &str) -> Result<()> {
    let generation = syncer.metadata.generation;
    let status = syncer.status.clone().unwrap_or_default();
    let is_current = revision(syncer) != stale_revision && status.observed_generation == generation;
    if !is_current || !mounts_merged_secret(syncer) {
        return Err(Error::pending(format!(
            "the DaemonSet {SYNCER} does not have the new logins yet"
        )));
    }
    let wanted = status.desired_number_scheduled;
    if wanted == 0 {
        return Err(Error::pending(format!(
            "the DaemonSet {SYNCER} runs on no node; it leaves out node pools that upgrade in place"
        )));
    }
    let updated = status.updated_number_scheduled.unwrap_or_default();
    let done = updated.min(status.number_available.unwrap_or_default());
    if done < wanted {
        return Err(Error::pending(format!(
            "{done} of {wanted} nodes have the logins"
        )));
    }
    Ok(())
}

fn mounts_merged_secret(syncer: &DaemonSet) -> bool {
    let pod = syncer
        .spec
        .as_ref()
        .and_then(|spec| spec.template.spec.as_ref());
    let volumes = pod
        .and_then(|pod| pod.volumes.as_deref())
        .unwrap_or_default();
    let mut secrets = volumes.iter().filter_map(|volume| volume.secret.as_ref());
    secrets.any(|secret| secret.secret_name.as_deref() == Some(MERGED.name))
}

//! The pods of catalogs, of bundles being unpacked and of operators, and what can be wrong with them.

use serde::Deserialize;

use crate::base::json::null_as_empty;
use crate::clients::k8s::Metadata;
use crate::clients::k8s::pod_status::{ContainerStatus, Exit, PodStatus};

/// OLM's label on a catalog's pod.
const CATALOG_LABEL: &str = "olm.catalogSource";
/// Our label on the pod that serves a bare bundle.
pub(super) const BUNDLE_CATALOG_LABEL: &str = "cluster-steps/catalog";

const PULL_REASONS: [&str; 4] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
];

#[derive(Deserialize)]
pub(crate) struct Pod {
    pub(crate) metadata: Metadata,
    spec: Spec,
    status: PodStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[serde(default, deserialize_with = "null_as_empty")]
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Container {
    name: String,
    image: Option<String>,
}

/// How a container last ended, unless it runs again.
fn last_exit(container: &ContainerStatus) -> Option<&Exit> {
    if container.state.waiting.is_some() {
        return container.last_state.terminated.as_ref();
    }
    container.state.terminated.as_ref()
}

/// The kubelet's words, while it cannot pull the image.
fn pull_error(container: &ContainerStatus) -> Option<&str> {
    let is_pull = PULL_REASONS.contains(&container.waiting_reason()?);
    is_pull.then(|| container.waiting_message().unwrap_or_default())
}

/// Whether a container's image has no program that keeps running.
fn has_nothing_to_run(container: &ContainerStatus) -> bool {
    let waiting_message = container.waiting_message().unwrap_or_default();
    let says = |words| waiting_message.contains(words);
    let is_missing = says("executable file") || (says("exec") && says("no such file"));
    if is_missing || says("no command specified") {
        return true;
    }
    last_exit(container).is_some_and(|exit| {
        let message = exit.message.as_deref().unwrap_or_default();
        [0, 126, 127].contains(&exit.exit_code)
            || exit.reason.as_deref() == Some("StartError")
            || message.to_lowercase().contains("exec format error")
    })
}

impl Pod {
    fn has_phase(&self, phase: &str) -> bool {
        self.status.phase.as_deref() == Some(phase)
    }

    /// OLM often starts a second catalog pod and deletes it, and that one may end in an error.
    pub(super) fn is_live(&self) -> bool {
        !self.metadata.is_being_deleted()
            && !self.has_phase("Succeeded")
            && !self.has_phase("Failed")
    }

    /// Whether it is live, and does more than serve a catalog.
    pub(crate) fn is_at_work(&self) -> bool {
        let has = |key| self.metadata.label(key).is_some();
        self.is_live() && !has(CATALOG_LABEL) && !has(BUNDLE_CATALOG_LABEL)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.status.conditions.is_true("Ready")
    }

    /// Its address, once its containers have started.
    pub(super) fn running_ip(&self) -> Option<&str> {
        let ip = self.status.ip.as_deref();
        ip.filter(|_| self.has_phase("Running"))
    }

    pub(super) fn serves_catalog(&self, name: &str) -> bool {
        let labels = [CATALOG_LABEL, BUNDLE_CATALOG_LABEL];
        labels
            .iter()
            .any(|key| self.metadata.label(key) == Some(name))
    }

    fn has_init_container(&self, name: &str) -> bool {
        let mut containers = self.spec.init_containers.iter();
        containers.any(|container| container.name == name)
    }

    pub(super) fn unpacks_bundle(&self) -> bool {
        self.metadata.label("job-name").is_some() && self.has_init_container("pull")
    }

    /// Whether it was meant to serve a catalog with the image's own opm, and the image has none.
    pub(super) fn lacks_opm(&self) -> bool {
        let mut containers = self.status.container_statuses.iter();
        self.metadata.label(CATALOG_LABEL).is_some()
            && !self.has_init_container("extract-content")
            && containers.any(has_nothing_to_run)
    }

    pub(super) fn revision(&self) -> Option<&str> {
        self.metadata.label("pod-template-hash")
    }

    /// By its ReplicaSet's name, because different operators often use the same labels.
    pub(super) fn belongs_to(&self, deployment: &str) -> bool {
        let Some(revision) = self.revision() else {
            return false;
        };
        let replica_set = format!("{deployment}-{revision}");
        let mut owners = self.metadata.owner_references.iter();
        owners.any(|owner| owner.name == replica_set)
    }

    fn specs(&self) -> impl Iterator<Item = &Container> {
        self.spec
            .init_containers
            .iter()
            .chain(&self.spec.containers)
    }

    pub(super) fn images(&self) -> impl Iterator<Item = &str> {
        self.specs().filter_map(|spec| spec.image.as_deref())
    }

    /// Each container's image, with the ID that its node reports once it has pulled it.
    pub(crate) fn pulled_images(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.specs().map(move |spec| {
            let status = self.status.containers().find(|it| it.name == spec.name);
            let id = status.and_then(|status| status.image_id.as_deref());
            let image = spec.image.as_deref().unwrap_or_default();
            (image, id.filter(|id| !id.is_empty()))
        })
    }

    /// Each image that the kubelet cannot pull, with its words.
    pub(super) fn pull_errors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.status.containers().filter_map(|container| {
            let spec = self.specs().find(|spec| spec.name == container.name)?;
            spec.image.as_deref().zip(pull_error(container))
        })
    }

    pub(super) fn restarts(&self) -> u32 {
        let containers = self.status.containers();
        containers.map(|status| status.restart_count).sum()
    }

    /// A container that has ended at least twice and is down. One crash alone is not a loop.
    pub(super) fn crashing_container(&self) -> Option<(&ContainerStatus, &Exit)> {
        let init_count = self.status.init_container_statuses.len();
        for (position, container) in self.status.containers().enumerate() {
            let Some(exit) = last_exit(container) else {
                continue;
            };
            let has_done_its_job = position < init_count && exit.exit_code == 0;
            if container.restart_count > 0 && !has_done_its_job {
                return Some((container, exit));
            }
        }
        None
    }

    /// What keeps it from being ready, if Kubernetes says.
    pub(super) fn obstacle(&self) -> Option<String> {
        let scheduled = self.status.conditions.get("PodScheduled");
        if let Some(condition) = scheduled.filter(|condition| condition.is_false()) {
            return Some(condition.to_string());
        }
        for container in self.status.containers() {
            if let Some(reason) = container.waiting_reason()
                && let Some(message) = container.waiting_message()
                && !message.is_empty()
            {
                return Some(format!("{reason}: {message}"));
            }
        }
        None
    }
}

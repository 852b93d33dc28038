//! What the kubelet says of a pod and its containers.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Conditions;
use crate::base::json::null_as_empty;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodStatus {
    pub(crate) phase: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    #[serde(rename = "podIP")]
    pub(crate) ip: Option<String>,
    #[serde(default)]
    pub(crate) conditions: Conditions,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) init_container_statuses: Vec<ContainerStatus>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) container_statuses: Vec<ContainerStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContainerStatus {
    pub(crate) name: String,
    #[serde(rename = "imageID")]
    pub(crate) image_id: Option<String>,
    pub(crate) restart_count: u32,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) state: ContainerState,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) last_state: ContainerState,
}

#[derive(Default, Deserialize)]
pub(crate) struct ContainerState {
    pub(crate) waiting: Option<Waiting>,
    pub(crate) running: Option<IgnoredAny>,
    pub(crate) terminated: Option<Exit>,
}

#[derive(Deserialize)]
pub(crate) struct Waiting {
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Exit {
    pub(crate) exit_code: i32,
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
}

impl PodStatus {
    /// The init containers come first.
    pub(crate) fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        let init_containers = self.init_container_statuses.iter();
        init_containers.chain(&self.container_statuses)
    }
}

impl ContainerStatus {
    pub(crate) fn waiting_reason(&self) -> Option<&str> {
        self.state.waiting.as_ref()?.reason.as_deref()
    }

    pub(crate) fn waiting_message(&self) -> Option<&str> {
        self.state.waiting.as_ref()?.message.as_deref()
    }
}

//! What all Kubernetes objects share: their metadata and their conditions.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::Value;

use crate::base::json::null_as_empty;

/// The metadata of an object that a server has stored. Unlike in kube's `ObjectMeta`, the name and UID are required.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) namespace: Option<String>,
    /// A dry run's answer has none.
    pub(crate) resource_version: Option<String>,
    pub(crate) generation: Option<i64>,
    pub(crate) creation_timestamp: Option<Timestamp>,
    pub(crate) deletion_timestamp: Option<Timestamp>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) labels: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) annotations: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(crate) owner_references: Vec<OwnerReference>,
}

impl Metadata {
    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub(crate) fn is_being_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) name: String,
    pub(crate) status: String,
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) observed_generation: Option<i64>,
    pub(crate) last_transition_time: Option<Timestamp>,
}

impl Condition {
    pub(crate) fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub(crate) fn is_false(&self) -> bool {
        self.status == "False"
    }

    pub(crate) fn has_reason(&self, reason: &str) -> bool {
        self.reason.as_deref() == Some(reason)
    }

    /// The message, unless it is blank.
    pub(crate) fn message(&self) -> Option<&str> {
        self.message
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty())
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.status)?;
        if let Some(reason) = self.reason.as_ref().filter(|reason| !reason.is_empty()) {
            write!(f, " ({reason})")?;
        }
        if let Some(message) = self.message() {
            write!(f, ": {message}")?;
        }
        Ok(())
    }
}

/// A `conditions` list. Until a controller has written one it is absent or null, so mark the field `serde(default)`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Conditions(#[serde(deserialize_with = "null_as_empty")] Vec<Condition>);

impl Conditions {
    pub(crate) fn get(&self, name: &str) -> Option<&Condition> {
        self.iter()
            .find(|condition| condition.name.eq_ignore_ascii_case(name))
    }

    /// An absent condition is neither true nor false.
    pub(crate) fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(Condition::is_true)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter()
    }
}

/// The metadata that a person wrote in a document, without what servers and tools added.
pub(crate) fn authored_metadata(document: &Value) -> Value {
    const SERVER_SET: [&str; 10] = [
        "namespace",
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
        "managedFields",
        "finalizers",
        "selfLink",
    ];
    let mut metadata = document["metadata"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    metadata.retain(|key, _| !SERVER_SET.contains(&key.as_str()));
    if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
        // It repeats the whole object, private values included.
        annotations.shift_remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    metadata.into()
}

/// Ties an object's life to a PipelineRun or a TaskRun.
pub(crate) fn owner_reference(kind: &str, name: &str, uid: &str) -> OwnerReference {
    OwnerReference {
        api_version: "tekton.dev/v1".into(),
        kind: kind.into(),
        name: name.into(),
        uid: uid.into(),
        ..OwnerReference::default()
    }
}

//! What all Kubernetes objects share: where they live, their metadata and their conditions.

use std::fmt::{self, Display};

use serde_json::{Value, json};
use url::form_urlencoded;

use crate::json::Fields;

/// A kind of object, as discovery describes it.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
}

impl Resource {
    pub(crate) fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), plural: plural.into(), namespaced }
    }

    pub(crate) fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub(crate) fn everywhere(&self) -> Collection {
        Collection { path: format!("{}/{}", api_path(&self.api_version), self.plural), selector: None }
    }

    pub(crate) fn inside(&self, namespace: &str) -> Collection {
        if !self.namespaced {
            return self.everywhere();
        }
        let path = format!("{}/namespaces/{}/{}", api_path(&self.api_version), encode(namespace), self.plural);
        Collection { path, selector: None }
    }
}

pub(super) fn api_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encode(group), encode(version)),
        None => format!("/api/{}", encode(api_version)),
    }
}

fn encode(segment: &str) -> String {
    form_urlencoded::byte_serialize(segment.as_bytes()).collect()
}

/// Objects that can be listed and watched together.
#[derive(Clone, Debug)]
pub(crate) struct Collection {
    path: String,
    selector: Option<(&'static str, String)>,
}

impl Collection {
    pub(crate) fn named(&self, name: &str) -> Self {
        Self { path: self.path.clone(), selector: Some(("fieldSelector", format!("metadata.name={name}"))) }
    }

    pub(crate) fn labelled(&self, selector: &str) -> Self {
        Self { path: self.path.clone(), selector: Some(("labelSelector", selector.to_owned())) }
    }

    /// The path of one object.
    pub(crate) fn item(&self, name: &str) -> String {
        format!("{}/{}", self.path, encode(name))
    }

    /// The collection's path with its selector and those of `parameters` that have a value.
    pub(crate) fn url(&self, parameters: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(&self.selector).extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        format!("{}?{}", self.path, query.finish())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition {
    pub(crate) name: String,
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) generation: Option<i64>,
}

impl Condition {
    pub(crate) fn is_true(&self) -> bool {
        self.status == "True"
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.status)?;
        if !self.reason.is_empty() {
            write!(f, " ({})", self.reason)?;
        }
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        Ok(())
    }
}

pub(crate) trait Object {
    fn name(&self) -> &str;
    fn uid(&self) -> &str;
    fn label(&self, key: &str) -> &str;
    fn is_being_deleted(&self) -> bool;
    fn conditions(&self) -> Vec<Condition>;
    /// An absent condition has an empty status.
    fn condition(&self, name: &str) -> Condition;
    /// Name, labels and annotations: the metadata that a person wrote, without what servers and tools added.
    fn authored_metadata(&self) -> Value;
}

impl Object for Value {
    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn label(&self, key: &str) -> &str {
        self["metadata"]["labels"][key].as_str().unwrap_or_default()
    }

    fn is_being_deleted(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    fn conditions(&self) -> Vec<Condition> {
        let parse = |condition: &Value| Condition {
            name: condition.text("/type").into(),
            status: condition.text("/status").into(),
            reason: condition.text("/reason").into(),
            message: condition.text("/message").trim().into(),
            generation: condition["observedGeneration"].as_i64(),
        };
        self.list("/status/conditions").iter().map(parse).collect()
    }

    fn condition(&self, name: &str) -> Condition {
        let found = self.conditions().into_iter().find(|condition| condition.name.eq_ignore_ascii_case(name));
        found.unwrap_or_else(|| Condition { name: name.into(), ..Condition::default() })
    }

    fn authored_metadata(&self) -> Value {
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
        let mut metadata = self["metadata"].as_object().cloned().unwrap_or_default();
        metadata.retain(|key, _| !SERVER_SET.contains(&key.as_str()));
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            // It repeats the whole object, private values included.
            annotations.shift_remove("kubectl.kubernetes.io/last-applied-configuration");
        }
        metadata.into()
    }
}

/// Ties an object's life to a PipelineRun or a TaskRun.
pub(crate) fn owner_reference(kind: &str, name: &str, uid: &str) -> Value {
    json!({"apiVersion": "tekton.dev/v1", "kind": kind, "name": name, "uid": uid})
}

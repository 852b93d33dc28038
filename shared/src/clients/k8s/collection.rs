//! Where objects live on an API server.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::form_urlencoded;

/// A kind of object, as discovery describes it.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
}

impl Resource {
    pub(crate) fn pods() -> Self {
        Self::new("v1", "Pod", "pods", true)
    }

    pub(crate) fn nodes() -> Self {
        Self::new("v1", "Node", "nodes", false)
    }

    pub(crate) fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
            namespaced,
        }
    }

    pub(crate) fn group(&self) -> &str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    pub(crate) fn everywhere(&self) -> Collection {
        Collection {
            path: format!("{}/{}", api_path(&self.api_version), self.plural),
            selector: None,
        }
    }

    pub(crate) fn inside(&self, namespace: &str) -> Collection {
        if !self.namespaced {
            return self.everywhere();
        }
        let path = format!(
            "{}/namespaces/{}/{}",
            api_path(&self.api_version),
            encode(namespace),
            self.plural
        );
        Collection {
            path,
            selector: None,
        }
    }
}

pub(super) fn api_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encode(group), encode(version)),
        None => format!("/api/{}", encode(api_version)),
    }
}

fn encode(segment: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(segment, ESCAPED).to_string()
}

/// Objects that can be listed and watched together.
#[derive(Clone, Debug)]
pub(crate) struct Collection {
    path: String,
    selector: Option<(&'static str, String)>,
}

impl Collection {
    pub(crate) fn named(&self, name: &str) -> Self {
        Self {
            path: self.path.clone(),
            selector: Some(("fieldSelector", format!("metadata.name={name}"))),
        }
    }

    pub(crate) fn labelled(&self, selector: &str) -> Self {
        Self {
            path: self.path.clone(),
            selector: Some(("labelSelector", selector.to_owned())),
        }
    }

    /// The path of one object.
    pub(crate) fn item(&self, name: &str) -> String {
        format!("{}/{}", self.path, encode(name))
    }

    /// The collection's path with its selector and those of `parameters` that have a value.
    pub(crate) fn url(&self, parameters: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query
            .extend_pairs(&self.selector)
            .extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        format!("{}?{}", self.path, query.finish())
    }
}

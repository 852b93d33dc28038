//! Asking the API server which kinds it serves.

use serde_json::Value;

use super::object::api_path;
use super::{Kube, Resource};
use crate::error::{Error, Kind, Result, found};
use crate::json::Fields;

impl Kube {
    /// The preferred version of every API group, the core group first.
    pub(crate) async fn api_versions(&self) -> Result<Vec<String>> {
        let groups = self.get("/apis").await?;
        let preferred = groups.list("/groups").iter().map(|group| group.text("/preferredVersion/groupVersion"));
        Ok(["v1"].into_iter().chain(preferred).map(String::from).collect())
    }

    /// What can be listed in one API version.
    pub(crate) async fn resources(&self, api_version: &str) -> Result<Vec<Resource>> {
        let served = found(self.get(&api_path(api_version)).await)?.unwrap_or_default();
        let is_listable = |entry: &&Value| entry.list("/verbs").iter().any(|verb| verb == "list");
        let parse = |entry: &Value| {
            Resource::new(api_version, entry.text("/kind"), entry.text("/name"), entry.flag("/namespaced"))
        };
        Ok(served.list("/resources").iter().filter(is_listable).map(parse).collect())
    }

    pub(crate) async fn resource_of(&self, api_version: &str, kind: &str) -> Result<Resource> {
        let resource = self.resources(api_version).await?.into_iter().find(|resource| resource.kind == kind);
        resource.ok_or_else(|| self.not_served(&format!("{kind} in {api_version}")))
    }

    /// Resolves a kind or its plural, with or without `.group`, as kubectl does.
    pub(crate) async fn resource_named(&self, given: &str) -> Result<Resource> {
        let (name, group) = given.split_once('.').unwrap_or((given, ""));
        for api_version in self.api_versions().await? {
            if !group.is_empty() && api_version.split('/').next() != Some(group) {
                continue;
            }
            let served = match self.resources(&api_version).await {
                // One aggregated API that is down must not hide all the others.
                Err(error) if group.is_empty() && error.kind == Kind::Transient && error.has_status(503) => continue,
                served => served?,
            };
            let is_meant = |r: &Resource| r.kind.eq_ignore_ascii_case(name) || r.plural.eq_ignore_ascii_case(name);
            if let Some(resource) = served.into_iter().find(is_meant) {
                return Ok(resource);
            }
        }
        Err(self.not_served(given))
    }

    fn not_served(&self, kind: &str) -> Error {
        Error::input(format!("{} does not serve {kind}; `kubectl api-resources` lists what it does", self.server()))
    }
}

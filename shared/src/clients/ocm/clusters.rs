//! Requests about clusters.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Cluster, Ocm, Page, Properties, Status, segment};
use crate::base::context::Context;
use crate::base::error::{Result, none_if_404};

#[derive(Deserialize)]
struct Log {
    content: String,
}

/// One of OCM's checks of the account before an install.
#[derive(Deserialize)]
pub(crate) struct Check {
    pub(crate) name: String,
    state: Option<String>,
    /// Free-form.
    pub(crate) details: Option<Value>,
}

pub(super) fn path(id: &str) -> String {
    format!("/clusters/{}", segment(id))
}

impl Ocm {
    /// The clusters that this identity may see, all or those that match a search.
    pub(crate) async fn clusters(
        &self,
        search: Option<&str>,
        cx: &Context,
    ) -> Result<Vec<Cluster>> {
        // In a fixed order, so that a cluster made meanwhile does not move others between pages.
        let mut query = vec![("order", "creation_timestamp asc")];
        if let Some(search) = search {
            query.push(("search", search));
        }
        self.list("/clusters", &query, cx).await
    }

    pub(crate) async fn cluster(&self, id: &str, cx: &Context) -> Result<Option<Cluster>> {
        none_if_404(self.get(&path(id), &[], cx).await)
    }

    pub(crate) async fn status_once(&self, id: &str, cx: &Context) -> Result<Option<Status>> {
        let path = format!("{}/status", path(id));
        none_if_404(self.get_once(&path, &[], cx).await)
    }

    pub(crate) async fn install_log_once(&self, id: &str, cx: &Context) -> Result<String> {
        let path = format!("{}/logs/install", path(id));
        let log: Log = self.get_once(&path, &[("tail", "2000")], cx).await?;
        Ok(log.content)
    }

    pub(crate) async fn failed_checks(&self, id: &str, cx: &Context) -> Result<Vec<Check>> {
        let path = format!("{}/inflight_checks", path(id));
        let page: Page<Check> = self.get(&path, &[], cx).await?;
        let mut checks = page.items.unwrap_or_default();
        checks.retain(|check| check.state.as_deref() == Some("failed"));
        Ok(checks)
    }

    pub(crate) async fn create_cluster(&self, body: &Value, cx: &Context) -> Result<Cluster> {
        self.post("/clusters", &[("dryRun", "false")], body, cx)
            .await
    }

    /// Has OCM check the request, and create nothing.
    pub(crate) async fn validate_cluster(&self, body: &Value, cx: &Context) -> Result<()> {
        let query = [("dryRun", "true")];
        self.change(Method::POST, "/clusters", &query, Some(body), cx)
            .await
    }

    /// Any property that is left out is lost.
    pub(crate) async fn replace_properties(
        &self,
        id: &str,
        properties: &Properties,
        cx: &Context,
    ) -> Result<()> {
        let body = json!({"properties": properties});
        self.change(Method::PATCH, &path(id), &[], Some(&body), cx)
            .await
    }

    pub(crate) async fn delete_cluster(&self, id: &str, cx: &Context) -> Result<()> {
        let query = [("best_effort", "false")];
        self.change(Method::DELETE, &path(id), &query, None, cx)
            .await
    }
}

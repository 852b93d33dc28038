//! The client for Red Hat's cluster manager, OCM.
//!
//! A method that changes something sends one request, since only its caller knows whether a second is safe. A method
//! that reads outlasts faults that may pass, unless its name ends in `_once`.

mod accounts;
mod catalog;
mod cluster;
mod clusters;
mod image_mirrors;
mod login;
mod ocm_role;
mod oidc;
mod settings;
mod token;
mod users;

use std::cell::Cell;

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use url::Url;

use crate::base::clock::ServerClock;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::http::{self as web, Reply};
use crate::base::retry::with_backoff;

pub(crate) use accounts::{Identity, SubscriptionStatus};
pub(crate) use catalog::{CredentialRequest, Networks, Version};
pub(crate) use cluster::{Cluster, ClusterState, Properties, Status};
pub(crate) use login::OcmLogin;
pub(crate) use settings::ClusterSettings;
pub(crate) use token::Grant;

const SERVER: &str = "OCM";
const DEFAULT_URL: &str = "https://api.openshift.com";
const PAGE_SIZE: usize = 100;

type Query<'a> = [(&'a str, &'a str)];

pub(crate) struct Ocm {
    http: reqwest::Client,
    base: String,
    session: token::Session,
    /// The end of the pause that OCM last asked for. It holds for every request, not only the refused one.
    paused_until: Cell<Option<Instant>>,
    clock: ServerClock,
}

/// Text as a value in a `search` expression.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// An id as one segment of a path.
fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.as_bytes()).collect()
}

/// An empty page may lack `items`.
#[derive(Deserialize)]
struct Page<T> {
    kind: Option<String>,
    total: Option<usize>,
    items: Option<Vec<T>>,
}

impl<T> Page<T> {
    fn len(&self) -> usize {
        self.items.as_ref().map_or(0, Vec::len)
    }

    /// `earlier` counts the items of the pages before this one.
    fn is_last(&self, earlier: usize) -> bool {
        if let Some(total) = self.total {
            return earlier + self.len() >= total;
        }
        let is_called_a_list = self
            .kind
            .as_ref()
            .is_some_and(|kind| kind.ends_with("List"));
        self.len() < PAGE_SIZE && (self.items.is_some() || is_called_a_list)
    }
}

impl Ocm {
    pub(crate) fn new(http: &reqwest::Client, login: OcmLogin) -> Result<Self> {
        let url = web::endpoint("OCM_URL")?.or(login.url);
        let base = url.as_ref().map_or(DEFAULT_URL, Url::as_str);
        Ok(Self {
            http: http.clone(),
            base: base.trim_end_matches('/').to_owned(),
            session: token::Session::new(http, login.grant, login.client_id, login.token_url)?,
            paused_until: Cell::new(None),
            clock: ServerClock::default(),
        })
    }

    /// The time at OCM.
    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// One request, and the answer if it is a success.
    async fn send(
        &self,
        method: Method,
        path: &str,
        query: &Query<'_>,
        body: Option<&Value>,
        cx: &Context,
    ) -> Result<Reply> {
        let url = if path.starts_with("/api/") {
            format!("{}{path}", self.base)
        } else {
            format!("{}/api/clusters_mgmt/v1{path}", self.base)
        };
        let exchange = async || {
            let mut request = self
                .http
                .request(method.clone(), &url)
                .query(query)
                .bearer_auth(self.session.token(cx).await?)
                .header("accept", "application/json");
            if let Some(body) = body {
                request = request.json(body);
            }
            web::send(SERVER, request, cx).await
        };
        // After a signal there is no time for a pause.
        if let Some(end) = self.paused_until.get()
            && !cx.is_quick_cleanup()
        {
            sleep_until(end).await;
        }
        let mut reply = exchange().await?;
        if reply.status == 401 && self.session.forget_token().await {
            reply = exchange().await?;
        }
        self.clock.set_from(&reply.headers);
        if reply.is_success() {
            return Ok(reply);
        }
        if let Some(pause) = reply.retry_after() {
            self.paused_until.set(Some(Instant::now() + pause));
        }
        Err(refusal(&reply))
    }

    /// A request whose answer is either empty or of no interest.
    async fn change(
        &self,
        method: Method,
        path: &str,
        query: &Query<'_>,
        body: Option<&Value>,
        cx: &Context,
    ) -> Result<()> {
        let reply = self.send(method, path, query, body, cx).await?;
        if !reply.body.is_empty() {
            // A gateway's holding page is no confirmation.
            reply.json::<IgnoredAny>(SERVER)?;
        }
        Ok(())
    }

    async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query<'_>,
        body: &Value,
        cx: &Context,
    ) -> Result<T> {
        let reply = self.send(Method::POST, path, query, Some(body), cx).await?;
        reply.json(SERVER)
    }

    async fn get_once<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query<'_>,
        cx: &Context,
    ) -> Result<T> {
        let reply = self.send(Method::GET, path, query, None, cx).await?;
        reply.json(SERVER)
    }

    async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query<'_>,
        cx: &Context,
    ) -> Result<T> {
        with_backoff(async || self.get_once(path, query, cx).await).await
    }

    /// Every item, or an error: callers delete things for being absent from a list.
    async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query<'_>,
        cx: &Context,
    ) -> Result<Vec<T>> {
        let size = PAGE_SIZE.to_string();
        let mut all = Vec::new();
        for number in 1_u32.. {
            let number = number.to_string();
            let query = [query, &[("page", &number), ("size", &size)]].concat();
            let page: Page<T> = self.get(path, &query, cx).await?;
            let is_last = page.is_last(all.len());
            if !is_last && page.len() == 0 {
                return Err(Error::failed(format!(
                    "OCM's list of {path} is incomplete; try again"
                )));
            }
            all.extend(page.items.into_iter().flatten());
            if is_last {
                break;
            }
        }
        Ok(all)
    }
}

#[derive(Default, Deserialize)]
struct Refusal {
    kind: Option<String>,
    code: Option<String>,
    reason: Option<String>,
    operation_id: Option<String>,
}

fn refusal(reply: &Reply) -> Error {
    let body: Refusal = reply.json(SERVER).unwrap_or_default();
    let is_from_ocm = body.reason.is_some() || body.kind.as_deref() == Some("Error");
    if reply.status == 404 && !is_from_ocm {
        // "Not found" means "already deleted" to our callers, so only OCM itself may say it.
        return Error::transient("something other than OCM answered 404; check OCM_URL");
    }
    let mut explanation = body.reason.unwrap_or_default();
    if body.code.as_deref() == Some("CLUSTERS-MGMT-451") {
        explanation += " Accept the terms at console.redhat.com.";
    }
    let operation = body.operation_id.map(|id| format!("operation {id}"));
    let references: Vec<String> = body.code.into_iter().chain(operation).collect();
    if !references.is_empty() {
        explanation += &format!(" [{}]", references.join(", "));
    }
    reply.refusal(SERVER, explanation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_can_say_that_there_is_nothing_more() {
        for (page, earlier, is_last) in [
            (r#"{"total": 0}"#, 0, true),
            (r#"{"total": 2, "items": [7]}"#, 1, true),
            (r#"{"total": 2, "items": [7]}"#, 0, false),
            (r#"{"kind": "ClusterList"}"#, 0, true),
            (r#"{"items": []}"#, 0, true),
            ("{}", 0, false),
        ] {
            let parsed: Page<u8> = serde_json::from_str(page).unwrap();
            assert_eq!(parsed.is_last(earlier), is_last, "{page}");
        }
    }
}

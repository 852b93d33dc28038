//! The client for Red Hat's cluster manager, OCM.

mod token;

use http::Method;
use serde_json::Value;
pub(crate) use token::Grant;
use url::Url;

use crate::error::{Error, Result};
use crate::json::Fields;
use crate::wait::{self, Pace};
use crate::web::{self, Reply};

const SERVER: &str = "OCM";
const DEFAULT_URL: &str = "https://api.openshift.com";
const PAGE_SIZE: usize = 100;

pub(crate) struct Ocm {
    http: reqwest::Client,
    base: String,
    session: token::Session,
}

/// Text as a value in a `search` expression.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// An id as one segment of a path.
pub(crate) fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.as_bytes()).collect()
}

impl Ocm {
    pub(crate) fn new(http: &reqwest::Client, grant: Grant) -> Result<Self> {
        let base = web::endpoint("OCM_URL")?.as_ref().map_or(DEFAULT_URL, Url::as_str).trim_end_matches('/').to_owned();
        Ok(Self { http: http.clone(), base, session: token::Session::new(http, grant)? })
    }

    /// One request, which is not repeated: the caller knows whether that is safe. A success without a body is null.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Value> {
        let prefix = if path.starts_with("/api/") { "" } else { "/api/clusters_mgmt/v1" };
        let request = async || {
            let request = self.http.request(method.clone(), format!("{}{prefix}{path}", self.base)).query(query);
            let request = request.bearer_auth(self.session.token().await?).header("accept", "application/json");
            web::send(SERVER, if let Some(body) = body { request.json(body) } else { request }).await
        };
        let mut reply = request().await?;
        if reply.status == 401 && self.session.forget_token().await {
            reply = request().await?;
        }
        match reply.is_success() {
            true if reply.body.is_empty() && method != Method::GET => Ok(Value::Null),
            true => reply.json(SERVER),
            false => Err(refusal(&reply)),
        }
    }

    pub(crate) async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        wait::retry(Pace::backoff(), async || self.send(Method::GET, path, query, None).await).await
    }

    /// Every item, or an error: callers delete things for being absent from a list.
    pub(crate) async fn list(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for number in 1_u32.. {
            let (number, size) = (number.to_string(), PAGE_SIZE.to_string());
            let page = self.get(path, &[query, &[("page", &number), ("size", &size)]].concat()).await?;
            let (found, total) = (page.list("/items"), page["total"].as_u64().map(|total| total as usize));
            items.extend_from_slice(found);
            match total {
                Some(total) if items.len() >= total => break,
                None if found.len() < PAGE_SIZE
                    && (page["items"].is_array() || page.text("/kind").ends_with("List")) =>
                {
                    break;
                }
                _ if found.is_empty() => {
                    return Err(Error::failed(format!("OCM's list of {path} is incomplete; try again")));
                }
                _ => {}
            }
        }
        Ok(items)
    }
}

fn refusal(reply: &Reply) -> Error {
    let body = reply.json(SERVER).unwrap_or_default();
    let reason = body.text("/reason");
    if reply.status == 404 && reason.is_empty() && body["kind"] != "Error" {
        // "Not found" means "already deleted" to our callers, so only OCM itself may say it.
        return Error::transient("something other than OCM answered 404; check OCM_URL");
    }
    let terms = if body["code"] == "CLUSTERS-MGMT-451" { " Accept the terms at console.redhat.com." } else { "" };
    match (body.text("/code"), body.text("/operation_id")) {
        ("", "") => reply.refusal(SERVER, reason),
        (code, operation) => reply.refusal(SERVER, format!("{reason}{terms} [{code}, operation {operation}]")),
    }
}

//! Single requests. None is repeated here: the caller knows whether that is safe.

use std::cell::RefCell;
use std::rc::Rc;

use http::{Method, Response, header};
use kube::client::Body;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{Collection, transport};
use crate::error::{Error, Kind, Result, root_cause};
use crate::json::Fields;
use crate::output::redact;
use crate::wait;
use crate::web::{self, Reply};

const PAGE_SIZE: &str = "250";

#[derive(Clone)]
pub(crate) struct Kube {
    config: Rc<kube::Config>,
    /// Made afresh after a fault: that drops pooled connections, which may be dead too, and reads a rotated token.
    connection: Rc<RefCell<Option<kube::Client>>>,
    server: Rc<str>,
}

impl Kube {
    pub(super) fn new(mut config: kube::Config) -> Result<Self> {
        // kube's own retry would repeat a POST.
        config.default_retry = false;
        config.read_timeout = None;
        config.auth_info.token.iter().for_each(|token| redact::hide(token.expose_secret()));
        let server = config.cluster_url.to_string().trim_end_matches('/').into();
        let kube = Self { config: Rc::new(config), connection: Rc::default(), server };
        kube.client()?;
        Ok(kube)
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.config.default_namespace
    }

    pub(crate) fn server(&self) -> &str {
        &self.server
    }

    fn client(&self) -> Result<kube::Client> {
        if let Some(client) = &*self.connection.borrow() {
            return Ok(client.clone());
        }
        let client = transport::open(&self.config).map_err(|error| match error {
            kube::Error::Auth(_) => no_credentials(),
            other => Error::input(format!("cannot set up the connection to {}: {}", self.server, root_cause(&other))),
        })?;
        Ok(self.connection.borrow_mut().insert(client).clone())
    }

    pub(super) fn reconnect(&self) {
        self.connection.take();
    }

    async fn exchange(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Response<Body>> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::USER_AGENT, web::USER_AGENT)
            .header(header::CONTENT_TYPE, content_type)
            .body(body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into()))
            .map_err(|error| Error::input(format!("cannot ask for {path:.200}: {error}")))?;
        let response = self.client()?.send(request).await.map_err(|error| match error {
            kube::Error::Auth(_) => no_credentials(),
            other => web::unreachable(&self.server, &other),
        })?;
        tracing::debug!("{method} {path}: {}", response.status());
        if response.status().is_success() {
            return Ok(response);
        }
        let reply = Reply::read(&self.server, response).await?;
        Err(reply.refusal(&self.server, reply.json(&self.server).unwrap_or_default().text("/message")))
    }

    async fn limited<T>(&self, exchange: impl Future<Output = Result<T>>) -> Result<T> {
        wait::request(&self.server, exchange).await.inspect_err(|error| {
            if error.kind == Kind::Transient || error.has_status(401) {
                self.reconnect();
            }
        })
    }

    /// Opens an answer that is read bit by bit. Only its head has a time limit.
    pub(crate) async fn stream(&self, path: &str) -> Result<Body> {
        self.limited(self.exchange(&Method::GET, path, None)).await.map(Response::into_body)
    }

    pub(crate) async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let whole =
            async { Reply::read(&self.server, self.exchange(&method, path, body).await?).await?.json(&self.server) };
        self.limited(whole).await
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None).await
    }

    /// One page of a list; `resume` is the `next` of the page before, or empty.
    pub(crate) async fn page(&self, collection: &Collection, resume: &str) -> Result<Page> {
        let mut list = self.get(&collection.url(&[("limit", PAGE_SIZE), ("continue", resume)])).await?;
        let (version, next) = (list.text("/metadata/resourceVersion").into(), list.text("/metadata/continue").into());
        match list.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => Ok(Page { items, version, next }),
            Some(Value::Null) => Ok(Page { items: Vec::new(), version, next }),
            // Taking this for an empty list would report a live claim as gone.
            _ => Err(Error::transient(format!("{} answered with something that is not a list", self.server))),
        }
    }

    /// All pages as one.
    pub(crate) async fn list(&self, collection: &Collection) -> Result<Page> {
        let mut all = self.page(collection, "").await?;
        while !all.next.is_empty() {
            let page = self.page(collection, &all.next).await?;
            all.items.extend(page.items);
            all.next = page.next;
        }
        Ok(all)
    }
}

pub(crate) struct Page {
    pub(crate) items: Vec<Value>,
    pub(crate) version: String,
    pub(crate) next: String,
}

/// kube's message would quote what a credential plugin printed.
fn no_credentials() -> Error {
    Error::new(Kind::Denied, "the kubeconfig's token file or credential plugin gave no usable credentials")
}

//! The connection under the client, and keeping its credentials fresh.

mod address;
mod credentials;
mod dial;
mod faults;
pub(super) mod files;
mod plugin;
mod proxy;
mod tls;
mod verifier;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, WeakShared};
use http::{Request, Response, header};
use kube::client::Body;
use rustls::pki_types::ServerName;

use self::address::Address;
use self::credentials::Credentials;
use self::proxy::Proxy;
use super::selection::{Origin, Selection};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::http::Reply;

/// What stays the same for as long as the program runs.
struct Target {
    selection: Selection,
    address: Address,
    proxy: Option<Proxy>,
    /// The name to expect in the server's certificate, if not its host's.
    server_name: Option<ServerName<'static>>,
}

/// A pool of connections that all use the same credentials.
#[derive(Clone)]
pub(super) struct Session {
    client: kube::Client,
    credentials: Rc<Credentials>,
}

type Loading = WeakShared<LocalBoxFuture<'static, Result<Rc<Credentials>>>>;

pub(super) struct Connection {
    target: Rc<Target>,
    credentials: RefCell<Option<Rc<Credentials>>>,
    /// Requests that need credentials at the same time share one run of the plugin. When the last
    /// of them is cancelled, so is the plugin.
    loading: RefCell<Option<Loading>>,
    session: RefCell<Option<Session>>,
    has_had_answer: Cell<bool>,
}

impl Connection {
    pub(super) fn new(selection: Selection) -> Result<Self> {
        let cluster = &selection.cluster;
        let address = Address::parse(cluster.server.as_deref())?;
        let proxy = match &cluster.proxy_url {
            Some(url) => Some(Proxy::parse("the kubeconfig's proxy-url", url)?),
            None if selection.origin == Origin::Pod => None,
            None => Proxy::from_variables(&address)?,
        };
        let server_name = cluster.tls_server_name.as_deref().map(tls::server_name);
        let target = Target {
            server_name: server_name.transpose()?,
            selection,
            address,
            proxy,
        };
        Ok(Self {
            target: Rc::new(target),
            credentials: RefCell::default(),
            loading: RefCell::default(),
            session: RefCell::default(),
            has_had_answer: Cell::new(false),
        })
    }

    /// The server's URL, without any user name and password.
    pub(super) fn server(&self) -> &str {
        &self.target.address.shown
    }

    pub(super) fn namespace(&self) -> &str {
        &self.target.selection.namespace
    }

    /// Drops the pooled connections, which after a fault may be dead too.
    pub(super) fn reconnect(&self) {
        self.session.take();
    }

    /// Makes the next request read a rotated token, or ask the plugin again.
    pub(super) fn forget_credentials(&self) {
        self.credentials.take();
    }

    /// This may wait for a person to log in, so it does not count toward a request's time limit.
    pub(super) async fn session(&self, cx: &Context) -> Result<Session> {
        let credentials = self.fresh_credentials(cx).await?;
        if let Some(session) = &*self.session.borrow()
            && Rc::ptr_eq(&session.credentials, &credentials)
        {
            return Ok(session.clone());
        }
        let session = Session {
            client: dial::client(&self.target, &credentials.tls)?,
            credentials,
        };
        self.session.replace(Some(session.clone()));
        Ok(session)
    }

    async fn fresh_credentials(&self, cx: &Context) -> Result<Rc<Credentials>> {
        if let Some(credentials) = &*self.credentials.borrow()
            && !credentials.has_expired()
        {
            return Ok(Rc::clone(credentials));
        }
        let under_way = self.loading.take().and_then(|loading| loading.upgrade());
        let loading = under_way.unwrap_or_else(|| {
            let target = Rc::clone(&self.target);
            let cx = cx.clone();
            let load = async move { Credentials::load(&target, &cx).await.map(Rc::new) };
            load.boxed_local().shared()
        });
        self.loading.replace(loading.downgrade());
        let loaded = loading.await;
        self.loading.take();
        let credentials = match (loaded, self.credentials.take()) {
            (Ok(fresh), _) => fresh,
            // A file may be in the middle of being rewritten. The server says when the old ones end.
            (Err(error), Some(old)) => {
                tracing::debug!("keeping the old credentials: {error}");
                old
            }
            (Err(error), None) => return Err(error),
        };
        self.credentials.replace(Some(Rc::clone(&credentials)));
        Ok(credentials)
    }

    pub(super) async fn send(
        &self,
        session: &Session,
        mut request: Request<Body>,
    ) -> Result<Response<Body>> {
        if let Some(authorization) = &session.credentials.authorization {
            let headers = request.headers_mut();
            headers.insert(header::AUTHORIZATION, authorization.clone());
        }
        match session.client.send(request).await {
            Ok(response) => {
                self.has_had_answer.set(true);
                Ok(response)
            }
            Err(error) => Err(faults::classify(
                &self.target,
                &error,
                self.has_had_answer.get(),
            )),
        }
    }

    /// Says so when the kubeconfig's `server` is the likely cause of a refusal.
    pub(super) fn explain(&self, refusal: Error, reply: &Reply) -> Error {
        faults::explain_refusal(&self.target, refusal, reply)
    }
}

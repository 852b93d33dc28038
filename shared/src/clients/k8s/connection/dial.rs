//! Opening connections, directly or through a proxy.

use std::io;
use std::sync::Arc;

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::SocksV5;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::{Body, ConfigExt};
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use super::Target;
use super::proxy::Proxy;
use crate::base::error::{Error, Result};
use crate::base::input::KIB;

const PROXY_ANSWER_LIMIT: usize = 16 * KIB;

/// A way to the server, before the server's own TLS.
type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;
type Opened = std::result::Result<Stream, BoxError>;

/// It has no retry, which could repeat a POST, and no time limit, which is the caller's to set.
pub(super) fn client(target: &Target, tls: &Arc<ClientConfig>) -> Result<kube::Client> {
    let route = Route {
        proxy: target.proxy.clone(),
        host_and_port: format!("{}:{}", target.address.host, target.address.port),
        tls: Arc::clone(tls),
    };
    let open = tower::service_fn(move |server: Uri| Box::pin(route.clone().open(server)));
    let connector = match target.server_name.clone() {
        Some(name) => {
            let name = Arc::new(FixedServerNameResolver::new(name));
            HttpsConnector::new(open, Arc::clone(tls), false, name)
        }
        None => HttpsConnector::from((open, Arc::clone(tls))),
    };
    let pool = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(connector);

    let mut config = kube::Config::new(target.address.uri.clone());
    config.auth_info = target.selection.user.clone();
    let impersonation = config.extra_headers_layer().map_err(|_| {
        Error::input("the kubeconfig's as, as-groups or as-user-extra has a control character")
    })?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(impersonation)
        .service(pool);
    Ok(kube::Client::new(service, &target.selection.namespace))
}

#[derive(Clone)]
struct Route {
    proxy: Option<Proxy>,
    host_and_port: String,
    tls: Arc<ClientConfig>,
}

impl Route {
    async fn open(self, server: Uri) -> Opened {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        // Nagle's algorithm would hold the first request after each handshake for 40 ms.
        tcp.set_nodelay(true);
        match &self.proxy {
            None => Ok(Stream::Http(tcp.oneshot(server).await?)),
            Some(proxy) if proxy.is_socks() => through_socks(proxy, tcp, server).await,
            Some(proxy) => {
                let connector = HttpsConnector::from((tcp, self.tls));
                let stream = connector.oneshot(proxy.uri.clone()).await?;
                tunnel(proxy, stream, &self.host_and_port).await
            }
        }
    }
}

async fn through_socks(proxy: &Proxy, tcp: HttpConnector, server: Uri) -> Opened {
    let anonymous = SocksV5::new(proxy.uri.clone(), tcp);
    // hyper-util offers a proxy one way to log in at a time, and keeps its error types private.
    let refuses_login =
        |error: &dyn std::error::Error| error.to_string().contains("authentication");
    let refusal = match anonymous.clone().oneshot(server.clone()).await {
        Ok(stream) => return Ok(Stream::Http(stream)),
        Err(error) if refuses_login(&error) => {
            Error::denied("it asks for a user name and password")
        }
        Err(error) => return Err(error.into()),
    };
    let Some(login) = proxy.login.clone() else {
        return Err(refusal.into());
    };
    let logged_in = anonymous.with_auth(login.user, login.password);
    match logged_in.oneshot(server).await {
        Ok(stream) => Ok(Stream::Http(stream)),
        Err(error) if refuses_login(&error) || error.to_string().contains("credentials") => {
            Err(Error::denied("it refused the user name and password").into())
        }
        Err(error) => Err(error.into()),
    }
}

/// hyper-util's tunnel does not tell a proxy's refusal from a fault that may pass.
async fn tunnel(proxy: &Proxy, stream: Stream, host_and_port: &str) -> Opened {
    let mut request = format!("CONNECT {host_and_port} HTTP/1.1\r\nHost: {host_and_port}\r\n");
    if let Some(login) = &proxy.login {
        request += &format!("Proxy-Authorization: {}\r\n", login.basic());
    }
    request += "\r\n";
    let mut stream = TokioIo::new(stream);
    stream.write_all(request.as_bytes()).await?;
    stream.flush().await?;
    match read_status(&mut stream).await? {
        200..300 => Ok(stream.into_inner()),
        407 => {
            Err(Error::denied("it answered 407, and wants another user name or password").into())
        }
        status => Err(Error::http(status, format!("it answered {status}")).into()),
    }
}

/// Reads a byte at a time, since all that follows the head of the answer is the server's.
async fn read_status(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<u16> {
    let not_http = || io::Error::other("it did not answer in HTTP");
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if head.len() == PROXY_ANSWER_LIMIT {
            return Err(not_http());
        }
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    let status = head.split_whitespace().nth(1).ok_or_else(not_http)?;
    status.parse().map_err(|_| not_http())
}

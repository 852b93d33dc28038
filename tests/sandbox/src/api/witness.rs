//! Servers and proxies that note how a client came to them, so that two clients can be compared.
//! A server has any certificate that a test likes, and one Secret in every namespace.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, SignatureScheme};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

use crate::RUNTIME;
use crate::pki::Issued;

/// The user name that proxies with a password expect.
pub const PROXY_USER: &str = "me";

/// What all its servers and proxies have seen.
#[derive(Clone, Default)]
pub struct Witness {
    notes: Arc<Mutex<BTreeSet<String>>>,
    listeners: Arc<Mutex<Vec<JoinHandle<()>>>>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

struct Accepted {
    stream: Box<dyn Stream>,
    port: u16,
    client_certificate: Option<String>,
}

impl Witness {
    /// The notes since the last call.
    pub fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.notes.lock().unwrap())
    }

    fn note(&self, what: String) {
        self.notes.lock().unwrap().insert(what);
    }

    /// Stops all its servers and proxies.
    pub fn stop(&self) {
        for listener in self.listeners.lock().unwrap().drain(..) {
            listener.abort();
        }
    }

    fn listen<F: Future<Output = io::Result<()>> + Send>(
        &self,
        certificate: Option<&Issued>,
        handle: impl Fn(Accepted) -> F + Clone + Send + 'static,
    ) -> u16 {
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let tls = certificate.map(acceptor);
        let task = RUNTIME.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (tls, handle) = (tls.clone(), handle.clone());
                tokio::spawn(async move {
                    let accepted = accept(socket, tls).await?;
                    handle(accepted).await
                });
            }
        });
        self.listeners.lock().unwrap().push(task);
        port
    }

    /// Starts a server, and gives its port. Without a certificate it speaks plain HTTP.
    pub fn server(&self, certificate: Option<&Issued>) -> u16 {
        let witness = self.clone();
        self.listen(certificate, move |accepted| witness.clone().serve(accepted))
    }

    async fn serve(self, accepted: Accepted) -> io::Result<()> {
        let Accepted {
            stream,
            port,
            client_certificate,
        } = accepted;
        let answer = |request: Request<Incoming>| {
            let path = request.uri().path();
            let body = discovery(path).unwrap_or_else(|| {
                self.note(format!(
                    "{port} was asked for {path} by {client_certificate:?}"
                ));
                for (name, value) in request.headers() {
                    if name == "authorization" || name.as_str().starts_with("impersonate-") {
                        self.note(format!("{name}: {value:?}"));
                    }
                }
                json!({"apiVersion": "v1", "kind": "Secret", "data": {"kubeconfig": "eA=="},
                    "metadata": {"name": "demo", "uid": "1", "resourceVersion": "1",
                        "creationTimestamp": "2020-01-01T00:00:00Z"}})
            });
            let response = Response::builder().header("content-type", "application/json");
            std::future::ready(response.body(Full::new(Bytes::from(body.to_string()))))
        };
        http1::Builder::new()
            .serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer))
            .await
            .map_err(io::Error::other)
    }

    /// Starts a proxy that takes CONNECT, and gives its port.
    pub fn http_proxy(&self, certificate: Option<&Issued>, password: Option<&str>) -> u16 {
        let (witness, password) = (self.clone(), password.map(String::from));
        self.listen(certificate, move |client| {
            witness.clone().connect(client, password.clone())
        })
    }

    async fn connect(self, mut client: Accepted, password: Option<String>) -> io::Result<()> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(client.stream.read_u8().await?.into());
        }
        if let Some(password) = password
            && !head.contains(&BASE64_STANDARD.encode(format!("{PROXY_USER}:{password}")))
        {
            return client
                .stream
                .write_all(b"HTTP/1.1 407 Who\r\ncontent-length: 0\r\n\r\n")
                .await;
        }
        let target = head.split(' ').nth(1).unwrap();
        let (host, port) = target.rsplit_once(':').unwrap();
        if host == "forbidden.invalid" {
            return client
                .stream
                .write_all(b"HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n")
                .await;
        }
        client.stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        self.relay(client, host, port.parse().unwrap()).await
    }

    /// Starts a SOCKS 5 proxy, and gives its port.
    pub fn socks_proxy(&self, password: Option<&str>) -> u16 {
        let (witness, password) = (self.clone(), password.map(String::from));
        self.listen(None, move |client| {
            witness.clone().socks(client, password.clone())
        })
    }

    async fn socks(self, mut client: Accepted, password: Option<String>) -> io::Result<()> {
        let stream = &mut client.stream;
        let _version = stream.read_u8().await?;
        let method = if password.is_some() { 2 } else { 0 };
        if !read_counted(stream).await?.contains(&method) {
            return stream.write_all(&[5, 0xff]).await;
        }
        stream.write_all(&[5, method]).await?;
        if let Some(password) = password {
            let _version = stream.read_u8().await?;
            let login = [read_counted(stream).await?, read_counted(stream).await?];
            if login != [PROXY_USER.as_bytes(), password.as_bytes()] {
                return stream.write_all(&[1, 1]).await;
            }
            stream.write_all(&[1, 0]).await?;
        }
        let [_version, _command, _, address_type] = stream.read_u32().await?.to_be_bytes();
        let host = match address_type {
            1 => std::net::Ipv4Addr::from(stream.read_u32().await?).to_string(),
            _ => String::from_utf8(read_counted(stream).await?).unwrap(),
        };
        let port = stream.read_u16().await?;
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        self.relay(client, &host, port).await
    }

    /// Whatever the host is called, a proxy only ever leads to this machine.
    async fn relay(self, mut client: Accepted, host: &str, port: u16) -> io::Result<()> {
        self.note(format!("the proxy {} led to {host}:{port}", client.port));
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        server.set_nodelay(true)?;
        tokio::io::copy_bidirectional(&mut client.stream, &mut server).await?;
        Ok(())
    }
}

async fn read_counted(stream: &mut impl Stream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// What kubectl asks before it asks for a Secret.
fn discovery(path: &str) -> Option<Value> {
    if path.ends_with("/api") {
        Some(json!({"kind": "APIVersions", "versions": ["v1"]}))
    } else if path.ends_with("/apis") {
        Some(json!({"kind": "APIGroupList", "groups": []}))
    } else if path.ends_with("/api/v1") {
        let secrets = json!({"name": "secrets", "singularName": "secret", "kind": "Secret",
            "namespaced": true, "verbs": ["get"]});
        Some(json!({"kind": "APIResourceList", "groupVersion": "v1", "resources": [secrets]}))
    } else {
        None
    }
}

async fn accept(socket: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<Accepted> {
    socket.set_nodelay(true)?;
    let port = socket.local_addr()?.port();
    let Some(tls) = tls else {
        return Ok(Accepted {
            stream: Box::new(socket),
            port,
            client_certificate: None,
        });
    };
    let stream = tls.accept(socket).await?;
    let chain = stream.get_ref().1.peer_certificates();
    let client_certificate = chain.map(|chain| BASE64_STANDARD.encode(&chain[0]));
    Ok(Accepted {
        stream: Box::new(stream),
        port,
        client_certificate,
    })
}

fn acceptor(issued: &Issued) -> TlsAcceptor {
    let chain = CertificateDer::pem_slice_iter(issued.certificate.as_bytes());
    let key = PrivateKeyDer::from_pem_slice(issued.key.as_bytes()).unwrap();
    #[allow(deprecated, reason = "it uses the provider that the runtime installed")]
    let config = rustls::ServerConfig::builder()
        .with_client_cert_verifier(Arc::new(AnyClient))
        .with_single_cert(chain.map(Result::unwrap).collect(), key);
    TlsAcceptor::from(Arc::new(config.unwrap()))
}

/// Asks for a client certificate only to see it.
#[derive(Debug)]
struct AnyClient;

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ECDSA_NISTP256_SHA256]
    }
}

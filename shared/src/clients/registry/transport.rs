//! One request to a registry, through its challenges and redirects.

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{HeaderValue, Method, StatusCode};
use reqwest::{RequestBuilder, Response};
use serde::Deserialize;
use url::Url;

use super::challenge::Challenge;
use super::content::{Content, send_body};
use super::{Purpose, Repository};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, root_cause};
use crate::base::http::{self as web, Reply};

/// A token can lapse between its issue and its use, but hardly twice in a row.
const MOST_LOGINS: usize = 3;
const MOST_REDIRECTS: usize = 10;
/// What rustls says when a server answers in plain HTTP.
const NOT_TLS: &str = "InvalidContentType";

#[derive(Clone)]
pub(super) struct Request<'a> {
    method: Method,
    url: Url,
    accept: Option<&'static str>,
    body: Body<'a>,
}

#[derive(Clone)]
enum Body<'a> {
    Empty,
    Bytes(&'static str, Bytes),
    Blob(u64, &'a dyn Content),
}

impl<'a> Request<'a> {
    pub(super) fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            accept: None,
            body: Body::Empty,
        }
    }

    pub(super) fn accepting(mut self, media_types: &'static str) -> Self {
        self.accept = Some(media_types);
        self
    }

    pub(super) fn with_bytes(mut self, media_type: &'static str, bytes: impl Into<Bytes>) -> Self {
        self.body = Body::Bytes(media_type, bytes.into());
        self
    }

    pub(super) fn with_blob(mut self, size: u64, content: &'a dyn Content) -> Self {
        self.body = Body::Blob(size, content);
        self
    }
}

impl Repository {
    /// The whole answer to a request that succeeded.
    pub(super) async fn exchange(&self, request: &Request<'_>, cx: &Context) -> Result<Reply> {
        read(self.server(), self.send(request, cx).await?, cx).await
    }

    /// The start of the answer to a request that succeeded. It logs in whenever the registry asks.
    pub(super) async fn send(&self, request: &Request<'_>, cx: &Context) -> Result<Response> {
        let mut request = request.clone();
        let mut logins = 0;
        loop {
            let sent = self.authorization.borrow().clone();
            let response = self
                .follow(self.server(), &request, sent.as_ref(), cx)
                .await?;
            if response.status().is_success() {
                return Ok(response);
            }
            // A host that we were redirected to must not choose where the password goes.
            let may_log_in = response.status() == StatusCode::UNAUTHORIZED
                && may_share_login(&request.url, response.url())
                && logins < MOST_LOGINS;
            let answer = match Challenge::find(response.headers()) {
                Some(challenge) if may_log_in => self.answer(&challenge, cx).await?,
                _ => None,
            };
            // The same password would only be refused again, and count towards a lock-out.
            if answer.is_none() || (answer == sent && logins > 0) {
                return Err(self.refusal(self.server(), response, cx).await);
            }
            self.authorization.replace(answer);
            request.url = response.url().clone();
            logins += 1;
        }
    }

    /// The first answer that is not a redirect.
    pub(super) async fn follow(
        &self,
        server: &str,
        request: &Request<'_>,
        authorization: Option<&HeaderValue>,
        cx: &Context,
    ) -> Result<Response> {
        let mut url = request.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut builder = self.http.request(request.method.clone(), url.clone());
            if let Some(accept) = request.accept {
                builder = builder.header(ACCEPT, accept);
            }
            if let Some(value) = authorization.filter(|_| may_share_login(&request.url, &url)) {
                builder = builder.header(AUTHORIZATION, value);
            }
            let response = match send_once(server, builder, request, cx).await {
                Err(error) if error.cause().contains(NOT_TLS) => {
                    url = self.without_tls(url)?;
                    continue;
                }
                other => other?,
            };
            let status = response.status();
            tracing::debug!("{server} {} {}: {status}", request.method, url.path());
            match location(&response) {
                Some(next) if status.is_redirection() => url = next,
                _ => return Ok(response),
            }
        }
        Err(Error::failed(format!(
            "{server} redirected more than {MOST_REDIRECTS} times"
        )))
    }

    /// oras and docker speak plain HTTP to `localhost` without being told to.
    fn without_tls(&self, mut url: Url) -> Result<Url> {
        let is_local = url.host_str() == Some("localhost") && url.authority() == self.server();
        if !is_local || url.set_scheme("http").is_err() {
            return Err(Error::input(format!(
                "{} does not speak TLS; pass --plain-http if that is intended",
                url.authority()
            )));
        }
        self.is_plain_http.set(true);
        Ok(url)
    }

    /// The status alone decides what kind of error it is. The body only explains.
    pub(super) async fn refusal(&self, server: &str, response: Response, cx: &Context) -> Error {
        let unexplained = Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: Bytes::new(),
        };
        let reply = read(server, response, cx).await.unwrap_or(unexplained);
        let error = reply.refusal(server, explanation(&reply.body));
        match error.kind {
            Kind::Denied => self.with_advice(error),
            _ => error,
        }
    }

    pub(super) fn with_advice(&self, error: Error) -> Error {
        let action = match self.purpose {
            Purpose::Pull => "pull from",
            Purpose::Push => "push to",
        };
        error.with_line(format!(
            "The docker config needs an entry that may {action} {}.",
            self.reference.repository
        ))
    }
}

async fn send_once(
    server: &str,
    builder: RequestBuilder,
    request: &Request<'_>,
    cx: &Context,
) -> Result<Response> {
    let builder = match &request.body {
        // Some gateways refuse a POST without a length.
        Body::Empty if request.method == Method::POST => builder.header(CONTENT_LENGTH, 0),
        Body::Empty => builder,
        Body::Bytes(media_type, bytes) => builder
            .header(CONTENT_TYPE, *media_type)
            .body(bytes.clone()),
        Body::Blob(size, content) => {
            return send_body(server, builder, *size, *content, dispatch, cx).await;
        }
    };
    cx.request(server, dispatch(server, builder)).await
}

async fn dispatch(server: &str, builder: RequestBuilder) -> Result<Response> {
    builder.send().await.map_err(|fault| {
        let is_malformed = fault.is_builder();
        let fault = fault.without_url();
        let error = web::unreachable(server, &fault);
        if root_cause(&fault).contains("invalid peer certificate") {
            Error::failed(error).with_line("If it has its own CA, point SSL_CERT_FILE at that.")
        } else if is_malformed {
            Error::failed(error)
        } else {
            error
        }
    })
}

pub(super) async fn read(server: &str, response: Response, cx: &Context) -> Result<Reply> {
    cx.request(server, Reply::read(server, http::Response::from(response)))
        .await
}

/// The `Location` header, which may be relative.
pub(super) fn location(response: &Response) -> Option<Url> {
    let header = response.headers().get(LOCATION)?;
    let location = String::from_utf8_lossy(header.as_bytes());
    response.url().join(&location).ok()
}

/// Whether a redirect stays on the host or below it, and keeps TLS.
fn may_share_login(from: &Url, to: &Url) -> bool {
    let (Some(own), Some(other)) = (from.host_str(), to.host_str()) else {
        return false;
    };
    let is_own = own == other || other.ends_with(&format!(".{own}"));
    is_own && (to.scheme() == "https" || from.scheme() == "http")
}

#[derive(Deserialize)]
struct Complaint {
    errors: Option<Vec<Fault>>,
    #[serde(alias = "details")]
    error: Option<String>,
}

#[derive(Deserialize)]
struct Fault {
    code: Option<String>,
    message: Option<String>,
}

fn explanation(body: &[u8]) -> String {
    let Ok(complaint) = serde_json::from_slice::<Complaint>(body) else {
        return String::new();
    };
    let faults = complaint.errors.into_iter().flatten();
    let mut parts: Vec<_> = faults.filter_map(|f| f.message.or(f.code)).collect();
    parts.extend(complaint.error);
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_follows_a_redirect_only_within_its_host_and_with_tls() {
        let from = Url::parse("https://quay.io/v2/").unwrap();
        let follows = |to: &str| may_share_login(&from, &Url::parse(to).unwrap());
        assert!(follows("https://quay.io/other") && follows("https://eu.quay.io/"));
        assert!(!follows("https://notquay.io/") && !follows("http://quay.io/"));
    }

    #[test]
    fn a_refusal_is_explained_where_its_body_allows() {
        let known = br#"{"errors": [{"code": "NEW_CODE", "message": "no room", "detail": [1]}]}"#;
        assert_eq!(explanation(known), "no room");
        assert_eq!(
            explanation(br#"{"error": "invalid_grant"}"#),
            "invalid_grant"
        );
        assert_eq!(explanation(b"<html>"), "");
    }
}

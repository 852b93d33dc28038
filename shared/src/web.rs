//! HTTP as every client here needs it: a time limit, a size limit, no redirects and no hidden retries.

use std::fmt::Display;

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::Value;
use url::Url;

use crate::error::{Error, Result, root_cause};
use crate::input::{self, MIB};
use crate::{output, wait};

pub(crate) const USER_AGENT: &str = concat!("cluster-steps/", env!("CARGO_PKG_VERSION"));
pub(crate) const REPLY_LIMIT: usize = 32 * MIB;

/// A whole answer.
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Reply {
    pub(crate) async fn read<B>(server: &str, response: http::Response<B>) -> Result<Self>
    where
        B: BodyExt<Data = Bytes>,
        B::Error: std::error::Error + Send + Sync + 'static,
    {
        let (head, body) = response.into_parts();
        let body = Limited::new(body, REPLY_LIMIT).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() { too_large(server) } else { unreachable(server, error.as_ref()) }
        })?;
        Ok(Self { status: head.status.as_u16(), headers: head.headers, body: body.to_bytes() })
    }

    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// A success that is not a JSON object comes from something in between, such as a gateway's holding page.
    pub(crate) fn json(&self, server: &str) -> Result<Value> {
        let object = serde_json::from_slice(&self.body).ok().filter(Value::is_object);
        object.ok_or_else(|| {
            Error::transient(format!("{server} answered {} with something that is not JSON", self.status))
        })
    }

    /// The error for this answer, with the server's explanation when it gave one.
    pub(crate) fn refusal(&self, server: &str, explanation: impl Display) -> Error {
        let explanation = output::one_line(&explanation.to_string(), 2000);
        let colon = if explanation.is_empty() { "" } else { ": " };
        Error::http(self.status, format!("{server} answered {}{colon}{explanation}", self.status))
    }
}

pub(crate) fn too_large(server: &str) -> Error {
    Error::transient(format!("{server} sent an answer larger than the limit of {} MiB", REPLY_LIMIT / MIB))
}

pub(crate) fn unreachable(server: &str, error: &dyn std::error::Error) -> Error {
    Error::transient(format!("cannot reach {server}: {}", root_cause(error)))
}

pub(crate) fn client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().user_agent(USER_AGENT).redirect(reqwest::redirect::Policy::none());
    builder.retry(reqwest::retry::never()).build().map_err(|error| no_tls(&error))
}

pub(crate) fn no_tls(error: &dyn std::error::Error) -> Error {
    Error::input(format!("cannot set up TLS: {}; point SSL_CERT_FILE at a CA bundle", root_cause(error)))
}

pub(crate) async fn send(server: &str, request: reqwest::RequestBuilder) -> Result<Reply> {
    wait::request(server, async {
        let response = request.send().await.map_err(|error| {
            let is_malformed = error.is_builder();
            let error = unreachable(server, &error.without_url());
            if is_malformed { Error::input(error) } else { error }
        })?;
        tracing::debug!("{server} {}: {}", response.url().path(), response.status());
        Reply::read(server, http::Response::from(response)).await
    })
    .await
}

/// The address in a variable, if it is set.
pub(crate) fn endpoint(variable: &str) -> Result<Option<Url>> {
    let parse = |text: String| {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| Error::input(format!("{variable} is not a URL; write it like https://host/path")))
    };
    input::variable(variable).map(parse).transpose()
}

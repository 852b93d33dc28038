//! Keys from IAM Identity Center, for the token that `aws sso login` saved. aws-config does the work.

use std::sync::{Arc, OnceLock};

use aws_config::Region;
use aws_config::provider_config::ProviderConfig;
use aws_config::sso::SsoCredentialsProvider;
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::retry::RetryConfig;
use jiff::Timestamp;

use super::Keys;
use super::chain::Issued;
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, root_cause};
use crate::base::http::{self as web, Reply};
use crate::base::output::redact;

const SERVER: &str = "AWS SSO";
const TOKEN_HEADER: &str = "x-amz-sso_bearer_token";

pub(super) struct Sso {
    pub(super) start_url: String,
    pub(super) region: String,
    pub(super) account_id: String,
    pub(super) role_name: String,
    /// A profile in the older form has none.
    pub(super) session_name: Option<String>,
}

impl Sso {
    pub(super) async fn fetch(&self, http: &reqwest::Client, cx: &Context) -> Result<Issued> {
        let connector = Connector {
            http: http.clone(),
            fault: Arc::default(),
        };
        let provider = self.provider(connector.clone());
        let provided = async { Ok(provider.provide_credentials().await) };
        let provided = cx.request(SERVER, provided).await?;
        let credentials = provided.map_err(|error| match connector.fault.get() {
            Some(fault) => fault.clone(),
            None => Error::denied(format!("{SERVER} gave no keys: {}", root_cause(&error)))
                .with_line("Log in again with: aws sso login"),
        })?;
        let expiry = credentials.expiry();
        Ok(Issued {
            keys: Keys::new(
                credentials.access_key_id(),
                credentials.secret_access_key(),
                credentials.session_token(),
            ),
            expires: expiry.and_then(|time| Timestamp::try_from(time).ok()),
        })
    }

    fn provider(&self, connector: Connector) -> SsoCredentialsProvider {
        let connector = SharedHttpConnector::new(connector);
        // Looking for a default region could ask instance metadata.
        let config = ProviderConfig::without_region()
            .with_http_client(http_client_fn(move |_, _| connector.clone()))
            .with_retry_config(RetryConfig::disabled());
        let mut builder = SsoCredentialsProvider::builder()
            .configure(&config)
            .start_url(&self.start_url)
            .region(Region::new(self.region.clone()))
            .account_id(&self.account_id)
            .role_name(&self.role_name);
        builder.set_session_name(self.session_name.clone());
        builder.build()
    }
}

/// Sends aws-config's requests with our HTTP client.
#[derive(Clone, Debug)]
struct Connector {
    http: reqwest::Client,
    /// A fault on the way to the server, which aws-config may report as an expired login.
    fault: Arc<OnceLock<Error>>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            connector.exchange(request).await.map_err(|error| {
                connector.fault.get_or_init(|| error.clone());
                ConnectorError::io(error.into())
            })
        })
    }
}

impl Connector {
    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse> {
        if let Some(token) = request.headers().get(TOKEN_HEADER) {
            redact::hide(token);
        }
        let request = request.try_into_http1x().map_err(Error::input)?;
        let request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
        let request = reqwest::Request::try_from(request).map_err(Error::input)?;

        let sent = self.http.execute(request).await;
        let response = sent.map_err(|error| web::unreachable(SERVER, &error.without_url()))?;
        let reply = Reply::read(SERVER, http::Response::from(response)).await?;
        let refusal = reply.refusal(SERVER, "");
        if refusal.kind == Kind::Transient {
            return Err(refusal);
        }

        let mut response = http::Response::new(SdkBody::from(reply.body));
        *response.status_mut() =
            http::StatusCode::from_u16(reply.status).map_err(Error::transient)?;
        *response.headers_mut() = reply.headers;
        HttpResponse::try_from(response).map_err(Error::transient)
    }
}

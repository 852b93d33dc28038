//! Access tokens from Red Hat SSO. They last about as long as an install, so renewal is the normal case.

use std::time::Duration;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use crate::error::{Error, Kind, Result};
use crate::json::Fields;
use crate::output::redact;
use crate::web;

const SERVER: &str = "Red Hat SSO";
const DEFAULT_URL: &str = "https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token";

pub(crate) enum Grant {
    Refresh(SecretString),
    ServiceAccount {
        id: String,
        secret: SecretString,
    },
    /// Used as it is, until it expires.
    Access(SecretString),
}

impl Grant {
    pub(crate) fn from_token(token: SecretString) -> Result<Self> {
        let claims = claims(token.expose_secret());
        match claims.text("/typ").to_lowercase().as_str() {
            "refresh" | "offline" => Ok(Self::Refresh(token)),
            "" if claims.is_null() => Ok(Self::Refresh(token)),
            "" | "bearer" => Ok(Self::Access(token)),
            other => Err(Error::input(format!(
                "the OCM token is of type {other:.20?}; use an offline token or a service account"
            ))),
        }
    }
}

/// Null unless the token is a JWT. The signature is the server's to check.
fn claims(token: &str) -> Value {
    let payload =
        token.split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok());
    payload.and_then(|payload| serde_json::from_slice(&payload).ok()).unwrap_or_default()
}

struct State {
    grant: Grant,
    /// With the time to renew it, if it expires.
    access: Option<(SecretString, Option<Instant>)>,
}

pub(super) struct Session {
    http: reqwest::Client,
    url: String,
    /// Held through a renewal, since a refresh token may be good for one use only.
    state: Mutex<State>,
}

impl Session {
    pub(super) fn new(http: &reqwest::Client, grant: Grant) -> Result<Self> {
        if matches!(grant, Grant::Access(_)) {
            tracing::warn!("the OCM token is an access token, which cannot be renewed and may expire in mid-run");
        }
        let url = web::endpoint("OCM_TOKEN_URL")?.as_ref().map_or(DEFAULT_URL, Url::as_str).to_owned();
        Ok(Self { http: http.clone(), url, state: Mutex::new(State { grant, access: None }) })
    }

    /// Returns whether asking again can give another token.
    pub(super) async fn forget_token(&self) -> bool {
        self.state.lock().await.access.take().is_some()
    }

    pub(super) async fn token(&self) -> Result<String> {
        let mut state = self.state.lock().await;
        if let Some((token, renew_at)) = &state.access
            && renew_at.is_none_or(|at| Instant::now() < at)
        {
            return Ok(token.expose_secret().to_owned());
        }
        let request = self.http.post(&self.url).header("accept", "application/json");
        let request = match &state.grant {
            Grant::Access(token) => return Ok(token.expose_secret().to_owned()),
            Grant::Refresh(token) => {
                let claims = claims(token.expose_secret());
                let client = claims["azp"].as_str().unwrap_or("cloud-services");
                request.form(&[
                    ("grant_type", "refresh_token"),
                    ("client_id", client),
                    ("refresh_token", token.expose_secret()),
                ])
            }
            Grant::ServiceAccount { id, secret } => {
                redact::hide(&BASE64_STANDARD.encode(format!("{id}:{}", secret.expose_secret())));
                let request = request.basic_auth(id, Some(secret.expose_secret()));
                request.form(&[("grant_type", "client_credentials"), ("client_id", id), ("scope", "openid")])
            }
        };

        let reply = web::send(SERVER, request).await?;
        if !reply.is_success() {
            let body = reply.json(SERVER).unwrap_or_default();
            let error = reply.refusal(SERVER, format!("{} {}", body.text("/error"), body.text("/error_description")));
            // Made anew without its status, which callers would take for OCM's.
            return Err(match error.kind {
                Kind::Transient => Error::transient(error),
                _ => Error::new(Kind::Denied, error).then("Renew the offline token, or check the service account."),
            });
        }
        let body = reply.json(SERVER)?;
        let (access, refresh) = (body.text("/access_token"), body.text("/refresh_token"));
        if access.is_empty() {
            return Err(Error::transient(format!("{SERVER} answered without an access token")));
        }
        [access, refresh].into_iter().for_each(redact::hide);
        if matches!(state.grant, Grant::Refresh(_)) && !refresh.is_empty() {
            state.grant = Grant::Refresh(refresh.into());
        }
        state.access = Some((access.into(), usable_for(&body).map(|time| Instant::now() + time)));
        Ok(access.to_owned())
    }
}

/// The token's life less a margin. `expires_in` goes first because it does not depend on our clock.
fn usable_for(answer: &Value) -> Option<Duration> {
    let expiry = || claims(answer.text("/access_token"))["exp"].as_i64().filter(|&exp| exp > 0);
    let life = answer["expires_in"].as_i64().filter(|&life| life > 0);
    let life = life.or_else(|| Some(expiry()? - jiff::Timestamp::now().as_second()))?;
    let life = Duration::from_secs(life.clamp(0, 86_400).unsigned_abs());
    Some(life - (life / 2).min(Duration::from_secs(60)))
}

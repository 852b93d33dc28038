//! Red Hat SSO: short-lived access tokens for an offline token or a service account.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::pki::canary;
use crate::server::{Action, Call};

pub const CLIENT_ID: &str = "pipeline";

pub struct Sso {
    pub offline_token: String,
    pub client_secret: String,
    pub token_life: Duration,
    /// With when each expires.
    access_tokens: HashMap<String, Instant>,
    /// Each is good for one use.
    refresh_tokens: Vec<String>,
}

fn jwt(claims: &Value) -> String {
    let [header, claims] =
        [&json!({"alg": "none"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.{}", canary())
}

impl Sso {
    pub(super) fn new() -> Self {
        Self {
            offline_token: jwt(&json!({"typ": "Offline", "azp": "cloud-services"})),
            client_secret: canary(),
            token_life: Duration::from_secs(900),
            access_tokens: HashMap::new(),
            refresh_tokens: Vec::new(),
        }
    }

    pub(super) fn answer(&mut self, call: &Call) -> Action {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT_ID}:{}", self.client_secret)));
        let given = call.param("refresh_token");
        let is_known = match (&*call.param("grant_type"), &*call.param("client_id")) {
            ("refresh_token", "cloud-services") => {
                given == self.offline_token || self.refresh_tokens.extract_if(.., |token| *token == given).count() == 1
            }
            ("client_credentials", CLIENT_ID) => call.header("authorization") == basic,
            _ => false,
        };
        if !is_known {
            // Quoting the token is the worst that a server could do.
            return Action::json(
                400,
                &json!({"error": "invalid_grant", "error_description": format!("no such token {given}")}),
            );
        }
        let expiry = jiff::Timestamp::now() + self.token_life;
        let [access, refresh] =
            [json!({"typ": "Bearer", "exp": expiry.as_second()}), json!({"typ": "Refresh"})].map(|claims| jwt(&claims));
        self.access_tokens.insert(format!("Bearer {access}"), Instant::now() + self.token_life);
        self.refresh_tokens.push(refresh.clone());
        Action::json(200, &json!({"access_token": access, "token_type": "Bearer", "refresh_token": refresh}))
    }

    pub(super) fn admits(&self, call: &Call) -> bool {
        self.access_tokens.get(call.header("authorization")).is_some_and(|&expiry| Instant::now() < expiry)
    }
}

//! What a registry takes as proof of who we are.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::base::output::redact;

/// What one entry or helper gives. All of it may be absent.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Credentials {
    pub(super) login: Option<RegistryLogin>,
    /// A refresh token, which a token service takes in place of the login.
    pub(super) identity_token: Option<String>,
    /// A token that the registry takes as it is.
    pub(super) registry_token: Option<String>,
}

#[derive(PartialEq, Eq)]
pub(super) struct RegistryLogin {
    pub(super) user: String,
    pub(super) password: String,
}

impl RegistryLogin {
    pub(super) fn encoded(&self) -> String {
        BASE64_STANDARD.encode(format!("{}:{}", self.user, self.password))
    }
}

impl Credentials {
    pub(super) fn hide_from_log(&self) {
        if let Some(login) = &self.login {
            redact::hide(&login.password);
            redact::hide(&login.encoded());
        }
        for token in self.identity_token.iter().chain(&self.registry_token) {
            redact::hide(token);
        }
    }
}

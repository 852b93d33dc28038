//! Credentials and account settings: flags first, then the credentials file, then the environment.

use std::path::{Path, PathBuf};

use secrecy::SecretString;
use serde_json::Value;

use crate::aws::Keys;
use crate::error::{Error, Result};
use crate::input::document::{self, Scalars};
use crate::input::{self, KIB};
use crate::ocm::Grant;
use crate::output::redact;

/// The credentials file, or an empty one.
pub(super) struct Credentials {
    document: Value,
    pub(super) path: Option<PathBuf>,
}

fn secret(text: String) -> SecretString {
    redact::hide(&text);
    text.into()
}

impl Credentials {
    pub(super) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self { document: Value::Null, path: None }) };
        // As typed, so that an account id without quotes keeps its leading zeros.
        let document = document::parse(&input::read_file(path, 256 * KIB)?, Scalars::AsTyped)
            .map_err(|error| error.about(path.display()))?;
        if !document["aws"].is_object() {
            return Err(Error::input(format!(
                "{} has no \"aws\" object; see docs/rosa.md for the format",
                path.display()
            )));
        }
        Ok(Self { document, path: Some(path.to_owned()) })
    }

    /// The value at a path under `aws`, like `rosa-hcp.rosa-token`. A list is joined with commas.
    pub(super) fn field(&self, path: &str) -> Option<String> {
        let text = match path.split('.').fold(&self.document["aws"], |value, key| &value[key]) {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
            other => other.as_str()?.trim().to_owned(),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// A setting from `--<flag>` or else from the file.
    pub(super) fn required(&self, given: Option<&String>, flag: &str, path: &str) -> Result<String> {
        let missing =
            || Error::input(format!("aws.{path} is not set; add it to the credentials file, or pass --{flag}"));
        given.cloned().or_else(|| self.field(path)).ok_or_else(missing)
    }

    pub(super) fn shared_oidc_config(&self) -> Option<String> {
        self.field("rosa-hcp.aws-oidc-config-id")
    }

    pub(super) fn region(&self, given: Option<&String>) -> Result<String> {
        let from_environment =
            |error| input::variable("AWS_REGION").or_else(|| input::variable("AWS_DEFAULT_REGION")).ok_or(error);
        self.required(given, "region", "region").or_else(from_environment)
    }

    /// Both halves come from one place, so that a stray variable cannot be paired with the file's key.
    pub(super) fn aws_keys(&self) -> Result<Keys> {
        let mut parts = ["access-key-id", "access-key-secret", "session-token"].map(|path| self.field(path));
        if parts.iter().all(Option::is_none) {
            parts = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(input::variable);
        }
        let [Some(id), Some(key), token] = parts else {
            return Err(Error::input(
                "the AWS keys are missing; set aws.access-key-id and aws.access-key-secret in the credentials file, or \
                 AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            ));
        };
        redact::hide(&id);
        Ok(Keys { id, secret: secret(key), session_token: token.map(secret) })
    }

    pub(super) fn grant(&self) -> Result<Grant> {
        let mut parts = ["client-id", "client-secret", "rosa-token"].map(|key| self.field(&format!("rosa-hcp.{key}")));
        if parts.iter().all(Option::is_none) {
            parts = ["OCM_CLIENT_ID", "OCM_CLIENT_SECRET", "OCM_TOKEN"].map(input::variable);
            parts[2] = parts[2].take().or_else(|| input::variable("ROSA_TOKEN"));
        }
        match parts {
            [Some(id), Some(key), _] => Ok(Grant::ServiceAccount { id, secret: secret(key) }),
            [_, _, Some(token)] => Grant::from_token(secret(token)),
            _ => Err(Error::input(
                "the OCM credentials are missing; set aws.rosa-hcp.rosa-token in the credentials file, or OCM_TOKEN, or \
                 OCM_CLIENT_ID and OCM_CLIENT_SECRET",
            )),
        }
    }
}

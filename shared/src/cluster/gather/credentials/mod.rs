//! Keeps credentials out of what is gathered.
//!
//! The values of the Secrets are learnt first. Then each object is searched, and each credential in it is hidden and
//! remembered. When all objects have been read, [`Credentials::redactor`] hides the copies that nothing gives away,
//! such as a password in a log.

mod binary;
mod names;
mod search;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::HashSet;

use serde_json::Value;

use crate::base::output::redact;
use crate::base::redaction::{KnownValues, Redactor};
use crate::clients::k8s::secret::Secret;

/// What a gather has learnt about credentials.
#[derive(Default)]
pub(super) struct Credentials {
    pub(super) values: KnownValues,
    /// Names that never hold a credential. Judging a name is slow, and the same few come in every object.
    harmless_names: HashSet<String>,
    document_depth: u8,
}

impl Credentials {
    pub(super) fn learn(&mut self, secret: &Secret) {
        self.values.add_public_name(secret.name());
        if let Some(namespace) = &secret.metadata.namespace {
            self.values.add_public_name(namespace);
        }
        for (key, value) in &secret.data {
            self.values.add_entry(key, &value.0);
        }
    }

    /// Returns how many values it hid.
    pub(super) fn hide_in(&mut self, object: &mut Value) -> usize {
        self.hide_in_value(object, "")
    }

    /// Hides every copy of the credentials found so far, and of those that we logged in with.
    pub(super) fn redactor(&mut self) -> Redactor {
        redact::add_own_credentials(&mut self.values);
        self.values.redactor()
    }
}

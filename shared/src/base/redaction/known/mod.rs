//! Credentials that are known by their value, such as those in a cluster's Secrets.

mod entries;
mod given;
mod index;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;

pub(crate) use self::given::GivenValues;
pub(super) use self::index::Index;
pub(super) use self::search::find;
use super::{Redactor, credentials_in, encoded, is_credential, values};
use crate::base::input::{KIB, MIB};

/// Hiding every copy of anything shorter would shred ordinary words.
const SHORTEST: usize = 6;
/// Anything longer is a whole file. The credentials inside it are learnt one by one.
const LONGEST: usize = 8 * KIB;
/// So that memory does not grow with the cluster.
const MOST_VALUES: usize = 50_000;
const MOST_BYTES: usize = 8 * MIB;
const MOST_PUBLIC_NAMES: usize = 20_000;
/// Passwords that are no secret, and that stand in every log for other reasons.
const EVERYDAY_WORDS: &str = "password secret default postgres postgresql kubeadmin openshift kubernetes database \
    example cluster testing";

/// A set of credentials. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub(crate) struct KnownValues {
    values: BTreeSet<Arc<[u8]>>,
    bytes: usize,
    has_overflowed: bool,
    /// In lower case.
    public_names: BTreeSet<String>,
}

impl KnownValues {
    /// Learns from one entry of a Secret, or from a file and its name. It looks inside kubeconfigs, docker configs,
    /// keys and other files, and passes over what is harmless, such as `true`, a host's name or a certificate.
    pub(crate) fn add_entry(&mut self, key: &str, value: &[u8]) {
        let (text, _, is_binary) = encoding_rs::UTF_8.decode(value);
        if is_binary {
            return self.insert(value);
        }
        let text = text.trim().replace("\r\n", "\n").replace('\r', "\n");
        for credential in entries::credentials_of(key, &text) {
            self.add_credential(credential);
        }
    }

    /// Learns a value that is certainly a credential, and any that is wrapped inside it.
    pub(crate) fn add_credential(&mut self, value: &str) {
        let value = value.trim();
        if value.contains('\n') {
            return value.lines().for_each(|line| self.add_line(line.trim()));
        }
        if self.values.contains(value.as_bytes()) {
            return;
        }
        self.insert(value.as_bytes());
        if let Ok(decoded) = percent_decode_str(value).decode_utf8() {
            self.insert(decoded.as_bytes());
        }
        for scheme in ["Bearer ", "Basic "] {
            if let Some(token) = value.strip_prefix(scheme) {
                self.add_credential(token.trim_start_matches(scheme));
            }
        }
        if let Some(decoded) = encoded::decode_text(value) {
            self.add_decoded(decoded.trim());
        }
    }

    /// The lines of a key are known one by one, since a log puts its prefix between them.
    fn add_line(&mut self, line: &str) {
        if !line.starts_with("-----") {
            self.insert(line.as_bytes());
        }
    }

    /// What base64 hid is a file with credentials, `user:password`, or the credential itself.
    fn add_decoded(&mut self, text: &str) {
        let inner = credentials_in(text);
        if inner.is_empty() && !text.contains('\n') {
            let password = text.split_once(':').map(|(_, password)| password);
            self.add_credential(password.unwrap_or(text));
        }
        for value in inner {
            self.add_credential(value);
        }
    }

    /// Learns the credentials in the environment of this process.
    pub(crate) fn add_environment(&mut self) {
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if is_credential(&name, &value) {
                self.add_entry(&name, value.as_bytes());
            }
            for credential in credentials_in(&value) {
                self.add_credential(credential);
            }
        }
    }

    /// Notes a name that anyone can see, such as a namespace's or an image's. A value that is a part of one, as
    /// `grafana` is of `grafana-operator`, is no secret, and hiding it everywhere would destroy the evidence.
    pub(crate) fn add_public_name(&mut self, name: &str) {
        if name.len() >= SHORTEST && self.public_names.len() < MOST_PUBLIC_NAMES {
            self.public_names.insert(name.to_ascii_lowercase());
        }
    }

    /// Adds the values of another set, less those that are public there.
    pub(crate) fn merge(&mut self, other: &Self) {
        for value in other.secret_values() {
            self.insert(&value);
        }
        self.has_overflowed |= other.has_overflowed;
    }

    /// For a later step of the same pod, which gives it to [`Self::add_saved`].
    pub(crate) fn to_saved(&self) -> String {
        let line = |value: Arc<[u8]>| BASE64_STANDARD.encode(value) + "\n";
        self.secret_values().into_iter().map(line).collect()
    }

    pub(crate) fn add_saved(&mut self, saved: &str) {
        for value in saved.lines().flat_map(|line| BASE64_STANDARD.decode(line)) {
            self.insert(&value);
        }
    }

    fn insert(&mut self, value: &[u8]) {
        let is_usable = (SHORTEST..=LONGEST).contains(&value.len());
        if !is_usable || self.values.contains(value) || values::is_placeholder(value) {
            return;
        }
        if self.values.len() == MOST_VALUES || self.bytes + value.len() > MOST_BYTES {
            self.has_overflowed = true;
            return;
        }
        self.bytes += value.len();
        self.values.insert(value.into());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Whether there were more credentials than can be remembered.
    pub(crate) fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    /// Hides every copy of the values known so far, besides the credentials that text itself gives away.
    pub(crate) fn redactor(&self) -> Redactor {
        Redactor {
            known_values: Index::of(self.secret_values()).map(Arc::new),
            skips_rules: false,
        }
    }

    fn secret_values(&self) -> Vec<Arc<[u8]>> {
        let public = Vec::from_iter(self.public_names.iter().map(String::as_str)).join("\n");
        let is_public = |value: &[u8]| {
            let value = String::from_utf8_lossy(value).to_ascii_lowercase();
            EVERYDAY_WORDS.split(' ').any(|word| word == value) || public.contains(&value)
        };
        let secret = self.values.iter().filter(|value| !is_public(value));
        secret.cloned().collect()
    }
}

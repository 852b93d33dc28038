//! The credentials found so far, in the forms in which a copy may turn up.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::base::input::KIB;
use crate::base::redaction::credentials_in;

/// Anything longer is a key or a whole file, which its form gives away.
const LONGEST_VALUE: usize = 2 * KIB;
/// Searching for a value takes far more memory than the value does.
const MOST_BYTES: usize = 256 * KIB;

#[derive(Default)]
pub(super) struct KnownValues {
    values: BTreeSet<String>,
    bytes: usize,
    has_overflowed: bool,
}

impl KnownValues {
    /// Remembers a credential, and any that is wrapped inside it.
    pub(super) fn add(&mut self, value: &str) {
        let value = value.trim();
        if self.values.contains(value) {
            return;
        }
        self.add_spellings(value);
        if let Ok(decoded) = percent_decode_str(value).decode_utf8() {
            self.add_spellings(&decoded);
        }
        for scheme in ["Bearer ", "Basic "] {
            if let Some(token) = value.strip_prefix(scheme) {
                self.add(token);
            }
        }
        if let Some(decoded) = decode_text(value) {
            self.add_decoded(&decoded);
        }
    }

    /// What base64 hid is a file with credentials, `user:password`, or the credential itself.
    fn add_decoded(&mut self, text: &str) {
        let inner = credentials_in(text);
        if inner.is_empty() {
            let password = text.split_once(':').map(|(_, password)| password);
            self.add_spellings(password.unwrap_or(text).trim());
        }
        for value in inner {
            self.add(value);
        }
    }

    /// The redactor adds the usual escapes and plain base64 to these.
    fn add_spellings(&mut self, value: &str) {
        if value.len() > LONGEST_VALUE {
            return;
        }
        self.insert(value.to_owned());
        if value.contains(' ') {
            self.insert(utf8_percent_encode(value, NON_ALPHANUMERIC).to_string());
        }
        // As Go writes JSON.
        let escaped = value
            .replace('&', r"\u0026")
            .replace('<', r"\u003c")
            .replace('>', r"\u003e");
        self.insert(escaped);
        // As `echo VALUE | base64` writes it. The redactor decodes longer base64 itself.
        if (6..18).contains(&value.len()) {
            self.insert(BASE64_STANDARD.encode(format!("{value}\n")));
        }
    }

    fn insert(&mut self, value: String) {
        if self.values.contains(&value) {
            return;
        }
        if self.bytes + value.len() > MOST_BYTES {
            self.has_overflowed = true;
            return;
        }
        self.bytes += value.len();
        self.values.insert(value);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }

    pub(super) fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }
}

fn decode_text(base64: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()?;
    let is_printable = |c: char| c.is_ascii_graphic() || c.is_ascii_whitespace();
    (!text.is_empty() && text.chars().all(is_printable)).then_some(text)
}

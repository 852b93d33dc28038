//! The names that a cluster uses: for fields, objects, containers and images.

use std::collections::{BTreeSet, HashSet};

use crate::base::redaction;

/// So that memory does not grow with the cluster.
const MOST_ENTRIES: usize = 10_000;
/// The copies of anything shorter are never hidden.
const SHORTEST_WORD: usize = 6;
/// A value that is a credential under any name that can hold one.
const SAMPLE_CREDENTIAL: &str = "x7Kq2_Zp9w";

#[derive(Default)]
pub(super) struct Names {
    /// Names that never hold a credential. Judging a name is slow, and the same few come in every object.
    harmless: HashSet<String>,
    public_words: BTreeSet<String>,
}

impl Names {
    /// Whether a field, variable or param of this name makes its whole value a credential.
    pub(super) fn is_credential(&mut self, name: &str, value: &str) -> bool {
        if self.harmless.contains(name) {
            return false;
        }
        self.add_words(name);
        if !redaction::is_credential(name, SAMPLE_CREDENTIAL) {
            if self.harmless.len() < MOST_ENTRIES {
                self.harmless.insert(name.to_owned());
            }
            return false;
        }
        // In a ConfigMap, `reset-password.sh` is the name of a file.
        let is_file = value.trim().contains('\n') && !redaction::is_credential_key(name);
        !is_file && redaction::is_credential(name, value)
    }

    /// Notes a field's value if the field names something.
    pub(super) fn observe(&mut self, parent: &str, field: &str, value: &str) {
        match (parent, field) {
            (_, "secretName" | "namespace")
            | ("secretRef" | "secretKeyRef" | "imagePullSecrets", "name") => self.add(value),
            (_, "name" | "image") => self.add_words(value),
            _ => {}
        }
    }

    fn add_words(&mut self, name: &str) {
        for word in name.split(|c: char| !c.is_ascii_alphanumeric()) {
            // A word with digits is mostly a generated suffix or a digest.
            if !word.contains(|c: char| c.is_ascii_digit()) {
                self.add(word);
            }
        }
    }

    fn add(&mut self, word: &str) {
        if word.len() >= SHORTEST_WORD && self.public_words.len() < MOST_ENTRIES {
            self.public_words.insert(word.to_ascii_lowercase());
        }
    }

    pub(super) fn public_words(&self) -> PublicWords {
        let words = self.public_words.iter().map(String::as_str);
        PublicWords(words.collect::<Vec<_>>().join("\n"))
    }
}

pub(super) struct PublicWords(String);

impl PublicWords {
    /// A part of a word counts, as `postgres` is a part of `postgresql`.
    pub(super) fn contains(&self, value: &str) -> bool {
        self.0.contains(&value.to_ascii_lowercase())
    }
}

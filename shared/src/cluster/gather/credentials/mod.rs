//! Keeps credentials out of what is gathered.
//!
//! Each object is searched before it is written, and each credential in it is hidden and remembered. When all objects
//! have been read, [`Credentials::redactor`] hides the copies that nothing gives away, such as a password in a log.

mod binary;
mod known;
mod names;
mod search;
#[cfg(test)]
mod tests;
mod variables;

use serde_json::Value;

use self::known::KnownValues;
use self::names::Names;
use self::search::Search;
use crate::base::error::Result;
use crate::base::redaction::Redactor;

/// What has been learned about the credentials of one cluster.
#[derive(Default)]
pub(super) struct Credentials {
    values: KnownValues,
    names: Names,
}

impl Credentials {
    /// Returns how many values it hid.
    pub(super) fn hide_in(&mut self, object: &mut Value) -> usize {
        Search::new(&mut self.values, &mut self.names).hide_in(object, "")
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.iter().next().is_none()
    }

    /// Whether there were more credentials than can be remembered.
    pub(super) fn has_overflowed(&self) -> bool {
        self.values.has_overflowed()
    }

    /// Hides every copy of the credentials found so far, besides those that text itself gives away.
    ///
    /// A password such as `postgres`, which is also a word in the cluster's names, is left out: it is no secret, and
    /// hiding it everywhere would destroy the evidence.
    pub(super) fn redactor(&self) -> Result<Redactor> {
        let public_words = self.names.public_words();
        let values = self.values.iter();
        Redactor::with_values(values.filter(|value| !public_words.contains(value)))
    }
}

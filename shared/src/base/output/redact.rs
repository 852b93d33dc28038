//! The second line of defence: we never log a credential, but a server may quote one back in
//! an error.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::base::redaction::{GivenValues, KnownValues};

/// Callers also give values that may be ordinary words, so this is more than for a known credential.
const SHORTEST: usize = 8;

static SECRETS: Mutex<Secrets> = Mutex::new(Secrets {
    values: BTreeSet::new(),
    search: OnceLock::new(),
});

struct Secrets {
    values: BTreeSet<String>,
    /// It is kept until there is a new value, since each cell of a table is searched.
    search: OnceLock<GivenValues>,
}

/// Keeps `secret` out of the log and of failure causes from now on.
pub(crate) fn hide(secret: &str) {
    let secret = secret.trim();
    let mut secrets = secrets();
    if secret.len() >= SHORTEST && secrets.values.insert(secret.to_owned()) {
        secrets.search.take();
    }
}

/// Adds what this process was given: all that its log hides, and the credentials in its environment.
pub(crate) fn add_own_credentials(known: &mut KnownValues) {
    for value in &secrets().values {
        known.add_entry("password", value.as_bytes());
    }
    known.add_environment();
}

fn secrets() -> MutexGuard<'static, Secrets> {
    SECRETS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `text` without anything that [`hide`] was given.
pub(crate) fn scrub(text: &str) -> String {
    let Secrets { values, search } = &*secrets();
    let text = search.get_or_init(|| GivenValues::of(values)).hide_in(text);
    // A server's text must not be able to drive the reader's terminal.
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_from_the_moment_that_it_is_known() {
        assert_eq!(scrub("got quince-jam"), "got quince-jam");
        hide("quince-jam\n");
        assert_eq!(scrub("got quince-jam"), "got [hidden]");
    }
}

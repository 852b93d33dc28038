//! The second line of defence: we never log a credential, but a server may quote one back in
//! an error.

use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Hiding anything shorter would shred ordinary words.
const SHORTEST: usize = 8;

/// The longest comes first, so that hiding one that is a part of another does not leave the rest to be seen.
static SECRETS: Mutex<Vec<Secret>> = Mutex::new(Vec::new());

/// Its other spellings are worked out once, since every cell of a table is searched for them.
struct Secret {
    plain: String,
    escaped: String,
    url_encoded: String,
}

/// Keeps `secret` out of the log and of failure causes from now on.
pub(crate) fn hide(secret: &str) {
    let mut secrets = secrets();
    if secret.len() < SHORTEST || secrets.iter().any(|known| known.plain == secret) {
        return;
    }
    secrets.push(Secret {
        plain: secret.to_owned(),
        escaped: secret.escape_debug().to_string(),
        url_encoded: url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
    });
    secrets.sort_by_key(|known| Reverse(known.plain.len()));
}

/// All that [`hide`] was given, so that what is published can be rid of it too.
pub(crate) fn hidden_values() -> Vec<String> {
    secrets().iter().map(|known| known.plain.clone()).collect()
}

fn secrets() -> MutexGuard<'static, Vec<Secret>> {
    SECRETS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `text` without anything that [`hide`] was given.
pub(crate) fn scrub(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in secrets().iter() {
        for form in [&secret.plain, &secret.escaped, &secret.url_encoded] {
            // `replace` studies the whole of a long key even when the text is too short to hold it.
            if text.contains(form) {
                text = text.replace(form, "[hidden]");
            }
        }
    }
    // A server's text must not be able to drive the reader's terminal.
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_holds_an_earlier_one_is_hidden_whole_in_each_spelling() {
        hide("quince-jam");
        hide("quince-jam\n& toast");
        let quoted = "quince-jam\n& toast, quince-jam\\n& toast, quince-jam%0A%26+toast";
        assert_eq!(scrub(quoted), "[hidden], [hidden], [hidden]");
    }
}

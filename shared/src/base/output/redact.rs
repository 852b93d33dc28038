//! The second line of defence: we never log a credential, but a server may quote one back in
//! an error.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Hiding anything shorter would shred ordinary words.
const SHORTEST: usize = 8;

static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps `secret` out of the log and of failure causes from now on.
pub(crate) fn hide(secret: &str) {
    if secret.len() < SHORTEST {
        return;
    }
    let escaped = secret.escape_debug().to_string();
    let url_encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut secrets = secrets();
    for form in [secret.to_owned(), escaped, url_encoded] {
        if !secrets.contains(&form) {
            secrets.push(form);
        }
    }
}

fn secrets() -> MutexGuard<'static, Vec<String>> {
    SECRETS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `text` without anything that [`hide`] was given.
pub(crate) fn scrub(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in secrets().iter() {
        text = text.replace(secret, "[hidden]");
    }
    // A server's text must not be able to drive the reader's terminal.
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

//! The second line of defence: we never log a credential, but a server may quote one back in an error.

use std::sync::{Mutex, PoisonError};

/// Hiding anything shorter would shred ordinary words.
const SHORTEST: usize = 8;

static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps `secret` out of the log and of failure causes from now on.
pub(crate) fn hide(secret: &str) {
    let mut secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    let encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    for form in [secret.to_owned(), secret.escape_debug().to_string(), encoded] {
        if secret.len() >= SHORTEST && !secrets.contains(&form) {
            secrets.push(form);
        }
    }
}

pub(crate) fn scrub(text: &str) -> String {
    let secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    let text = secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"));
    // A server's text must not be able to drive the reader's terminal.
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

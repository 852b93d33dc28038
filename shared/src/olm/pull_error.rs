//! Whether a failed pull would fail again. The kubelet gives the same reason either way, so only the words tell.

/// The registry, or the way to it, is in trouble. These win, since one message covers every mirror that was tried.
const PASSING: [&str; 14] = [
    "internal server error",
    "bad gateway",
    "service unavailable",
    "too many requests",
    "toomanyrequests",
    "timeout",
    "timed out",
    "deadline exceeded",
    "connection refused",
    "connection reset",
    "unreachable",
    "temporar",
    "unexpected eof",
    ": eof",
];

/// The registry has answered, and the answer is no. In containerd's words and in CRI-O's.
const LASTING: [&str; 12] = [
    "not found",
    "manifest unknown",
    "name unknown",
    "unauthorized",
    "authentication required",
    "denied",
    "403 forbidden",
    "invalid username/password",
    "no match for platform",
    "no image found in",
    "invalid reference format",
    "pull policy of never",
];

/// An error that we do not know counts as passing: waiting costs time, but a wrong failure costs the run.
pub(super) fn is_lasting(message: &str, image: &str) -> bool {
    // An image may be called anything, such as timeout-operator, and URLs repeat parts of its name.
    let repository = image.rsplit('/').next().unwrap_or(image);
    let name = repository.split([':', '@']).next().unwrap_or(repository);
    let message = message.replace(&format!("/{name}"), "/").to_lowercase();
    let has = |phrase: &&str| message.contains(phrase);
    LASTING.iter().any(has) && !PASSING.iter().any(has)
}

/// Before Kubernetes 1.32, the message during a back-off does not repeat the error.
pub(super) fn is_bare_back_off(message: &str) -> bool {
    message.starts_with("Back-off pulling image")
        && message.ends_with('"')
        && !message.contains(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const IMAGE: &str = "quay.io/team/timeout-operator:v1";

    #[test]
    fn a_refusal_lasts() {
        for message in [
            "failed to resolve reference: quay.io/team/timeout-operator:v1: not found",
            "reading manifest v1 in quay.io/team/timeout-operator: manifest unknown",
            "unauthorized: access to the requested resource is not authorized",
            "no image found in image index for architecture arm64, variant \"v8\", OS linux",
        ] {
            assert!(is_lasting(message, IMAGE), "{message}");
        }
    }

    #[test]
    fn an_outage_or_an_unknown_error_passes() {
        for message in [
            "received unexpected HTTP status: 503 Service Unavailable",
            "toomanyrequests: slow down",
            "pinging container registry quay.io: dial tcp: i/o timeout",
            "(Mirrors also failed: [mirror.example/x: 502 Bad Gateway]): manifest unknown",
            "something new",
        ] {
            assert!(!is_lasting(message, IMAGE), "{message}");
        }
    }
}

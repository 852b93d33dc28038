//! Recognising files that hold credentials.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

/// `=` stands for whatever separates a key from its value in YAML, JSON, escaped JSON or a shell.
const SIGNS: [(&str, &str); 14] = [
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY"),
    // "-----BEGIN RSA P", "… EC PR", "… PRIVA" and "… OPENS" in base64.
    ("a private key", r"LS0tLS1CRUdJTiB(SU0EgUF|FQyBQU|QUklWQ|PUEVOU)"),
    ("kubeconfig credentials", r"client-key-data=[A-Za-z0-9+/]{16}"),
    ("kubeconfig credentials", r"(?m)^[ \t]+(token|password|id-token|refresh-token): +[\x22']?[A-Za-z0-9][^\s]{7}"),
    ("kubeconfig credentials", r"\x22user\x22\s*:\s*\{[^{}]*\x22(token|password)\x22\s*:\s*\x22[^\x22]"),
    ("an AWS key", r"\b(AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("an AWS key", r"(?i)(secret.?access.?key|access.?key.?secret)=[A-Za-z0-9+/]{40}"),
    ("a cloud key", r"AIza[\w-]{35}|AccountKey=[A-Za-z0-9+/]{40}"),
    ("an OpenShift token", r"sha256~[\w-]{43}"),
    ("a token", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8}"),
    ("a token", r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40}|glpat-[\w-]{20}|xox[abpr]-[\w-]{20})"),
    ("a token", r"(?i)authorization=(bearer|basic) [\w.~+/-]{16}"),
    ("registry credentials", r"\x22auth\\?\x22=[A-Za-z0-9+/]{12}"),
    ("a password", r"oc login [^\n]*(--password|-p)[ \x3d][^\s$<\[]|kubeAdminPassword=[A-Za-z0-9][\w+/-]{13}"),
];

static PATTERNS: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    let patterns = SIGNS.iter().map(|(_, pattern)| pattern.replace('=', r#"[\\"']*\s*[:=]\s*[\\"']*"#));
    RegexSetBuilder::new(patterns).unicode(false).build().ok()
});

/// What the file holds that must not be published, if anything.
pub(super) fn credential_in(name: &str, content: &[u8]) -> Option<&'static str> {
    let plain_name = name.rsplit('/').next().unwrap_or_default().replace(['-', '_'], "");
    if plain_name.eq_ignore_ascii_case("kubeadminpassword") && !content.is_empty() {
        return Some("a password");
    }
    let Some(patterns) = PATTERNS.as_ref() else { return Some("something that could not be checked") };
    let first = patterns.matches(encoding_rs::UTF_8.decode(content).0.as_bytes()).into_iter().next()?;
    SIGNS.get(first).map(|(what, _)| *what)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_recognised() {
        let filler = "a1B2".repeat(11);
        for text in [
            format!("-----BEGIN {} PRIVATE KEY-----", "EC"),
            format!("    client-key-data: {filler}"),
            format!("users:\r\n- user:\r\n    token: {filler}"),
            r#"{"users":[{"user":{"token":"abc"}}]}"#.to_owned(),
            format!("id={}{}", "AKIA", "A1".repeat(8)),
            format!(r#"{{\"access-key-secret\": \"{filler}\"}}"#),
            format!("used sha256~{filler}"),
            format!("eyJ{filler}.eyJ{filler}.{filler}"),
            format!("Authorization: Bearer {filler}"),
            format!(r#"{{"auths":{{"quay.io":{{"auth": "{filler}"}}}}}}"#),
            "oc login https://api --username a --password hunter2".to_owned(),
        ] {
            assert!(credential_in("file", text.as_bytes()).is_some(), "{text}");
        }
        assert_eq!(credential_in("auth/kubeadmin-password", b"x"), Some("a password"));
    }

    #[test]
    fn talk_of_credentials_is_not_one() {
        for text in [
            "-----BEGIN CERTIFICATE-----",
            r#"{"name": "AWS_SECRET_ACCESS_KEY", "valueFrom": {"secretKeyRef": {"key": "token"}}}"#,
            "oc login https://api --username a --password $PASSWORD",
            "image@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
            "failed to refresh the token: unauthorized",
        ] {
            assert_eq!(credential_in("file", text.as_bytes()), None, "{text}");
        }
    }
}

//! Recognising files that hold credentials.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

/// `=` stands for whatever separates a key from its value in YAML, JSON, escaped JSON or a shell.
const SIGNS: [(&str, &str); 18] = [
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY"),
    // "-----BEGIN RSA P", "… EC PR", "… PRIVA" and "… OPENS" in base64.
    ("a private key", r"LS0tLS1CRUdJTiB(SU0EgUF|FQyBQU|QUklWQ|PUEVOU)"),
    ("kubeconfig credentials", r"client-key-data=[A-Za-z0-9+/]{16}"),
    (
        "kubeconfig credentials",
        r"(?m)^[ \t]+(token|password|id-token|refresh-token): +[\x22']?[A-Za-z0-9]\S{7,}\s*(#|$)",
    ),
    // "apiVersion: v1" and then "clusters:" or "kind: Config" in base64, or anything encoded under a Secret's key.
    ("an encoded kubeconfig", r"YXBpVmVyc2lvbjogdjEK(Y2x1c3RlcnM6|a2luZDogQ29uZmlnC)|kubeconfig=[A-Za-z0-9+/]{200}"),
    ("a Secret", r"(?m)^ *kind: Secret\s+metadata:|\x22kind\x22: ?\x22Secret\x22,\s*\x22metadata\x22"),
    ("a client secret", r"(?i)client.?secret=([a-z0-9]{24}|[0-9a-f]{8}-[0-9a-f-]{27})"),
    ("registry credentials", r"(?s)\x22auths\x22.*\x22password\x22=\w"),
    ("kubeconfig credentials", r"\x22user\x22\s*:\s*\{[^{}]*\x22(token|password)\x22\s*:\s*\x22[^\x22]"),
    ("an AWS key", r"\b(AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("an AWS key", r"(?i)(secret.?access.?key|access.?key.?secret)=[A-Za-z0-9+/]{40}"),
    ("a cloud key", r"AIza[\w-]{35}|AccountKey=[A-Za-z0-9+/]{40}"),
    ("an OpenShift token", r"sha256~[\w-]{43}"),
    ("a token", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8}"),
    ("a token", r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40}|glpat-[\w-]{20}|xox[abpr]-[\w-]{20})"),
    ("a token", r"(?i)authorization=(bearer|basic) [\w.~+/-]{16}"),
    ("registry credentials", r"\x22auth\\?\x22=[A-Za-z0-9+/]{12}"),
    ("a password", r"oc login [^\n]*(--password|-p)[ \x3d][^\s$<\[*]|kubeAdminPassword=[A-Za-z0-9][\w+/-]{13}"),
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
    use base64::prelude::{BASE64_STANDARD, Engine};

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
            BASE64_STANDARD.encode("apiVersion: v1\nclusters: []"),
            BASE64_STANDARD.encode("apiVersion: v1\nkind: Config\nclusters: []"),
            "data:\n  key: YQ==\nkind: Secret\nmetadata:\n  name: a".to_owned(),
            r#"{"data": {"key": "YQ=="}, "kind": "Secret", "metadata": {}}"#.to_owned(),
            format!("OCM_CLIENT_SECRET={filler}"),
            r#"{"auths": {"quay.io": {"username": "a", "password": "b"}}}"#.to_owned(),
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
            "  token: refreshed successfully",
            "oc login -u kubeadmin -p ****",
            r#"{"involvedObject": {"kind": "Secret", "name": "a"}}"#,
        ] {
            assert_eq!(credential_in("file", text.as_bytes()), None, "{text}");
        }
    }
}

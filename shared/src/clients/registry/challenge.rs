//! The `WWW-Authenticate` header, with which a registry says how to log in.

use std::collections::HashMap;

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Challenge {
    Basic,
    Bearer(TokenService),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct TokenService {
    /// Its URL. A registry that only takes ready-made tokens names none.
    pub(super) realm: Option<String>,
    pub(super) service: Option<String>,
    pub(super) scopes: Vec<String>,
}

impl Challenge {
    /// The first challenge that we can answer.
    pub(super) fn find(headers: &HeaderMap) -> Option<Self> {
        let mut values = headers.get_all(WWW_AUTHENTICATE).iter();
        values.find_map(|value| Self::parse(&String::from_utf8_lossy(value.as_bytes())))
    }

    fn parse(mut header: &str) -> Option<Self> {
        loop {
            let (scheme, rest) = token(header.trim_start_matches([' ', '\t', ',']))?;
            let mut parameters = HashMap::new();
            header = rest;
            while let Some((name, value, rest)) = parameter(header) {
                parameters.insert(name.to_ascii_lowercase(), value);
                header = rest;
            }
            if scheme.eq_ignore_ascii_case("basic") {
                return Some(Self::Basic);
            }
            if scheme.eq_ignore_ascii_case("bearer") {
                let scopes = parameters.remove("scope").unwrap_or_default();
                return Some(Self::Bearer(TokenService {
                    realm: parameters.remove("realm"),
                    service: parameters.remove("service"),
                    scopes: scopes.split_whitespace().map(String::from).collect(),
                }));
            }
        }
    }
}

/// The word at the start, and the rest.
fn token(text: &str) -> Option<(&str, &str)> {
    let end = text.find([' ', '\t', ',', '=']).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

/// The name and the value at the start, and the rest.
fn parameter(text: &str) -> Option<(&str, String, &str)> {
    let (name, rest) = token(text.trim_start_matches([' ', '\t', ',']))?;
    let rest = rest.trim_start().strip_prefix('=')?.trim_start();
    let Some(quoted) = rest.strip_prefix('"') else {
        let (value, rest) = rest.split_at(rest.find([' ', ',']).unwrap_or(rest.len()));
        return Some((name, value.into(), rest));
    };
    let mut value = String::new();
    let mut characters = quoted.chars();
    loop {
        match characters.next()? {
            '"' => return Some((name, value, characters.as_str())),
            '\\' => value.push(characters.next()?),
            other => value.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_the_same_however_it_is_written() {
        let wanted = Challenge::Bearer(TokenService {
            realm: Some("https://auth/token?a=b".into()),
            service: Some("quay.io".into()),
            scopes: vec!["repository:a:pull,push".into()],
        });
        for header in [
            r#"Bearer realm="https://auth/token?a=b",service="quay.io",scope="repository:a:pull,push""#,
            r#"bearer  Scope = "repository:a:pull,push" , service=quay.io, realm=https://auth/token?a=b"#,
            r#"Negotiate, BEARER error="a \"b\"",realm="https://auth/token?a=b",service="quay.io",scope="repository:a:pull,push", Basic realm="x""#,
        ] {
            assert_eq!(Challenge::parse(header).as_ref(), Some(&wanted), "{header}");
        }
        assert_eq!(Challenge::parse("basic"), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Negotiate abc=="), None);
    }
}

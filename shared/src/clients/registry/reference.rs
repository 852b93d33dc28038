//! The name of an image or an artifact.

use std::fmt;
use std::str::FromStr;

use super::Digest;
use crate::base::error::{Error, Result};
use crate::base::output::one_line;
use crate::base::redaction::Redactor;

pub(super) const DOCKER_HUB: &str = "docker.io";

/// `registry/repository`, with a `:tag`, an `@digest`, both or neither.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    /// The host, with its port if it has one.
    pub(crate) registry: String,
    pub(crate) repository: String,
    pub(crate) tag: Option<String>,
    pub(crate) digest: Option<Digest>,
}

impl Reference {
    /// What to ask the registry for: the digest, or else the tag, or else `latest`.
    pub(crate) fn manifest_name(&self) -> String {
        match (&self.digest, &self.tag) {
            (Some(digest), _) => digest.to_string(),
            (None, Some(tag)) => tag.clone(),
            (None, None) => "latest".into(),
        }
    }

    pub(super) fn api_host(&self) -> &str {
        match self.registry.as_str() {
            DOCKER_HUB => "registry-1.docker.io",
            other => other,
        }
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        if text.contains("://") {
            return Err("it must not start with a scheme".into());
        }
        // Other tools take a name without a host for one on Docker Hub. We never guess where to send things.
        let (registry, path) = text
            .split_once('/')
            .filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost")
            .ok_or("it names no registry")?;
        let (path, digest) = match path.split_once('@') {
            Some((path, digest)) => (path, Some(digest.parse()?)),
            None => (path, None),
        };
        let (repository, tag) = match path.split_once(':') {
            Some((repository, tag)) => (repository, Some(tag)),
            None => (path, None),
        };
        if !consists_of(registry, ".-_:[]")
            || url::Url::parse(&format!("https://{registry}")).is_err()
        {
            return Err("its registry is not a host's name".into());
        }
        if !repository.split('/').all(is_path_part) {
            return Err(
                "a repository has lower-case letters and digits, joined by . _ - or /".into(),
            );
        }
        if !tag.is_none_or(is_tag) {
            return Err(
                "a tag has 1 to 128 letters, digits and . _ -, and does not start with . or -"
                    .into(),
            );
        }
        let registry = canonical_host(registry);
        let is_official_image = registry == DOCKER_HUB && !repository.contains('/');
        let prefix = if is_official_image { "library/" } else { "" };
        Ok(Self {
            registry,
            repository: format!("{prefix}{repository}"),
            tag: tag.map(String::from),
            digest,
        })
    }
}

pub(super) fn canonical_host(host: &str) -> String {
    match host.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.into(),
        other => other.into(),
    }
}

fn consists_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && (text.chars()).all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn is_path_part(part: &str) -> bool {
    let marks = ['.', '_', '-'];
    consists_of(part, "._-") && part == part.to_ascii_lowercase().trim_matches(marks)
}

fn is_tag(tag: &str) -> bool {
    consists_of(tag, "._-") && tag.len() <= 128 && !tag.starts_with(['.', '-'])
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim()).map_err(|fault| {
            let shown = Redactor::default().redact_text(text);
            let shown = one_line(&shown.content, 200);
            Error::input(format!(
                "{shown:?} is not a reference: {fault}; write it like quay.io/team/results:run-1"
            ))
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = &self.digest {
            write!(f, "@{digest}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_taken_apart_and_put_together() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, name) in [
            ("quay.io/team/results:run-1", "run-1"),
            ("[::1]:5000/a__b/c--d", "latest"),
            (&format!("localhost/a:v1@{digest}"), &digest),
        ] {
            let reference: Reference = format!("{text}\n").parse().unwrap();
            assert_eq!(reference.to_string(), text);
            assert_eq!(reference.manifest_name(), name);
        }
        let official: Reference = "index.docker.io/busybox".parse().unwrap();
        assert_eq!(official.repository, "library/busybox");
        assert_eq!(official.api_host(), "registry-1.docker.io");
    }

    #[test]
    fn a_wrong_reference_says_what_is_wrong() {
        for (text, fault) in [
            ("team/results:run", "names no registry"),
            ("https://quay.io/results", "scheme"),
            ("quay.io:port/results", "host"),
            ("quay.io/Team/results", "lower-case"),
            ("quay.io/../results", "lower-case"),
            ("quay.io/results:", "a tag"),
            ("quay.io/results@sha256:ab", "a digest"),
        ] {
            let error = text.parse::<Reference>().unwrap_err();
            assert!(error.to_string().contains(fault), "{error}");
        }
    }
}

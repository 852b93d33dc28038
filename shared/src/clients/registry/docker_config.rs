//! The docker config, and which of its credentials are for a repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::credentials::{Credentials, RegistryLogin};
use super::reference::{DOCKER_HUB, canonical_host};
use super::{Purpose, Reference, helper, places};
use crate::base::error::{Error, Result};
use crate::base::input::document::{self, Scalars};
use crate::base::input::{self, MIB};

const NOT_A_CONFIG: &str =
    r#"is not a docker config; write it like {"auths": {"quay.io": {"auth": "…"}}}"#;

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

impl Entry {
    fn parse(fields: &Value) -> Result<Self> {
        // Go reads keys in any case, and tools do write `identityToken`.
        let fields = fields.as_object().into_iter().flatten();
        let fields = fields.map(|(key, value)| (key.to_lowercase(), value.clone()));
        serde_json::from_value(fields.collect())
            .map_err(|_| Error::input("one of its values is not text"))
    }

    fn into_credentials(self) -> Result<Credentials> {
        let given = |value: Option<String>| value.filter(|text| !text.trim().is_empty());
        let login = match (given(self.auth), given(self.username), given(self.password)) {
            (Some(auth), user, password) => match (decode_auth(&auth), user, password) {
                (Some(login), ..) => Some(login),
                (None, Some(user), Some(password)) => Some(RegistryLogin { user, password }),
                _ => return Err(Error::input("its auth is not USER:PASSWORD in base64")),
            },
            (None, None, None) => None,
            (None, user, password) => Some(RegistryLogin {
                user: user.unwrap_or_default(),
                password: password.unwrap_or_default(),
            }),
        };
        Ok(Credentials {
            login,
            identity_token: given(self.identitytoken),
            registry_token: given(self.registrytoken),
        })
    }
}

/// `base64` wraps long lines, and `echo` adds a line end.
fn decode_auth(auth: &str) -> Option<RegistryLogin> {
    let digits = auth.replace(|c: char| c.is_whitespace() || c == '=', "");
    let pair = String::from_utf8(BASE64_STANDARD_NO_PAD.decode(digits).ok()?).ok()?;
    let (user, password) = pair.trim_end_matches(['\r', '\n']).split_once(':')?;
    Some(RegistryLogin {
        user: user.into(),
        password: password.into(),
    })
}

/// The files in which a login is looked for, in their order.
pub(super) struct DockerConfigs(Vec<DockerConfig>);

impl DockerConfigs {
    pub(super) fn load(given: Option<PathBuf>) -> Result<Self> {
        let paths = given.map_or_else(places::usual_files, |path| vec![path]);
        let configs = paths.into_iter().map(DockerConfig::load);
        configs.collect::<Result<_>>().map(Self)
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.0.iter().map(|config| config.path.clone()).collect()
    }

    /// A pull without a login for its repository is anonymous, since another repository's stale login would block a
    /// public image. A push cannot be anonymous, so it then tries any login of the registry, as oras does.
    pub(super) async fn credentials(
        &self,
        reference: &Reference,
        purpose: Purpose,
    ) -> Result<Credentials> {
        let mut scopes = vec![Scope::Repository];
        if purpose == Purpose::Push {
            scopes.push(Scope::Registry);
        }
        let mut first_fault = None;
        for scope in scopes {
            for config in &self.0 {
                match config.credentials(reference, scope).await {
                    Ok(credentials) if credentials == Credentials::default() => {}
                    Ok(credentials) => return Ok(credentials),
                    Err(fault) => first_fault = first_fault.or(Some(fault)),
                }
            }
        }
        first_fault.map_or(Ok(Credentials::default()), Err)
    }
}

/// What an entry must be for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// The repository, a parent of it, or the bare host.
    Repository,
    /// Any repository of the registry.
    Registry,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerConfig {
    #[serde(skip)]
    path: PathBuf,
    /// An entry is parsed when it is used, so that a fault in another registry's does no harm.
    auths: Option<Map<String, Value>>,
    creds_store: Option<String>,
    cred_helpers: Option<BTreeMap<String, String>>,
    /// The older `.dockercfg` has its entries at the top.
    #[serde(flatten)]
    top_level: Map<String, Value>,
}

impl DockerConfig {
    fn load(path: PathBuf) -> Result<Self> {
        let text = input::read_file(&path, MIB)?;
        let config = Self::parse(&text).map_err(|error| error.about(path.display()))?;
        Ok(Self { path, ..config })
    }

    fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let document = match serde_json::from_str(text) {
            Ok(json) => json,
            Err(_) => document::parse(text, Scalars::AsTyped)?,
        };
        serde_json::from_value(document).map_err(|_| Error::input(NOT_A_CONFIG))
    }

    /// A helper comes first, as with docker. It is asked each time, since its credentials may be short-lived.
    async fn credentials(&self, reference: &Reference, scope: Scope) -> Result<Credentials> {
        let stored = self.stored(reference, scope);
        let has_stored = stored.as_ref().is_ok_and(|s| *s != Credentials::default());
        let from_helper = match self.helper(reference) {
            Some(name) if scope == Scope::Repository => {
                helper::ask(name, helper_address(reference)).await
            }
            _ => Ok(None),
        };
        let credentials = match from_helper {
            Ok(Some(credentials)) => credentials,
            // A config that was copied from a laptop into a Secret still names the laptop's helper.
            Err(error) if !has_stored => return Err(error.about(self.path.display())),
            _ => stored?,
        };
        credentials.hide_from_log();
        Ok(credentials)
    }

    fn helper(&self, reference: &Reference) -> Option<&str> {
        let mut helpers = self.cred_helpers.iter().flatten();
        let own = helpers.find(|(key, _)| split_key(key).0 == reference.registry);
        let names = own
            .map(|(_, name)| name)
            .into_iter()
            .chain(&self.creds_store);
        names.map(String::as_str).find(|name| !name.is_empty())
    }

    /// The entry that matches most of the repository's path.
    fn stored(&self, reference: &Reference, scope: Scope) -> Result<Credentials> {
        let repository = format!("{}/", reference.repository);
        let matched_length = |key: &str| {
            let (_, path) = split_key(key);
            let matches = path.is_empty() || repository.starts_with(&format!("{path}/"));
            matches.then_some(path.len())
        };
        // To a container runtime, a URL stands for its whole host.
        let is_url = |key: &str| key.contains("://");
        let best = (self.auths.as_ref().unwrap_or(&self.top_level).iter())
            .filter(|(key, _)| split_key(key).0 == reference.registry)
            .filter(|(key, _)| {
                scope == Scope::Registry || is_url(key) || matched_length(key).is_some()
            })
            .max_by_key(|(key, _)| (matched_length(key), !is_url(key)));
        let Some((key, fields)) = best else {
            return Ok(Credentials::default());
        };
        Entry::parse(fields)
            .and_then(Entry::into_credentials)
            .map_err(|error| error.about(format!("{}: the entry for {key}", self.path.display())))
    }
}

/// A login in the one form that every container runtime reads.
pub(crate) struct StoredLogin {
    /// The entry's key: a registry, perhaps with a path.
    pub(crate) place: String,
    /// `USER:PASSWORD` in base64.
    pub(crate) auth: String,
}

impl StoredLogin {
    /// Every login that a docker config holds itself. An entry without one is left out, with a warning.
    pub(crate) fn all_in(text: &str) -> Result<Vec<Self>> {
        // The parser's own message may quote the text.
        let config = DockerConfig::parse(text).map_err(|_| Error::input(NOT_A_CONFIG))?;
        let mut logins = Vec::new();
        for (place, fields) in config.auths.unwrap_or(config.top_level) {
            if !fields.is_object() {
                continue;
            }
            if place.contains('@') {
                return Err(Error::input(
                    "an entry's key has a digest or a user's name; write it like quay.io/team",
                ));
            }
            let credentials = Entry::parse(&fields)
                .and_then(Entry::into_credentials)
                .map_err(|error| error.about(format!("the entry for {place}")))?;
            credentials.hide_from_log();
            match credentials.login {
                Some(login) if !login.password.is_empty() => logins.push(Self {
                    place,
                    auth: login.encoded(),
                }),
                _ => tracing::warn!("the entry for {place} has no password, and is left out"),
            }
        }
        Ok(logins)
    }

    /// Whether another entry's key means the same place, however it is spelt.
    pub(crate) fn is_for(&self, place: &str) -> bool {
        split_key(&self.place) == split_key(place)
    }
}

/// The host and the repository path of a key such as `quay.io/team` or `https://quay.io/v1/`.
fn split_key(key: &str) -> (String, &str) {
    let address = key.split_once("://").map_or(key, |(_, address)| address);
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    match path.trim_end_matches('/') {
        "v1" | "v2" => (canonical_host(host), ""),
        path => (canonical_host(host), path),
    }
}

fn helper_address(reference: &Reference) -> &str {
    match reference.registry.as_str() {
        DOCKER_HUB => "https://index.docker.io/v1/",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    async fn user_for(purpose: Purpose, config: &Value, reference: &str) -> Result<Option<String>> {
        let configs = DockerConfigs(vec![DockerConfig::parse(&config.to_string())?]);
        let credentials = configs.credentials(&reference.parse()?, purpose).await?;
        Ok(credentials.login.map(|login| login.user))
    }

    async fn user(config: &Value, reference: &str) -> Result<Option<String>> {
        user_for(Purpose::Push, config, reference).await
    }

    #[tokio::test]
    async fn a_pull_never_sends_the_login_of_another_path() {
        let entry = |user: &str| json!({"username": user, "password": "p"});
        let config =
            json!({"auths": {"a.io/team": entry("team"), "https://b.io/old": entry("url")}});
        for (reference, wanted) in [
            ("a.io/team/image", Some("team")),
            ("a.io/public/image", None),
            ("a.io/teams/image", None),
            ("b.io/image", Some("url")),
        ] {
            let found = user_for(Purpose::Pull, &config, reference).await.unwrap();
            assert_eq!(found.as_deref(), wanted, "{reference}");
        }
    }

    #[tokio::test]
    async fn the_entry_with_the_longest_matching_path_is_used() {
        let entry = |user: &str| json!({"username": user, "password": "p"});
        let auths = json!({
            "https://quay.io/v1/": entry("host"), "quay.io/team": entry("team"),
            "https://index.docker.io/v1/": entry("hub"), "other.io/a": entry("other"),
            "broken.io": {"auth": 5},
        });
        for config in [json!({"auths": auths}), auths] {
            for (reference, wanted) in [
                ("quay.io/team/results", Some("team")),
                ("quay.io/teams/results", Some("host")),
                ("docker.io/team/results", Some("hub")),
                ("other.io/b", Some("other")),
                ("quay.io:8443/team", None),
            ] {
                assert_eq!(user(&config, reference).await.unwrap().as_deref(), wanted);
            }
            let error = user(&config, "broken.io/a").await.unwrap_err();
            assert_eq!(error.exit_code(), 2);
        }
    }

    #[tokio::test]
    async fn a_helper_that_is_not_installed_matters_only_without_an_entry() {
        let config = json!({"credsStore": "not-installed", "auths": {"a.io": {"auth": "YTpi\nCg=="}, "b.io": {}}});
        assert_eq!(user(&config, "a.io/a").await.unwrap().unwrap(), "a");
        let error = user(&config, "b.io/a").await.unwrap_err().to_string();
        assert!(error.contains("docker-credential-not-installed"), "{error}");
    }
}

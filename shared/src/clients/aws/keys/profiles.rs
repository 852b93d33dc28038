//! The profiles in the AWS CLI's two files. aws-config parses them, and we decide what a profile means, because its
//! own provider may ask instance metadata.

use std::env::home_dir;
use std::path::PathBuf;

use aws_config::profile::{self, Profile, ProfileSet};
use aws_types::os_shim_internal::{Env, Fs};
use futures::FutureExt;

use super::Keys;
use super::assume::RoleToAssume;
use super::chain::{Chain, Start};
use super::process::Process;
use super::sso::Sso;
use crate::base::error::{Error, Result, root_cause};
use crate::base::input::{self, MIB};
use crate::base::output::one_line;
use crate::clients::aws::checked_region;

pub(crate) struct Profiles {
    all: ProfileSet,
    /// The profile that a variable names.
    named: Option<String>,
}

struct File {
    path: PathBuf,
    text: String,
}

impl File {
    /// One that does not exist is empty.
    fn read(variable: &str, default: &str) -> Result<Self> {
        let path = input::variable(variable);
        let path = expand_home(path.as_deref().unwrap_or(default));
        let mut text = String::new();
        if path.exists() {
            text = input::read_file(&path, 16 * MIB)?;
        }
        Ok(Self { path, text })
    }
}

fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

#[expect(
    deprecated,
    reason = "the new names are in a crate that only aws-config uses"
)]
fn parse(config: &str, credentials: &str) -> Result<ProfileSet> {
    use profile::profile_file::{ProfileFileKind, ProfileFiles};
    let files = ProfileFiles::builder()
        .with_contents(ProfileFileKind::Config, config)
        .with_contents(ProfileFileKind::Credentials, credentials)
        .build();
    // It is given the text, so it waits for nothing.
    let loaded = profile::load(&Fs::real(), &Env::real(), &files, None).now_or_never();
    let loaded = loaded.ok_or_else(|| Error::failed("cannot be parsed"))?;
    loaded.map_err(|fault| Error::input(one_line(&root_cause(&fault), 200)))
}

impl Profiles {
    /// It may block, since a file may be a pipe.
    pub(crate) fn read() -> Result<Self> {
        let config = File::read("AWS_CONFIG_FILE", "~/.aws/config")?;
        let credentials = File::read("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?;
        // Alone first, so that a fault is laid to the right file.
        parse(&config.text, "").map_err(|error| error.about(config.path.display()))?;
        let all = parse(&config.text, &credentials.text)
            .map_err(|error| error.about(credentials.path.display()))?;
        let named = input::variable("AWS_PROFILE");
        let named = named.or_else(|| input::variable("AWS_DEFAULT_PROFILE"));
        Ok(Self { all, named })
    }

    pub(super) fn selected(&self) -> &str {
        self.named.as_deref().unwrap_or("default")
    }

    pub(crate) fn region(&self) -> Option<String> {
        setting(self.all.get_profile(self.selected())?, "region")
    }

    /// `None` if no profile was named, and the default one holds no login.
    pub(super) fn chain(&self) -> Result<Option<Chain>> {
        let mut name = self.selected().to_owned();
        if self.named.is_none() && self.all.get_profile(&name).is_none() {
            return Ok(None);
        }
        let mut visited = Vec::new();
        let mut roles = Vec::new();
        loop {
            let about = format!("the AWS profile {name:?}");
            let step = self.step(&name, &visited);
            match step.map_err(|error| error.about(&about))? {
                Some(Step::Start(start)) => return Ok(Some(Chain { start, roles })),
                Some(Step::Assume { role, source }) => {
                    roles.insert(0, role);
                    visited.push(name);
                    name = source;
                }
                None if self.named.is_none() && visited.is_empty() => return Ok(None),
                None => {
                    return Err(Error::input(format!(
                        "{about} has no keys, role_arn, credential_process or SSO settings"
                    )));
                }
            }
        }
    }

    /// `visited` has the profiles that led to this one.
    fn step(&self, name: &str, visited: &[String]) -> Result<Option<Step>> {
        let Some(profile) = self.all.get_profile(name) else {
            return Err(Error::input(
                "it is in neither the AWS config file nor the AWS credentials file; list the profiles \
                 with: aws configure list-profiles",
            ));
        };
        // A profile may be its own source, and then holds both a role and the keys that assume it.
        if !visited.is_empty()
            && let Some(keys) = keys_of(profile)?
        {
            return Ok(Some(Step::Start(Start::Keys(keys))));
        }
        if visited.iter().any(|earlier| earlier == name) {
            return Err(Error::input(
                "source_profile leads back to it; end the chain at a profile with a login",
            ));
        }
        if let Some(arn) = setting(profile, "role_arn") {
            return role_step(profile, arn).map(Some);
        }
        Ok(self.start_of(profile)?.map(Step::Start))
    }

    fn start_of(&self, profile: &Profile) -> Result<Option<Start>> {
        if let Some(account_id) = setting(profile, "sso_account_id") {
            return Ok(Some(Start::Sso(self.sso_of(profile, account_id)?)));
        }
        if let Some(keys) = keys_of(profile)? {
            return Ok(Some(Start::Keys(keys)));
        }
        if let Some(line) = setting(profile, "credential_process") {
            return Ok(Some(Start::Process(Process::parse(&line)?)));
        }
        if setting(profile, "login_session").is_some() {
            return Err(unsupported("login_session"));
        }
        Ok(None)
    }

    fn sso_of(&self, profile: &Profile, account_id: String) -> Result<Sso> {
        let session_name = setting(profile, "sso_session");
        let session = session_name.as_ref();
        let session = session.and_then(|name| self.all.sso_session(name));
        let required = |key: &str| {
            let in_session = session.and_then(|session| session.get(key));
            let value = in_session.map(String::from).or(setting(profile, key));
            value.ok_or_else(|| {
                Error::input(format!("{key} is not set; set it with: aws configure sso"))
            })
        };
        Ok(Sso {
            start_url: required("sso_start_url")?,
            region: checked_region(&required("sso_region")?)?,
            role_name: required("sso_role_name")?,
            account_id,
            session_name,
        })
    }
}

/// What one profile says.
enum Step {
    Start(Start),
    Assume { role: RoleToAssume, source: String },
}

fn setting(profile: &Profile, key: &str) -> Option<String> {
    let value = profile.get(key)?.trim();
    (!value.is_empty()).then(|| value.to_owned())
}

fn keys_of(profile: &Profile) -> Result<Option<Keys>> {
    Keys::from_settings(
        [
            "aws_access_key_id",
            "aws_secret_access_key",
            "aws_session_token",
        ],
        |key| setting(profile, key),
    )
}

fn role_step(profile: &Profile, arn: String) -> Result<Step> {
    if setting(profile, "mfa_serial").is_some() {
        return Err(unsupported("mfa_serial"));
    }
    let duration = setting(profile, "duration_seconds").map(|text| text.parse::<u32>());
    let duration_seconds = duration
        .transpose()
        .map_err(|_| Error::input("duration_seconds is not a number; write it like 3600"))?;
    let role = RoleToAssume {
        arn,
        session_name: setting(profile, "role_session_name"),
        external_id: setting(profile, "external_id"),
        duration_seconds,
    };
    if let Some(path) = setting(profile, "web_identity_token_file") {
        let token_file = expand_home(&path);
        return Ok(Step::Start(Start::WebIdentity { role, token_file }));
    }
    let refusal = match setting(profile, "credential_source").as_deref() {
        // Had they been set, they would have come before any profile.
        Some("Environment") => {
            "credential_source is Environment, but AWS_ACCESS_KEY_ID is not set".to_owned()
        }
        Some(other) => format!(
            "credential_source = {other:.40} is refused, because instance and container metadata \
             are never asked; use source_profile or web_identity_token_file"
        ),
        None => match setting(profile, "source_profile") {
            Some(source) => return Ok(Step::Assume { role, source }),
            None => "role_arn needs source_profile or web_identity_token_file".to_owned(),
        },
    };
    Err(Error::input(refusal))
}

fn unsupported(key: &str) -> Error {
    Error::input(format!(
        "{key} is not supported; get keys from the AWS CLI first, with: \
         eval \"$(aws configure export-credentials --format env)\""
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: &str = "aws_access_key_id = id\naws_secret_access_key = key\n";

    fn described(config: &str) -> String {
        let profiles = Profiles {
            all: parse(config, &format!("[user]\n{KEYS}")).unwrap(),
            named: None,
        };
        match profiles.chain() {
            Ok(Some(chain)) => chain.describe(),
            Ok(None) => "no login".into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_profile_leads_to_a_login_or_says_why_not() {
        let role = |source: &str| format!("role_arn = A\nsource_profile = {source}\n");
        let second = "[profile b]\nrole_arn = B\nsource_profile = user";
        for (default, outcome) in [
            ("region = us-east-1".into(), "no login"),
            (role("b") + second, "keys, then B, then A"),
            (role("default") + KEYS, "keys, then A"),
            (role("default"), "leads back to it"),
            (role("nobody"), "\"nobody\": it is in neither"),
            (role("user") + "mfa_serial = 1", "mfa_serial is not"),
            (role("user") + "duration_seconds = 1h", "not a number"),
            ("role_arn = A".into(), "needs source_profile"),
            ("aws_access_key_id = id".into(), "aws_secret_access_key"),
            ("sso_account_id = 1".into(), "sso_start_url is not set"),
            ("credential_process = 'a b' c".into(), "process a b"),
            ("credential_process = 'a".into(), "check its quotes"),
        ] {
            let said = described(&format!("[default]\n{default}"));
            assert!(said.contains(outcome), "{default}: {said}");
        }
    }
}

//! A project file together with its clusters, which only the providers can check.
//! Each key of a cluster is a flag of `run`.

pub(crate) mod schema;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use clap::{Arg, Command};
use serde_json::{Map, Value};

use super::project_file::keys::Setting;
use super::project_file::{NO_CLUSTER, ProjectFile, Source};
use super::providers::{self, ProviderCommands};
use crate::base::error::{Error, Result};
use crate::base::output::{self, listed};
use crate::commands::cli;
use crate::lease::near_names;

pub(crate) const FILE_NAME: &str = "cluster-steps.yaml";
const OTHER_SPELLING: &str = "cluster-steps.yml";
/// The keys with which the commands other than `run` and `up` find a cluster.
const LOGIN_KEYS: [&str; 3] = ["credentials", "region", "namespace"];

pub(crate) struct Project {
    pub(crate) file: ProjectFile,
    /// In the file's order. Only a file that a pipeline's step was given may have none.
    pub(crate) clusters: Vec<ProjectCluster>,
}

pub(crate) struct ProjectCluster {
    source: Rc<Source>,
    pub(crate) name: String,
    pub(crate) provider: ProviderCommands,
    settings: Vec<Setting>,
}

impl Project {
    /// The one in the current folder, or in the nearest above it.
    pub(super) fn find() -> Result<Option<Self>> {
        let Ok(here) = std::env::current_dir() else {
            return Ok(None);
        };
        let mut candidates = here
            .ancestors()
            .flat_map(|folder| [folder.join(FILE_NAME), folder.join(OTHER_SPELLING)]);
        let Some(path) = candidates.find(|path| path.is_file()) else {
            return Ok(None);
        };
        check_owner(&path, &here)?;
        let project = Self::read(&path)?;
        if project.clusters.is_empty() {
            return Err(project.file.source.fault(&["clusters"], NO_CLUSTER));
        }
        Ok(Some(project))
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::of(ProjectFile::read(path)?)
    }

    /// Parses and checks the file's clusters.
    pub(crate) fn of(file: ProjectFile) -> Result<Self> {
        let entries = file.tree["clusters"].as_object().into_iter().flatten();
        let clusters =
            entries.map(|(name, entry)| ProjectCluster::parse(&file.source, name, entry));
        let clusters = clusters.collect::<Result<_>>()?;
        Ok(Self { file, clusters })
    }

    pub(crate) fn cluster(&self, name: &str) -> Result<&ProjectCluster> {
        let found = self.clusters.iter().find(|cluster| cluster.name == name);
        found.ok_or_else(|| {
            let fault = format!(
                "there is no cluster {name:.80?}; it has {}",
                listed(self.file.cluster_names())
            );
            self.file.source.fault(&["clusters"], fault)
        })
    }
}

/// Anyone may put a file in a shared folder such as /tmp, and its `test` is a command.
fn check_owner(path: &Path, here: &Path) -> Result<()> {
    let owner_of = |path: &Path| path.symlink_metadata().map(|found| found.uid()).ok();
    let trusted = [
        Some(0),
        Some(rustix::process::geteuid().as_raw()),
        owner_of(here),
    ];
    if trusted.contains(&owner_of(path)) {
        return Ok(());
    }
    Err(Error::input(format!(
        "{} belongs to another user, so it is not used; put a {FILE_NAME} of your own in this folder",
        path.display()
    )))
}

impl ProjectCluster {
    fn parse(source: &Rc<Source>, name: &str, entry: &Value) -> Result<Self> {
        let provider = Self::provider_of(source, name, entry)?;
        let definition = (provider.run.definition)();
        let mut settings = Vec::new();
        let keys = entry.as_object().into_iter().flatten();
        for (key, value) in keys.filter(|(key, _)| *key != "provider") {
            let place = ["clusters", name, key];
            settings.push(Setting::parse(source, &place, value, &definition)?);
        }
        Ok(Self {
            source: Rc::clone(source),
            name: name.into(),
            provider,
            settings,
        })
    }

    fn provider_of(source: &Source, name: &str, entry: &Value) -> Result<ProviderCommands> {
        let given = entry["provider"].as_str();
        if let Some(provider) = given.and_then(providers::named) {
            return Ok(provider);
        }
        let names = providers::names();
        let choices = names.join(", ");
        if let Some(given) = given {
            let fault = format!("there is no provider {given:.80?}; use one of {choices}");
            let near = near_names(&given.to_lowercase(), names.into_iter());
            return Err(source
                .fault(&["clusters", name, "provider"], fault)
                .with_lines(near));
        }
        let mut keys = entry.as_object().into_iter().flat_map(Map::keys);
        if let Some(key) = keys.find(|key| {
            *key != "provider"
                && near_names(&key.to_lowercase(), ["provider"].into_iter()).is_some()
        }) {
            return Err(source.unknown_key(&["clusters", name, key], &["provider"]));
        }
        Err(source.fault(
            &["clusters", name],
            format!("the cluster {name:.80} needs the key provider, with one of {choices}"),
        ))
    }

    /// By the flags' names.
    pub(super) fn logins(&self) -> BTreeMap<String, String> {
        let logins = self
            .settings
            .iter()
            .filter(|setting| LOGIN_KEYS.contains(&setting.key.as_str()));
        logins
            .filter_map(|setting| Some((setting.key.clone(), setting.values.first()?.clone())))
            .collect()
    }

    /// Its keys as flags of `command`, without those that a `typed` flag beats.
    pub(crate) fn flags_beside(&self, typed: &[String], command: &Command) -> Result<Vec<String>> {
        let typed: Vec<_> = typed
            .iter()
            .filter_map(|word| cli::find_flag(command, word))
            .collect();
        let mut words = Vec::new();
        for setting in &self.settings {
            let Some(flag) = cli::find_flag(command, &format!("--{}", setting.key)) else {
                continue;
            };
            let excludes = |one, other| command.get_arg_conflicts_with(one).contains(&other);
            if typed
                .iter()
                .any(|&typed| typed == flag || excludes(typed, flag) || excludes(flag, typed))
            {
                continue;
            }
            if let Some(path) = setting.input_file.as_ref().filter(|path| !path.exists()) {
                let fault = format!(
                    "{} names {}, which does not exist",
                    setting.key,
                    path.display()
                );
                return Err(self
                    .source
                    .fault(&["clusters", &self.name, &setting.key], fault)
                    .with_lines(near_files(path)));
            }
            words.extend(setting.as_flags());
        }
        let is_given = |flag: &&Arg| {
            typed.contains(flag)
                || words
                    .iter()
                    .any(|word| cli::find_flag(command, word) == Some(flag))
        };
        let mut required = command
            .get_arguments()
            .filter(|flag| flag.is_required_set());
        if let Some(key) = required
            .find(|flag| !is_given(flag))
            .and_then(Arg::get_long)
        {
            let fault = format!("the cluster {:.80} needs the key {key}", self.name);
            return Err(self.source.fault(&["clusters", &self.name], fault));
        }
        Ok(words)
    }
}

fn near_files(missing: &Path) -> Option<String> {
    let entries = output::folder_of(missing).read_dir().ok()?;
    let names: Vec<String> = entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect();
    near_names(
        missing.file_name()?.to_str()?,
        names.iter().map(String::as_str),
    )
}

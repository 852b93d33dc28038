//! From `run [WHICH] …` and `up [WHICH] …` to the command line of one provider, with the project file's keys as flags.

use std::process::ExitCode;

use super::line::{Line, Verb};
use super::project::{FILE_NAME, Project, ProjectCluster};
use super::providers::{self, ProviderCommands};
use super::versions;
use crate::base::error::{Error, Result};
use crate::lease::near_names;

/// What WHICH stands for.
pub(super) struct Choice<'a> {
    pub(super) provider: ProviderCommands,
    pub(super) cluster: Option<&'a ProjectCluster>,
}

impl<'a> Choice<'a> {
    pub(super) fn of_cluster(cluster: &'a ProjectCluster) -> Self {
        Self {
            provider: cluster.provider,
            cluster: Some(cluster),
        }
    }

    pub(super) fn of_provider(provider: ProviderCommands) -> Self {
        Self {
            provider,
            cluster: None,
        }
    }
}

/// A cluster of the file comes before a provider of the same name.
pub(super) fn choose<'a>(which: Option<&str>, project: Option<&'a Project>) -> Result<Choice<'a>> {
    let clusters = project.map_or(&[][..], |project| &project.clusters);
    let is_meant = |cluster: &&ProjectCluster| which.is_none_or(|name| cluster.name == name);
    if let Some(cluster) = clusters.iter().find(is_meant) {
        return Ok(Choice::of_cluster(cluster));
    }
    if let Some(provider) = which.and_then(providers::named) {
        return Ok(Choice::of_provider(provider));
    }

    let mut names = Vec::from_iter(clusters.iter().map(|cluster| cluster.name.as_str()));
    names.extend(providers::names());
    let fault = match which {
        Some(name) => format!("{name:.80?} is neither a provider nor a cluster of {FILE_NAME}"),
        None => format!(
            "there is no {FILE_NAME} in this folder or above it, so say where the cluster comes from"
        ),
    };
    let near = which.and_then(|name| near_names(name, names.iter().copied()));
    Err(Error::input(format!("{fault}; use one of {}", names.join(", "))).with_lines(near))
}

/// `run` or `up` and the words after it, unless they only ask for help.
pub(crate) fn verb_in(arguments: &[String]) -> Option<(Verb, &[String])> {
    let (first, rest) = arguments.split_first()?;
    let verb = [Verb::Run, Verb::Up]
        .into_iter()
        .find(|verb| verb.as_str() == first)?;
    let is_for_help = rest
        .first()
        .is_some_and(|word| word == "-h" || word == "--help");
    (!is_for_help).then_some((verb, rest))
}

/// `words` are those after the verb.
pub(crate) fn main(verb: Verb, words: &[String]) -> Result<ExitCode> {
    let (which, rest) = match words.split_first() {
        Some((first, rest)) if !first.starts_with('-') => (Some(first.as_str()), rest),
        _ => (None, words),
    };
    let dashes = rest.iter().position(|word| word == "--");
    let (typed, command) = rest.split_at(dashes.unwrap_or(rest.len()));
    let wants_help = typed.iter().any(|word| word == "-h" || word == "--help");
    // Help is what someone with a broken file needs.
    let project = match Project::find() {
        Err(_) if wants_help && which.and_then(providers::named).is_some() => None,
        found => found?,
    };
    let choice = choose(which, project.as_ref())?;
    let mut line = Line {
        verb,
        provider: choice.provider,
        flags: Vec::new(),
        command: command.to_vec(),
    };
    if let Some(cluster) = choice.cluster.filter(|_| !wants_help) {
        line.flags = cluster.flags_beside(typed, &(line.entry().definition)())?;
    }
    line.flags.extend_from_slice(typed);
    if let Some(project) = &project {
        let path = project.file.path().display();
        line.flags.push(format!("--project-file={path}"));
    }
    if let Some(cluster) = choice.cluster {
        let name = &cluster.name;
        line.flags.push(format!("--project-cluster={name}"));
    }
    let test = project
        .as_ref()
        .and_then(|project| project.file.test.as_ref());
    if let Some(test) = test.filter(|_| verb == Verb::Run && command.is_empty()) {
        line.flags.push("--project-test".into());
        line.command = [&["--".to_owned()], test.command.as_slice()].concat();
    }

    match versions::listed_in(&line)? {
        Some(versions) => versions.run(),
        None => Ok((line.entry().main)(&line.whole())),
    }
}

//! One key of a cluster or of a setup step in the project file. What it means and takes comes from the definition of its flag.

use std::path::{Component, Path, PathBuf};

use clap::{Arg, ArgAction, Command};
use serde_json::Value;

use super::Source;
use crate::base::error::Result;
use crate::commands::cli;
use crate::commands::terminal::new_cluster::VERSION_FLAGS;

/// A cloned repository's file is not trusted with these.
const ONLY_TYPED: [&str; 6] = [
    "kubeconfig",
    "context",
    "publish-credentials",
    "oci-credentials",
    "plain-http",
    "secrets-from",
];

/// What a flag takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Switch,
    Text,
    Path,
    /// JSON or YAML, as a tree, as text or as `@FILE`.
    Document,
    /// Several values, which the flag takes with commas between them.
    Commas,
    /// Several values, for each of which the flag is repeated.
    Repeated,
}

pub(crate) fn shape_of(flag: &Arg) -> Shape {
    let value_name = flag
        .get_value_names()
        .and_then(|names| names.first())
        .map_or("", |name| name.as_str());
    match (flag.get_action(), value_name) {
        (ArgAction::SetTrue, _) | (_, "BOOL") => Shape::Switch,
        (ArgAction::Append, _) => Shape::Repeated,
        (_, "FILE" | "DIR") => Shape::Path,
        (_, "OBJECT" | "PATCH" | "YAML") => Shape::Document,
        (_, "IDS" | "TAGS" | "NAMES" | "MODES") => Shape::Commas,
        _ if VERSION_FLAGS.contains(&flag.get_long().unwrap_or_default()) => Shape::Commas,
        _ => Shape::Text,
    }
}

/// The flags of `command` that are keys too, each with its name.
pub(crate) fn of(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    let is_key = |(name, flag): &(&str, &Arg)| {
        !flag.is_hide_set() && !ONLY_TYPED.contains(name) && *name != "verbose"
    };
    let flags = command.get_arguments();
    let named = flags.filter_map(|flag| Some((flag.get_long()?, flag)));
    named.filter(is_key)
}

pub(crate) struct Setting {
    pub(crate) key: String,
    /// One for each time that the flag is given.
    pub(crate) values: Vec<String>,
    /// The file that it reads.
    pub(crate) input_file: Option<PathBuf>,
}

impl Setting {
    pub(crate) fn as_flags(&self) -> impl Iterator<Item = String> {
        let flag = |value| format!("--{}={value}", self.key);
        self.values.iter().map(flag)
    }

    /// `place` is the keys that lead to `value`.
    pub(in crate::commands::terminal) fn parse(
        source: &Source,
        place: &[&str],
        value: &Value,
        command: &Command,
    ) -> Result<Self> {
        let key = place.last().copied().unwrap_or_default();
        if ONLY_TYPED.contains(&key) {
            return Err(source.fault(
                place,
                format!("a project's file may not set {key}; whoever runs it can pass --{key}"),
            ));
        }
        let Some((_, flag)) = of(command).find(|(name, _)| *name == key) else {
            let known: Vec<&str> = of(command).map(|(name, _)| name).collect();
            return Err(source.unknown_key(place, &known));
        };
        let mut setting = Self {
            key: key.into(),
            values: Vec::new(),
            input_file: None,
        };
        let filled = match value {
            Value::Null => Ok(()),
            // A patch is the one document whose numbers and booleans must stay what they are.
            Value::Object(_) if key == "request-patch" => {
                setting.fill(flag, &source.resolved(place)?, source.folder())
            }
            _ => setting.fill(flag, value, source.folder()),
        };
        filled.map_err(|fault| source.fault(place, format!("{key}: {fault}")))?;
        Ok(setting)
    }

    fn fill(
        &mut self,
        flag: &Arg,
        value: &Value,
        folder: &Path,
    ) -> std::result::Result<(), String> {
        self.values = match (shape_of(flag), value) {
            (Shape::Switch, Value::String(word)) => vec![switch(word)?.to_string()],
            (Shape::Path, Value::String(text)) => vec![self.path(text, folder)?],
            (Shape::Document, Value::String(text)) => match text.strip_prefix('@') {
                Some(path) => vec![format!("@{}", self.path(path, folder)?)],
                None => vec![text.clone()],
            },
            (Shape::Document, tree) => vec![tree.to_string()],
            (Shape::Repeated, _) => items(value, '=')?,
            (Shape::Commas, _) => vec![items(value, ':')?.join(",")],
            (_, Value::String(text)) => vec![text.clone()],
            _ => return Err("it takes one value, not a list or a map".into()),
        };
        if shape_of(flag) == Shape::Switch {
            return Ok(());
        }
        for value in &self.values {
            if VERSION_FLAGS.contains(&self.key.as_str()) {
                value
                    .split(',')
                    .try_for_each(|version| check(flag, version))?;
            } else {
                check(flag, value)?;
            }
        }
        Ok(())
    }

    /// Relative to the project's folder, wherever the command is run.
    fn path(&mut self, text: &str, folder: &Path) -> std::result::Result<String, String> {
        let home = std::env::home_dir();
        let path = match (text.strip_prefix("~/"), &home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => folder.join(text),
        };
        let is_the_projects = is_inside(&path, folder);
        let holds_home = home.is_some_and(|home| is_inside(&home, folder));
        if self.key == "credentials" {
            if is_the_projects && !holds_home {
                return Err("a project may not bring its own login; name a file outside it, such as ~/rosa.json".into());
            }
        } else if !is_the_projects {
            // Some of these files are published, and the gather folder is written to.
            return Err(format!(
                "{text:.200} is outside the project's folder; move it there, or pass --{}",
                self.key
            ));
        }
        if self.key != "gather" {
            self.input_file = Some(path.clone());
        }
        Ok(path.to_string_lossy().into_owned())
    }
}

/// With links followed, as far as the path exists.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap_or(folder.into());
    path.ancestors()
        .find_map(|existing| {
            let real = existing.canonicalize().ok()?;
            let rest = path.strip_prefix(existing).ok()?;
            Some(
                real.starts_with(&folder)
                    && !rest.components().any(|part| part == Component::ParentDir),
            )
        })
        .unwrap_or(false)
}

fn switch(word: &str) -> std::result::Result<bool, String> {
    match word.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(format!("{word:.80?} is neither true nor false")),
    }
}

/// A map's entries have `joint` between the key and the value.
fn items(value: &Value, joint: char) -> std::result::Result<Vec<String>, String> {
    let text = |item: &Value| {
        item.as_str()
            .map(String::from)
            .ok_or("each item must be one value".to_owned())
    };
    match value {
        Value::Array(list) => list.iter().map(text).collect(),
        Value::Object(map) => map
            .iter()
            .map(|(key, item)| Ok(format!("{key}{joint}{}", text(item)?)))
            .collect(),
        one => Ok(vec![text(one)?]),
    }
}

/// Has the flag's own parser judge the value.
fn check(flag: &Arg, value: &str) -> std::result::Result<(), String> {
    let value = value.trim();
    if value.is_empty() {
        return Ok(());
    }
    let word = format!("--{}={value}", flag.get_long().unwrap_or_default());
    let Err(refusal) = cli::parse_alone(flag, &word) else {
        return Ok(());
    };
    if let Some(cause) = std::error::Error::source(&refusal) {
        return Err(format!("{value:.80?} will not do: {cause}"));
    }
    let choices = flag.get_possible_values();
    let names: Vec<&str> = choices.iter().map(|choice| choice.get_name()).collect();
    let nearest = names
        .iter()
        .min_by_key(|name| strsim::damerau_levenshtein(name, value));
    Err(format!(
        "{value:.80?} is not one of {}; the nearest is {}",
        names.join(", "),
        nearest.unwrap_or(&"none")
    ))
}

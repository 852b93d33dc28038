//! The project file, which says once what a project's tests need. Its clusters are left to `project`, which knows the
//! providers.

pub(super) mod keys;
mod setup;
pub(super) mod steps;
mod test;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::{Map, Value};

use crate::base::error::{Error, Result};
use crate::base::input::document::{self, Scalars};
use crate::base::input::{self, KIB};
use crate::base::output::{self, listed};
use crate::lease::near_names;
pub(crate) use test::Test;

const SIZE_LIMIT: usize = 256 * KIB;
const TOP_KEYS: [&str; 3] = ["clusters", "setup", "test"];
pub(super) const NO_CLUSTER: &str =
    "it needs a cluster, as in clusters: {laptop: {provider: kind}}";

pub(crate) struct ProjectFile {
    pub(super) source: Rc<Source>,
    pub(crate) test: Option<Test>,
    /// The whole file. Its setup list is parsed when it is needed, so that a mistake in it does not keep anyone from
    /// releasing a cluster.
    pub(super) tree: Value,
}

/// The file as it was read.
pub(super) struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    fn folder(&self) -> &Path {
        output::folder_of(&self.path)
    }

    /// `keys` lead from the top of the file to what is wrong.
    pub(super) fn fault(&self, keys: &[&str], message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.place(keys)))
    }

    fn place(&self, keys: &[&str]) -> String {
        let line = document::line_of(&self.text, keys).unwrap_or(1);
        format!("{}, line {line}", self.path.display())
    }

    /// What `keys` lead to, with its numbers and booleans as such and not as text.
    fn resolved(&self, keys: &[&str]) -> Result<Value> {
        let tree = document::parse(&self.text, Scalars::Resolved)?;
        Ok(follow(&tree, keys).clone())
    }

    /// `keys` lead to `map`.
    fn check_keys(&self, keys: &[&str], map: &Map<String, Value>, known: &[&str]) -> Result<()> {
        match map.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.unknown_key(&[keys, &[key.as_str()]].concat(), known)),
            None => Ok(()),
        }
    }

    pub(super) fn unknown_key(&self, keys: &[&str], known: &[&str]) -> Error {
        let known = known.iter().copied();
        let key = keys.last().unwrap_or(&"");
        let spelled_as_a_flag = key.trim_start_matches('-').to_lowercase().replace('_', "-");
        let advice = near_names(&spelled_as_a_flag, known.clone());
        let advice = advice.unwrap_or_else(|| format!("The keys here are {}.", listed(known)));
        self.fault(keys, format!("there is no key {key:.80?}"))
            .with_line(advice)
    }
}

fn follow<'a>(tree: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(tree, |tree, key| &tree[key])
}

impl ProjectFile {
    /// A project file, or only its setup list.
    pub(super) fn read(path: &Path) -> Result<Self> {
        Self::of_text(Self::text_of(path)?, path)
    }

    pub(crate) fn text_of(path: &Path) -> Result<String> {
        input::read_file(path, SIZE_LIMIT)
    }

    /// `path` is what messages call it, and its folder is the project's.
    pub(crate) fn of_text(text: String, path: &Path) -> Result<Self> {
        let in_file = |error: Error| error.about(path.display());
        input::within(text.len(), SIZE_LIMIT).map_err(in_file)?;
        let tree = document::parse(&text, Scalars::AsTyped).map_err(in_file)?;
        let source = Rc::new(Source {
            path: path.into(),
            text,
        });
        match &tree {
            Value::Array(_) => {}
            Value::Object(keys) => source.check_keys(&[], keys, &TOP_KEYS)?,
            _ => return Err(source.fault(&[], format!("{NO_CLUSTER}, or a list of setup steps"))),
        }
        let test = Test::parse(&source, &tree["test"])?;
        Ok(Self { source, test, tree })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.source.folder()
    }

    pub(super) fn cluster_names(&self) -> Vec<&str> {
        let clusters = self.tree["clusters"].as_object().into_iter();
        clusters.flat_map(Map::keys).map(String::as_str).collect()
    }

    pub(super) fn path(&self) -> &Path {
        &self.source.path
    }
}

//! Learns the values that a push hides.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{Error, Result};
use crate::base::input::{self, MIB};
use crate::base::output::redact;
use crate::base::redaction::KnownValues;

/// Several times what a Secret can hold.
const LARGEST_FILE: usize = 4 * MIB;

/// What the step was given: the credentials in its environment, its docker configs and its kubeconfig.
pub(super) fn learn_own(known: &mut KnownValues, docker_configs: Vec<PathBuf>) {
    redact::add_own_credentials(known);
    let kubeconfigs = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let paths = std::env::split_paths(&kubeconfigs).chain(docker_configs);
    // A pipe can be read only once. And a push needs no kubeconfig, so one that is gone is no fault.
    for path in paths.filter(|path| path.is_file()) {
        if let Err(error) = learn_file(known, &path) {
            tracing::warn!("its credentials are hidden only by their form: {error}");
        }
    }
}

/// Learns from a file, or from each file in a folder.
pub(super) fn learn_from(known: &mut KnownValues, path: &Path) -> Result<()> {
    let mut learnt = KnownValues::default();
    // The keys of a mounted Secret are links into folders whose names start with two dots.
    let entries = WalkDir::new(path).follow_links(true).into_iter();
    let is_listed = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"..")
    };
    for entry in entries.filter_entry(is_listed) {
        let entry =
            entry.map_err(|error| unreadable(path).caused_by(std::io::Error::from(error)))?;
        if !entry.file_type().is_dir() {
            learn_file(&mut learnt, entry.path())?;
        }
    }
    let path = path.display();
    if learnt.is_empty() {
        tracing::warn!(
            "{path} has no value that looks like a credential, so none is hidden for it"
        );
    }
    let had_overflowed = known.has_overflowed();
    known.merge(&learnt);
    if known.has_overflowed() && !had_overflowed {
        return Err(Error::input(format!(
            "{path} brings the values to hide past the limit of 50,000 values or 8 MiB"
        )));
    }
    Ok(())
}

fn learn_file(known: &mut KnownValues, path: &Path) -> Result<()> {
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut content))
        .map_err(|error| unreadable(path).caused_by(error))?;
    input::within(content.len(), LARGEST_FILE).map_err(|error| error.about(path.display()))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    known.add_entry(&name, &content);
    Ok(())
}

fn unreadable(path: &Path) -> Error {
    Error::input(format!(
        "cannot read the values to hide in {}",
        path.display()
    ))
}

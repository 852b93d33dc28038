//! A run of `kind create cluster` that this process began.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use secrecy::SecretString;
use tokio::process::Child;
use tokio::time::timeout;
use walkdir::WalkDir;

use super::folder::ClusterFolder;
use super::kind_program;
use super::store::{Store, make_private_folder};
use super::stored::Stored;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{self, MIB};
use crate::base::output::{log, one_line, redact};
use crate::base::redaction::{KnownValues, Redactor};

const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const EXPORT_LIMIT: Duration = Duration::from_secs(60);
const FAILURES_KEPT: usize = 5;
/// kind prints this once it has checked its config and the name.
const FIRST_WORDS_OF_WORK: &str = "Creating cluster";

/// Dropping it kills kind, and only kind: `labeller.sh` sees a container that is being made to its end.
pub(super) struct Start {
    kind: Child,
    folder: ClusterFolder,
    /// While this is open, the cluster counts as starting.
    _log: File,
}

impl Start {
    /// Returns when kind has accepted the request. After an error it has made nothing.
    pub(super) async fn begin(stored: &Stored, store: &Store, log: File) -> Result<Self> {
        let mut start = Self {
            kind: kind_program::spawn_create(stored, store, &log)?,
            folder: store.folder(stored),
            _log: log,
        };
        loop {
            let has_ended = start.has_ended().await;
            if start.printed().contains(FIRST_WORDS_OF_WORK)
                || has_ended.map_err(Error::into_input)?
            {
                return Ok(start);
            }
        }
    }

    /// Waits for kind, and returns the kubeconfig.
    pub(super) async fn finish(&mut self) -> Result<SecretString> {
        while !self.has_ended().await? {
            if let Some(step) = current_step(&self.printed()) {
                log::set_status(&format!("kind: {step}"));
            }
        }
        let path = self.folder.kubeconfig();
        let kubeconfig = input::read_file(&path, MIB)
            .map_err(|error| Error::failed("kind left no kubeconfig").caused_by(error))?;
        // kind can print it again, so no credential need lie here.
        let _ = fs::remove_file(path);
        Ok(kubeconfig.into())
    }

    /// Waits for a moment. It fails if kind has.
    async fn has_ended(&mut self) -> Result<bool> {
        let Ok(status) = timeout(LOOK_INTERVAL, self.kind.wait()).await else {
            return Ok(false);
        };
        let status =
            status.map_err(|error| Error::failed("cannot wait for kind").caused_by(error))?;
        if status.success() {
            return Ok(true);
        }
        let cause = cause_in(&self.printed()).unwrap_or_else(|| status.to_string());
        Err(Error::failed(format!("kind failed: {cause}")))
    }

    fn printed(&self) -> String {
        let bytes = fs::read(self.folder.create_log()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// From a line such as " • Preparing nodes 📦  ...".
fn current_step(printed: &str) -> Option<String> {
    let step = printed
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix(" • "))?;
    let words: String = step.chars().filter(char::is_ascii).collect();
    Some(words.trim_end_matches(['.', ' ']).to_owned())
}

/// kind's error, and the gist of what the command that failed printed. The command itself is left out, since it may
/// hold a proxy's password.
fn cause_in(printed: &str) -> Option<String> {
    let (_, report) = printed.split_once("ERROR: ")?;
    let (error, output) = report
        .split_once("Command Output: ")
        .unwrap_or((report, ""));
    let error = error.split("command \"").next().unwrap_or(error);
    let mut lines = output.lines().rev().filter(|line| !line.trim().is_empty());
    let is_error = |line: &&str| line.starts_with("error") || line.contains("Error");
    let gist = lines.clone().find(is_error).or_else(|| lines.next());
    let cause = format!("{error} {}", gist.unwrap_or_default());
    Some(one_line(&redactor().redact_text(&cause).content, 800))
}

/// The nodes get our environment's proxy, and kubeadm prints its token.
fn redactor() -> Redactor {
    let mut known = KnownValues::default();
    redact::add_own_credentials(&mut known);
    known.redactor()
}

/// Saves what kind printed and the nodes' logs, without credentials. Returns a line that says where, or why not.
pub(super) async fn save_logs(stored: &Stored, store: &Store, cx: &Context) -> String {
    let name = format!(
        "{}_{}",
        stored.created.strftime("%Y%m%dT%H%M%SZ"),
        stored.name
    );
    let folder = store.logs().join(name);
    if let Err(error) = make_private_folder(&folder) {
        return format!("kind's logs were not saved: {}", error.cause());
    }
    let redactor = redactor();
    let printed = store.folder(stored).create_log();
    let _ = copy_redacted(&printed, &folder.join("kind-create.log"), &redactor);
    let nodes = stored.engine.containers(&stored.label(), cx).await;
    if nodes.is_ok_and(|nodes| !nodes.is_empty()) {
        log::set_status("saving kind's logs");
        if let Err(error) = save_node_logs(stored, &folder, &redactor).await {
            tracing::warn!("the nodes' logs were not all saved: {error}");
        }
    }
    remove_old_logs(&store.logs());
    format!("kind's logs are in {}", folder.display())
}

async fn save_node_logs(stored: &Stored, folder: &Path, redactor: &Redactor) -> io::Result<()> {
    // It goes when it is dropped, so a signal leaves no unsearched file either.
    let raw = tempfile::tempdir_in(folder)?;
    // It fails if any part does, which on a broken node is usual, and keeps the other parts.
    let outcome = timeout(EXPORT_LIMIT, kind_program::export_logs(stored, raw.path())).await;
    tracing::debug!("kind export logs: {outcome:?}");
    for entry in WalkDir::new(raw.path()).into_iter().flatten() {
        if entry.file_type().is_file()
            && let Ok(name) = entry.path().strip_prefix(raw.path())
        {
            copy_redacted(entry.path(), &folder.join(name), redactor)?;
        }
    }
    Ok(())
}

fn copy_redacted(from: &Path, to: &Path, redactor: &Redactor) -> io::Result<()> {
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    redactor
        .copy(File::open(from)?, File::create(to)?)
        .map(drop)
}

fn remove_old_logs(logs: &Path) {
    let entries = fs::read_dir(logs).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.sort();
    for old in folders.iter().rev().skip(FAILURES_KEPT) {
        let _ = fs::remove_dir_all(old);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_has_the_gist_and_not_the_command() {
        for (printed, expected) in [
            (
                "ERROR: failed to create cluster: yaml: unmarshal errors:\n  line 3: field nods not found\n",
                "failed to create cluster: yaml: unmarshal errors: line 3: field nods not found",
            ),
            (
                "ERROR: failed to create cluster: command \"docker run -e HTTP_PROXY=me:pw@proxy\" failed\n\n\
                 Command Output: 0a1b\ndocker: Error response from daemon: port is taken\nSee the help.\n",
                "failed to create cluster: docker: Error response from daemon: port is taken",
            ),
            (
                "ERROR: failed to init node: command \"docker exec\" failed\nCommand Output: one\ntwo\n\n",
                "failed to init node: two",
            ),
            (
                "ERROR: failed to pull: command \"docker pull\" failed\nCommand Output: no answer from http://me:Xk29fjq8Lm@proxy:3128\n",
                "failed to pull: no answer from http://me:[hidden]@proxy:3128",
            ),
        ] {
            assert_eq!(cause_in(printed).unwrap(), expected);
        }
        assert_eq!(cause_in("Creating cluster"), None);
    }

    #[test]
    fn the_step_is_the_last_that_began() {
        let printed = " • Preparing nodes 📦   ...\n ✓ Preparing nodes 📦\n • Starting control-plane 🕹️  ...\n";
        assert_eq!(current_step(printed).unwrap(), "Starting control-plane");
    }
}

//! A test command in a pipeline's pod, and the publishing of what it leaves.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tokio::process::Command;
use walkdir::WalkDir;

use super::evidence::{Artifact, warn};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::{self, MIB, Span};
use crate::base::output::{cannot_write, folder_of, log, redact};
use crate::base::process::run_filtered;
use crate::base::redaction::KnownValues;
use crate::clients::k8s::{Kube, secret};
use crate::cluster::gather;
use crate::publish;
use crate::testing::{ARTIFACT_VARIABLE, Reports, TestVerdict};

const SECRETS_LIMIT: Span = Span::seconds(60);
const TRUST_CHECKOUT: [(&str, &str); 3] = [
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "safe.directory"),
    ("GIT_CONFIG_VALUE_0", "*"),
];

pub(crate) struct PodTests {
    /// Never empty.
    pub(crate) command: Vec<String>,
    /// Where the command starts.
    pub(crate) folder: PathBuf,
    pub(crate) junit: Vec<String>,
    pub(crate) kubeconfig: PathBuf,
    pub(crate) artifacts: PathBuf,
}

impl PodTests {
    /// The deadline of `cx` is the command's.
    pub(crate) async fn run(&self, cx: &Context) -> Result<TestVerdict> {
        let (program, arguments) = self
            .command
            .split_first()
            .ok_or(Error::input("there is no command"))?;
        // All that is in it is opened to everyone, so it must not be a folder that has other things.
        fs::create_dir(&self.artifacts)
            .map_err(|error| cannot_write(&self.artifacts, error).into_input())?;
        let text = input::read_file(&self.kubeconfig, MIB)?;
        let known = values_to_hide(&text, cx).await?;
        let saved = saved_values(&self.kubeconfig);
        fs::write(&saved, known.to_saved()).map_err(|error| cannot_write(&saved, error))?;
        open_to_all(&saved);
        let redactor = known.redactor();
        let reports = Reports::expect(&self.folder, &self.junit, Some(&self.artifacts))?;

        let kubeconfig = self.own_kubeconfig(&text)?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("PWD", &self.folder)
            .env("KUBECONFIG", kubeconfig.path())
            .env(ARTIFACT_VARIABLE, &self.artifacts);
        // git refuses a checkout that another user has made, and `go build` then fails too.
        if std::env::var_os("GIT_CONFIG_COUNT").is_none() {
            command.envs(TRUST_CHECKOUT);
        }
        let running = async {
            log::set_quiet_status("the tests were still running");
            let ended = run_filtered(command, &redactor).await;
            ended.map_err(|error| {
                Error::input(format!("cannot run {program:.200?} in this image")).caused_by(error)
            })
        };
        let complaint = match cx.restarted().run(running).await {
            Ok(0) => None,
            Ok(code) => Some(format!("{program} exited with {code}")),
            Err(error) if error.kind == Kind::TimedOut => Some(error.cause()),
            Err(error) => return Err(error),
        };
        let verdict = TestVerdict::reach(&reports, complaint.as_deref(), &redactor);
        self.keep_reports(&verdict.reports);
        open_to_all(&self.artifacts);
        Ok(verdict)
    }

    /// A copy that the tests may change, as `oc project` does. The original is another user's.
    fn own_kubeconfig(&self, text: &str) -> Result<NamedTempFile> {
        let folder = folder_of(&self.kubeconfig);
        let copy = NamedTempFile::with_prefix_in("kubeconfig-", folder);
        let written = copy.and_then(|copy| fs::write(&copy, text).map(|()| copy));
        written.map_err(|error| cannot_write(folder, error))
    }

    /// Puts the reports that were written elsewhere among the artifacts.
    fn keep_reports(&self, reports: &[PathBuf]) {
        let artifacts = self
            .artifacts
            .canonicalize()
            .unwrap_or(self.artifacts.clone());
        let elsewhere = reports
            .iter()
            .filter(|report| !report.starts_with(&artifacts));
        for (number, report) in (1..).zip(elsewhere) {
            let name = report.file_name().unwrap_or_default().display();
            if let Err(error) = fs::copy(report, artifacts.join(format!("junit-{number}-{name}"))) {
                tracing::warn!("{} is not among the artifacts: {error}", report.display());
            }
        }
    }
}

/// Each step of a Task may run as another user. The folder is the pod's own, so nobody else gains by this.
pub(crate) fn open_to_all(folder: &Path) {
    let entries = WalkDir::new(folder).into_iter().flatten();
    for entry in entries.filter(|entry| !entry.path_is_symlink()) {
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        let mode = metadata.permissions().mode();
        let added = if metadata.is_dir() || mode & 0o100 != 0 {
            0o777
        } else {
            0o666
        };
        // What belongs to another step is as that step has left it.
        let _ = fs::set_permissions(entry.path(), fs::Permissions::from_mode(mode | added));
    }
}

/// The tests may delete a Secret whose value is in their artifacts. So what was known before them is kept for the push,
/// beside the kubeconfig, which opens all of it anyway.
fn saved_values(kubeconfig: &Path) -> PathBuf {
    kubeconfig.with_added_extension("values")
}

/// The credentials of this process, of the kubeconfig, and of the cluster's Secrets.
async fn values_to_hide(kubeconfig: &str, cx: &Context) -> Result<KnownValues> {
    let cx = &cx.with_timeout(SECRETS_LIMIT);
    let kube = cx.run(Kube::from_kubeconfig(kubeconfig, cx)).await?;
    let mut known = gather::values_of_secrets(&kube, cx).await?;
    known.add_entry(secret::KUBECONFIG, kubeconfig.as_bytes());
    redact::add_own_credentials(&mut known);
    Ok(known)
}

/// A push that fails is only a warning, since the tests' verdict stands. A signal is passed on.
pub(crate) async fn push_artifacts(
    folder: &Path,
    kubeconfig: &Path,
    artifact: &Artifact,
    cx: &Context,
) -> Result<()> {
    let push = async {
        let mut known = values_to_hide(&input::read_file(kubeconfig, MIB)?, cx).await?;
        known.add_saved(&input::read_file(&saved_values(kubeconfig), 16 * MIB)?);
        let mut destination = artifact.destination()?;
        destination.known = known;
        let cx = cx.restarted();
        cx.run(publish::push_folder(folder, &destination, &cx))
            .await
    };
    let pushed = push.await;
    pushed.or_else(|error| warn("the artifacts were not pushed", error))
}

//! GitHub Actions and GitLab CI: which job we are in, and on GitHub its masks and its step summary.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::FileTypeExt;

use secrecy::{ExposeSecret, SecretString};

use crate::base::error::Result;
use crate::base::input::variable;
use crate::base::output::{one_line, redact};
use crate::base::process;
use crate::clients::k8s::kubeconfig;
use crate::providers::ProviderName;

/// The fields of a kubeconfig's user that let someone in.
const CREDENTIAL_FIELDS: [&str; 3] = ["token", "password", "client-key-data"];
/// GitHub takes 1 MiB for all that a step adds.
const LONGEST_DETAILS: usize = 20_000;

fn is_github() -> bool {
    variable("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The address of the job's page.
pub(super) fn job() -> Option<String> {
    if !is_github() {
        return variable("GITLAB_CI").and(variable("CI_JOB_URL"));
    }
    let server = variable("GITHUB_SERVER_URL")?;
    let repository = variable("GITHUB_REPOSITORY")?;
    let run = variable("GITHUB_RUN_ID")?;
    let job = variable("GITHUB_JOB")?;
    Some(format!("{server}/{repository}/actions/runs/{run}#{job}"))
}

/// Has GitHub hide the kubeconfig's credentials in the rest of the job's log. The runner swallows these lines.
pub(crate) fn mask(config: &SecretString) {
    let Some(mut runner) = pipe_to_runner() else {
        return;
    };
    let config = kubeconfig::parse(config.expose_secret()).unwrap_or_default();
    let users = config["users"].as_array().into_iter().flatten();
    for user in users {
        for value in CREDENTIAL_FIELDS
            .iter()
            .filter_map(|field| user["user"][field].as_str())
        {
            let escaped = value
                .replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A");
            // A runner that has gone has no log to hide anything in.
            let _ = runner.write_all(format!("::add-mask::{escaped}\n").as_bytes());
        }
    }
}

/// The stderr of the step's first process, which only Linux shows. Our own may lead to a file, as through `tee`, and
/// the file would keep the credentials.
fn pipe_to_runner() -> Option<File> {
    // Each step has a summary file of its own.
    let mark = format!(
        "GITHUB_STEP_SUMMARY={}",
        variable("GITHUB_STEP_SUMMARY").filter(|_| is_github())?
    );
    let is_of_this_step = |pid: &i32| {
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables
            .split(|byte| *byte == 0)
            .any(|entry| entry == mark.as_bytes())
    };
    let first = process::lineage()
        .into_iter()
        .take_while(is_of_this_step)
        .last()?;
    let path = format!("/proc/{first}/fd/2");
    if !fs::metadata(&path).ok()?.file_type().is_fifo() {
        return None;
    }
    OpenOptions::new().write(true).open(path).ok()
}

pub(super) fn summarize_run(
    command: &str,
    cluster: &str,
    provider: ProviderName,
    outcome: &Result<()>,
) {
    let verdict = if outcome.is_ok() { "passed" } else { "failed" };
    let heading = format!(
        "{} {verdict} on {cluster} ({})",
        one_line(command, 200),
        provider.as_str()
    );
    let details = outcome.as_ref().err().map(ToString::to_string);
    summarize(&heading, &details.unwrap_or_default());
}

/// Adds to the summary on the job's page, if there is one.
pub(super) fn summarize(heading: &str, details: &str) {
    let Some(path) = variable("GITHUB_STEP_SUMMARY").filter(|_| is_github()) else {
        return;
    };
    let mut text = format!(
        "### {}\n\n",
        heading.replace(['<', '>', '`', '[', '*'], " ")
    );
    // Before the cut, which could leave a part of a credential unrecognised.
    let details = redact::scrub(details);
    // Indented, it is shown as it is, whatever a server has put in it.
    for line in format!("{details:.LONGEST_DETAILS$}").lines() {
        text += &format!("    {line}\n");
    }
    let file = OpenOptions::new().create(true).append(true).open(&path);
    if let Err(error) = file.and_then(|mut file| writeln!(file, "{text}")) {
        tracing::warn!("cannot write the step summary {path}: {error}");
    }
}

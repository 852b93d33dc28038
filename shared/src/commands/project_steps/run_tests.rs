//! `cluster-steps run-tests`.

use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{self, Span};
use crate::base::output;
use crate::commands::results::{self, Results, TEST_OUTPUT};
use crate::commands::terminal::project::Project;
use crate::commands::terminal::project_file::Test;
use crate::testing::Outcome;
use crate::workflows::pod_tests::PodTests;

const EXAMPLE: &str = "Example:
  cluster-steps run-tests --kubeconfig demo.kubeconfig --artifacts-dir /workspace/artifacts -- make e2e";

/// Run a test command in a pod, and judge it by its exit code and its JUnit reports.
///
/// The command gets KUBECONFIG and ARTIFACT_DIR, and credentials in its output are hidden. Results: TEST_OUTPUT,
/// failureCause.
#[derive(clap::Parser)]
#[command(name = "run-tests", after_help = EXAMPLE)]
pub(crate) struct Args {
    /// The cluster's kubeconfig
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// The folder for what the command leaves, which must not exist yet; any JUnit report in it counts
    #[arg(long, value_name = "DIR")]
    artifacts_dir: PathBuf,
    /// A script for the shell, in place of a command
    #[arg(long, value_name = "TEXT", conflicts_with = "command")]
    script: Option<String>,
    /// The project file whose test is run if there is no command; in a checkout, the command starts beside it
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,
    /// The folder that has the checkout, if there is one
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
    /// Where else the command writes JUnit reports, comma-separated; each may have *
    #[arg(long, value_name = "PATTERNS")]
    junit: Option<String>,
    /// End the command after this long
    #[arg(long, value_name = "DURATION", default_value = "100m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    results: Results,
    /// The command and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub(crate) async fn run_tests(options: Args, cx: Context) -> Result<()> {
    options.results.prepare(&[TEST_OUTPUT])?;
    let verdict = options
        .tests()?
        .run(&cx.with_timeout(options.timeout))
        .await?;
    let result = match verdict.outcome {
        Outcome::Passed => "SUCCESS",
        Outcome::Skipped => "SKIPPED",
        Outcome::Failed => "FAILURE",
        Outcome::Unproven => "ERROR",
    };
    let test_output =
        results::test_output(result, verdict.passed, verdict.failed, &verdict.summary);
    options.results.set(TEST_OUTPUT, &test_output)?;
    if verdict.is_good() {
        return Ok(());
    }
    Err(Error::failed(format!(
        "the tests did not pass: {}",
        verdict.summary
    )))
}

impl Args {
    fn tests(&self) -> Result<PodTests> {
        let mut test = self.test()?;
        if let Some(patterns) = &self.junit {
            test.junit = input::items(patterns).map(String::from).collect();
        }
        let is_checked_out = self
            .checkout
            .as_ref()
            .is_some_and(|folder| folder.join(".git").exists());
        let folder = match &self.project {
            Some(file) if is_checked_out => output::folder_of(file).into(),
            _ => PathBuf::from("."),
        };
        let absolute = |path| std::path::absolute(path).map_err(Error::input);
        Ok(PodTests {
            command: test.command,
            folder: absolute(&folder)?,
            junit: test.junit,
            kubeconfig: absolute(&self.kubeconfig)?,
            artifacts: absolute(&self.artifacts_dir)?,
        })
    }

    fn test(&self) -> Result<Test> {
        let command = match &self.script {
            Some(script) => Test::words_for(script).map_err(Error::input)?,
            None => self.command.clone(),
        };
        if !command.is_empty() {
            return Ok(Test {
                command,
                ..Test::default()
            });
        }
        let file = self.project.as_deref().filter(|file| file.exists());
        let test = file
            .map(Project::read)
            .transpose()?
            .and_then(|project| project.file.test);
        test.ok_or_else(|| {
            Error::input(
                "there is no test to run; give a command, a script, or a project file that has one",
            )
        })
    }
}

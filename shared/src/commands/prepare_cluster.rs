//! `prepare-cluster`.

use std::path::{Path, PathBuf};

use super::flags::KubeFlags;
use super::flags::setup::SourceFlags;
use super::results::{self, Results, TEST_OUTPUT};
use super::terminal::project::Project;
use super::terminal::project_file::ProjectFile;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{Name, Span};
use crate::setup::Plan;

const EXAMPLE: &str = "Example:
  prepare-cluster --kubeconfig demo.kubeconfig --setup setup.yaml";

/// Carry out a setup list on a cluster: install operators, apply objects, and wait for them.
///
/// The whole list is checked before its first step, and each step has a timeout of its own. It can be run twice.
/// Results: TEST_OUTPUT, failureCause.
#[derive(clap::Parser)]
#[command(name = "prepare-cluster", after_help = EXAMPLE)]
pub(super) struct Args {
    /// A project file, or a file with only its setup list
    #[arg(long, value_name = "FILE", required_unless_present = "setup_text")]
    setup: Option<PathBuf>,
    /// The same as text, for a Task's param; its paths start from the current folder
    #[arg(long, value_name = "YAML", conflicts_with = "setup")]
    setup_text: Option<String>,
    /// Which of the file's clusters this is, if some steps are only for some
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Prepare the cluster whose kubeconfig is in this Secret; the list may copy the Secrets beside it
    #[arg(long, value_name = "NAME")]
    secret_ref: Option<Name>,
    /// Check the list and read all that it names, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Give up on the whole list after this long
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    kube: KubeFlags,
}

pub(super) async fn prepare(options: Args, cx: Context) -> Result<()> {
    options.results.prepare(&[TEST_OUTPUT])?;
    // The result is written after a signal too.
    let _cleanup = cx.signals().allow_cleanup();
    let outcome = options.prepare(&cx.with_timeout(options.timeout)).await;
    let test_output = results::test_output_of(&outcome, "The cluster is prepared");
    outcome.and(options.results.set(TEST_OUTPUT, &test_output))
}

impl Args {
    async fn prepare(&self, cx: &Context) -> Result<()> {
        let project = Project::of(self.project_file(cx).await?)?;
        match &self.cluster {
            Some(name) if !project.clusters.is_empty() => drop(project.cluster(name)?),
            None if project.file.has_limited_steps() => {
                return Err(Error::input(
                    "some steps are only for some clusters, so say which this is with --cluster",
                ));
            }
            _ => {}
        }
        let steps = project
            .file
            .steps_for(self.cluster.as_deref(), &self.sources.access())?;
        let home = self.secret_ref.is_some().then(|| self.kube.source());
        let plan = Plan::new(steps, &self.sources.sources(home), cx).await?;
        if plan.is_empty() {
            tracing::info!("There is no setup step for this cluster");
            return Ok(());
        }
        if self.dry_run {
            tracing::info!("The setup list is in order");
            return Ok(());
        }
        let connection = self.kube.connect(self.secret_ref.as_deref(), cx);
        let kube = cx.run(connection).await?;
        tracing::info!("Preparing {}", kube.server());
        plan.carry_out(&kube, cx).await
    }

    async fn project_file(&self, cx: &Context) -> Result<ProjectFile> {
        let Some(path) = self.setup.clone() else {
            let text = self.setup_text.clone().unwrap_or_default();
            return ProjectFile::of_text(text, Path::new("--setup-text"));
        };
        let read = {
            let path = path.clone();
            move || ProjectFile::text_of(&path)
        };
        ProjectFile::of_text(cx.run(cx.blocking("the setup list", read)).await?, &path)
    }
}

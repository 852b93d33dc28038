//! The flags of `run` and `up` that say what is done to the cluster before it is used.

use std::path::PathBuf;

use super::project_file::ProjectFile;
use super::project_file::steps::operator_of_image;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::clients::registry::Reference;
use crate::commands::flags::setup::SourceFlags;
use crate::setup::{Action, Plan};

#[derive(clap::Args)]
pub(super) struct SetupFlags {
    /// Install the operator of this catalog or bundle; may be repeated
    #[arg(long, value_name = "IMAGE")]
    operator: Vec<Reference>,
    /// Leave out the project file's setup list
    #[arg(long)]
    no_setup: bool,
    #[command(flatten)]
    sources: SourceFlags,
    /// The project file that was found.
    #[arg(long, hide = true)]
    project_file: Option<PathBuf>,
    /// Which of its clusters this is.
    #[arg(long, hide = true)]
    project_cluster: Option<String>,
}

impl SetupFlags {
    pub(super) fn read_project_file(&self) -> Result<Option<ProjectFile>> {
        self.project_file
            .as_deref()
            .map(ProjectFile::read)
            .transpose()
    }

    pub(super) fn snapshot(&self) -> Option<&str> {
        self.sources.snapshot.as_deref()
    }

    pub(super) async fn plan(&self, cx: &Context) -> Result<Plan> {
        let access = &self.sources.access();
        let mut steps = match self.read_project_file()? {
            Some(project) if !self.no_setup => {
                project.steps_for(self.project_cluster.as_deref(), access)?
            }
            _ => Vec::new(),
        };
        for image in &self.operator {
            steps.push(operator_of_image(image, access)?);
        }
        // A person's run is seldom about a Snapshot.
        if self.sources.snapshot.is_none() {
            for step in steps.extract_if(.., |step| matches!(step.action, Action::Images(_))) {
                tracing::warn!(
                    "{} is left out, since there is no --snapshot to compare with",
                    step.name
                );
            }
        }
        Plan::new(steps, &self.sources.sources(None), cx).await
    }
}

//! The flags with which a teardown first saves and publishes the state of a run that did not succeed.
//!
//! This is part of the teardown's own process, so that a cancellation in the middle of it still gives the cluster back.

use std::path::{Path, PathBuf};

use super::cluster_source::ClusterSource;
use super::registry::ArtifactFlags;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{MIB, Span};
use crate::cluster::gather;
use crate::publish;

pub(crate) const GATHER_TIMEOUT: Span = Span::seconds(5 * 60);
pub(crate) const GATHER_LIMIT: usize = 500 * MIB;
const PUSH_TIMEOUT: Span = Span::seconds(5 * 60);

#[derive(clap::Args)]
#[command(next_help_heading = "Debugging options")]
pub(crate) struct Evidence {
    /// With --oci-container, and unless the run succeeded: gather the cluster's state into this folder, and push it
    #[arg(long, value_name = "DIR", default_value = "artifacts")]
    artifacts_dir: PathBuf,
    #[command(flatten)]
    artifact: ArtifactFlags,
}

impl Evidence {
    /// Whatever goes wrong is a warning, since the release must follow. Only a signal is passed on.
    pub(crate) async fn save(&self, source: &ClusterSource, cx: &Context) -> Result<()> {
        let destination = match self.artifact.destination() {
            Ok(Some(destination)) => destination,
            Ok(None) => return Ok(()),
            Err(error) => return warn("nothing is gathered", error),
        };
        let folder = self.artifacts_dir.join("cluster-artifacts");
        if let Err(error) = gather_into(&folder, source, &cx.with_timeout(GATHER_TIMEOUT)).await {
            warn("the cluster's state was not fully gathered", error)?;
        }
        if !self.artifacts_dir.is_dir() {
            return Ok(());
        }
        let cx = cx.with_timeout(PUSH_TIMEOUT);
        match cx
            .run(publish::push_folder(&self.artifacts_dir, &destination, &cx))
            .await
        {
            Ok(()) => Ok(()),
            Err(error) => warn("the cluster's state was not pushed", error),
        }
    }
}

async fn gather_into(folder: &Path, source: &ClusterSource, cx: &Context) -> Result<()> {
    let clusters = cx.run(source.find(cx)).await?;
    gather::gather(&clusters, folder, GATHER_LIMIT, cx).await
}

fn warn(consequence: &str, error: Error) -> Result<()> {
    if error.is_interrupt() {
        return Err(error);
    }
    tracing::warn!("{consequence}: {error}");
    Ok(())
}

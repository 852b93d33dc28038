//! Saving a cluster's objects and logs, with a summary of what is unhealthy.

mod credentials;
mod dump;
mod kinds;
mod list_file;
mod log_file;
mod logs;
mod pod;
mod size_limit;
mod summary;

use std::fs;
use std::path::Path;

use futures::future::join_all;

use self::dump::Dump;
use self::size_limit::SizeLimit;
use crate::base::context::Context;
use crate::base::error::{Error, Result, combine};
use crate::base::output::{cannot_write, redact, write_report};
use crate::clients::k8s::{Kube, secret};

const SUMMARY_FILE: &str = "00-summary.txt";

/// A cluster to gather from.
pub(crate) enum Cluster {
    Connected(Kube),
    /// Its kubeconfig is in the Secret `name`, which `holder` can read. The Secret is read as a part of the gathering,
    /// so that one that cannot be read does not hold up the other clusters.
    InSecret {
        holder: Kube,
        name: String,
    },
}

/// Gathers from all `clusters` at once, until the deadline of `cx`, a signal or `max_bytes` ends it. What was
/// gathered by then is kept. Of several clusters, each that comes from a Secret gets a subfolder of that name.
pub(crate) async fn gather(
    clusters: &[Cluster],
    folder: &Path,
    max_bytes: usize,
    cx: &Context,
) -> Result<()> {
    if clusters.is_empty() {
        tracing::warn!("there is no cluster to gather from");
    }
    // The summaries are written after a signal too.
    let _cleanup = cx.signals().allow_cleanup();
    let size_limit = SizeLimit::new(max_bytes);
    let gather_one = async |cluster: &Cluster| match cluster {
        Cluster::Connected(kube) => save(kube, folder, &size_limit, cx).await,
        Cluster::InSecret { holder, name } if clusters.len() == 1 => {
            let kube = cx.run(secret::connect_through(holder, name, cx)).await?;
            save(&kube, folder, &size_limit, cx).await
        }
        Cluster::InSecret { holder, name } => {
            let saved = save_one_of_several(holder, name, folder, &size_limit, cx).await;
            saved.map_err(|error| error.about(name))
        }
    };
    let outcomes = join_all(clusters.iter().map(gather_one)).await;
    combine(outcomes.into_iter().filter_map(Result::err))
}

async fn save_one_of_several(
    holder: &Kube,
    secret_name: &str,
    parent: &Path,
    size_limit: &SizeLimit,
    cx: &Context,
) -> Result<()> {
    let folder = parent.join(secret_name);
    let connection = secret::connect_through(holder, secret_name, cx);
    match cx.run(connection).await {
        Ok(kube) => save(&kube, &folder, size_limit, cx).await,
        Err(error) => {
            // Whoever reads the artifact must learn why this cluster is missing from it.
            let note = redact::scrub(&format!("Nothing was gathered: {error}\n"));
            create_folder(&folder)?;
            write_report(&folder.join(SUMMARY_FILE), &note)?;
            Err(error)
        }
    }
}

async fn save(kube: &Kube, folder: &Path, size_limit: &SizeLimit, cx: &Context) -> Result<()> {
    create_folder(folder)?;
    let dump = Dump::new(kube, folder, size_limit);
    let outcome = cx.run(dump.run(cx)).await;
    if let Err(error) = &outcome {
        dump.skip("the rest", error);
    } else if size_limit.is_reached() {
        dump.skip("the rest", "--max-size was reached");
    }
    let summary = dump.finish()?;
    tracing::info!(
        "State of {} in {}\n{}",
        kube.server(),
        folder.display(),
        summary.trim_end()
    );
    let written = write_report(&folder.join(SUMMARY_FILE), &summary);
    outcome.and(written)
}

fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| Error::input(cannot_write(folder, &error)))
}

//! `cluster-steps run`.

use std::path::PathBuf;

use super::new_cluster::NewCluster;
use super::setup_flags::SetupFlags;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;
use crate::cluster::command::ClusterCommand;
use crate::commands::flags::Verbosity;
use crate::providers::Offer;
use crate::workflows::artifact_folder::ArtifactFolder;
use crate::workflows::provisioning::Provisioning;
use crate::workflows::run::Session;
use crate::workflows::side_by_side;

/// The flag by which each run knows that it is one of several.
pub(super) const FOLLOW_PARENT: &str = "follow-parent";
const DETAILS: &str = "The command gets a private KUBECONFIG, the cluster's name in CLUSTER_STEPS_NAME, the terminal and \
    any signal. Its exit code becomes ours.";

#[derive(clap::Parser)]
#[command(
    name = format!("run {}", C::Provider::NAME.as_str()),
    about = C::RUN_ABOUT,
    long_about = format!("{}.\n\n{DETAILS}", C::RUN_ABOUT),
    after_help = C::RUN_EXAMPLE
)]
pub(super) struct Args<C: NewCluster> {
    #[command(flatten)]
    run: RunFlags,
    /// A command that lacks its `--`, taken only to say so.
    #[arg(hide = true)]
    stray_words: Vec<String>,
    /// The command and its arguments; otherwise the project file's test, or else $SHELL
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    pub(super) cluster: C,
}

/// Get a cluster, run a command on it, and give it back however that ends.
///
/// Each provider has flags that describe its cluster, and `cluster-steps run PROVIDER --help` lists them. With several
/// versions in --ocp-version or --node-image, it runs the command on each, side by side.
#[derive(clap::Parser)]
#[command(
    name = "run",
    after_help = "Example:\n  cluster-steps run claim --workflow ipi-aws --ocp-version 4.19,4.20 -- make e2e"
)]
pub(super) struct AnyArgs {
    /// A provider, or a cluster of cluster-steps.yaml; otherwise that file's first
    #[arg(index = 1)]
    which: Option<String>,
    #[command(flatten)]
    run: RunFlags,
    /// The command and its arguments; otherwise the file's test, or else $SHELL
    #[arg(index = 2, last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(clap::Args)]
struct RunFlags {
    /// How long each heartbeat lasts: a sweep may take the cluster this long after this machine stops
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = Span::with_unit)]
    ttl: Span,
    /// If the install or the command fails, keep the cluster this long; a signal still gives it back
    #[arg(long, value_name = "DURATION", value_parser = Span::with_unit)]
    keep_on_failure: Option<Span>,
    /// If the command fails, first save the cluster's state in this folder, as gather-cluster does
    #[arg(long, value_name = "DIR")]
    gather: Option<PathBuf>,
    /// Give up on getting the cluster after this long; the command has no time limit
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = Span::with_unit)]
    timeout: Span,
    /// Where the command writes JUnit reports, which must then show a pass too; may have * and be repeated
    #[arg(long, value_name = "PATTERN")]
    junit: Vec<String>,
    #[command(flatten)]
    setup: SetupFlags,
    /// The command is the project file's test.
    #[arg(long, hide = true)]
    project_test: bool,
    /// The process that runs several versions, of which this run is one.
    #[arg(long = FOLLOW_PARENT, hide = true)]
    parent: Option<i32>,
    #[command(flatten)]
    verbosity: Verbosity,
}

pub(super) async fn run<C: NewCluster>(args: Args<C>, cx: Context) -> Result<()> {
    let Args {
        run,
        stray_words,
        command,
        cluster,
    } = args;
    let cx = cx.with_timeout(run.timeout);
    let provisioning = Provisioning {
        heartbeat: run.ttl,
        keep_on_failure: run.keep_on_failure,
        gather: run.gather,
        operators: cluster.operators()?,
    };
    if !stray_words.is_empty() {
        let words = stray_words.join(" ");
        return Err(Error::input(format!(
            "unexpected argument {words:.200?}; a command goes after two dashes: -- {words:.200}"
        )));
    }
    let project = run.setup.read_project_file()?.filter(|_| run.project_test);
    let mut session = match project {
        Some(project) => Session {
            command: ClusterCommand::inside(project.folder(), &command)?,
            provisioning,
            folder: project.folder().into(),
            junit: match project.test {
                Some(test) if run.junit.is_empty() => test.junit,
                _ => run.junit,
            },
            artifacts: Some(ArtifactFolder::new()?),
        },
        None => Session {
            command: ClusterCommand::new(&command)?,
            provisioning,
            folder: ".".into(),
            junit: run.junit,
            artifacts: None,
        },
    };
    if let Some(snapshot) = run.setup.snapshot() {
        session.command.env("SNAPSHOT", snapshot);
    }
    let order = cluster.order()?;
    let setup = run.setup.plan(&cx).await?;
    let session = session.run::<C::Provider>(order, setup, &cx);
    let Some(parent) = run.parent else {
        return session.await;
    };
    tokio::select! {
        outcome = session => outcome,
        never = side_by_side::follow_parent(parent) => match never {},
    }
}

//! The `gather-cluster` binary.

use std::process::ExitCode;

use cluster_steps_core::{artifacts, run};

const EXAMPLE: &str = "Example:
  gather-cluster --kubeconfig demo.kubeconfig --out-dir artifacts/cluster-artifacts";

/// Save a cluster's objects and pod logs to a folder, with a summary of what is unhealthy.
///
/// It never reads the cluster's Secrets, hides the credentials that it finds elsewhere, and skips what is missing or
/// forbidden. Given no other source, it gathers from the cluster that the kubeconfig names.
#[derive(clap::Parser)]
#[command(name = "gather-cluster", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: artifacts::GatherOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| artifacts::gather(args.options).await)
}

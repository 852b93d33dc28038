//! The `inspect-catalog` binary.

use std::process::ExitCode;

use cluster_steps_core::{operators, run};

const EXAMPLE: &str = "Example:
  inspect-catalog quay.io/team/catalog:1 --package my-operator --mirrors images-mirror-set.yaml";

/// Print, as JSON, the operator that a catalog image would install and the cluster that it needs.
///
/// The catalog is read straight from its registry. Unless you choose, the answer is for its only package, that
/// package's default channel, and that channel's head.
///
/// Results: catalogImage, package, channel, csv, bundleImage, ocpVersion, architectures, arch, awsInstanceType,
/// failureCause.
#[derive(clap::Parser)]
#[command(name = "inspect-catalog", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: operators::InspectOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| operators::inspect(args.options).await)
}

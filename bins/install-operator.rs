//! The `install-operator` binary.

use std::process::ExitCode;

use cluster_steps_core::{operators, run};

const EXAMPLE: &str = "Example:
  install-operator --kubeconfig demo.kubeconfig --catalog quay.io/team/catalog:1 --package my-operator";

/// Install an operator through Operator Lifecycle Manager, and wait until it works.
///
/// It succeeds when the CSV has succeeded and its pods have stayed up for a while, and fails as soon as the cause is
/// certain. It can be run twice. Results: csv, namespace, images, TEST_OUTPUT, failureCause.
#[derive(clap::Parser)]
#[command(name = "install-operator", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: operators::InstallOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| operators::install(args.options).await)
}

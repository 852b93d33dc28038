//! The `export-secret` binary.

use std::process::ExitCode;

use cluster_steps_core::{claim, run};

const EXAMPLE: &str = "Example:
  export-secret demo --key kubeconfig --out demo.kubeconfig
  export-secret hub --context-name hub --merge --out clusters.kubeconfig";

/// Write a cluster's credentials from its Secret to a file, a folder or stdout.
///
/// Files are replaced in one step and get mode 0600.
#[derive(clap::Parser)]
#[command(name = "export-secret", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: claim::ExportOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| claim::export_secret(args.options).await)
}

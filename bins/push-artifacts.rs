//! The `push-artifacts` binary.

use std::process::ExitCode;

use cluster_steps_core::{artifacts, run};

const EXAMPLE: &str = "Example:
  push-artifacts --oci-container quay.io/team/results:run-1 artifacts";

/// Add a folder's contents to an OCI artifact, keeping what is there.
///
/// Files that hold credentials, and links, are left out and named. The limits are 256 MiB a file and 2 GiB in all.
#[derive(clap::Parser)]
#[command(name = "push-artifacts", after_help = EXAMPLE)]
struct Args {
    #[command(flatten)]
    options: artifacts::PushOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| artifacts::push(args.options).await)
}

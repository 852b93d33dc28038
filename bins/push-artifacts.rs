//! The `push-artifacts` binary.

use std::process::ExitCode;

use cluster_steps_core::{artifacts, run};

const EXAMPLE: &str = "Example:
  push-artifacts --oci-container quay.io/team/results:run-1 artifacts";

/// Add a folder's contents to an OCI artifact, keeping what is there.
///
/// Credentials are hidden in the pushed copy; the folder is never changed. Left out and named are links, files over
/// 2 GiB, files that are themselves a credential, and archives that hold one or cannot be read.
#[derive(clap::Parser)]
#[command(name = "push-artifacts", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: artifacts::PushOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| artifacts::push(args.options).await)
}

//! The `release-claim` binary.

use std::process::ExitCode;

use cluster_steps_core::{claim, run};

const EXAMPLE: &str = "Example:
  release-claim demo";

/// Ask for the teardown of a claim and its numbered retries, wait for it, and print them.
///
/// It succeeds at once when the claim is gone or never got a job, and fails when the job of the last attempt failed.
/// A claim of another kind than TestPlatformCluster is deleted.
#[derive(clap::Parser)]
#[command(name = "release-claim", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: claim::ReleaseOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| claim::release(args.options).await)
}

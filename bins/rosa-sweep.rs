//! The `rosa-sweep` binary.

use std::process::ExitCode;

use cluster_steps_core::{rosa, run};

const EXAMPLE: &str = "Example:
  rosa-sweep --credentials credentials.json --older-than 4h --delete";

/// Delete ROSA clusters tagged konflux-ci that have outlived their runs, and what our tags tie to clusters now gone.
///
/// It prints its plan, with a reason for each line. What only looks orphaned is reported and never deleted. Results:
/// failure-cause.
#[derive(clap::Parser)]
#[command(name = "rosa-sweep", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: rosa::SweepOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| rosa::sweep(args.options).await)
}

//! The `rosa-delete` binary.

use std::process::ExitCode;

use cluster_steps_core::{rosa, run};

const EXAMPLE: &str = "Example:
  rosa-delete --cluster-name kx-1 --credentials credentials.json";

/// Delete a ROSA cluster and whatever is its alone, given its name.
///
/// It never deletes shared resources, goes on past a failure, and can be repeated. Results: leftovers, failure-cause.
#[derive(clap::Parser)]
#[command(name = "rosa-delete", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: rosa::DeleteOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| rosa::delete(args.options).await)
}

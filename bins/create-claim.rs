//! The `create-claim` binary.

use std::process::ExitCode;

use cluster_steps_core::{claim, run};

const EXAMPLE: &str = "Example:
  render-claim --name demo --workflow ipi-aws --cluster-profile aws | create-claim";

/// Create a claim, or adopt the live one that an earlier run made, and print it.
///
/// A claim of the same owner that has failed or been released is left to finish, and a new one gets a number on its
/// name. Anyone else's is refused. The results are those of wait-ready.
#[derive(clap::Parser)]
#[command(name = "create-claim", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: claim::CreateOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| claim::create(args.options).await)
}

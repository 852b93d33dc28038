//! The `copy-secrets` binary.

use std::process::ExitCode;

use cluster_steps_core::{run, secrets};

const EXAMPLE: &str = "Example:
  copy-secrets --secret-ref demo --target-namespace e2e --label-selector copy-to=e2e";

/// Copy labelled Secrets to a new cluster, with their names and data unchanged.
///
/// Owner references and other server-set metadata stay behind. A Secret of the same name there is replaced.
#[derive(clap::Parser)]
#[command(name = "copy-secrets", after_help = EXAMPLE)]
struct Args {
    #[command(flatten)]
    options: secrets::CopyOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| secrets::copy(args.options).await)
}

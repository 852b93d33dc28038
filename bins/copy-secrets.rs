//! The `copy-secrets` binary.

use std::process::ExitCode;

use cluster_steps_core::{run, secrets};

const EXAMPLE: &str = "Example:
  copy-secrets --secret-ref demo --target-namespace e2e --label-selector copy-to=e2e";

/// Copy labelled Secrets to a new cluster, with their names and data unchanged.
///
/// Owner references and other server-set metadata stay behind. A Secret of the same name there is replaced; one that
/// is immutable or of another type is deleted first. The copy of a service account's token has the type Opaque.
#[derive(clap::Parser)]
#[command(name = "copy-secrets", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: secrets::CopyOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| secrets::copy(args.options).await)
}

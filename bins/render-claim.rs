//! The `render-claim` binary.

use std::process::ExitCode;

use cluster_steps_core::{claim, run};

const EXAMPLE: &str = r#"Example:
  render-claim --name demo --workflow ipi-aws --cluster-profile aws --ocp-version 4.20 --env '{"A":"b"}'"#;

/// Print a TestPlatformCluster claim, or one from your own template, without contacting a server.
///
/// An OBJECT is JSON, YAML or @file, of at most 256 KiB. The whole claim may take 1 MiB. Results: failureCause.
#[derive(clap::Parser)]
#[command(name = "render-claim", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: claim::RenderOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| claim::render(&args.options))
}

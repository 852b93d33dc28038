//! The `cluster-name` binary.

use std::process::ExitCode;

use cluster_steps_core::{print, rosa, run};

const EXAMPLE: &str = "Example:
  name=$(cluster-name)";

/// Print a fresh name for a ROSA cluster: kx- and ten hex digits.
///
/// Results: cluster-name.
#[derive(clap::Parser)]
#[command(name = "cluster-name", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: rosa::NameOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| print(format!("{}\n", rosa::fresh_name(&args.options)?).as_bytes()))
}

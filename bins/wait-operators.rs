//! The `wait-operators` binary.

use std::process::ExitCode;

use cluster_steps_core::{health, run};

const EXAMPLE: &str = "Example:
  wait-operators --kubeconfig demo.kubeconfig --stable-for 30s --timeout 1h";

/// Watch an OpenShift cluster's operators until they have been healthy for a while.
///
/// Healthy is Available, not Progressing and not Degraded, with the ClusterVersion rolled out. Any flap or lost
/// connection restarts the window. Results: TEST_OUTPUT, observedVersion, consoleUrl, failureCause.
#[derive(clap::Parser)]
#[command(name = "wait-operators", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: health::WaitOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| health::wait(args.options).await)
}

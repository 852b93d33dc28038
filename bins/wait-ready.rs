//! The `wait-ready` binary.

use std::process::ExitCode;

use cluster_steps_core::{claim, run};

const EXAMPLE: &str = "Example:
  wait-ready demo --timeout 1h --release-on-failure";

/// Watch a claim until its cluster and its Secret are ready, and print it.
///
/// It fails at once when the claim cannot become ready, and outlasts any trouble with the connection. Results:
/// secretRef, testPlatformClusterClaimName, testPlatformClusterClaimNamespace, prowJobUrl, apiUrl, observedVersion,
/// consoleUrl, failureCause.
#[derive(clap::Parser)]
#[command(name = "wait-ready", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: claim::ReadyOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| claim::wait_ready(args.options).await)
}

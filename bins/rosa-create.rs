//! The `rosa-create` binary.

use std::process::ExitCode;

use cluster_steps_core::{rosa, run};

const EXAMPLE: &str = r"Example:
  rosa-create --cluster-name kx-1 --ocp-version 4.20 --machine-type m5.2xlarge --replicas 3 \
    --credentials credentials.json --oidc shared --kubeconfig-out kx-1.kubeconfig";

/// Create a ROSA cluster with hosted control planes, log in to it, and hand over its credentials.
///
/// Run again with the same name, it resumes its own cluster. A failure or a signal deletes what it created. Results:
/// ocp-login-command, secretRef, oidc-config-id, cluster-id, api-url, console-url, observed-version, failure-cause.
#[derive(clap::Parser)]
#[command(name = "rosa-create", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: rosa::CreateOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| rosa::create(args.options).await)
}

//! The `add-pull-secret` binary.

use std::process::ExitCode;

use cluster_steps_core::{run, secrets};

const EXAMPLE: &str = "Example:
  add-pull-secret --kubeconfig demo.kubeconfig --docker-config auth.json";

/// Add registry logins to a hosted or classic OpenShift cluster, and wait until its nodes have them.
///
/// The cluster keeps the logins that it was installed with. To use yours on a registry for which it has one, such as
/// quay.io, give your entry a key with a path, such as quay.io/team.
#[derive(clap::Parser)]
#[command(name = "add-pull-secret", after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    options: secrets::PullSecretOptions,
}

pub(crate) fn main() -> ExitCode {
    run(async |args: Args| secrets::add_pull_secret(args.options).await)
}

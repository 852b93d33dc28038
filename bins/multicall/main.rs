//! `cluster-steps`: the commands for a terminal, and every step as a subcommand.
//!
//! In the image each step is a link to this program, so that the libraries are stored once.

use std::process::ExitCode;

use cluster_steps_core::terminal::{self, Job, Subcommand};

#[path = "../add-pull-secret.rs"]
mod add_pull_secret;
#[path = "../cluster-name.rs"]
mod cluster_name;
#[path = "../copy-secrets.rs"]
mod copy_secrets;
#[path = "../create-claim.rs"]
mod create_claim;
#[path = "../export-secret.rs"]
mod export_secret;
#[path = "../gather-cluster.rs"]
mod gather_cluster;
#[path = "../inspect-catalog.rs"]
mod inspect_catalog;
#[path = "../install-operator.rs"]
mod install_operator;
#[path = "../push-artifacts.rs"]
mod push_artifacts;
#[path = "../release-claim.rs"]
mod release_claim;
#[path = "../render-claim.rs"]
mod render_claim;
#[path = "../rosa-create.rs"]
mod rosa_create;
#[path = "../rosa-delete.rs"]
mod rosa_delete;
#[path = "../rosa-sweep.rs"]
mod rosa_sweep;
#[path = "../wait-operators.rs"]
mod wait_operators;
#[path = "../wait-ready.rs"]
mod wait_ready;

fn main() -> ExitCode {
    terminal::main(&[
        Subcommand::new::<render_claim::Args>(
            Job::Claim,
            "Print a claim, from flags or from your own template",
            render_claim::main,
        ),
        Subcommand::new::<create_claim::Args>(
            Job::Claim,
            "Create a claim, or adopt the one that an earlier attempt made",
            create_claim::main,
        ),
        Subcommand::new::<wait_ready::Args>(
            Job::Claim,
            "Wait until a claim's cluster and its Secret are ready",
            wait_ready::main,
        ),
        Subcommand::new::<export_secret::Args>(
            Job::Claim,
            "Write a cluster's credentials from its Secret to a file",
            export_secret::main,
        ),
        Subcommand::new::<release_claim::Args>(
            Job::Claim,
            "Give claims back, and wait for their teardown",
            release_claim::main,
        ),
        Subcommand::new::<cluster_name::Args>(
            Job::Rosa,
            "Make up a name for a cluster",
            cluster_name::main,
        ),
        Subcommand::new::<rosa_create::Args>(
            Job::Rosa,
            "Create a cluster, log in, and hand over its credentials",
            rosa_create::main,
        ),
        Subcommand::new::<rosa_delete::Args>(
            Job::Rosa,
            "Delete a cluster and whatever is its alone",
            rosa_delete::main,
        ),
        Subcommand::new::<rosa_sweep::Args>(
            Job::Rosa,
            "Delete the clusters that have outlived their runs",
            rosa_sweep::main,
        ),
        Subcommand::new::<wait_operators::Args>(
            Job::Use,
            "Wait until a cluster's operators are healthy",
            wait_operators::main,
        ),
        Subcommand::new::<copy_secrets::Args>(
            Job::Use,
            "Copy Secrets onto a cluster",
            copy_secrets::main,
        ),
        Subcommand::new::<add_pull_secret::Args>(
            Job::Use,
            "Give a cluster's nodes more registry logins",
            add_pull_secret::main,
        ),
        Subcommand::new::<inspect_catalog::Args>(
            Job::Use,
            "Read an operator catalog image, and pick its bundle",
            inspect_catalog::main,
        ),
        Subcommand::new::<install_operator::Args>(
            Job::Use,
            "Install an operator through OLM, and wait until it runs",
            install_operator::main,
        ),
        Subcommand::new::<gather_cluster::Args>(
            Job::Use,
            "Save a cluster's objects and logs, without credentials",
            gather_cluster::main,
        ),
        Subcommand::new::<push_artifacts::Args>(
            Job::Use,
            "Add a folder to an OCI artifact, without credentials",
            push_artifacts::main,
        ),
    ])
}

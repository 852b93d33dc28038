//! Every command in one program, which goes by the name of the link that it was started through.
//!
//! Linked separately, the commands would each carry their own copy of the libraries.

use std::path::PathBuf;
use std::process::ExitCode;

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

type Main = fn() -> ExitCode;

const COMMANDS: &[(&str, Main)] = &[
    ("cluster-name", cluster_name::main),
    ("copy-secrets", copy_secrets::main),
    ("create-claim", create_claim::main),
    ("export-secret", export_secret::main),
    ("gather-cluster", gather_cluster::main),
    ("push-artifacts", push_artifacts::main),
    ("release-claim", release_claim::main),
    ("render-claim", render_claim::main),
    ("rosa-create", rosa_create::main),
    ("rosa-delete", rosa_delete::main),
    ("rosa-sweep", rosa_sweep::main),
    ("wait-operators", wait_operators::main),
    ("wait-ready", wait_ready::main),
];

fn main() -> ExitCode {
    let started_as = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if let Some((_, main)) = COMMANDS.iter().find(|(name, _)| started_as.ends_with(name)) {
        return main();
    }
    let names: Vec<&str> = COMMANDS.iter().map(|(name, _)| *name).collect();
    eprintln!("error: name a command, each of which has --help: {}", names.join(", "));
    ExitCode::from(2)
}

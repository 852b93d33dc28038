//! The released binaries use only public items of the core, so compiling them checks that those have not changed.

use std::process::ExitCode;

#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/cluster-name.rs"]
mod cluster_name;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/copy-secrets.rs"]
mod copy_secrets;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/create-claim.rs"]
mod create_claim;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/export-secret.rs"]
mod export_secret;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/gather-cluster.rs"]
mod gather_cluster;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/push-artifacts.rs"]
mod push_artifacts;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/release-claim.rs"]
mod release_claim;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/render-claim.rs"]
mod render_claim;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/rosa-create.rs"]
mod rosa_create;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/rosa-delete.rs"]
mod rosa_delete;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/rosa-sweep.rs"]
mod rosa_sweep;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/wait-operators.rs"]
mod wait_operators;
#[rustfmt::skip]
#[path = "../../fixtures/released-0.1.0/bins/wait-ready.rs"]
mod wait_ready;

#[test]
fn each_released_binary_compiles_against_the_core() {
    let mains: &[fn() -> ExitCode] = &[
        cluster_name::main,
        copy_secrets::main,
        create_claim::main,
        export_secret::main,
        gather_cluster::main,
        push_artifacts::main,
        release_claim::main,
        render_claim::main,
        rosa_create::main,
        rosa_delete::main,
        rosa_sweep::main,
        wait_operators::main,
        wait_ready::main,
    ];
    let sources = sandbox::root().join("tests/fixtures/released-0.1.0/bins");
    assert_eq!(mains.len(), sources.read_dir().unwrap().count());
}

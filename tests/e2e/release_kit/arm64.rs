//! The program in the arm64 image, on an emulated processor: `make test-arm64`.

use sandbox::tool;

use crate::harness::*;
use crate::image::unpack;

#[test]
#[ignore = "needs target/image.tar with arm64, and qemu"]
fn the_claim_chain_runs_under_qemu() {
    let tenant = tenant();
    let _controller = tenant.provide();
    let chain = format!(
        r#"arm() {{ "$QEMU" "$COMMANDS/$1" "${{@:2}}"; }}
        arm render-claim --name arm --workflow ipi-aws --owner-name run --owner-uid {RUN_UID} |
            arm create-claim | arm wait-ready --timeout 2m | arm export-secret --key kubeconfig --out kubeconfig
        arm wait-operators --kubeconfig kubeconfig --stable-for 0 --timeout 2m
        arm release-claim arm"#
    );
    shell(&chain)
        .env("QEMU", tool("qemu/usr/bin/qemu-aarch64-static"))
        .env("COMMANDS", unpack("arm64").join("usr/local/bin"))
        .env("KUBECONFIG", &tenant.kubeconfig)
        .run()
        .ok();
    assert_eq!(tenant.claims().len(), 1);
    assert!(tenant.held().is_empty());
}

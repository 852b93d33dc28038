//! The commands on the README's first screen, as they are written there.

use sandbox::process::{Run, scratch};
use sandbox::root;

use crate::harness::*;

#[test]
#[ignore = "slow: make test-readme"]
fn the_first_screen_works() {
    let (page, prefix) = (read(root().join("README.md")), scratch());
    let block = page.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    // The other tests are what `make test` runs.
    let script: Vec<&str> = block.lines().filter(|line| !line.starts_with("make test")).collect();
    let is_for_the_toolchain =
        |name: &str| ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].contains(&name);
    let toolchain = std::env::vars().filter(|(name, _)| is_for_the_toolchain(name)).collect();
    let run = Run::new("bash").words("-ec").arg(script.join("\n")).envs(toolchain).inside(root());
    let ended = run.env("CARGO_INSTALL_ROOT", &prefix).env("CARGO_NET_OFFLINE", "true").run().ok();
    let ended = ended.says("simulated").says("21/21 ready").says("Released demo").says("kx-demo is gone");
    assert_eq!(ended.stdout.matches("worker-1").count(), 2, "{}", ended.stdout);

    let tenant = tenant();
    let _controller = tenant.provide();
    let chain =
        "render-claim --name demo --workflow ipi-aws | create-claim | wait-ready | export-secret --out demo.kubeconfig
        wait-operators --kubeconfig demo.kubeconfig --stable-for 1s; release-claim demo";
    let installed = format!("{}/bin:/usr/bin:/bin", prefix.display());
    shell(chain).env("PATH", installed).env("KUBECONFIG", &tenant.kubeconfig).run().ok().says("Released demo");
}

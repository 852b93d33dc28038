//! `cluster-steps list` with many clusters.

use sandbox::api::saved;
use sandbox::claims::{self, Tenant};
use sandbox::rosa::Rosa;
use serde_json::json;

use crate::Bench;
use crate::figures::{duel, ms, row};

const COUNT: usize = 1000;

pub fn claims(bench: &Bench) {
    let tenant = Tenant::new(&bench.management, &claims::integration_runner());
    let kubeconfig = tenant.direct_kubeconfig();
    let mut claim = bench
        .run(
            &kubeconfig,
            "render-claim --name demo --workflow ipi-aws --ocp-version 4.20",
        )
        .run()
        .ok()
        .data();
    for number in 0..COUNT {
        let name = format!("claim-{number}");
        claim["metadata"]["name"] = json!(name);
        tenant
            .api
            .must("POST", tenant.path("").trim_end_matches('/'), &claim);
        tenant.set_phase(&name, "Ready");
    }
    let lines = ["cluster-steps list", "kubectl get testplatformclusters"];
    let [ours, theirs] = duel(21, |side| {
        let listed = bench.run(&kubeconfig, lines[side]).run().ok();
        assert_eq!(listed.stdout.lines().count(), COUNT + 1);
        ms(listed.took)
    });
    let ratio = ours / theirs;
    row(
        "`list` with 1,000 claims",
        &format!("{ours:.0} ms ({ratio:.2}×)"),
        &format!("`kubectl get` {theirs:.0} ms"),
        "at most 1.00×",
        ratio <= 1.0,
    );
}

pub fn rosa(bench: &Bench) {
    let rosa = Rosa::new(&bench.guest.api);
    let credentials = saved(&rosa.credentials().to_string());
    let mut planted = 0;
    let [few, many] = [10, COUNT].map(|count| {
        for number in planted..count {
            rosa.plant(&format!("kx-{number}"));
        }
        planted = count;
        let before = rosa.proxy.calls().len();
        let list = bench.run(
            &saved(""),
            "cluster-steps list --provider rosa --credentials",
        );
        let listed = list.arg(&credentials).envs(rosa.endpoints()).run().ok();
        assert_eq!(listed.stdout.lines().count(), count + 1);
        rosa.proxy.calls().len() - before
    });
    row(
        "`list` with 10 and 1,000 ROSA clusters: requests to OCM and SSO",
        &format!("{few} and {many}"),
        "",
        "one more for each page of 100",
        many - few < COUNT / 100,
    );
}

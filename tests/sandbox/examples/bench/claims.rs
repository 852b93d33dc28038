//! Waiting for claims.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use sandbox::api::saved;
use sandbox::claims::{Tenant, integration_runner};
use sandbox::eventually;
use sandbox::process::{Run, Running, scratch};
use sandbox::server::Server;

use crate::Bench;
use crate::figures::{against_kubectl, children, duel, memory, ms, percentile, row};

const ROUNDS: usize = 41;
const CHAINS: usize = 200;
const KUBECTL_WAIT: &str =
    "kubectl wait --for=condition=Ready --timeout=1h testplatformcluster/demo";
/// The results that the provision Task has its last step write.
const RESULTS: &str = "secretRef testPlatformClusterClaimName testPlatformClusterClaimNamespace apiUrl prowJobUrl \
                       observedVersion consoleUrl failureCause";

/// A tenant with the claim `demo`, a kubeconfig that goes straight to the API server, and the claim's file.
fn pending_claim(bench: &Bench) -> (Tenant, PathBuf, PathBuf) {
    let tenant = Tenant::new(&bench.management, &integration_runner());
    let kubeconfig = tenant.direct_kubeconfig();
    let claim = saved(
        &bench
            .run(&kubeconfig, "render-claim --name demo --workflow ipi-aws")
            .run()
            .ok()
            .stdout,
    );
    bench
        .run(&kubeconfig, "create-claim -f")
        .arg(&claim)
        .run()
        .ok();
    tenant.set_phase("demo", "Provisioning");
    (tenant, kubeconfig, claim)
}

fn settled(run: Run) -> Running {
    let running = run.start();
    sleep(Duration::from_millis(700));
    assert!(running.is_alive(), "it ended early: {}", running.log());
    running
}

pub fn ready_to_exit(bench: &Bench) {
    let ((tenant, kubeconfig, claim), folder) = (pending_claim(bench), scratch());
    tenant.put_kubeconfig("demo", &bench.guest.api.kubeconfig());
    let results: String = RESULTS
        .split(' ')
        .map(|name| format!(" --result={name}={name}"))
        .collect();
    let last_step = format!(
        "create-claim --wait --release-on-failure --out=claim{results} -f {}",
        claim.display()
    );
    let start = |side: usize| {
        tenant.set_phase("demo", "Provisioning");
        settled(
            bench
                .run(&kubeconfig, [&last_step, KUBECTL_WAIT][side])
                .inside(&folder),
        )
    };
    let lags = duel(ROUNDS, |side| {
        let (waiter, began) = (start(side), Instant::now());
        tenant.set_phase("demo", "Ready");
        ms(waiter.finish().ok().at - began)
    });
    against_kubectl(
        "Claim Ready to the Task's last step exiting",
        lags,
        "ms",
        1.5,
    );
    let sizes = duel(5, |side| {
        let waiter = start(side);
        memory(&format!("{}/status", waiter.pid()), "VmRSS").unwrap()
    });
    against_kubectl("Resident memory while waiting", sizes, "MiB", 0.25);
}

pub fn already_ready(bench: &Bench) {
    let (tenant, kubeconfig, _) = pending_claim(bench);
    tenant.put_kubeconfig("demo", &bench.guest.api.kubeconfig());
    tenant.set_phase("demo", "Ready");
    let times = duel(ROUNDS, |side| {
        ms(bench
            .run(&kubeconfig, ["wait-ready demo", KUBECTL_WAIT][side])
            .run()
            .ok()
            .took)
    });
    against_kubectl(
        "Start to exit on a claim that is ready",
        times,
        "ms",
        1.0 / 3.0,
    );
}

pub fn idle(bench: &Bench) {
    let on_claim = ["wait-ready demo", KUBECTL_WAIT].map(|line| {
        let (tenant, ..) = pending_claim(bench);
        (bench.run(&tenant.kubeconfig, line).start(), tenant.proxy)
    });
    let operator_waits = [
        "wait-operators --stable-for 30m",
        "oc adm wait-for-stable-cluster --minimum-stable-period 30m",
    ];
    let on_cluster = operator_waits.map(|line| {
        let (api, proxy) = (&bench.guest.api, Server::proxy(&bench.guest.api.url));
        (
            bench
                .run(
                    &saved(&api.kubeconfig().replace(&api.url, &proxy.url)),
                    line,
                )
                .start(),
            proxy,
        )
    });
    sleep(Duration::from_secs(600));
    for (what, rival, waits) in [
        ("a claim", "kubectl wait", on_claim),
        ("operators", "oc adm", on_cluster),
    ] {
        let [ours, theirs] = waits.map(|(waiter, proxy)| {
            assert!(waiter.is_alive(), "it ended early: {}", waiter.log());
            proxy.count(|_| true)
        });
        let measure = format!("Requests in ten idle minutes of waiting for {what}");
        row(
            &measure,
            &ours.to_string(),
            &format!("`{rival}` {theirs}"),
            "at most 30",
            ours <= 30,
        );
    }
}

pub fn crowd(bench: &Bench) {
    let tenant = Tenant::new(&bench.management, &integration_runner());
    let (kubeconfig, folder, exported) = (
        tenant.direct_kubeconfig(),
        scratch(),
        bench.guest.api.kubeconfig(),
    );
    let names: Vec<String> = (0..CHAINS).map(|number| format!("chain{number}")).collect();
    let script = r#"render-claim --name "$0" --workflow ipi-aws | create-claim | wait-ready | export-secret --out "$0""#;
    let start = |name: &String| {
        let run = Run::new("/bin/bash")
            .words("-o pipefail -c")
            .arg(script)
            .arg(name)
            .inside(&folder);
        run.env("PATH", &bench.binaries)
            .env("KUBECONFIG", &kubeconfig)
            .start()
    };
    let chains: Vec<Running> = names.iter().map(start).collect();
    eventually("every chain to watch", || {
        chains
            .iter()
            .all(|chain| chain.log().contains("Cluster phase"))
    });
    sleep(Duration::from_secs(2));
    let processes: Vec<String> = chains
        .iter()
        .flat_map(|chain| children(chain.pid()))
        .collect();
    let total: f64 = processes
        .iter()
        .filter_map(|pid| memory(&format!("{pid}/smaps_rollup"), "Pss:"))
        .sum();

    let make_ready = |name: &String| {
        tenant.put_kubeconfig(name, &exported);
        let began = Instant::now();
        tenant.set_phase(name, "Ready");
        began
    };
    let starts: Vec<Instant> = names.iter().map(make_ready).collect();
    let lags: Vec<f64> = chains
        .into_iter()
        .zip(starts)
        .map(|(chain, began)| ms(chain.finish().at - began))
        .collect();
    let has_kubeconfig = |name: &&String| {
        std::fs::read_to_string(folder.join(name)).is_ok_and(|text| text == exported)
    };
    let done = names.iter().filter(has_kubeconfig).count();
    let [median, worst] = [50, 99].map(|percent| percentile(&lags, percent));
    let ours = format!(
        "{done} succeed; lag {median:.0} ms, 99th percentile {worst:.0} ms; {total:.0} MiB in all"
    );
    row(
        &format!("{CHAINS} chains at once"),
        &ours,
        "",
        "all succeed",
        done == CHAINS,
    );
}

//! Work on the provisioned cluster.

use std::thread::sleep;
use std::time::{Duration, Instant};

use sandbox::api::saved;
use sandbox::operators;
use sandbox::process::scratch;
use sandbox::server::Action;

use crate::Bench;
use crate::figures::{memory, ms, percentile, row};

const WINDOW: Duration = Duration::from_secs(2);

pub fn stable_to_exit(bench: &Bench) {
    let (guest, kubeconfig) = (&bench.guest, saved(&bench.guest.api.kubeconfig()));
    let lines = [
        "wait-operators --stable-for 2s",
        "oc adm wait-for-stable-cluster --minimum-stable-period 2s",
    ];
    let round = |seconds: u64| {
        guest.set_operator("dns", &operators::row("FTT", "starting"));
        let waiters = lines.map(|line| bench.run(&kubeconfig, line).start());
        sleep(Duration::from_secs(seconds));
        let began = Instant::now();
        guest.set_operator("dns", &operators::row("TFF", ""));
        waiters.map(|waiter| ms(waiter.finish().ok().at - began) - ms(WINDOW))
    };
    // Spread over oc's ten seconds between polls.
    let lags = [1, 3, 5, 7, 9].map(round);
    let [ours, theirs] = [0, 1].map(|side| percentile(&lags.map(|pair| pair[side]), 50));
    let (shown, beside) = (
        format!("{ours:.0} ms"),
        format!("`oc adm` {:.1} s", theirs / 1000.0),
    );
    row(
        "Operators stable to exit, past the window",
        &shown,
        &beside,
        "under 100 ms",
        ours < 100.0,
    );
}

/// Seconds, and peak memory in MiB.
fn gather_once(bench: &Bench, pods: u32) -> [f64; 2] {
    let (api, proxy, folder) = (
        &bench.guest.api,
        bench.guest.with_pod_logs(|_| Action::Pass),
        scratch(),
    );
    let kubeconfig = saved(&api.kubeconfig().replace(&api.url, &proxy.url));
    let running = bench
        .run(&kubeconfig, "gather-cluster --out-dir .")
        .inside(&folder)
        .start();
    let mut peak = 0.0;
    while let Some(now) = memory(&format!("{}/status", running.pid()), "VmHWM") {
        peak = now;
        sleep(Duration::from_millis(10));
    }
    let took = running.finish().ok().took;
    assert_eq!(
        proxy.count(|call| call.path.ends_with("/log")),
        pods as usize
    );
    [took.as_secs_f64(), peak]
}

pub fn gather(bench: &Bench) {
    let namespace = bench.guest.api.new_namespace();
    let [[few, small], [many, large]] = [0..500, 500..5000].map(|added| {
        bench.guest.add_pods(&namespace, added.clone());
        let runs = [(); 3].map(|()| gather_once(bench, added.end));
        [0, 1].map(|figure| percentile(&runs.map(|run| run[figure]), 50))
    });
    let measure = "gather-cluster at 500 and 5,000 pods";
    let time = format!("{few:.2} and {many:.2} s ({:.1}×)", many / few);
    row(
        &format!("{measure}: time"),
        &time,
        "",
        "at most 10×",
        many <= few * 10.0,
    );
    let size = format!("{small:.1} and {large:.1} MiB ({:.2}×)", large / small);
    row(
        &format!("{measure}: peak memory"),
        &size,
        "",
        "flat: at most 1.25×",
        large <= small * 1.25,
    );
}

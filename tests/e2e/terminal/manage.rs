use sandbox::api::kubectl;
use sandbox::eventually;
use sandbox::process::scratch;
use sandbox::rosa::ocm::error;
use serde_json::{Value, json};

use super::{Desk, seconds_until};
use crate::harness::*;
use crate::rosa_harness::*;

fn column(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

#[test]
fn list_shows_one_provider_and_skips_the_other_with_one_line() {
    Desk::both(|desk| {
        desk.create("mine", "--ttl 90m").run().ok();
        desk.create("pipeline", &format!("--run-uid {RUN_UID}"))
            .run()
            .ok();
        let listed = desk.steps("list --json").run().ok();
        assert_eq!(
            listed.stderr.matches("Skipping").count(),
            1,
            "{}",
            listed.stderr
        );
        let rows = listed.data();
        assert_eq!(column(&rows, "name"), ["mine", "pipeline"]);
        assert_eq!(column(&rows, "provider"), [desk.provider(); 2]);
        assert_eq!(column(&rows, "state"), ["ready"; 2]);
        let person = rows[0]["owner"].as_str().unwrap();
        assert!(
            person.starts_with("system:serviceaccount:") || person.ends_with(":user/ci"),
            "{person}"
        );
        assert_eq!(rows[1]["owner"], RUN_UID);
        assert!((-120.0..0.0).contains(&seconds_until(rows[0]["created"].as_str().unwrap())));
        assert!((5300.0..5402.0).contains(&seconds_until(rows[0]["expires"].as_str().unwrap())));

        let table = desk.steps("list").run().ok().stdout;
        assert!(
            table.starts_with("NAME      PROVIDER  STATE  OWNER") && table.contains("in 1h"),
            "{table}"
        );
    });
}

#[test]
fn a_provider_that_fails_fails_the_list_and_the_others_rows_still_print() {
    let (tenant, rosa) = (tenant(), rosa());
    tenant.create("a-claim");
    rosa.plant("made-by-the-rosa-cli");
    let steps = |line: &str| {
        rosa.cmd(&format!("cluster-steps {line}"))
            .env("KUBECONFIG", &tenant.kubeconfig)
    };
    let names = |code| {
        let timeout = if code == 124 { "5s" } else { "1m" };
        let list = steps(&format!("list --json --timeout {timeout}"));
        column(&list.run().exits(code).data(), "name")
    };
    assert_eq!(names(0), ["a-claim", "made-by-the-rosa-cli"]);

    rosa.proxy.on(|_| error(503, "down"));
    assert_eq!(names(124), ["a-claim"]);
    times_out(5, "--provider", || steps("release a-claim"));
    assert_eq!(tenant.held(), ["a-claim"]);

    rosa.proxy.heal();
    tenant.proxy.on(|_| refusal(401));
    assert_eq!(names(3), ["made-by-the-rosa-cli"]);
}

#[test]
fn list_asks_ocm_once_for_each_page() {
    let rosa = rosa();
    let requests = || {
        let before = rosa.proxy.calls().len();
        let rows = rosa.cmd("cluster-steps list --json").run().ok().data();
        (
            rows.as_array().unwrap().len(),
            rosa.proxy.calls().len() - before,
        )
    };
    let (_, for_none) = requests();
    for number in 0..250 {
        rosa.plant(&format!("kx-{number}"));
    }
    assert_eq!(requests(), (250, for_none + 2));
}

#[test]
fn a_name_that_both_providers_have_is_an_error_that_shows_how_to_choose() {
    let (tenant, rosa) = (tenant(), rosa());
    tenant.create("demo");
    rosa.made("demo");
    let steps = |line: &str| {
        rosa.cmd(&format!("cluster-steps {line}"))
            .env("KUBECONFIG", &tenant.kubeconfig)
            .run()
    };
    for command in [
        "status demo",
        "kubeconfig demo",
        "extend demo --ttl 1h",
        "release demo",
    ] {
        steps(command)
            .exits(2)
            .says("--provider claim or --provider rosa");
    }
    steps("release demo --provider rosa").ok();
    assert_eq!((tenant.held().len(), rosa.running().len()), (1, 0));
}

#[test]
fn status_says_what_a_cluster_waits_for_its_urls_and_what_to_do_next() {
    let tenant = tenant();
    tenant.create("demo");
    tenant.set_phase("demo", "Provisioning");
    let waiting = tenant.cmd("cluster-steps status demo").run().ok().stdout;
    assert!(
        waiting.contains("ClusterReady=True, in phase Provisioning")
            && waiting.contains(sandbox::claims::JOB_URL),
        "{waiting}"
    );
    tenant
        .cmd("cluster-steps kubeconfig demo")
        .run()
        .exits(1)
        .says("not ready");

    Desk::both(|desk| {
        desk.create("demo", "").run().ok();
        let ready = desk.steps("status demo").run().ok().stdout;
        assert!(
            ready.contains("API:      https://") && ready.contains("cluster-steps shell demo"),
            "{ready}"
        );
        // A fixed time, pasted as it is, could shorten the cluster's life.
        assert!(ready.contains("extend demo --ttl TIME_FROM_NOW"), "{ready}");
        desk.steps("status dmeo")
            .run()
            .exits(1)
            .says("Similar names: demo");
    });
}

#[test]
fn kubeconfig_works_and_leaves_the_first_login_alone() {
    Desk::both(|desk| {
        let (first, second) = (scratch().join("first"), scratch().join("second"));
        let Desk::Rosa(rosa) = desk else {
            desk.create("demo", "").run().ok();
            desk.steps("kubeconfig demo")
                .arg("--out")
                .arg(&second)
                .run()
                .ok();
            kubectl(&second).words("get nodes").run().ok();
            return;
        };
        desk.create("demo", &format!("--kubeconfig-out {}", first.display()))
            .run()
            .ok();
        let password = || admin_password(rosa, "demo");
        let before = password();
        let third = scratch().join("third");
        let at_once = [&second, &third]
            .map(|path| desk.steps("kubeconfig demo").arg("--out").arg(path).start());
        at_once.into_iter().for_each(|run| drop(run.finish().ok()));
        assert_eq!((password(), mode(&second)), (before, 0o600));
        for path in [first, second, third] {
            kubectl(&path).words("get nodes").run().ok();
        }
    });
}

#[test]
fn extend_counts_from_now_and_keeps_everything_else() {
    Desk::both(|desk| {
        desk.create("demo", "--ttl 1h").run().ok();
        if let Desk::Rosa(rosa) = desk {
            rosa.ocm().cluster("demo").body["properties"]["theirs"] = json!("kept");
        }
        let owner = || desk.steps("list --json").run().ok().data()[0]["owner"].take();
        let before = owner();
        for (ttl, minutes) in [("90m", 90.0), ("10m", 10.0)] {
            desk.steps(&format!("extend demo --ttl {ttl}"))
                .run()
                .ok()
                .says("is kept until");
            desk.assert_minutes_left("demo", minutes);
        }
        desk.steps("extend demo --ttl 2")
            .run()
            .exits(2)
            .says("needs a unit");
        assert_eq!(owner(), before);
        if let Desk::Rosa(rosa) = desk {
            assert_eq!(
                rosa.ocm().cluster("demo").body["properties"]["theirs"],
                "kept"
            );
        }
    });
}

#[test]
fn a_claim_is_never_promised_more_than_openshift_ci_gives() {
    let desk = Desk::claim();
    desk.create("demo", "--ttl 5h")
        .run()
        .ok()
        .says("before its recorded expiry");
    desk.steps("extend demo --ttl 24h")
        .run()
        .ok()
        .says("lasts only until")
        .never_says("is kept");
    let rows = desk.steps("list --json").run().ok().data();
    assert!((7000.0..7201.0).contains(&seconds_until(rows[0]["expires"].as_str().unwrap())));
}

#[test]
fn release_gives_back_and_one_that_found_nothing_lists_near_names() {
    Desk::both(|desk| {
        desk.create("demo", &format!("--run-uid {RUN_UID}"))
            .run()
            .ok();
        desk.steps(&format!("release dmeo --provider {}", desk.provider()))
            .run()
            .ok()
            .says("Nothing to release")
            .says("Similar names: demo");
        desk.delete("dmeo", "")
            .run()
            .ok()
            .says("Similar names: demo");
        assert_eq!(desk.held(), ["demo"]);
        desk.steps("release demo --wait").run().ok();
        assert!(desk.held().is_empty());
        eventually("an empty list", || {
            desk.steps("list --json").run().ok().data() == json!([])
        });
    });
    cmd("cluster-steps release demo")
        .run()
        .exits(2)
        .says("no provider has credentials");
}

#[test]
fn sweep_takes_what_has_expired_and_only_with_delete() {
    Desk::both(|desk| {
        for (name, flags) in [
            ("expired", "--ttl 1h"),
            ("plain", ""),
            ("wanted", "--ttl 1h"),
        ] {
            desk.create(name, flags).run().ok();
        }
        desk.pass_time("expired", 2);
        let plan = desk.steps("sweep --json").run().ok().data();
        assert_eq!(
            column(&plan, "action"),
            ["delete", "keep", "keep"],
            "{plan}"
        );
        assert_eq!(desk.held().len(), 3);

        desk.steps("sweep --delete").run().ok();
        assert_eq!(desk.held(), ["plain", "wanted"]);
        std::thread::sleep(std::time::Duration::from_secs(1));
        desk.steps("sweep --delete --older-than 1s").run().ok();
        assert_eq!(desk.held(), ["wanted"]);
    });
}

#[test]
fn a_hint_works_when_it_is_pasted() {
    let rosa = rosa();
    rosa.made("demo");
    let status = rosa.cmd("cluster-steps status demo").run().ok().stdout;
    let (_, hints) = status.split_once("Next:\n").unwrap();
    assert_eq!(hints.matches(" --credentials ").count(), 3, "{hints}");
    let release = hints.lines().last().unwrap().trim();
    cmd(release).envs(rosa.endpoints()).run().ok();
    assert!(rosa.running().is_empty());

    let tenant = tenant();
    tenant.create("demo");
    let flag = format!("--kubeconfig {}", tenant.kubeconfig.display());
    cmd(&format!("cluster-steps kubeconfig demo {flag}"))
        .run()
        .exits(1)
        .says(&format!("cluster-steps status demo {flag}"));
}

#[test]
fn an_unknown_name_says_which_provider_was_not_looked_at() {
    let tenant = tenant();
    tenant
        .cmd("cluster-steps release r1")
        .env("OCM_CLIENT_ID", "id")
        .env("OCM_CLIENT_SECRET", "not-a-real-secret")
        .run()
        .exits(1)
        .says("there is no cluster called r1")
        .says("Not looked at: ROSA: there is no --credentials file, and no AWS login");
    let ended = rosa().cmd("cluster-steps status r1 -v").run().exits(1);
    assert_eq!(ended.stderr.matches("OCM login:").count(), 1);
    ended.says("Not looked at: claims");
}

#[test]
fn release_finishes_a_cleanup_and_fails_for_a_cluster_out_of_sight() {
    let rosa = rosa();
    rosa.plant("kx-2");
    let before = rosa.holdings();
    rosa.made("kx-1 --oidc per-cluster");
    let identity = rosa
        .ocm()
        .add_identity("narrow", sandbox::rosa::Sight::OwnClusters);
    rosa.cmd_with(
        &rosa.credentials_of(&identity),
        "cluster-steps release kx-1",
    )
    .run()
    .exits(1)
    .says("cannot see its cluster");

    let is_role_deletion = |call: &sandbox::server::Call| call.param("Action") == "DeleteRole";
    rosa.aws.proxy.fault(999, is_role_deletion, || {
        sandbox::server::Action::Reply(400, "broken".into())
    });
    rosa.delete("kx-1").run().exits(1);
    rosa.aws.proxy.heal();
    assert_ne!(rosa.holdings(), before);
    rosa.cmd("cluster-steps release kx-1")
        .run()
        .ok()
        .never_says("Nothing to release")
        .never_says("Similar names");
    assert_eq!(rosa.holdings(), before);
}

#[test]
fn a_sweep_needs_a_provider_and_says_when_there_is_nothing_to_do() {
    cmd("cluster-steps sweep --delete")
        .run()
        .exits(2)
        .says("no provider has credentials");
    rosa()
        .cmd("cluster-steps sweep")
        .run()
        .ok()
        .says("Nothing to delete")
        .never_says("--delete");
}

#[test]
fn a_claim_that_stalls_does_not_keep_a_sweep_from_rosa() {
    let (tenant, rosa) = (tenant(), rosa());
    tenant.create("a-claim");
    rosa.made("kx-1");
    tenant.proxy.fault(
        999,
        |call| call.method != "GET",
        || sandbox::server::Action::Stall,
    );
    rosa.cmd("cluster-steps sweep --delete --older-than 0 --timeout 6s")
        .env("KUBECONFIG", &tenant.kubeconfig)
        .run()
        .exits(124);
    assert!(rosa.running().is_empty());
}

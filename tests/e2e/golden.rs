//! The requests that each flow sends, compared with the files in `tests/golden`.
//!
//! After a change that is meant, rewrite the files with `UPDATE_GOLDEN=1 cargo test --test e2e golden::`
//! and review their diff.

mod recording;

use sandbox::claims::Tenant;
use sandbox::eventually;
use sandbox::process::{Running, scratch};
use sandbox::rosa::Rosa;

use self::recording::Recording;
use crate::harness::*;
use crate::rosa_harness::*;

fn record_claims(tenant: &Tenant) -> Recording {
    let mut recording = Recording::default();
    recording.listen("kubernetes", &tenant.proxy);
    recording.replace(&tenant.namespace, "<namespace>");
    for claim in tenant.claims() {
        let name = claim["metadata"]["name"].as_str().unwrap();
        let uid = claim["metadata"]["uid"].as_str().unwrap();
        recording.replace(uid, &format!("<uid of {name}>"));
    }
    recording
}

/// The tests change an object only once it is watched, so that the watch is always among the requests.
fn wait_for_watch(tenant: &Tenant, step: &Running, plural: &str, name: &str) {
    eventually(&format!("a watch on {plural}/{name}"), || {
        let watches = tenant.proxy.count(|call| {
            call.is_watch()
                && call.path.ends_with(plural)
                && call.param("fieldSelector") == format!("metadata.name={name}")
        });
        watches > 0 || !step.is_alive()
    });
}

fn provision(tenant: &Tenant, step: Running, name: &str) {
    wait_for_watch(tenant, &step, "testplatformclusters", name);
    tenant.set_phase(name, "Ready");
    wait_for_watch(tenant, &step, "secrets", name);
    tenant.put_kubeconfig(name, &tenant.api.kubeconfig());
    step.finish().ok();
}

fn deprovision(tenant: &Tenant, step: Running, names: &[&str]) {
    for name in names {
        wait_for_watch(tenant, &step, "testplatformclusters", name);
        tenant.set_phase(name, "Deprovisioned");
    }
    step.finish().ok();
}

fn make_cluster_of_run(tenant: &Tenant, name: &str) {
    tenant.create_for_run(name);
    tenant.make_ready(name);
}

/// `attempt` is the name of the claim that gets the cluster.
fn record_create(tenant: &Tenant, attempt: &str) -> Recording {
    let recording = record_claims(tenant);
    let step = tenant
        .cmd(&format!("create-claim --wait --run-uid {RUN_UID}"))
        .stdin(rendered("demo", RUN_UID))
        .start();
    provision(tenant, step, attempt);
    recording
}

#[test]
fn create_claim() {
    let tenant = tenant();
    record_create(&tenant, "demo").assert_matches("claim-create");
}

#[test]
fn create_claim_after_a_failed_attempt() {
    let tenant = tenant();
    tenant.create("demo");
    tenant.set_phase("demo", "ProvisioningFailed");
    record_create(&tenant, "demo-2").assert_matches("claim-create-retry");
}

#[test]
fn create_claim_that_adopts() {
    let tenant = tenant();
    tenant.create("demo");
    record_create(&tenant, "demo").assert_matches("claim-create-adopt");
}

#[test]
fn wait_ready() {
    let tenant = tenant();
    tenant.create("demo");
    let recording = record_claims(&tenant);
    provision(&tenant, tenant.cmd("wait-ready demo").start(), "demo");
    recording.assert_matches("claim-wait-ready");
}

#[test]
fn release_claim_by_name() {
    let tenant = tenant();
    make_cluster_of_run(&tenant, "demo");
    let recording = record_claims(&tenant);
    deprovision(&tenant, tenant.cmd("release-claim demo").start(), &["demo"]);
    recording.assert_matches("claim-release-by-name");
}

#[test]
fn release_claim_by_run() {
    let tenant = tenant();
    make_cluster_of_run(&tenant, "hub");
    make_cluster_of_run(&tenant, "spoke");
    let recording = record_claims(&tenant);
    let step = tenant
        .cmd(&format!("release-claim --run-uid {RUN_UID}"))
        .start();
    deprovision(&tenant, step, &["hub", "spoke"]);
    recording.assert_matches("claim-release-by-run");
}

fn record_rosa(rosa: &Rosa, tenant: &Tenant) -> Recording {
    let mut recording = Recording::default();
    recording.listen("ocm", &rosa.proxy);
    recording.listen("aws", &rosa.aws.proxy);
    recording.listen("kubernetes", &tenant.proxy);
    recording.include_reads("oauth", &rosa.oauth);
    recording.include_reads("cluster", &rosa.front);
    recording.replace(&tenant.namespace, "<namespace>");
    recording
}

/// Gives a fixed name to each value that differs from one sandbox to the next.
fn name_ids(recording: &mut Recording, rosa: &Rosa, cluster: &serde_json::Value) {
    recording.replace(cluster["id"].as_str().unwrap(), "<cluster id>");
    let config = cluster["aws"]["sts"]["oidc_config"]["id"].as_str().unwrap();
    if config == sandbox::rosa::SHARED_CONFIG {
        recording.replace(config, "<shared config>");
    } else {
        recording.replace(config, "<own config>");
    }
    let subscription = cluster["subscription"]["id"].as_str().unwrap();
    recording.replace(subscription, "<subscription>");
    recording.replace(&rosa.aws.id, "<account>");
    for (index, subnet) in rosa.aws.subnets.iter().enumerate() {
        recording.replace(subnet, &format!("<subnet {}>", index + 1));
    }
}

fn create_and_delete(mode: &str) {
    let rosa = rosa();
    let tenant = tenant();
    let line = format!("kx-1 --oidc {mode} --run-uid {RUN_UID}");

    let mut recording = record_rosa(&rosa, &tenant);
    rosa.create(&line)
        .words("--run-name run --write-secret --tags team:qe --kubeconfig-out")
        .arg(scratch().join("kubeconfig"))
        .env("KUBECONFIG", &tenant.kubeconfig)
        .run()
        .ok();
    let cluster = rosa.ocm().cluster("kx-1").body.clone();
    name_ids(&mut recording, &rosa, &cluster);
    let create = recording.compare(&format!("rosa-{mode}-create"));

    let mut recording = record_rosa(&rosa, &tenant);
    name_ids(&mut recording, &rosa, &cluster);
    rosa.delete(&line).words("--wait").run().ok();
    let delete = recording.compare(&format!("rosa-{mode}-delete"));

    let differences: Vec<String> = [create.err(), delete.err()].into_iter().flatten().collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn rosa_shared() {
    create_and_delete("shared");
}

#[test]
fn rosa_per_cluster() {
    create_and_delete("per-cluster");
}

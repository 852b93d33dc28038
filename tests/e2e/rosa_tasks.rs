use sandbox::claims::Tenant;
use sandbox::operators::{CONSOLE_URL, row};
use sandbox::rosa::{Install, Rosa};
use serde_json::{Value, json};

use crate::claim_tasks::least_tenant;
use crate::harness::*;
use crate::rosa_harness::*;
use crate::task_runner::TaskRun;

/// `name` is like `provision/0.2`.
pub fn task(rosa: &Rosa, tenant: &Tenant, name: &str, mut params: Value) -> TaskRun {
    let mut usual = vec![("konflux-test-infra-secret", "infra"), ("cloud-credential-key", "cloud")];
    usual.extend(name.contains("provision").then_some(("cluster-name", "kx-1")));
    if name.starts_with("provision") {
        usual.extend([("ocp-version", "4.20"), ("machine-type", "m5.2xlarge"), ("stable-for", "0")]);
    }
    for (name, value) in usual {
        params.as_object_mut().unwrap().entry(name).or_insert(value.into());
    }
    let [secret, key] =
        ["konflux-test-infra-secret", "cloud-credential-key"].map(|name| params[name].as_str().unwrap());
    tenant.api.put_secret(&tenant.namespace, secret, &[(key, &rosa.credentials().to_string())]);
    let mut task = TaskRun::new(tenant, &format!("rosa/hosted-cp/rosa-hcp-{name}"), params);
    task.env = rosa.endpoints();
    task
}

#[test]
fn both_versions_provision_and_deprovision_by_name_alone() {
    for version in ["0.2", "0.3"] {
        let (rosa, tenant) = (rosa(), least_tenant());
        let before = rosa.holdings();
        let metadata = TaskRun::new(&tenant, "rosa/hosted-cp/rosa-hcp-metadata/0.1", json!({}));
        metadata.run().ok();
        let name = metadata.result("cluster-name").unwrap();
        let omits = version == "0.3";
        let params = json!({"cluster-name": name, "omit-password": omits.to_string()});
        let provision = task(&rosa, &tenant, &format!("provision/{version}"), params);
        let password = || rosa.ocm().cluster(&name).password.clone();
        provision.run().ok().says("21/21 ready").never_says(&password());
        assert_eq!(provision.result("ocp-login-command").unwrap().contains(&password()), !omits);
        let secret = provision.result("secretRef").unwrap();
        assert_eq!(tenant.api.secret_value(&tenant.namespace, &secret, "kubeAdminPassword"), password());
        let facts =
            ["api-url", "console-url", "observed-version", "failure-cause"].map(|name| provision.result(name).unwrap());
        assert_eq!(facts, [&rosa.front.url, CONSOLE_URL, "4.20.0", ""]);
        if omits {
            assert_eq!(provision.result("oidc-config-id").as_ref(), rosa.ocm().configs.last());
        }

        let deprovision = task(&rosa, &tenant, &format!("deprovision/{version}"), json!({"cluster-name": name}));
        deprovision.run().ok();
        assert_eq!((rosa.holdings(), deprovision.result("leftovers").unwrap()), (before, String::new()));
    }
}

#[test]
fn a_failure_leaves_the_results_that_a_finally_task_needs_and_a_retry_works() {
    let (rosa, tenant) = (rosa(), least_tenant());
    rosa.ocm().install = Install::Fails;
    let provision = task(&rosa, &tenant, "provision/0.2", json!({}));
    provision.run().exits(1);
    assert_eq!(provision.result("ocp-login-command").unwrap(), "");
    assert!(provision.result("failure-cause").unwrap().contains("OCM3999") && rosa.running().is_empty());
    rosa.ocm().install = Install::Takes(std::time::Duration::ZERO);
    provision.run().ok();
}

#[test]
fn unhealthy_operators_leave_the_cluster_on_a_timeout_but_not_on_a_cancel() {
    let guest = private_cluster();
    guest.set_operator("dns", &row("FTT", "starting"));
    let (rosa, tenant) = (Rosa::new(&guest.api), least_tenant());
    task(&rosa, &tenant, "provision/0.2", json!({"operators-timeout": "2s"})).run().exits(124).says("left running");
    assert_eq!(rosa.running(), ["kx-1"]);
    let step = task(&rosa, &tenant, "provision/0.2", json!({})).start();
    step.wait_for("waiting for dns");
    step.stop("TERM").exits(143).within(10);
    assert!(rosa.running().is_empty());
}

#[test]
fn neither_a_failed_gather_nor_leftovers_fail_the_task_unless_asked() {
    let (rosa, tenant) = (rosa(), least_tenant());
    rosa.made("kx-1 --oidc per-cluster");
    rosa.aws.deny("iam:DeleteRole");
    let params =
        json!({"pipeline-aggregate-status": "Failed", "oci-container": "no-host:tag", "ocp-login-command": "nonsense"});
    let lenient = task(&rosa, &tenant, "deprovision/0.3", params);
    lenient.run().ok().says("does not begin with oc login").says("not a place to push to").says("things are left");
    assert!(rosa.running().is_empty() && lenient.result("leftovers").unwrap().contains("role kx-1-"));
    task(&rosa, &tenant, "deprovision/0.3", json!({"fail-on-leftovers": "true"})).run().exits(1);
}

#[test]
fn an_empty_cluster_name_fails_a_shell_but_not_the_task() {
    let (rosa, tenant) = (rosa(), least_tenant());
    task(&rosa, &tenant, "deprovision/0.2", json!({"cluster-name": ""})).run().ok().says("--cluster-name is empty");
    rosa.cmd("rosa-delete").run().exits(2).says("--cluster-name is empty");
    assert_eq!(rosa.proxy.count(any), 0);
}

#[test]
fn a_name_from_a_yaml_block_is_the_same_name() {
    let (rosa, tenant, params) = (rosa(), least_tenant(), json!({"cluster-name": "kx-1\n"}));
    let provision = task(&rosa, &tenant, "provision/0.2", params.clone());
    provision.run().ok();
    assert_eq!(provision.result("secretRef").unwrap(), "kx-1-credentials");
    task(&rosa, &tenant, "deprovision/0.2", params).run().ok();
    assert!(rosa.running().is_empty());
}

#[test]
fn the_sweep_task_deletes_only_when_told_to() {
    let (rosa, tenant) = (rosa(), least_tenant());
    rosa.made("kx-1");
    for (delete, running) in [("false", 1), ("true", 0)] {
        task(&rosa, &tenant, "sweep/0.1", json!({"older-than": "0", "delete": delete}))
            .run()
            .ok()
            .says("delete  cluster");
        assert_eq!(rosa.running().len(), running);
    }
}

#[test]
fn a_lone_task_run_needs_force_and_a_mistyped_timeout_does_not_stop_it() {
    let (rosa, tenant) = (rosa(), least_tenant());
    rosa.made(&format!("kx-1 --run-uid {RUN_UID}"));
    for (force, running) in [("false", 1), ("true", 0)] {
        let mut lone = task(&rosa, &tenant, "deprovision/0.2", json!({"force": force, "timeout": "1hr"}));
        lone.run_uid.clear();
        lone.run().ok().says("--timeout=1hr");
        assert_eq!(rosa.running().len(), running);
    }
}

use std::path::PathBuf;

use sandbox::api::saved;
use sandbox::claims::{Controller, Outcome, Tenant};
use sandbox::process::{Ended, Run};
use sandbox::server::{Call, Server};
use serde_json::Value;

use super::{FAULTS, Fault, HUP, Stage, World, change, suite};
use crate::claim_tasks::least_tenant;
use crate::harness::*;

const BYSTANDER: &str = "other-demo";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scenario {
    /// There is no `demo` yet.
    Fresh,
    /// `demo` has failed, so the cluster is `demo-2`'s.
    Retry,
    /// An earlier attempt of the run has made `demo`, without the run's label.
    Adoption,
    /// `wait-ready` gets the claim from `create-claim`.
    HandOver,
    /// `wait-ready` gets only the name, and `demo` has failed.
    HandOverOfRetry,
    /// The run has three claims, and releases them by its UID.
    SeveralClaims,
}

struct Claims {
    scenario: Scenario,
    tenant: Tenant,
    /// The same account past the proxy, for commands that only set the scene.
    direct: Tenant,
    _controller: Controller,
}

fn world(scenario: Scenario) -> Claims {
    let tenant = least_tenant();
    tenant
        .cmd("create-claim --run-uid")
        .arg(OTHER_UID)
        .stdin(rendered(BYSTANDER, OTHER_UID))
        .run()
        .ok();
    let kubeconfig = HEALTHY.api.kubeconfig();
    let has_retry = matches!(scenario, Scenario::Retry | Scenario::HandOverOfRetry);
    let controller = tenant.control(move |name| {
        if has_retry && name == "demo" {
            Outcome::Fails
        } else {
            Outcome::Ready(kubeconfig.clone())
        }
    });
    Claims {
        scenario,
        direct: Tenant {
            kubeconfig: tenant.direct_kubeconfig(),
            ..tenant.clone()
        },
        tenant,
        _controller: controller,
    }
}

impl Claims {
    fn has_failed(&self, name: &str) -> bool {
        self.tenant.claim(name)["status"]["conditions"][0]["message"] == "ProvisioningFailed"
    }

    /// Our claims that have neither failed nor been released.
    fn live(&self) -> Vec<String> {
        let mut held = self.tenant.held();
        held.retain(|name| name != BYSTANDER && !self.has_failed(name));
        held
    }

    fn is_hand_over(&self) -> bool {
        matches!(
            self.scenario,
            Scenario::HandOver | Scenario::HandOverOfRetry
        )
    }

    /// Deletes the claims and Secrets of the case before.
    fn clear(&self) {
        let Tenant { api, namespace, .. } = &self.tenant;
        let ours = format!("?fieldSelector=metadata.name!={BYSTANDER}");
        let claims = self.tenant.path("");
        let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
        for collection in [claims.trim_end_matches('/'), &secrets] {
            api.must("DELETE", &format!("{collection}{ours}"), &Value::Null);
        }
    }

    fn create(&self) -> Run {
        let wait = self.tenant.cmd("wait-ready --release-on-failure");
        match self.scenario {
            Scenario::HandOver => wait.stdin(self.direct.create_for_run("demo").stdout),
            Scenario::HandOverOfRetry => {
                self.direct.create_for_run("demo");
                wait.arg("demo")
            }
            _ => self
                .tenant
                .cmd("create-claim --wait --release-on-failure")
                .arg("--run-uid")
                .arg(RUN_UID)
                .stdin(rendered("demo", RUN_UID)),
        }
    }

    fn delete(&self) -> Run {
        let line = match self.scenario {
            Scenario::Adoption | Scenario::SeveralClaims => {
                format!("release-claim --run-uid {RUN_UID}")
            }
            // Here it is a failing wait-ready that gives the claim back.
            Scenario::HandOver => "wait-ready demo --release-on-failure --out /no/such/file".into(),
            _ => "release-claim demo".into(),
        };
        self.tenant.cmd(&line)
    }
}

/// Claims are released concurrently, so a request is named after its kind and not after its claim.
fn change_of_claims(call: &Call, _: &[String]) -> Option<String> {
    change(call).map(|_| format!("{} claim", call.method))
}

/// A `wait-ready` that succeeds changes nothing, so its first read of each kind meets the faults too.
fn change_or_first_read(call: &Call, earlier: &[String]) -> Option<String> {
    if call.method != "GET" {
        return change_of_claims(call, earlier);
    }
    let name = if call.path.contains("/secrets") {
        "GET secret".to_owned()
    } else {
        "GET claim".to_owned()
    };
    (!earlier.contains(&name)).then_some(name)
}

impl World for Claims {
    fn proxies(&self) -> Vec<&Server> {
        vec![&self.tenant.proxy]
    }

    fn faults(&self) -> Vec<Fault> {
        [FAULTS.as_slice(), &[HUP]].concat()
    }

    fn target(&self) -> fn(&Call, &[String]) -> Option<String> {
        if self.is_hand_over() {
            change_or_first_read
        } else {
            change_of_claims
        }
    }

    fn prepare(&self) {
        self.clear();
        match self.scenario {
            Scenario::Fresh | Scenario::HandOver => {}
            Scenario::Retry | Scenario::HandOverOfRetry => {
                self.direct.create_for_run("demo");
                sandbox::eventually("the first attempt to fail", || self.has_failed("demo"));
            }
            Scenario::Adoption => {
                self.direct.create("demo");
            }
            Scenario::SeveralClaims => {
                self.direct.create_for_run("hub");
                self.direct.create_for_run("spoke");
            }
        }
    }

    fn command(&self, stage: Stage) -> Run {
        match stage {
            Stage::Create => self.create(),
            Stage::Delete => self.delete(),
        }
    }

    fn exit_code(&self, stage: Stage) -> i32 {
        match (self.scenario, stage) {
            (Scenario::HandOver, Stage::Delete) => 1,
            _ => 0,
        }
    }

    fn running(&self) -> usize {
        self.live().len()
    }

    fn kubeconfig(&self) -> PathBuf {
        let Tenant { api, namespace, .. } = &self.tenant;
        saved(&api.secret_value(namespace, &self.live()[0], "kubeconfig"))
    }

    fn sweep(&self, _: Option<(&str, Fault)>, _: &Ended) {
        assert_eq!(self.tenant.held(), [BYSTANDER]);
    }
}

fn run(scenario: Scenario, stage: Stage) {
    suite(&format!("claim, {scenario:?}"), stage, || world(scenario));
}

#[test]
#[ignore = "slow: make test-faults"]
fn create() {
    run(Scenario::Fresh, Stage::Create);
}

#[test]
#[ignore = "slow: make test-faults"]
fn delete() {
    run(Scenario::Fresh, Stage::Delete);
}

#[test]
#[ignore = "slow: make test-faults"]
fn create_a_retry() {
    run(Scenario::Retry, Stage::Create);
}

#[test]
#[ignore = "slow: make test-faults"]
fn delete_a_retry() {
    run(Scenario::Retry, Stage::Delete);
}

#[test]
#[ignore = "slow: make test-faults"]
fn adopt() {
    run(Scenario::Adoption, Stage::Create);
}

#[test]
#[ignore = "slow: make test-faults"]
fn hand_over() {
    run(Scenario::HandOver, Stage::Create);
}

#[test]
#[ignore = "slow: make test-faults"]
fn hand_over_a_retry() {
    run(Scenario::HandOverOfRetry, Stage::Create);
}

#[test]
#[ignore = "slow: make test-faults"]
fn give_back_after_a_hand_over() {
    run(Scenario::HandOver, Stage::Delete);
}

#[test]
#[ignore = "slow: make test-faults"]
fn delete_by_run() {
    run(Scenario::SeveralClaims, Stage::Delete);
}

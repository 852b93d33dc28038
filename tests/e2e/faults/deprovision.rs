//! Each deprovision Task, run from its YAML, with trouble in the gather or the push that come before the release.

use sandbox::claims::{Outcome, Tenant};
use sandbox::eventually;
use sandbox::server::{Action, Server};
use serde_json::json;

use crate::claim_tasks::{DEPROVISION, least_tenant, provision};
use crate::harness::*;
use crate::rosa_harness::*;
use crate::rosa_tasks;
use crate::task_runner::TaskRun;

#[derive(Clone, Copy, Debug)]
enum Part {
    Gather,
    Push,
}

/// What a failed run's deprovision Task talks to before it gives the cluster back.
struct Scene {
    tenant: Tenant,
    /// Before the API of the cluster that is gathered from.
    cluster: Server,
    /// It refuses every request.
    registry: Server,
}

impl Scene {
    fn new() -> Self {
        let scene = Self {
            tenant: least_tenant(),
            cluster: Server::proxy(&HEALTHY.api.url),
            registry: Server::simulate(|_| refusal(403)),
        };
        let config = scene.docker_config();
        scene.put_secret("oci-credentials", &[(".dockerconfigjson", &config)]);
        scene
    }

    fn put_secret(&self, name: &str, entries: &[(&str, &str)]) {
        let Tenant { api, namespace, .. } = &self.tenant;
        api.put_secret(namespace, name, entries);
    }

    fn kubeconfig(&self) -> String {
        let direct = HEALTHY.api.kubeconfig();
        direct.replace(&HEALTHY.api.url, &self.cluster.url)
    }

    fn registry_host(&self) -> &str {
        self.registry.url.trim_start_matches("https://")
    }

    fn docker_config(&self) -> String {
        let login = json!({"username": "ci", "password": "CANARY-registry-password"});
        json!({"auths": {self.registry_host(): login}}).to_string()
    }

    fn artifact(&self) -> String {
        format!("{}/results:run", self.registry_host())
    }

    fn server_of(&self, part: Part) -> &Server {
        match part {
            Part::Gather => &self.cluster,
            Part::Push => &self.registry,
        }
    }

    fn cancel_during(&self, part: Part, task: &TaskRun) {
        let server = self.server_of(part);
        let earlier = server.count(any);
        server.on(|_| Action::Stall);
        let step = task.start();
        eventually("the stalled request", || {
            server.count(any) > earlier || !step.is_alive()
        });
        assert!(step.is_alive(), "no {part:?} began:\n{}", step.log());
        step.stop("TERM").exits(143).within(10);
    }

    fn refuse(&self, part: Part, task: &TaskRun) {
        let server = self.server_of(part);
        let earlier = server.count(any);
        server.on(|_| refusal(403));
        let warning = match part {
            Part::Gather => "was not fully gathered",
            Part::Push => "was not pushed",
        };
        task.run().ok().says(warning);
        assert!(server.count(any) > earlier, "no {part:?} began");
    }
}

type Trouble = fn(&Scene, Part, &TaskRun);

fn claim_is_released_despite(trouble: Trouble) {
    for part in [Part::Gather, Part::Push] {
        let scene = Scene::new();
        let (tenant, kubeconfig) = (&scene.tenant, scene.kubeconfig());
        let _controller = tenant.control(move |_| Outcome::Ready(kubeconfig.clone()));
        provision(tenant, json!({})).run().ok();
        assert_eq!(tenant.held().len(), 1);

        let params = json!({"pipelineAggregateStatus": "Failed", "ociContainer": scene.artifact()});
        trouble(&scene, part, &TaskRun::new(tenant, DEPROVISION, params));
        assert!(tenant.held().is_empty(), "a claim leaked in the {part:?}");
    }
}

fn rosa_cluster_is_deleted_despite(trouble: Trouble) {
    let rosa = rosa();
    for (version, oidc) in [("0.1", "shared"), ("0.2", "shared"), ("0.3", "per-cluster")] {
        for part in [Part::Gather, Part::Push] {
            let scene = Scene::new();
            let name = format!("kx-{}", sandbox::process::unique());
            rosa.made(&format!("{name} --oidc {oidc} --run-uid {RUN_UID}"));
            let secret = format!("{name}-credentials");
            scene.tenant.put_kubeconfig(&secret, &scene.kubeconfig());

            let params = json!({
                "cluster-name": name, "pipeline-aggregate-status": "Failed", "oci-container": scene.artifact(),
            });
            let path = format!("deprovision/{version}");
            let task = rosa_tasks::task(&rosa, &scene.tenant, &path, params);
            // Before 0.3, the docker config is beside the cloud credentials.
            let (cloud, config) = (rosa.credentials().to_string(), scene.docker_config());
            scene.put_secret(
                "infra",
                &[("cloud", &cloud), ("oci-storage-dockerconfigjson", &config)],
            );
            trouble(&scene, part, &task);
            assert!(
                rosa.running().is_empty(),
                "{version} leaked a cluster in the {part:?}"
            );
        }
    }
}

#[test]
#[ignore = "slow: make test-faults"]
fn a_cancelled_gather_or_push_still_releases_the_claim() {
    claim_is_released_despite(Scene::cancel_during);
}

#[test]
#[ignore = "slow: make test-faults"]
fn a_failed_gather_or_push_still_releases_the_claim() {
    claim_is_released_despite(Scene::refuse);
}

#[test]
#[ignore = "slow: make test-faults"]
fn a_cancelled_gather_or_push_still_deletes_the_rosa_cluster() {
    rosa_cluster_is_deleted_despite(Scene::cancel_during);
}

#[test]
#[ignore = "slow: make test-faults"]
fn a_failed_gather_or_push_still_deletes_the_rosa_cluster() {
    rosa_cluster_is_deleted_despite(Scene::refuse);
}

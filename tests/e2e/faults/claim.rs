use std::path::PathBuf;

use sandbox::claims::{Controller, Tenant};
use sandbox::process::{Ended, Run, scratch};
use sandbox::server::Server;

use super::{Fault, Stage, World, suite};
use crate::claim_tasks::least_tenant;
use crate::harness::*;

struct Claims {
    tenant: Tenant,
    _controller: Controller,
}

fn world() -> Claims {
    let tenant = least_tenant();
    tenant.cmd("create-claim").stdin(rendered("other-demo", OTHER_UID)).run().ok();
    Claims { _controller: tenant.provide(), tenant }
}

impl World for Claims {
    fn proxies(&self) -> Vec<&Server> {
        vec![&self.tenant.proxy]
    }

    fn command(&self, stage: Stage) -> Run {
        match stage {
            Stage::Create => {
                self.tenant.cmd("create-claim --wait --release-on-failure").stdin(rendered("demo", RUN_UID))
            }
            Stage::Delete => self.tenant.cmd("release-claim demo"),
        }
    }

    fn running(&self) -> usize {
        self.tenant.held().iter().filter(|name| name.starts_with("demo")).count()
    }

    fn kubeconfig(&self) -> PathBuf {
        let (name, file) = (self.tenant.held().remove(0), scratch().join("kubeconfig"));
        std::fs::write(&file, self.tenant.api.secret_value(&self.tenant.namespace, &name, "kubeconfig")).unwrap();
        file
    }

    fn sweep(&self, _: Option<(&str, Fault)>, _: &Ended) {
        assert_eq!(self.tenant.held(), ["other-demo"]);
    }
}

#[test]
#[ignore = "slow: make test-faults"]
fn create() {
    suite("claim", Stage::Create, world);
}

#[test]
#[ignore = "slow: make test-faults"]
fn delete() {
    suite("claim", Stage::Delete, world);
}

//! The `cluster-steps` command.

mod front_page;
mod manage;
mod run;

use jiff::Timestamp;
use sandbox::claims::{Controller, Tenant};
use sandbox::process::Run;
use sandbox::rosa::Rosa;
use sandbox::server::Server;
use serde_json::Value;

use crate::harness::*;
use crate::rosa_harness::*;

/// One provider, as a person with credentials for it alone meets it.
pub enum Desk {
    Claim(
        Tenant,
        #[expect(dead_code, reason = "it stops when it is dropped")] Controller,
    ),
    Rosa(Rosa),
}

impl Desk {
    pub fn claim() -> Self {
        let tenant = tenant();
        let controller = tenant.provide();
        Self::Claim(tenant, controller)
    }

    pub fn rosa() -> Self {
        Self::Rosa(rosa())
    }

    /// Plays a story on both providers at once.
    pub fn both(story: impl Fn(&Self) + Sync) {
        std::thread::scope(|scope| {
            scope.spawn(|| story(&Self::claim()));
            scope.spawn(|| story(&Self::rosa()));
        });
    }

    pub fn provider(&self) -> &'static str {
        match self {
            Self::Claim(..) => "claim",
            Self::Rosa(_) => "rosa",
        }
    }

    pub fn proxy(&self) -> &Server {
        match self {
            Self::Claim(tenant, _) => &tenant.proxy,
            Self::Rosa(rosa) => &rosa.proxy,
        }
    }

    pub fn steps(&self, line: &str) -> Run {
        let line = format!("cluster-steps {line}");
        match self {
            Self::Claim(tenant, _) => tenant.cmd(&line),
            Self::Rosa(rosa) => rosa.cmd(&line),
        }
    }

    /// `cluster-steps run`, up to its `--`.
    pub fn run(&self, flags: &str) -> Run {
        let request = match self {
            Self::Claim(..) => "--workflow ipi-aws",
            Self::Rosa(_) => SPEC,
        };
        let path = format!("{}:/usr/bin:/bin", sandbox::tool("programs/bin").display());
        self.steps(&format!("run {} {request} {flags}", self.provider()))
            .env("PATH", path)
    }

    /// Runs a shell script on a new cluster.
    pub fn run_script(&self, flags: &str, script: &str) -> Run {
        self.run(flags).words("-- sh -c").arg(script)
    }

    /// The step that makes a cluster and waits for it.
    pub fn create(&self, name: &str, flags: &str) -> Run {
        match self {
            Self::Claim(tenant, _) => {
                let claim = cmd(&format!("render-claim --name {name} --workflow w"))
                    .run()
                    .ok();
                tenant
                    .cmd(&format!("create-claim --wait {flags}"))
                    .stdin(claim.stdout)
            }
            Self::Rosa(rosa) => rosa.create(&format!("{name} {flags}")),
        }
    }

    /// The step that gives a cluster back.
    pub fn delete(&self, name: &str, flags: &str) -> Run {
        match self {
            Self::Claim(tenant, _) => tenant.cmd(&format!("release-claim {name} {flags}")),
            Self::Rosa(rosa) => rosa.delete(&format!("{name} {flags}")),
        }
    }

    /// The names of the clusters that cost money.
    pub fn held(&self) -> Vec<String> {
        let mut names = match self {
            Self::Claim(tenant, _) => tenant.held(),
            Self::Rosa(rosa) => rosa.running(),
        };
        names.sort();
        names
    }

    /// Seconds until the expiry that the provider has stored.
    pub fn seconds_left(&self, name: &str) -> Option<f64> {
        let stored: Value = match self {
            Self::Claim(tenant, _) => {
                tenant.claim(name)["metadata"]["annotations"]["cluster-steps/expires"].clone()
            }
            Self::Rosa(rosa) => {
                rosa.ocm().cluster(name).body["properties"]["cluster_steps_expires"].clone()
            }
        };
        Some(seconds_until(stored.as_str()?))
    }

    #[track_caller]
    pub fn assert_minutes_left(&self, name: &str, minutes: f64) {
        let left = self.seconds_left(name).unwrap() / 60.0;
        assert!(
            (minutes - 1.0..minutes + 0.1).contains(&left),
            "{name} has {left} minutes left"
        );
    }
}

pub fn seconds_until(time: &str) -> f64 {
    Timestamp::now()
        .duration_until(time.parse().unwrap())
        .as_secs_f64()
}

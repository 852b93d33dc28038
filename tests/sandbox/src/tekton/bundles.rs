//! What a test needs to release bundles for Tekton's bundles resolver.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::catalog::{Changes, with_tests_as_another_user};
use crate::api::saved;
use crate::pki::HOST;
use crate::process::{Daemon, free_port, scratch};
use crate::{HTTP, fetch, tool};

/// A registry without TLS, which the resolver accepts at a private address. It does not know our authority.
pub struct PlainRegistry {
    pub host: String,
    _daemon: Daemon,
}

impl PlainRegistry {
    pub fn start() -> Self {
        let host = format!("{}:{}", *HOST, free_port());
        let storage = json!({"filesystem": {"rootdirectory": scratch()}});
        let config = json!({"version": "0.1", "storage": storage, "http": {"addr": host}});
        let args = [
            "serve".into(),
            saved(&config.to_string()).display().to_string(),
        ];
        let daemon = Daemon::start(&tool("registry/usr/bin/docker-registry"), &args);
        daemon.wait_until(|| fetch(HTTP.get(format!("http://{host}/v2/"))).0 == 200);
        Self {
            host,
            _daemon: daemon,
        }
    }
}

impl Changes {
    /// Leads the Tasks under a copy of tasks/ to the simulators. Their images are left for the release to pin.
    pub fn lead_tasks_to_simulators(&self, path: &Path) {
        if path.is_dir() {
            for entry in path.read_dir().unwrap() {
                self.lead_tasks_to_simulators(&entry.unwrap().path());
            }
            return;
        }
        let text = fs::read_to_string(path).unwrap();
        if text.starts_with("apiVersion: tekton.dev/v1\nkind: Task\n") {
            let mut task: Value = serde_yaml::from_str(&text).unwrap();
            self.add_simulators(&mut task["spec"]);
            // The spec as JSON leaves no doubt about which values are strings.
            let (head, _) = text.split_once("\nspec:\n").unwrap();
            fs::write(path, format!("{head}\nspec: {}\n", task["spec"])).unwrap();
        } else {
            fs::write(path, with_tests_as_another_user(&text)).unwrap();
        }
    }
}

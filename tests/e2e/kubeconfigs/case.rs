//! One kubeconfig in the making, and what kubectl and we do with it.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sandbox::api::witness::{PROXY_USER, Witness};
use sandbox::pki::{Draft, Issued, PKI};
use sandbox::process::{Ended, Run, scratch};
use serde_json::{Value, json};

use crate::harness::cmd;

/// Every test fails if a log holds the word in capitals.
pub const TOKEN: &str = "CANARY-token";
pub const PROXY_PASSWORD: &str = "CANARY p@ss:/";
pub const ENCODED_PROXY_PASSWORD: &str = "CANARY%20p%40ss%3A%2F";
pub const EXEC_V1: &str = "client.authentication.k8s.io/v1";

/// It starts as a kubeconfig that works, with a server of its own.
pub struct Case {
    pub witness: Witness,
    pub port: u16,
    pub cluster: Value,
    pub user: Value,
    pub context: Value,
    /// The rest of the document. The three entries above go at the end of its lists.
    pub rest: Value,
    /// Turns the document into the text of its file.
    pub write: fn(&Value) -> Vec<u8>,
    /// `KUBECONFIG`, in which the document is `main/config`.
    pub list: &'static str,
    pub flags: &'static str,
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
}

pub struct Attempt {
    pub ended: Ended,
    /// What the servers and proxies saw.
    pub seen: BTreeSet<String>,
}

pub fn yaml(document: &Value) -> String {
    serde_yaml::to_string(document).unwrap()
}

pub fn base64(text: &str) -> Value {
    BASE64_STANDARD.encode(text).into()
}

impl Drop for Case {
    fn drop(&mut self) {
        self.witness.stop();
    }
}

impl Case {
    pub fn new() -> Self {
        let mut case = Self {
            witness: Witness::default(),
            port: 0,
            cluster: json!({"certificate-authority-data": base64(&PKI.ca)}),
            user: json!({"token": TOKEN}),
            context: json!({"cluster": "cluster", "user": "user", "namespace": "tenant"}),
            rest: json!({"apiVersion": "v1", "kind": "Config", "current-context": "context",
                "clusters": [], "users": [], "contexts": []}),
            write: |document| yaml(document).into(),
            list: "main/config",
            flags: "",
            variables: Vec::new(),
            folder: scratch(),
        };
        case.serve(&Draft::of("server").signed());
        case
    }

    pub fn serve(&mut self, certificate: &Issued) {
        self.port = self.witness.server(Some(certificate));
        self.address("https://127.0.0.1:PORT");
    }

    pub fn serve_plain_http(&mut self, address: &str) {
        self.port = self.witness.server(None);
        self.address(address);
    }

    pub fn address(&mut self, address: &str) {
        self.cluster["server"] = address.replace("PORT", &self.port.to_string()).into();
    }

    pub fn trust(&mut self, pem: &str) {
        self.cluster["certificate-authority-data"] = base64(pem);
    }

    pub fn trust_the_system(&mut self) {
        self.cluster["certificate-authority-data"] = Value::Null;
    }

    /// Serves a certificate, and trusts that very one.
    pub fn pin(&mut self, certificate: &Issued) {
        self.serve(certificate);
        self.trust(&certificate.certificate);
    }

    pub fn log_in_with(&mut self, issued: &Issued) {
        self.user = json!({
            "client-certificate-data": base64(&issued.certificate),
            "client-key-data": base64(&issued.key),
        });
    }

    /// A credential plugin beside the kubeconfig.
    pub fn plugin(&mut self, script: &str) {
        let path = self.file("main/bin/plugin", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        self.user = json!({"exec": {
            "apiVersion": EXEC_V1, "command": "./bin/plugin", "interactiveMode": "Never",
        }});
    }

    pub fn plugin_that_prints(&mut self, status: &Value) {
        let answer = json!({"apiVersion": EXEC_V1, "kind": "ExecCredential", "status": status});
        self.plugin(&format!("cat <<END\n{answer}\nEND"));
    }

    pub fn proxy(&mut self, scheme: &str, port: u16, password: Option<&str>) {
        let login = password.map(|password| format!("{PROXY_USER}:{password}@"));
        let url = format!("{scheme}://{}127.0.0.1:{port}", login.unwrap_or_default());
        self.cluster["proxy-url"] = url.into();
    }

    /// Names a proxy of its own in a variable.
    pub fn proxy_in(&mut self, variable: &str, prefix: &str) {
        let port = self.witness.http_proxy(None, None);
        self.variable(variable, &format!("{prefix}127.0.0.1:{port}"));
    }

    pub fn variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    pub fn add(&mut self, section: &str, entry: Value) {
        self.rest[section].as_array_mut().unwrap().push(entry);
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn document(&self) -> Value {
        let mut document = self.rest.clone();
        for (name, entry) in [
            ("cluster", &self.cluster),
            ("user", &self.user),
            ("context", &self.context),
        ] {
            let list = document[format!("{name}s")].as_array_mut().unwrap();
            list.push(json!({"name": name, name: entry}));
        }
        document
    }

    /// Gives a command this kubeconfig.
    pub fn applied_to(&self, run: Run) -> Run {
        self.file("main/config", (self.write)(&self.document()));
        run.inside(&self.folder)
            .env("KUBECONFIG", self.list)
            .envs(self.variables.clone())
            .words(self.flags)
    }

    pub fn kubectl(&self) -> Attempt {
        self.attempt(sandbox::api::kubectl(&self.folder).words("get secret demo -o name"))
    }

    pub fn ours(&self) -> Attempt {
        self.attempt(cmd("export-secret --secret-ref demo --timeout 10s"))
    }

    fn attempt(&self, run: Run) -> Attempt {
        let ended = self.applied_to(run).run();
        Attempt {
            ended,
            seen: self.witness.take(),
        }
    }
}

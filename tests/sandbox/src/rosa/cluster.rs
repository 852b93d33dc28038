//! One simulated cluster: its life, its install log and its admin.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::aws::Account;
use super::ocm::{error, page};
use crate::operators::CONSOLE_URL;
use crate::pki::canary;
use crate::server::{Action, Call};

/// What becomes of an install.
#[derive(Clone, Copy, PartialEq)]
pub enum Install {
    Takes(Duration),
    Fails,
    Hangs,
}

pub struct Cluster {
    /// As OCM shows it.
    pub body: Value,
    pub password: String,
    pub(super) token: String,
    pub(super) logins: u32,
    pub(super) is_admin: bool,
    since: Instant,
    log_reads: u32,
}

impl Cluster {
    pub(super) fn new(body: Value) -> Self {
        let (password, logins, is_admin, log_reads) = Default::default();
        let token = format!("sha256~{}abcde", canary());
        let mut cluster = Self { body, password, token, logins, is_admin, since: Instant::now(), log_reads };
        cluster.enter("waiting");
        cluster
    }

    pub fn id(&self) -> &str {
        self.body["id"].as_str().unwrap()
    }

    pub fn name(&self) -> &str {
        self.body["name"].as_str().unwrap()
    }

    pub fn state(&self) -> &str {
        self.body["state"].as_str().unwrap()
    }

    pub fn enter(&mut self, state: &str) {
        let (code, message) = if state == "error" { ("OCM3999", "the nodes did not join") } else { ("", "") };
        self.body["state"] = state.into();
        self.body["status"] = json!({"state": state, "provision_error_code": code, "provision_error_message": message});
        self.since = Instant::now();
    }

    /// Whether its provider exists, and every operator role with a trust in it.
    fn has_iam(&self, aws: &Account) -> bool {
        let (held, sts) = (aws.holdings(), &self.body["aws"]["sts"]);
        let provider = aws.arn(&sts["oidc_endpoint_url"].as_str().unwrap().replace("https://", "oidc-provider/"));
        let is_there = |role: &Value| {
            let name = role["role_arn"].as_str().unwrap().rsplit('/').next().unwrap();
            held["roles"][name]["trust"]["Statement"][0]["Principal"]["Federated"] == provider
        };
        held["providers"].get(&provider).is_some() && sts["operator_iam_roles"].as_array().unwrap().iter().all(is_there)
    }

    /// Returns false once it is gone.
    pub(super) fn advance(&mut self, aws: &Account, install: Install, uninstall: Duration, api_url: &str) -> bool {
        match (self.state(), install) {
            ("waiting", _) if self.has_iam(aws) => {
                aws.add_footprint(self.id());
                self.enter("installing");
            }
            ("installing", Install::Fails) => self.enter("error"),
            ("installing", Install::Takes(time)) if self.since.elapsed() >= time => {
                (self.body["api"]["url"], self.body["console"]) = (api_url.into(), json!({"url": CONSOLE_URL}));
                self.enter("ready");
            }
            // Without its roles an uninstall never ends, so deleting them too early shows as a leak.
            ("uninstalling", _) if self.since.elapsed() >= uninstall => return !self.has_iam(aws),
            _ => {}
        }
        true
    }

    /// A snapshot, whose lines move and repeat.
    fn log(&mut self) -> Action {
        self.log_reads += 1;
        let [first, second] = [
            "0001-01-01 00:00:00 +0000 UTC hostedclusters ValidAWSIdentityProvider",
            "hostedclusters etcd is starting",
        ];
        let content = match (self.log_reads, self.state()) {
            (1, _) => return error(404, "no log yet"),
            (_, "ready") => format!("{second}\nhostedclusters the control plane is available\n{first}\n{second}\n"),
            _ => format!("{first}\n{second}\n"),
        };
        Action::json(200, &json!({"kind": "Log", "content": content}))
    }

    fn set_password(&mut self, user: &Value) -> Action {
        let password = user["password"].as_str().unwrap_or_default();
        let classes: [fn(char) -> bool; 3] = [char::is_uppercase, char::is_lowercase, |c| !c.is_alphabetic()];
        if password.len() < 14 || password.contains(' ') || !classes.iter().all(|class| password.contains(class)) {
            return error(400, "the password is too weak");
        }
        self.password = password.into();
        Action::json(201, &json!({"id": "admin"}))
    }

    /// `path` is what follows the cluster's id.
    pub(super) fn answer(&mut self, call: &Call, path: &[&str]) -> Action {
        let has_provider = !self.password.is_empty();
        match (call.method.as_str(), path) {
            ("GET", []) => Action::json(200, &self.body),
            ("DELETE", []) if self.state() == "uninstalling" || self.body["delete_protection"]["enabled"] == true => {
                error(400, "the cluster cannot be deleted now")
            }
            ("DELETE", []) => {
                self.enter("uninstalling");
                Action::Reply(204, String::new())
            }
            ("GET", ["status"]) => Action::json(200, &self.body["status"]),
            ("GET", ["logs", "install"]) => self.log(),
            ("GET", ["inflight_checks"]) => {
                let failed = json!({"name": "egress", "state": "failed", "details": {"blocked": "quay.io:443"}});
                page(call, Vec::from_iter((self.state() == "error").then_some(failed)))
            }
            _ if self.state() != "ready" => error(400, "the cluster is not ready"),
            ("GET", ["groups", "cluster-admins", "users", "cluster-admin"]) if self.is_admin => {
                Action::json(200, &json!({}))
            }
            ("POST", ["groups", "cluster-admins", "users"]) if !self.is_admin => {
                self.is_admin = call.json()["id"] == "cluster-admin";
                Action::json(201, &call.json())
            }
            ("GET", ["identity_providers"]) => {
                let provider = json!({"id": "idp", "name": "cluster-admin", "type": "HTPasswdIdentityProvider"});
                page(call, Vec::from_iter(has_provider.then_some(provider)))
            }
            ("POST", ["identity_providers"]) if !has_provider => {
                self.set_password(&call.json()["htpasswd"]["users"]["items"][0])
            }
            ("GET", ["identity_providers", "idp", "htpasswd_users"]) => {
                page(call, vec![json!({"id": "admin", "username": "cluster-admin"})])
            }
            ("PATCH", ["identity_providers", "idp", "htpasswd_users", "admin"]) => self.set_password(&call.json()),
            ("POST", _) => error(409, "it exists already"),
            _ => error(404, "not found"),
        }
    }
}

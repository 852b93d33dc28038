//! One simulated cluster: its life and its install log.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::aws::Account;
use super::identity::Caller;
use super::image_mirrors;
use super::ocm::{error, page};
use super::users::Users;
use crate::operators::CONSOLE_URL;
use crate::process::unique;
use crate::server::{Action, Call};

/// What becomes of an install.
#[derive(Clone, Copy, PartialEq)]
pub enum Install {
    Takes(Duration),
    Fails,
    Hangs,
}

/// How much a cluster leaves in AWS.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftovers {
    /// A tag on every subnet, and a load balancer.
    Usual,
    /// Those, and what `Account::add_leftovers` makes.
    EveryKind,
}

pub struct Cluster {
    /// As OCM shows it.
    pub body: Value,
    /// That of the user `cluster-admin`, or empty.
    pub password: String,
    pub users: Users,
    pub image_mirrors: Vec<Value>,
    /// The name of the OCM identity that made it.
    pub creator: String,
    pub organization: String,
    pub(super) logins: u32,
    ingresses: Vec<Value>,
    since: Instant,
    log_reads: u32,
}

impl Cluster {
    /// Adds to an accepted request what the service adds.
    pub(super) fn new(mut body: Value, creator: &Caller) -> Self {
        let number = unique();
        let id = format!("2m{number:030}");
        let href = format!("/api/clusters_mgmt/v1/clusters/{id}");
        let link = json!({"kind": "IngressListLink", "href": format!("{href}/ingresses")});
        let ingresses = std::mem::replace(&mut body["ingresses"], link);
        let mut users = Users::default();
        if let Some(htpasswd) = body.as_object_mut().unwrap().remove("htpasswd") {
            users.start_with(&htpasswd);
        }
        body["kind"] = "Cluster".into();
        body["href"] = href.into();
        body["infra_id"] = id.clone().into();
        body["id"] = id.into();
        body["external_id"] = format!("00000000-0000-4000-8000-{number:012}").into();
        body["subscription"] =
            json!({"kind": "SubscriptionLink", "id": format!("sub{number:024}")});
        body["creation_timestamp"] = jiff::Timestamp::now().to_string().into();
        let mut cluster = Self {
            body,
            password: users.password("cluster-admin").unwrap_or_default().into(),
            users,
            image_mirrors: Vec::new(),
            creator: creator.name.clone(),
            organization: creator.organization().into(),
            logins: 0,
            ingresses: ingresses["items"].as_array().cloned().unwrap_or_default(),
            since: Instant::now(),
            log_reads: 0,
        };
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
        let (code, message) = if state == "error" {
            ("OCM3999", "the nodes did not join")
        } else {
            ("", "")
        };
        self.body["state"] = state.into();
        self.body["status"] = json!({"state": state, "provision_error_code": code, "provision_error_message": message});
        self.since = Instant::now();
    }

    pub(super) fn become_ready(&mut self, api_url: &str) {
        self.body["api"]["url"] = api_url.into();
        self.body["console"] = json!({"url": CONSOLE_URL});
        self.enter("ready");
    }

    fn start_install(&mut self, aws: &Account, leftovers: Leftovers) {
        let mut network = aws.clone();
        network.subnets = serde_json::from_value(self.body["aws"]["subnet_ids"].clone()).unwrap();
        network.add_footprint(self.id());
        if leftovers == Leftovers::EveryKind {
            network.add_leftovers(self.id());
        }
        self.enter("installing");
    }

    /// Whether its provider exists, and every operator role with a trust in it.
    fn has_iam(&self, aws: &Account) -> bool {
        let (held, sts) = (aws.holdings(), &self.body["aws"]["sts"]);
        let provider = aws.arn(
            &sts["oidc_endpoint_url"]
                .as_str()
                .unwrap()
                .replace("https://", "oidc-provider/"),
        );
        let is_there = |role: &Value| {
            let name = role["role_arn"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap();
            held["roles"][name]["trust"]["Statement"][0]["Principal"]["Federated"] == provider
        };
        held["providers"].get(&provider).is_some()
            && sts["operator_iam_roles"]
                .as_array()
                .unwrap()
                .iter()
                .all(is_there)
    }

    /// Returns false once it is gone.
    pub(super) fn advance(
        &mut self,
        aws: &Account,
        install: Install,
        uninstall: Duration,
        leftovers: Leftovers,
        api_url: &str,
    ) -> bool {
        match (self.state(), install) {
            ("waiting", _) if self.has_iam(aws) => self.start_install(aws, leftovers),
            ("installing", Install::Fails) => self.enter("error"),
            ("installing", Install::Takes(time)) if self.since.elapsed() >= time => {
                self.become_ready(api_url);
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
            (_, "ready") => format!(
                "{second}\nhostedclusters the control plane is available\n{first}\n{second}\n"
            ),
            _ => format!("{first}\n{second}\n"),
        };
        Action::json(200, &json!({"kind": "Log", "content": content}))
    }

    /// A field that is given replaces the stored one whole, so a property that is left out is lost.
    fn patch(&mut self, changes: &Value) -> Action {
        const CHANGEABLE: [&str; 3] = ["kind", "properties", "expiration_timestamp"];
        let Some(changes) = changes.as_object() else {
            return error(400, "the body is not an object");
        };
        if let Some(name) = changes
            .keys()
            .find(|name| !CHANGEABLE.contains(&name.as_str()))
        {
            return error(400, &format!("the attribute '{name}' cannot be changed"));
        }
        if self.state() == "uninstalling" {
            return error(400, "the cluster is uninstalling");
        }
        self.body.as_object_mut().unwrap().extend(changes.clone());
        Action::json(200, &self.body)
    }

    /// `path` is what follows the cluster's id.
    pub(super) fn answer(&mut self, call: &Call, path: &[&str]) -> Action {
        match (call.method.as_str(), path) {
            ("GET", []) => Action::json(200, &self.body),
            ("PATCH", []) => self.patch(&call.json()),
            (_, ["image_mirrors", rest @ ..]) => {
                let is_ready = self.state() == "ready";
                image_mirrors::answer(&mut self.image_mirrors, is_ready, call, rest)
            }
            ("DELETE", [])
                if self.state() == "uninstalling"
                    || self.body["delete_protection"]["enabled"] == true =>
            {
                error(400, "the cluster cannot be deleted now")
            }
            ("DELETE", []) => {
                if call.param("dry_run") != "true" {
                    self.enter("uninstalling");
                }
                Action::Reply(204, String::new())
            }
            ("GET", ["status"]) => Action::json(200, &self.body["status"]),
            ("GET", ["logs", "install"]) => self.log(),
            ("GET", ["logs", "uninstall"]) => error(404, "no log yet"),
            ("GET", ["ingresses"]) => page(call, self.ingresses.clone()),
            ("GET", ["limited_support_reasons"]) => page(call, Vec::new()),
            ("GET", ["inflight_checks"]) => {
                let failed = json!({"name": "egress", "state": "failed", "details": {"blocked": "quay.io:443"}});
                page(
                    call,
                    Vec::from_iter((self.state() == "error").then_some(failed)),
                )
            }
            _ if self.state() != "ready" => error(400, "the cluster is not ready"),
            _ => {
                let answer = self.users.answer(call, path);
                self.password = self
                    .users
                    .password("cluster-admin")
                    .unwrap_or_default()
                    .into();
                answer
            }
        }
    }
}

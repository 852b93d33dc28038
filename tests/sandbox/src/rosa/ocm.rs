//! OCM's API. It takes a second cluster of the same name, so that only the product can prevent one.

use std::time::Duration;

use serde_json::{Value, json};

use super::aws::Account;
use super::cluster::{Cluster, Install};
use super::sso::Sso;
use super::{catalog, search};
use crate::process::unique;
use crate::server::{Action, Call};

pub const ORGANIZATION: &str = "org-1";

pub struct Ocm {
    pub sso: Sso,
    pub clusters: Vec<Cluster>,
    pub configs: Vec<String>,
    pub install: Install,
    pub uninstall: Duration,
    pub(super) api_url: String,
    aws: Account,
}

pub fn issuer(config_id: &str) -> String {
    format!("oidc.example.com/{config_id}")
}

pub fn error(status: u16, reason: &str) -> Action {
    let code = format!("CLUSTERS-MGMT-{status}");
    Action::json(
        status,
        &json!({"kind": "Error", "id": status.to_string(), "code": code, "reason": reason, "operation_id": "op-1"}),
    )
}

/// An empty page has no `items`.
pub(super) fn page(call: &Call, all: Vec<Value>) -> Action {
    let expression = call.param("search");
    if search::matches(&expression, &Value::Null).is_none() {
        return error(400, "the search is malformed");
    }
    let found: Vec<Value> = all.into_iter().filter(|item| search::matches(&expression, item) == Some(true)).collect();
    let (number, size) = (call.param("page").parse().unwrap_or(1), call.param("size").parse().unwrap_or(100).min(100));
    let items: &[Value] = found.chunks(size).nth(number - 1).unwrap_or_default();
    let mut page = json!({"kind": "List", "page": number, "size": items.len(), "total": found.len()});
    if !items.is_empty() {
        page["items"] = items.into();
    }
    Action::json(200, &page)
}

fn config(id: &str) -> Value {
    json!({"id": id, "issuer_url": format!("https://{}", issuer(id)), "managed": true})
}

impl Ocm {
    pub(super) fn new(aws: &Account) -> Self {
        let (clusters, configs, api_url, uninstall) = Default::default();
        Self {
            sso: Sso::new(),
            clusters,
            configs,
            install: Install::Takes(Duration::ZERO),
            uninstall,
            api_url,
            aws: aws.clone(),
        }
    }

    /// Moves each cluster on by one state, if that is due.
    pub(super) fn advance(&mut self) {
        self.clusters.retain_mut(|cluster| cluster.advance(&self.aws, self.install, self.uninstall, &self.api_url));
    }

    #[track_caller]
    pub fn cluster(&mut self, name: &str) -> &mut Cluster {
        self.clusters.iter_mut().find(|cluster| cluster.name() == name).unwrap()
    }

    pub fn add_config(&mut self) -> String {
        self.configs.push(format!("oidc{:028}", unique()));
        self.configs.last().unwrap().clone()
    }

    pub(super) fn answer(&mut self, call: &Call) -> Action {
        if call.path == "/token" {
            return self.sso.answer(call);
        }
        if !self.sso.admits(call) {
            return error(401, &format!("{} is not accepted", call.header("authorization")));
        }
        self.advance();
        let path: Vec<&str> = call.path.trim_start_matches("/api/clusters_mgmt/v1").split('/').skip(1).collect();
        let is_config = |id: &str| self.configs.iter().any(|known| known == id);
        match (call.method.as_str(), &path[..]) {
            ("GET", ["api", "accounts_mgmt", "v1", "current_account"]) => {
                Action::json(200, &json!({"organization": {"id": ORGANIZATION}}))
            }
            ("GET", ["versions"]) if call.param("product") == "hcp" => page(call, catalog::versions()),
            ("GET", ["machine_types"]) => page(call, vec![json!({"id": "m5.xlarge"}), json!({"id": "m5.2xlarge"})]),
            ("GET", ["flavours", "osd-4"]) => {
                let ranges = json!({"machine_cidr": "10.0.0.0/16", "pod_cidr": "10.128.0.0/14", "service_cidr": "172.30.0.0/16"});
                Action::json(200, &json!({"network": ranges}))
            }
            ("GET", ["aws_inquiries", "sts_credential_requests"]) if call.param("is_hypershift") == "true" => {
                page(call, catalog::credential_requests())
            }
            ("GET", ["aws_inquiries", "sts_policies"]) => page(call, catalog::policies()),
            ("POST", ["aws_inquiries", "oidc_thumbprint"])
                if call.json()["oidc_config_id"].as_str().is_some_and(is_config) =>
            {
                Action::json(200, &json!({"thumbprint": format!("{:.40}", "0123456789abcdef".repeat(3))}))
            }
            ("GET", ["oidc_configs"]) => page(call, self.configs.iter().map(|id| config(id)).collect()),
            ("POST", ["oidc_configs"]) => Action::json(201, &config(&self.add_config())),
            ("GET", ["oidc_configs", id]) if is_config(id) => Action::json(200, &config(id)),
            ("DELETE", ["oidc_configs", id]) if is_config(id) => self.delete_config(id),
            ("GET", ["clusters"]) => page(call, self.clusters.iter().map(|cluster| cluster.body.clone()).collect()),
            ("POST", ["clusters"]) => self.create(call.json(), call.param("dryRun") == "true"),
            (_, ["clusters", id, rest @ ..]) => match self.clusters.iter_mut().find(|cluster| cluster.id() == *id) {
                Some(cluster) => cluster.answer(call, rest),
                None => error(404, "no such cluster"),
            },
            _ => error(404, "not found"),
        }
    }

    fn delete_config(&mut self, id: &str) -> Action {
        if self.clusters.iter().any(|cluster| cluster.body["aws"]["sts"]["oidc_config"]["id"] == id) {
            return error(400, "a cluster uses this config");
        }
        self.configs.retain(|known| known != id);
        Action::Reply(204, String::new())
    }

    fn create(&mut self, mut body: Value, is_dry_run: bool) -> Action {
        let config_id = body["aws"]["sts"]["oidc_config"]["id"].as_str().unwrap_or_default().to_owned();
        let Some(version) = catalog::versions().into_iter().find(|version| version["id"] == body["version"]["id"])
        else {
            return error(400, "no such version");
        };
        if body["aws"]["billing_account_id"] != *self.aws.id {
            return error(400, "the billing account is not linked to the organization");
        }
        if !self.configs.contains(&config_id) {
            return error(400, "no such OIDC config");
        }
        if is_dry_run {
            return Action::Reply(204, String::new());
        }
        body["id"] = format!("2m{:030}", unique()).into();
        body["version"] = version;
        body["creation_timestamp"] = jiff::Timestamp::now().to_string().into();
        body["aws"]["sts"]["oidc_endpoint_url"] = config(&config_id)["issuer_url"].clone();
        self.clusters.push(Cluster::new(body));
        Action::json(201, &self.clusters.last().unwrap().body)
    }
}

//! A ROSA account: moto for AWS, simulators for SSO, OCM and OAuth, and a real API server as every cluster.

pub mod aws;
pub mod catalog;
mod cluster;
mod login;
pub mod ocm;
mod search;
pub mod sso;

use std::sync::{Arc, Mutex, MutexGuard};

use aws::{Account, REGION};
pub use cluster::{Cluster, Install};
use ocm::{Ocm, issuer};
use serde_json::{Value, json};

use crate::api::Api;
use crate::server::Server;

pub const SHARED_CONFIG: &str = "00000000000000000000000000static";

#[derive(Clone)]
pub struct Rosa {
    pub aws: Account,
    /// Before OCM and SSO.
    pub proxy: Server,
    pub oauth: Server,
    /// At the clusters' API URL.
    pub front: Server,
    ocm: Arc<Mutex<Ocm>>,
}

impl Rosa {
    /// An account with account roles, a shared OIDC config and shared operator roles, all with the prefix `demo`.
    pub fn new(cluster: &Api) -> Self {
        let aws = Account::new();
        aws.add_account_roles("demo", "/", None);
        aws.add_provider(&issuer(SHARED_CONFIG));
        aws.add_operator_roles("demo", "/", &issuer(SHARED_CONFIG));
        let ocm = Arc::new(Mutex::new(Ocm::new(&aws)));
        let state = Arc::clone(&ocm);
        let service = Server::simulate(move |call| state.lock().unwrap().answer(call));
        let [oauth, front] = login::start(&ocm, cluster);
        let rosa = Self { aws, proxy: Server::proxy(&service.url), oauth, front, ocm };
        rosa.ocm().api_url.clone_from(&rosa.front.url);
        rosa.ocm().configs.push(SHARED_CONFIG.into());
        rosa
    }

    /// The simulator's state, as of now.
    pub fn ocm(&self) -> MutexGuard<'_, Ocm> {
        let mut ocm = self.ocm.lock().unwrap();
        ocm.advance();
        ocm
    }

    /// The names of the clusters that cost money.
    pub fn running(&self) -> Vec<String> {
        let ocm = self.ocm();
        ocm.clusters
            .iter()
            .filter(|cluster| cluster.state() != "uninstalling")
            .map(|cluster| cluster.name().into())
            .collect()
    }

    /// Everything in AWS and OCM that the product can create or delete.
    pub fn holdings(&self) -> Value {
        let ocm = self.ocm();
        let mut held = self.aws.holdings();
        held["clusters"] = ocm.clusters.iter().map(Cluster::name).collect();
        held["configs"] = ocm.configs.clone().into();
        held
    }

    pub fn endpoints(&self) -> Vec<(String, String)> {
        let (ocm, aws) = (&self.proxy.url, &self.aws.proxy.url);
        [("OCM_URL", ocm.clone()), ("OCM_TOKEN_URL", format!("{ocm}/token")), ("AWS_ENDPOINT_URL", aws.clone())]
            .map(|(name, url)| (name.to_owned(), url))
            .into()
    }

    pub fn credentials(&self) -> Value {
        let role = |kind: &str| self.aws.arn(&format!("role/demo-HCP-ROSA-{kind}-Role"));
        json!({"aws": {
            "region": REGION,
            "access-key-id": self.aws.key_id,
            "access-key-secret": self.aws.secret_key,
            "aws-account-id": self.aws.id,
            "rosa-hcp": {
                "rosa-token": self.ocm.lock().unwrap().sso.offline_token,
                "subnets-ids": self.aws.subnets.join(","),
                "aws-oidc-config-id": SHARED_CONFIG,
                "operator-roles-prefix": "demo",
                "install-role-arn": role("Installer"),
                "support-role-arn": role("Support"),
                "worker-role-arn": role("Worker"),
            },
        }})
    }
}

//! Waiting until a first pod would be accepted, would run and would resolve a name. kind returns before all three.

use std::net::IpAddr;
use std::time::Duration;

use http::Method;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use tokio::time::Instant;

use super::config::Network;
use super::probe;
use super::stored::{Description, Phase, Stored};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::json::null_as_empty;
use crate::base::retry::{Schedule, retry};
use crate::clients::k8s::pod_status::PodStatus;
use crate::clients::k8s::{Collection, Conditions, Kube, Metadata, Resource};

const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// How long CoreDNS may run without being ready, once it could reach the API server.
const COREDNS_PATIENCE: Duration = Duration::from_secs(2);
/// The taints that keep pods off a node that has just started.
const STARTING_TAINTS: [&str; 2] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/network-unavailable",
];

#[derive(Deserialize)]
struct Node {
    metadata: Metadata,
    #[serde(default)]
    spec: NodeSpec,
    #[serde(default)]
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
struct NodeSpec {
    #[serde(default, deserialize_with = "null_as_empty")]
    taints: Vec<Taint>,
}

#[derive(Deserialize)]
struct Taint {
    key: String,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
struct NodeStatus {
    #[serde(rename = "nodeInfo")]
    node_info: Option<NodeInfo>,
    #[serde(default)]
    conditions: Conditions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NodeInfo {
    kubelet_version: String,
}

#[derive(Deserialize)]
struct Service {
    spec: ServiceSpec,
}

#[derive(Deserialize)]
struct ServiceSpec {
    #[serde(rename = "clusterIP")]
    address: IpAddr,
}

impl Node {
    fn takes_pods(&self) -> bool {
        let is_of_the_start = |taint: &Taint| STARTING_TAINTS.contains(&taint.key.as_str());
        self.status.conditions.is_true("Ready") && !self.spec.taints.iter().any(is_of_the_start)
    }
}

impl Pod {
    fn is_ready(&self) -> bool {
        self.status.conditions.is_true("Ready") && !self.metadata.is_being_deleted()
    }

    fn is_running(&self) -> bool {
        self.status.phase.as_deref() == Some("Running")
    }
}

pub(super) struct Readiness<'a> {
    pub(super) kube: Kube,
    pub(super) stored: &'a Stored,
    pub(super) cx: &'a Context,
}

impl Readiness<'_> {
    pub(super) async fn wait(&self) -> Result<()> {
        poll(async || self.check_pods_are_accepted().await).await?;
        if self.stored.network == Network::User {
            tracing::info!(
                "The config leaves the cluster's network to you, so its nodes and DNS are not waited for"
            );
            return Ok(());
        }
        let nodes = poll(async || self.ready_nodes().await).await?;
        let Some(dns) =
            poll(async || self.service_address("kube-system", "kube-dns").await).await?
        else {
            tracing::warn!("the cluster has no Service kube-dns, so no name will resolve in it");
            return Ok(());
        };
        self.until_coredns_is_ready(&nodes).await?;
        for node in &nodes {
            poll(async || self.check_name_resolves(node, dns).await).await?;
        }
        Ok(())
    }

    pub(super) async fn describe(&self) -> Result<Description> {
        let nodes = poll(async || self.nodes().await).await?;
        let info = nodes.iter().find_map(|node| node.status.node_info.as_ref());
        Ok(Description {
            server: Some(self.kube.server().to_owned()),
            version: info.map(|info| info.kubelet_version.trim_start_matches('v').to_owned()),
            nodes: Some(nodes.len() as u64),
        })
    }

    async fn nodes(&self) -> Result<Vec<Node>> {
        let collection = Resource::nodes().everywhere();
        Ok(self.kube.list(&collection, self.cx).await?.items)
    }

    /// A pod is refused without the first, and cannot start without the second.
    async fn check_pods_are_accepted(&self) -> Result<()> {
        for object in ["serviceaccounts/default", "configmaps/kube-root-ca.crt"] {
            let path = format!("/api/v1/namespaces/default/{object}");
            if self.get::<IgnoredAny>(&path).await?.is_none() {
                return Err(Error::pending(format!("waiting for {object}")));
            }
        }
        Ok(())
    }

    /// Their names, which are also those of their containers.
    async fn ready_nodes(&self) -> Result<Vec<String>> {
        let nodes = self.nodes().await?;
        if nodes.is_empty() {
            return Err(Error::pending("waiting for a node"));
        }
        if let Some(late) = nodes.iter().find(|node| !node.takes_pods()) {
            let name = &late.metadata.name;
            return Err(Error::pending(format!(
                "waiting for node {name} to be ready"
            )));
        }
        Ok(nodes.into_iter().map(|node| node.metadata.name).collect())
    }

    async fn until_coredns_is_ready(&self, nodes: &[String]) -> Result<()> {
        // Nobody uses a starting cluster yet, so its pods may be restarted.
        let mut may_restart = self.stored.phase == Phase::Starting;
        let mut stuck_since = None;
        poll(async || {
            let selection = system_pods().labelled("k8s-app=kube-dns");
            let mut pods: Vec<Pod> = self.kube.list(&selection, self.cx).await?.items;
            if pods.iter().any(Pod::is_ready) {
                return Ok(());
            }
            pods.retain(Pod::is_running);
            if may_restart && !pods.is_empty() {
                if stuck_since.is_none() && self.can_reach_api_service(nodes).await? {
                    stuck_since = Some(Instant::now());
                }
                if stuck_since.is_some_and(|since| since.elapsed() > COREDNS_PATIENCE) {
                    self.restart(&pods).await?;
                    may_restart = false;
                }
            }
            Err(Error::pending("waiting for CoreDNS to be ready"))
        })
        .await
    }

    /// If CoreDNS starts before kube-proxy has written its rules, its first connection hangs for 30 s. If it misses
    /// its first readiness probe, the next comes after 10 s. A new pod is quicker than either.
    async fn restart(&self, pods: &[Pod]) -> Result<()> {
        tracing::info!("CoreDNS is stuck, so its pods are replaced");
        for pod in pods {
            let path = system_pods().item(&pod.metadata.name);
            let at_once = json!({"gracePeriodSeconds": 0});
            let deletion = self.kube.send(Method::DELETE, &path, &at_once, self.cx);
            none_if_404::<IgnoredAny>(deletion.await)?;
        }
        Ok(())
    }

    async fn can_reach_api_service(&self, nodes: &[String]) -> Result<bool> {
        let Some(address) = self.service_address("default", "kubernetes").await? else {
            return Ok(false);
        };
        let script = probe::connect_script(address, 443);
        for node in nodes {
            let outcome = self.stored.engine.run_script(node, &script, self.cx).await;
            if outcome.is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn check_name_resolves(&self, node: &str, dns: IpAddr) -> Result<()> {
        let script = probe::lookup_script(dns);
        match self.stored.engine.run_script(node, &script, self.cx).await {
            Ok(header) if probe::is_answer(&header) => return Ok(()),
            Ok(_) => tracing::debug!("CoreDNS has no answer yet"),
            Err(error) => tracing::debug!("{error}"),
        }
        Err(Error::pending(format!(
            "waiting for a name to resolve on node {node}"
        )))
    }

    async fn service_address(&self, namespace: &str, name: &str) -> Result<Option<IpAddr>> {
        let path = format!("/api/v1/namespaces/{namespace}/services/{name}");
        let service: Option<Service> = self.get(&path).await?;
        Ok(service.map(|service| service.spec.address))
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        none_if_404(self.kube.get(path, self.cx).await)
    }
}

fn system_pods() -> Collection {
    Resource::pods().inside("kube-system")
}

async fn poll<T>(check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    retry(Schedule::every(POLL_INTERVAL), check).await
}

//! Giving a ready cluster its image mirrors. HyperShift then replaces every node, and only a new node has them.
//! OCM does not report that rollout, so we follow the nodes.

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::account::Account;
use super::login::Access;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::json::null_as_empty;
use crate::clients::k8s::{Conditions, Kube, Metadata, Resource};
use crate::clients::mirrors::ContentSource;
use crate::clients::ocm::Cluster;

#[derive(Deserialize)]
struct Node {
    metadata: Metadata,
    #[serde(default, deserialize_with = "null_as_empty")]
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
struct NodeStatus {
    #[serde(default)]
    conditions: Conditions,
}

/// The nodes that lack the mirrors.
enum Outdated {
    /// Those that were there when we changed the mirrors, by UID.
    Listed(Vec<String>),
    /// An earlier attempt changed the mirrors at this time, and may not have seen the rollout end.
    OlderThan(Timestamp),
    None,
}

impl Outdated {
    fn includes(&self, node: &Node) -> bool {
        match self {
            Self::Listed(uids) => uids.contains(&node.metadata.uid),
            Self::OlderThan(change) => node.metadata.creation_timestamp.is_some_and(|created| {
                // Kubernetes keeps only whole seconds.
                created.as_second() < change.as_second()
            }),
            Self::None => false,
        }
    }
}

/// Returns when the nodes have the mirrors.
pub(super) async fn set(
    account: &Account,
    cluster: &Cluster,
    access: &Access,
    sources: &[ContentSource],
    cx: &Context,
) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let kube = Kube::from_kubeconfig(access.kubeconfig.expose_secret(), cx).await?;
    let collection = Resource::nodes().everywhere();
    let wanted = cluster.least_nodes().unwrap_or(1);
    let until_ready_without = async |outdated: Outdated| {
        // An API server that has not learnt of our user yet may still refuse it.
        let look = async || -> Result<Vec<Node>> {
            let nodes = kube.list::<Node>(&collection, cx).await?.items;
            check_nodes(&nodes, wanted, &outdated)?;
            Ok(nodes)
        };
        account.poll(look).await
    };
    let read = async || account.ocm.image_mirrors(&cluster.id, cx).await;
    let present = account.poll(read).await?;

    let outdated = if sources.iter().all(|source| present.has(source)) {
        present
            .last_change()
            .map_or(Outdated::None, Outdated::OlderThan)
    } else {
        // A node that was still on its way would join without the mirrors, and pass for a new one.
        tracing::info!("Waiting for the nodes to join before the image mirrors are set");
        let joined = until_ready_without(Outdated::None).await?;
        // A conflict, for one, is an earlier request of ours landing late, and the next look finds it.
        let Account { ocm, .. } = account;
        let store = async || ocm.set_image_mirrors(&cluster.id, sources, cx).await;
        account.poll(store).await?;
        tracing::info!("OCM has the image mirrors; waiting for the nodes to be replaced");
        Outdated::Listed(joined.into_iter().map(|node| node.metadata.uid).collect())
    };
    until_ready_without(outdated).await?;
    tracing::info!("The nodes have the image mirrors");
    Ok(())
}

/// Pending until no outdated node is left and enough are ready.
fn check_nodes(nodes: &[Node], wanted: u64, outdated: &Outdated) -> Result<()> {
    let old = nodes.iter().filter(|node| outdated.includes(node)).count();
    if old > 0 {
        return Err(Error::pending(format!(
            "{old} of {} nodes lack the image mirrors, and are yet to be replaced",
            nodes.len()
        )));
    }
    let ready = nodes
        .iter()
        .filter(|node| node.status.conditions.is_true("Ready"));
    let ready = ready.count() as u64;
    if ready < wanted {
        return Err(Error::pending(format!(
            "{ready} of {wanted} nodes are ready"
        )));
    }
    Ok(())
}

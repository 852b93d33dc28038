//! The backstop for runs that had no chance to clean up: list everything, plan, and carry the plan out.

mod carry_out;
mod plan;

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::account::Account;
use super::records::{DeletionMarker, OPENSHIFT_ID_TAG, OwnOidc};
use super::removal::{self, proof};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::clients::aws::ResourceKind;
use plan::{MarkedCluster, Unchecked, UnusedOidc};

pub(crate) use carry_out::carry_out;
pub(crate) use plan::{Action, Inventory, Line};

/// For all proofs together. One that cannot be had must not keep the clusters from being swept.
const PROOFS_LIMIT: Duration = Duration::from_secs(30);

/// Fails unless every listing is complete.
pub(crate) async fn take_inventory(account: &Account, cx: &Context) -> Result<Inventory> {
    let Account { ocm, aws, .. } = account;
    let aws_account = account.caller(cx).await?.account.clone();
    let configs = ocm.oidc_configs(cx).await?;
    let providers = aws.providers(cx).await?;
    let subnets = aws.subnets(&[], cx).await?;
    let mut resources = Vec::new();
    for kind in ResourceKind::ALL {
        resources.extend(removal::list_if_allowed(aws, kind, &[OPENSHIFT_ID_TAG], cx).await?);
    }
    // Clusters come last: whatever was listed before them and has a cluster will be seen to have it.
    let clusters = ocm.clusters(None, cx).await?;
    let mut inventory = Inventory {
        aws_account,
        shared_config_id: account.credentials.shared_oidc_config(),
        clusters,
        config_ids: configs.into_iter().map(|config| config.id).collect(),
        subnets,
        resources,
        ..Inventory::default()
    };

    let end = Instant::now() + PROOFS_LIMIT;
    for own in providers.iter().filter_map(OwnOidc::recorded_on) {
        if inventory.is_config_in_use(&own.config_id) {
            inventory.used_oidc.push(own);
            continue;
        }
        let looked_up = until(end, proof::for_oidc(account, &own, cx)).await;
        match looked_up {
            Ok(proof) => inventory.unused_oidc.push(UnusedOidc { own, proof }),
            Err(cause) => inventory.unchecked.push(Unchecked {
                kind: "roles-and-oidc",
                name: own.cluster_name,
                cause,
            }),
        }
    }
    for marker in DeletionMarker::recorded_on(&inventory.subnets) {
        if inventory.has_cluster(&marker.cluster_id) {
            continue;
        }
        let looked_up = until(end, proof::doubt_about_marker(account, &marker, cx)).await;
        match looked_up {
            Ok(doubt) => inventory.marked.push(MarkedCluster { marker, doubt }),
            Err(cause) => inventory.unchecked.push(Unchecked {
                kind: "tags-and-balancers",
                name: marker.cluster_name,
                cause,
            }),
        }
    }
    Ok(inventory)
}

async fn until<T>(end: Instant, lookup: impl Future<Output = Result<T>>) -> Result<T> {
    match timeout_at(end, lookup).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Error::failed("OCM kept failing")),
    }
}

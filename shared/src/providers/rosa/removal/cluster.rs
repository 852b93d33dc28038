//! Deleting the cluster itself.

use std::time::Duration;

use rand::seq::IndexedRandom;
use tokio::time::timeout;

use super::proof;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::{Schedule, retry};
use crate::clients::ocm::{Cluster, ClusterState};
use crate::lease::State;
use crate::providers::rosa::account::Account;
use crate::providers::rosa::leases::RosaLease;
use crate::providers::rosa::records::DeletionMarker;
use crate::providers::rosa::refusals::Refusals;

/// Recording the cluster's id must not hold up the delete, which is what saves the money.
const MARKER_LIMIT: Duration = Duration::from_secs(30);
const MARKER_LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(2);

/// Safe to repeat, and does not wait for the uninstall.
pub(crate) async fn request_delete(
    account: &Account,
    cluster: &Cluster,
    cx: &Context,
) -> Result<()> {
    let Cluster { name, id, .. } = cluster;
    if cluster.is_delete_protected() {
        return Err(Error::failed(format!(
            "cluster {name}: it has delete protection; turn that off in the OCM console"
        )));
    }
    let limit = if cx.is_quick_cleanup() {
        MARKER_LIMIT_AFTER_SIGNAL
    } else {
        MARKER_LIMIT
    };
    let marked = timeout(limit, write_marker(account, cluster, cx)).await;
    if let Err(error) = marked.unwrap_or_else(|_| Err(Error::failed("it took too long"))) {
        tracing::warn!(
            "cannot record the id {id} in a subnet tag, so an interrupted delete could not find it: {error}"
        );
    }
    let mut doubts = Refusals::default();
    retry(Schedule::backoff(), async || {
        delete_once(account, cluster, &mut doubts, cx).await
    })
    .await
    .map_err(|error| error.about(format!("cluster {name}")))?;
    tracing::info!("Cluster {name} ({id}) is being deleted");
    Ok(())
}

/// The id vanishes with the cluster, and it is all that ties its load balancers and subnet tags to it.
async fn write_marker(account: &Account, cluster: &Cluster, cx: &Context) -> Result<()> {
    let subnets = cluster.subnet_ids().unwrap_or_default();
    let Some(subnet) = subnets.choose(&mut rand::rng()) else {
        return Ok(());
    };
    let marker = DeletionMarker {
        cluster_id: cluster.id.clone(),
        cluster_name: cluster.name.clone(),
        organization: account.organization(cx).await?,
        subscription: cluster.subscription_id().map(String::from),
    };
    let key = DeletionMarker::key_for(&cluster.id);
    let aws = account.aws_in(cluster.region())?;
    aws.tag_subnet(subnet, &key, &marker.value(), cx).await
}

async fn delete_once(
    account: &Account,
    cluster: &Cluster,
    doubts: &mut Refusals,
    cx: &Context,
) -> Result<()> {
    let id = &cluster.id;
    let Err(refusal) = account.ocm.delete_cluster(id, cx).await else {
        return Ok(());
    };
    // What OCM answers to a second DELETE is not documented, and one "not found" proves nothing. The state decides.
    let Some(status) = account.ocm.status_once(id, cx).await? else {
        return doubts.doubt(check_gone(account, cluster, cx).await);
    };
    if status.state == Some(ClusterState::Uninstalling) {
        return Ok(());
    }
    if refusal.has_status(404) {
        return Err(Error::transient(refusal));
    }
    Err(refusal)
}

/// For a cluster whose delete OCM has not accepted. "Not found" is also what an identity gets that has lost sight of
/// it, so its subscription must have ended too.
async fn check_gone(account: &Account, cluster: &Cluster, cx: &Context) -> Result<()> {
    if account.ocm.cluster(&cluster.id, cx).await?.is_some() {
        return Err(Error::transient("OCM has not accepted the delete"));
    }
    match proof::doubt_about_subscription(account, cluster.subscription_id(), cx).await? {
        None => Ok(()),
        Some(doubt) => Err(Error::http(
            404,
            format!("OCM answers \"not found\" and has not accepted the delete: {doubt}"),
        )),
    }
}

/// One look after an accepted delete. The volumes go next, so one "not found" is not enough.
pub(super) async fn is_gone_already(account: &Account, id: &str, cx: &Context) -> bool {
    matches!(account.ocm.status_once(id, cx).await, Ok(None))
        && matches!(account.ocm.cluster(id, cx).await, Ok(None))
}

pub(super) async fn until_gone(
    account: &Account,
    lease: &mut RosaLease,
    cx: &Context,
) -> Result<()> {
    lease.state = State::Releasing;
    lease.reason = None;
    let mut refusals = Refusals::default();
    retry(account.polling(), async || {
        let Some(status) = refusals.doubt(account.ocm.status_once(&lease.id, cx).await)? else {
            // The roles go next, so one "not found" is not enough.
            return match refusals.doubt(account.ocm.cluster(&lease.id, cx).await)? {
                None => Ok(()),
                Some(_) => Err(Error::pending(format!(
                    "cluster {} is still there",
                    lease.name
                ))),
            };
        };
        let state = status.state.map(|state| format!(", {state}"));
        Err(Error::pending(format!(
            "cluster {} is still there{}",
            lease.name,
            state.unwrap_or_default()
        )))
    })
    .await?;
    lease.state = State::Released;
    tracing::info!("Cluster {} is gone", lease.name);
    Ok(())
}

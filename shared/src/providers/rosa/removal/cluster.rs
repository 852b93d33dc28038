//! Deleting the cluster itself.

use std::time::Duration;

use super::marker::{Stage, write_marker};
use super::proof;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::{retry, with_backoff};
use crate::clients::ocm::{Cluster, ClusterState};
use crate::lease::{Asked, LastLook, State};
use crate::providers::rosa::account::{Account, within};
use crate::providers::rosa::leases::RosaLease;
use crate::providers::rosa::refusals::Refusals;

/// Recording the cluster's id must not hold up the delete, which is what saves the money.
const MARKER_LIMIT: Duration = Duration::from_secs(30);
const MARKER_LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(2);

/// Safe to repeat, and does not wait for the uninstall.
pub(crate) async fn request_delete(
    account: &Account,
    lease: &RosaLease,
    last_look: Option<LastLook<'_, Cluster>>,
    cx: &Context,
) -> Result<Asked> {
    let cluster = &lease.details;
    let Cluster { name, id, .. } = cluster;
    // This first look only saves writing the marker, and after a signal time matters more.
    let first_look = last_look.filter(|_| !cx.is_quick_cleanup());
    if let Some(reason) = reason_to_spare(account, id, first_look, cx).await? {
        return Ok(Asked::Spared(reason));
    }
    if cluster.is_delete_protected() {
        return Err(Error::failed(format!(
            "cluster {name}: it has delete protection; turn that off in the OCM console"
        )));
    }
    let stage = if last_look.is_some() {
        Stage::Deciding
    } else {
        Stage::AtRest
    };
    mark(account, cluster, stage, cx).await;
    // Whoever extends the cluster after this look sees the marker; see `store.rs`.
    if let Some(reason) = reason_to_spare(account, id, last_look, cx).await? {
        mark(account, cluster, Stage::AtRest, cx).await;
        return Ok(Asked::Spared(reason));
    }
    let mut doubts = Refusals::default();
    let deleting = with_backoff(async || delete_once(account, cluster, &mut doubts, cx).await);
    if let Err(refusal) = deleting.await {
        if stage == Stage::Deciding {
            mark(account, cluster, Stage::AtRest, cx).await;
        }
        return Err(refusal.about(format!("cluster {name}")));
    }
    tracing::info!("Cluster {name} ({id}) is being deleted");
    Ok(Asked::Accepted)
}

async fn mark(account: &Account, cluster: &Cluster, stage: Stage, cx: &Context) {
    let limit = if cx.is_quick_cleanup() {
        MARKER_LIMIT_AFTER_SIGNAL
    } else {
        MARKER_LIMIT
    };
    if let Err(error) = within(limit, write_marker(account, cluster, stage, cx)).await {
        tracing::warn!(
            "cannot record the id {} in a subnet tag, so an interrupted delete could not find it: {error}",
            cluster.id
        );
    }
}

async fn reason_to_spare(
    account: &Account,
    id: &str,
    last_look: Option<LastLook<'_, Cluster>>,
    cx: &Context,
) -> Result<Option<String>> {
    let Some(last_look) = last_look else {
        return Ok(None);
    };
    let current = account.lease_with_id(id, cx).await?;
    Ok(current
        .filter(|lease| lease.state.is_held())
        .and_then(|lease| last_look(&lease)))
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
        let state = match refusals.doubt(account.ocm.status_once(&lease.id, cx).await)? {
            Some(status) => status.state.map(|state| format!(", {state}")),
            // The roles go next, so one "not found" is not enough.
            None => match refusals.doubt(account.ocm.cluster(&lease.id, cx).await)? {
                Some(_) => None,
                None => return Ok(()),
            },
        };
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

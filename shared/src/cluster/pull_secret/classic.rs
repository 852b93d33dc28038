//! A classic cluster. The Machine Config Operator renders the cluster's pull secret into a new configuration for each
//! pool of nodes, and rolls that out.

use serde::Deserialize;

use super::{MAIN, Until, stored};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::retry::with_backoff;
use crate::clients::k8s::{Kube, Metadata, Resource};
use crate::clients::registry::StoredLogin;

#[derive(Deserialize)]
struct Pool {
    metadata: Metadata,
    spec: PoolSpec,
    status: Option<PoolStatus>,
}

#[derive(Deserialize)]
struct PoolSpec {
    paused: Option<bool>,
    /// What the pool's nodes are to have.
    configuration: Option<Configuration>,
}

#[derive(Deserialize)]
struct PoolStatus {
    /// What all of them have.
    configuration: Option<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    name: Option<String>,
}

impl Pool {
    fn is_paused(&self) -> bool {
        self.spec.paused == Some(true)
    }

    fn wanted(&self) -> Option<&str> {
        self.spec.configuration.as_ref()?.name.as_deref()
    }

    fn reached(&self) -> Option<&str> {
        self.status
            .as_ref()?
            .configuration
            .as_ref()?
            .name
            .as_deref()
    }

    /// `stale` names the configurations from before the pull secret changed, with spaces between them.
    fn is_updated(&self, stale: &str) -> bool {
        let Some(wanted) = self.wanted() else {
            return false;
        };
        let is_stale = stale.split_whitespace().any(|name| name == wanted);
        self.reached() == Some(wanted) && !is_stale
    }
}

pub(super) async fn add(
    kube: &Kube,
    logins: &[StoredLogin],
    until: Until,
    cx: &Context,
) -> Result<()> {
    let before = with_backoff(async || pools(kube, cx).await).await?;
    let configurations: Vec<&str> = before.iter().filter_map(Pool::wanted).collect();
    let stale = stored::merge(kube, MAIN, logins, &configurations.join(" "), cx).await?;
    if until == Until::Stored {
        return Ok(());
    }
    if before.is_empty() {
        tracing::warn!(
            "the cluster has no MachineConfigPool, so its nodes may never get the logins"
        );
        return Ok(());
    }
    for pool in before.iter().filter(|pool| pool.is_paused()) {
        let name = &pool.metadata.name;
        tracing::warn!(
            "the MachineConfigPool {name} is paused, so its nodes do not get the logins"
        );
    }

    tracing::info!("Waiting for the MachineConfigPools");
    with_backoff(async || {
        for pool in pools(kube, cx).await? {
            if !pool.is_paused() && !pool.is_updated(&stale) {
                return Err(Error::pending(format!(
                    "the MachineConfigPool {} has not passed the logins to its nodes",
                    pool.metadata.name
                )));
            }
        }
        Ok(())
    })
    .await?;
    tracing::info!("The MachineConfigPools have passed the logins to the nodes");
    Ok(())
}

async fn pools(kube: &Kube, cx: &Context) -> Result<Vec<Pool>> {
    let kind = Resource::new(
        "machineconfiguration.openshift.io/v1",
        "MachineConfigPool",
        "machineconfigpools",
        false,
    );
    let list = none_if_404(kube.list::<Pool>(&kind.everywhere(), cx).await)?;
    Ok(list.map(|list| list.items).unwrap_or_default())
}

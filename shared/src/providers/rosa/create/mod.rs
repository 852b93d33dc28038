//! Getting to exactly one cluster from whatever state there is.

mod attempt;
mod install;
mod oidc;
mod post;

use std::time::Duration;

use tokio::time::timeout;

use super::account::Account;
use super::intent;
use super::leases::{RosaLease, lease_of};
use super::plan::{self, ClusterRequest, Plan};
use super::records::{self, ClusterRecord, OwnOidc};
use super::removal::{self, Removal, RemovalOptions};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::clients::ocm::Cluster;
use crate::lease::Journal;
use attempt::PreparedOidc;
use oidc::Policies;

pub(super) use attempt::Attempt;
pub(super) use install::until_installed;

/// Recording the new cluster on its OIDC provider must not hold up the wait for it.
const RECORD_LIMIT: Duration = Duration::from_secs(30);

/// One call of `acquire`.
struct Creation<'a> {
    account: &'a Account,
    request: &'a ClusterRequest,
    attempt: &'a Attempt,
    journal: &'a Journal<Cluster>,
}

pub(super) async fn resume_or_create(
    account: &Account,
    request: &ClusterRequest,
    attempt: &Attempt,
    journal: &Journal<Cluster>,
    cx: &Context,
) -> Result<RosaLease> {
    let creation = Creation {
        account,
        request,
        attempt,
        journal,
    };
    match plan::own_cluster(account, request, cx).await? {
        Some(cluster) if !cluster.is_uninstalling() => creation.resume(cluster, cx).await,
        earlier => creation.create(earlier, cx).await,
    }
}

impl Creation<'_> {
    async fn resume(&self, cluster: Cluster, cx: &Context) -> Result<RosaLease> {
        plan::check_resumable(self.account, &cluster, self.request, cx).await?;
        tracing::info!("Resuming cluster {} with id {}", cluster.name, cluster.id);
        let lease = lease_of(cluster);
        self.journal.adopted(&lease);
        if let Some(config_id) = lease.details.oidc_config_id() {
            (self.request.on_oidc_config)(config_id)?;
        }
        let wanted = self.request.intent();
        intent::record_on_resume(self.account, &lease.details, wanted, cx).await?;
        Ok(lease)
    }

    /// `earlier` is a cluster of the same name that is being deleted.
    async fn create(&self, earlier: Option<Cluster>, cx: &Context) -> Result<RosaLease> {
        let mut plan = Plan::make(self.account, self.request, cx).await?;
        if let Some(earlier) = &earlier {
            tracing::info!(
                "An earlier {} is being deleted; waiting for that first",
                earlier.name
            );
            self.wait_for_earlier(earlier.clone(), cx).await?;
            plan = Plan::make(self.account, self.request, cx).await?;
        }
        let config_id = match plan.shared_config_id.clone() {
            Some(shared) => {
                (self.request.on_oidc_config)(&shared)?;
                shared
            }
            None => {
                self.prepare_own_oidc(&mut plan, earlier.as_ref(), cx)
                    .await?
            }
        };
        let cluster = self.post_cluster(&plan, &config_id, cx).await?;
        if !self.attempt.may_have_created() {
            // OCM refused each request of ours, so another command of the same owner made it.
            return self.resume(cluster, cx).await;
        }
        let lease = lease_of(cluster);
        self.journal.created(&lease);
        tracing::info!("Created cluster {} with id {}", lease.name, lease.id);
        self.record_created(&lease.details, cx).await;
        Ok(lease)
    }

    /// The cluster is there whatever becomes of this, and a delete writes the record too.
    async fn record_created(&self, cluster: &Cluster, cx: &Context) {
        let Some(prepared) = self.attempt.oidc() else {
            return;
        };
        let recording = self.record(prepared, ClusterRecord::of(cluster), cx);
        let recorded = timeout(RECORD_LIMIT, recording).await;
        if let Err(error) = recorded.unwrap_or_else(|_| Err(Error::failed("it took too long"))) {
            tracing::warn!("cannot record the cluster on its OIDC provider: {error}");
        }
    }

    async fn record(
        &self,
        prepared: PreparedOidc,
        record: ClusterRecord,
        cx: &Context,
    ) -> Result<()> {
        let own = self
            .account
            .record_cluster(&prepared.own, record, cx)
            .await?;
        self.attempt.set_oidc(PreparedOidc { own, ..prepared });
        Ok(())
    }

    async fn wait_for_earlier(&self, earlier: Cluster, cx: &Context) -> Result<()> {
        let options = RemovalOptions {
            waits_for_uninstall: true,
            ..RemovalOptions::default()
        };
        removal::request_delete(self.account, &earlier, cx).await?;
        let mut removal = Removal::new(self.account, &options);
        removal.finish(&mut lease_of(earlier), None, cx).await?;
        removal.warn_of_leftovers();
        Ok(())
    }

    /// Makes the OIDC config, the provider and the roles, or completes them. Returns the config's id.
    async fn prepare_own_oidc(
        &self,
        plan: &mut Plan,
        predecessor: Option<&Cluster>,
        cx: &Context,
    ) -> Result<String> {
        let name = &self.request.name;
        let policies = Policies::fetch(self.account, &plan.operators, cx).await?;
        let earlier = self.reusable_oidc(plan, predecessor, cx).await?;
        // What an earlier attempt of the same run made is this run's too. In a shell it is not.
        let is_ours_to_remove = earlier.is_none() || self.request.run.is_some();
        if is_ours_to_remove {
            self.journal.sending(name);
        }
        let own = match earlier {
            Some(own) => own,
            None => match oidc::create_config(self.account, plan, self.request, cx).await {
                Ok(own) => own,
                Err(refusal) => {
                    self.journal.clear();
                    return Err(refusal);
                }
            },
        };
        let prepared = PreparedOidc {
            own: own.clone(),
            is_ours_to_remove,
        };
        self.attempt.set_oidc(prepared.clone());
        (self.request.on_oidc_config)(&own.config_id)?;
        oidc::create_provider_and_roles(self.account, plan, &policies, &own, cx).await?;
        self.record(prepared, ClusterRecord::Requested, cx).await?;
        Ok(own.config_id)
    }

    /// What an earlier attempt made, if no cluster has used it. Otherwise a delete may be removing those roles at
    /// this moment, by their names, so the plan gets roles with other names.
    async fn reusable_oidc(
        &self,
        plan: &mut Plan,
        predecessor: Option<&Cluster>,
        cx: &Context,
    ) -> Result<Option<OwnOidc>> {
        let account = self.account;
        let name = &self.request.name;
        let Some(on_roles) = plan::earlier_oidc(account, plan, name, cx).await? else {
            return Ok(None);
        };
        let provider = account.aws.provider(&on_roles.provider_arn, cx).await?;
        let earlier = provider
            .as_ref()
            .and_then(OwnOidc::recorded_on)
            .unwrap_or(on_roles);
        let has_served = earlier.has_served_a_cluster()
            || predecessor.and_then(Cluster::oidc_config_id) == Some(&earlier.config_id);
        if !has_served
            && account
                .ocm
                .oidc_config(&earlier.config_id, cx)
                .await?
                .is_some()
        {
            return Ok(Some(earlier));
        }

        let prefix = records::fresh_role_prefix(name);
        tracing::info!(
            "The roles of an earlier {name} are still there, so the new ones start with {prefix}"
        );
        for operator in &mut plan.operators {
            operator.role_name = records::role_name(&prefix, &operator.namespace, &operator.name);
        }
        plan.existing_roles.clear();
        Ok(None)
    }
}

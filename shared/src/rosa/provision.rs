//! Getting to exactly one cluster from whatever state there is, and undoing that.

use std::time::Duration;

use http::Method;
use serde_json::Value;
use tokio::time::Instant;

use super::cloud::Cloud;
use super::cluster::Cluster;
use super::oidc::{self, Policies};
use super::preflight::Settings;
use super::records::{OidcMode, OwnOidc};
use super::removal::{self, Removal, Target};
use super::request::{Plan, Spec};
use crate::error::{Error, Kind, Result};
use crate::output::results::Results;
use crate::wait::{self, Pace};

pub(super) const CONFIG_ID: &str = "oidcConfigId";
/// How long new IAM roles may take to become visible to OCM.
const IAM_SPREAD: Duration = Duration::from_secs(120);

/// What this run has brought about so far. It outlives the work, which a signal or a deadline may cut off anywhere.
pub(super) struct Provision<'a> {
    cloud: &'a Cloud,
    spec: &'a Spec,
    owner: String,
    /// In a Task, what an earlier attempt of the same run made is this run's too.
    inherits: bool,
    own: Option<OwnOidc>,
    cluster: Option<Cluster>,
    /// Whether a POST may have taken effect without our hearing of it.
    unconfirmed: bool,
    /// Whether `own` and `cluster` were there before this run.
    found_own: bool,
    found_cluster: bool,
}

impl<'a> Provision<'a> {
    pub(super) fn new(cloud: &'a Cloud, spec: &'a Spec, owner: String, inherits: bool) -> Self {
        Self {
            cloud,
            spec,
            owner,
            inherits,
            own: None,
            cluster: None,
            unconfirmed: false,
            found_own: false,
            found_cluster: false,
        }
    }

    /// The cluster of our name, unless it is someone else's.
    pub(super) async fn existing(&self) -> Result<Option<Cluster>> {
        let cluster = self.cloud.find(&self.spec.cluster_name).await?;
        match cluster.as_ref().filter(|cluster| cluster.owner != self.owner) {
            None => Ok(cluster),
            Some(Cluster { name, owner, .. }) => {
                let owner = if owner.is_empty() { "someone who did not use rosa-create" } else { owner };
                Err(Error::input(format!("the cluster {name} exists and belongs to {owner}; choose another name")))
            }
        }
    }

    pub(super) async fn resume_or_create(&mut self, settings: &Settings, results: &Results) -> Result<Cluster> {
        let (cloud, spec) = (self.cloud, self.spec);
        let existing = self.existing().await?;
        if let Some(cluster) = existing.clone().filter(|cluster| !cluster.is_uninstalling()) {
            return self.resume(cluster, results).await;
        }
        let mut plan = settings.plan(cloud, spec, &self.owner).await?;
        if let Some(earlier) = existing {
            tracing::info!("An earlier {} is being deleted; waiting for that first", earlier.name);
            let mut removal = Removal::new(cloud);
            removal.run(&Target { cluster: Some(earlier), wait: true, ..Target::default() }).await?;
            removal.warn();
            plan = settings.plan(cloud, spec, &self.owner).await?;
        }
        let config_id = match &plan.shared_config_id {
            Some(shared) => results.set(CONFIG_ID, shared).map(|()| shared.clone())?,
            None => self.make_own_oidc(&plan, results).await?,
        };
        let cluster = self.post(&plan.body(spec, &config_id)).await?;
        tracing::info!("Created cluster {} with id {}", cluster.name, cluster.id);
        Ok(self.cluster.insert(cluster).clone())
    }

    pub(super) fn check_resumable(&self, cluster: &Cluster) -> Result<()> {
        let Spec { ocp_version, machine_type, replicas, oidc, .. } = self.spec;
        let is_same = cluster.version.parse().map_or(true, |version| ocp_version.matches(&version))
            && (cluster.machine_type.as_str(), cluster.replicas, cluster.oidc)
                == (machine_type, (*replicas).into(), Some(*oidc))
            && cluster.region == self.cloud.aws.region;
        if !is_same {
            let Cluster { name, version, replicas, machine_type, region, .. } = cluster;
            return Err(Error::input(format!(
                "the cluster {name} exists with other settings ({version} on {replicas} x {machine_type} in {region}, or \
                 another --oidc); delete it first, or choose another name"
            )));
        }
        Ok(())
    }

    async fn resume(&mut self, cluster: Cluster, results: &Results) -> Result<Cluster> {
        self.check_resumable(&cluster)?;
        tracing::info!("Resuming cluster {} with id {}", cluster.name, cluster.id);
        (self.cluster, self.found_cluster, self.found_own) = (Some(cluster.clone()), true, true);
        if self.spec.oidc == OidcMode::PerCluster {
            self.own = removal::own_oidc_of(self.cloud, &cluster).await?;
        }
        results.set(CONFIG_ID, &cluster.config_id).map(|()| cluster)
    }

    async fn make_own_oidc(&mut self, plan: &Plan, results: &Results) -> Result<String> {
        let (cloud, name) = (self.cloud, &self.spec.cluster_name);
        let policies = Policies::fetch(cloud, &plan.operators).await?;
        let mut earlier = oidc::earlier_attempt(cloud, plan, name).await?;
        if let Some(half_deleted) = &earlier
            && oidc::provider_of(cloud, &half_deleted.config_id).await?.is_none()
        {
            let mut removal = Removal::new(cloud);
            removal.run(&Target { own: Vec::from_iter(earlier.take()), ..Target::default() }).await?;
            removal.warn();
        }
        self.found_own = earlier.is_some();
        let own = match earlier {
            Some(own) => own,
            None => oidc::create_config(cloud, plan, name).await?,
        };
        let own = self.own.insert(own);
        results.set(CONFIG_ID, &own.config_id)?;
        oidc::create_iam(cloud, plan, &policies, own).await.map(|()| own.config_id.clone())
    }

    /// Posts again only once the name has been seen to be free, and so never makes two.
    async fn post(&mut self, body: &Value) -> Result<Cluster> {
        let (cloud, started) = (self.cloud, Instant::now());
        wait::retry(Pace::backoff(), async || {
            let was_unconfirmed = std::mem::replace(&mut self.unconfirmed, true);
            let posted = cloud.ocm.send(Method::POST, "/clusters", &[("dryRun", "false")], Some(body)).await;
            let error = match posted.and_then(|cluster| Cluster::parse(&cluster)) {
                Ok(cluster) => return Ok(cluster),
                Err(error) => error,
            };
            self.unconfirmed = was_unconfirmed || error.is_unclear();
            let patience = if error.is_unclear() { cloud.poll_interval.0 * 5 } else { Duration::ZERO };
            if let Some(cluster) = self.look_again(cloud.polling().for_at_most(patience)).await? {
                return Ok(cluster);
            }
            let is_early =
                self.own.is_some() && started.elapsed() < IAM_SPREAD && error.has_status(400) && mentions_iam(&error);
            Err(if is_early { Error::transient(error) } else { error.blame_input() })
        })
        .await
    }

    /// Gives a slow POST time to land.
    async fn look_again(&self, pace: Pace) -> Result<Option<Cluster>> {
        let absent = || Error::pending("looking for the cluster, since OCM's answer was unclear");
        match wait::retry(pace, async || self.existing().await?.ok_or_else(absent)).await {
            Err(error) if error.kind == Kind::Pending => Ok(None),
            found => found.map(Some),
        }
    }

    pub(super) fn has_anything(&self) -> bool {
        self.unconfirmed || self.own.is_some() || self.cluster.is_some()
    }

    pub(super) fn may_undo(&self) -> bool {
        self.has_anything() && (self.inherits || !self.found_cluster)
    }

    pub(super) fn delete_command(&self) -> String {
        self.cloud.delete_command(&self.spec.cluster_name, self.own.as_ref().map(|own| own.config_id.as_str()))
    }

    /// Removes what this run made. In a hurry it does not wait for the uninstall.
    pub(super) async fn undo(&mut self, hurried: bool) -> Result<()> {
        if self.cluster.is_none() && self.unconfirmed {
            let found = self.look_again(Pace::backoff().for_at_most(Duration::from_secs(2))).await;
            self.cluster = found.or_else(|error| if error.kind == Kind::Input { Ok(None) } else { Err(error) })?;
        }
        let own = self.own.clone().filter(|_| self.inherits || !self.found_own);
        let keeps_own = self.own.is_some() && own.is_none();
        let target = Target { cluster: self.cluster.clone(), own: Vec::from_iter(own), hurried, ..Target::default() };
        let mut removal = Removal::new(self.cloud);
        removal.run(&target).await?;
        if keeps_own {
            tracing::info!(
                "The roles and the OIDC config were there before this run. To remove them: {}",
                self.delete_command()
            );
        }
        removal.outcome()
    }
}

pub(super) fn mentions_iam(error: &Error) -> bool {
    let message = error.to_string().to_lowercase();
    ["role", "trust", "oidc"].iter().any(|word| message.contains(word))
}

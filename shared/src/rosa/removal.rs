//! Deleting a cluster and what is its alone, in an order that can be interrupted anywhere and finished later.

use std::fmt::Display;
use std::time::Duration;

use http::Method;
use tokio::time::timeout;

use super::cloud::Cloud;
use super::cluster::Cluster;
use super::oidc;
use super::records::{self, BALANCER_TAG, Footprint, OwnOidc, SUBNET_TAG};
use crate::aws::{PATIENCE, Role};
use crate::error::{Error, Kind, Result, found};
use crate::json::Fields;
use crate::ocm::{quoted, segment};
use crate::wait::{self, Pace};

#[derive(Default)]
pub(super) struct Target {
    pub(super) cluster: Option<Cluster>,
    /// Of clusters that are gone already.
    pub(super) footprints: Vec<Footprint>,
    pub(super) own: Vec<OwnOidc>,
    /// Wait for the uninstall even when nothing of the cluster's own depends on it.
    pub(super) wait: bool,
    /// After a signal: do what takes no waiting, and leave the records that lead to the rest.
    pub(super) hurried: bool,
}

/// The OIDC resources of a cluster that is known to have its own.
pub(super) async fn own_oidc_of(cloud: &Cloud, cluster: &Cluster) -> Result<Option<OwnOidc>> {
    own_oidc(cloud, &cluster.name, &cluster.owner, &cluster.config_id).await
}

pub(super) async fn own_oidc(cloud: &Cloud, name: &str, owner: &str, config_id: &str) -> Result<Option<OwnOidc>> {
    let organization = cloud.organization().await?.to_owned();
    let provider = if config_id.is_empty() { None } else { oidc::provider_of(cloud, config_id).await? };
    let own = |provider_arn| OwnOidc {
        name: name.into(),
        owner: owner.into(),
        organization,
        config_id: config_id.into(),
        provider_arn,
        created: None,
    };
    Ok(provider.map(own))
}

/// Goes on past a failure, and remembers what is left.
pub(super) struct Removal<'a> {
    cloud: &'a Cloud,
    left: Vec<Error>,
}

impl<'a> Removal<'a> {
    pub(super) fn new(cloud: &'a Cloud) -> Self {
        Self { cloud, left: Vec::new() }
    }

    /// Returns whether it worked.
    pub(super) fn note(&mut self, what: impl Display, outcome: Result<()>) -> bool {
        outcome.map_err(|error| self.left.push(error.about(what))).is_ok()
    }

    pub(super) fn warn(&self) {
        self.left.iter().for_each(|left| tracing::warn!("not deleted: {left}"));
    }

    pub(super) fn outcome(&self) -> Result<()> {
        let count = self.left.len();
        let headline = Error::failed(format!("{count} {} left:", if count == 1 { "thing is" } else { "things are" }));
        if count == 0 {
            Ok(())
        } else {
            Err(self.left.iter().fold(headline, |error, left| error.then(format!("  {left}"))))
        }
    }

    /// Fails only when the cluster itself stays, since then nothing else may go.
    pub(super) async fn run(&mut self, target: &Target) -> Result<()> {
        let mut footprints = target.footprints.clone();
        if let Some(cluster) = &target.cluster {
            footprints.push(
                self.delete_cluster(cluster, target.hurried)
                    .await
                    .map_err(|error| error.about(format!("cluster {}", cluster.name)))?,
            );
            // The uninstall itself uses the roles and the provider.
            if target.wait || !target.own.is_empty() {
                if target.hurried {
                    return Ok(());
                }
                self.until_gone(cluster).await?;
            }
        }
        for footprint in &footprints {
            let cleared = self.clear_footprint(footprint).await;
            self.note(format!("subnet tags and load balancers of cluster {}", footprint.cluster_id), cleared);
        }
        for own in &target.own {
            let cleared = self.clear_oidc(own, target.hurried).await;
            self.note(format!("roles, provider and OIDC config {}", own.config_id), cleared);
        }
        Ok(())
    }

    async fn delete_cluster(&self, cluster: &Cluster, hurried: bool) -> Result<Footprint> {
        let cloud = self.cloud;
        if cluster.is_protected {
            return Err(Error::failed("it has delete protection; turn that off in the OCM console"));
        }
        let region = if cluster.region.is_empty() { &cloud.aws.region } else { &cluster.region };
        let mut footprint = Footprint {
            cluster_id: cluster.id.clone(),
            name: cluster.name.clone(),
            organization: String::new(),
            region: region.clone(),
        };
        // The id vanishes with the cluster. Failing to record it must not hold up the delete, which saves the money.
        let record = async {
            footprint.organization = cloud.organization().await?.into();
            let Some(subnet) = rand::seq::IndexedRandom::choose(cluster.subnet_ids.as_slice(), &mut rand::rng()) else {
                return Ok(());
            };
            cloud.aws.in_region(region)?.tag_subnet(subnet, &footprint.key(), &footprint.value()).await
        };
        let recorded = timeout(if hurried { Duration::from_secs(2) } else { PATIENCE }, record).await;
        if let Err(error) = recorded.unwrap_or_else(|_| Err(Error::failed("it took too long"))) {
            tracing::warn!(
                "cannot record the id {} in a subnet tag, so an interrupted delete could not find it: {error}",
                cluster.id
            );
        }

        let path = cluster.path();
        wait::retry(Pace::backoff(), async || {
            let Err(refusal) = found(cloud.ocm.send(Method::DELETE, &path, &[("best_effort", "false")], None).await)
            else {
                return Ok(());
            };
            // What OCM answers to a second DELETE is not documented, so its state decides.
            let status = found(cloud.ocm.send(Method::GET, &format!("{path}/status"), &[], None).await)?;
            if status.is_none_or(|status| status["state"] == "uninstalling") { Ok(()) } else { Err(refusal) }
        })
        .await?;
        tracing::info!("Cluster {} ({}) is being deleted", cluster.name, cluster.id);
        Ok(footprint)
    }

    async fn until_gone(&self, cluster: &Cluster) -> Result<()> {
        let path = format!("{}/status", cluster.path());
        wait::retry(self.cloud.polling(), async || {
            match found(self.cloud.ocm.send(Method::GET, &path, &[], None).await)? {
                Some(status) => {
                    Err(Error::pending(format!("cluster {} is still there, {}", cluster.name, status.text("/state"))))
                }
                None => Ok(()),
            }
        })
        .await?;
        tracing::info!("Cluster {} is gone", cluster.name);
        Ok(())
    }

    async fn clear_footprint(&mut self, footprint: &Footprint) -> Result<()> {
        let (aws, id, before) = (self.cloud.aws.in_region(&footprint.region)?, &footprint.cluster_id, self.left.len());
        match aws.load_balancers().await {
            Err(error) => drop(self.note(format!("any load balancers of cluster {id}"), Err(error))),
            Ok(balancers) => {
                for balancer in balancers.iter().filter(|balancer| balancer.tags.get(BALANCER_TAG) == Some(id)) {
                    self.delete(
                        format!("load balancer {}", balancer.arn),
                        aws.delete_load_balancer(&balancer.arn).await,
                    );
                }
            }
        }
        let subnets = aws.subnets(&[]).await?;
        let tagged = |key: &str| {
            subnets
                .iter()
                .filter(|subnet| subnet.tags.contains_key(key))
                .map(|subnet| subnet.id.as_str())
                .collect::<Vec<_>>()
        };
        let key = format!("{SUBNET_TAG}{id}");
        if !tagged(&key).is_empty() {
            self.delete(format!("subnet tag {key}"), aws.untag_subnets(&tagged(&key), &key).await);
        }
        // The record stays while trying again could help. Kept for a missing right, records would fill the subnets.
        if self.left[before..].iter().all(|left| left.kind == Kind::Denied) {
            aws.untag_subnets(&tagged(&footprint.key()), &footprint.key()).await?;
        }
        Ok(())
    }

    async fn clear_oidc(&mut self, own: &OwnOidc, hurried: bool) -> Result<()> {
        let Cloud { ocm, aws, credentials, .. } = self.cloud;
        if credentials.shared_oidc_config().as_ref() == Some(&own.config_id) {
            return Err(Error::failed("the credentials file names it as the shared one"));
        }
        let users = self
            .cloud
            .clusters(&format!("aws.sts.oidc_endpoint_url = {}", quoted(&format!("https://{}", own.issuer()))))
            .await?;
        if let Some(user) = users.first() {
            return Err(Error::failed(format!("cluster {} uses it", user.name)));
        }

        let before = self.left.len();
        for role in aws.roles().await?.iter().filter(|role| role.trusts(&own.provider_arn)) {
            match is_operator_role_of(self.cloud, role, &own.name).await {
                Ok(Some(true)) => self.delete(format!("role {}", role.name), aws.delete_role(&role.name).await),
                unsure => drop(self.note(format!("role {}", role.name), unsure.map(drop))),
            }
        }
        let path = format!("/oidc_configs/{}", segment(&own.config_id));
        let deleted = wait::retry(Pace::backoff().for_at_most(PATIENCE), async || {
            found(ocm.send(Method::DELETE, &path, &[], None).await).map(drop)
        });
        self.delete(format!("OIDC config {}", own.config_id), deleted.await);

        let provider = format!("OIDC provider {}", own.issuer());
        if self.left.len() > before {
            self.note(provider, Err(Error::failed("kept, because its tags lead to the rest")));
        } else if !hurried {
            // In a hurry it stays: a role whose creation was cut off may still appear.
            self.delete(provider, aws.delete_provider(&own.provider_arn).await);
        }
        Ok(())
    }

    fn delete(&mut self, what: String, outcome: Result<()>) {
        if self.note(&what, outcome) {
            tracing::info!("Deleted {what}");
        }
    }
}

/// Whether a role has exactly the name that this cluster would give it. `None` if it is no operator's role.
pub(super) async fn is_operator_role_of(cloud: &Cloud, role: &Role, cluster_name: &str) -> Result<Option<bool>> {
    let tags = cloud.aws.role_tags(&role.name).await?;
    let operator = tags.get("operator_namespace").zip(tags.get("operator_name"));
    Ok(operator.map(|(namespace, name)| role.name == records::role_name(cluster_name, namespace, name)))
}

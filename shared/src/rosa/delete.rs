//! `rosa-delete`: finds everything of a cluster from its name, and removes it.

use clap::ArgAction;
use clap::builder::BoolishValueParser;

use super::cloud::{Cloud, CloudFlags};
use super::cluster::Cluster;
use super::name;
use super::records::{self, Footprint, OidcMode, OwnOidc};
use super::removal::{self, Removal, Target};
use crate::cli::signal::Cleanup;
use crate::error::{Error, Result};
use crate::hold::Hold;
use crate::input::{Name, Namespace, Span, Uid};
use crate::k8s::secret;
use crate::output::results::Results;
use crate::wait;

const LEFTOVERS: &str = "leftovers";

/// The options of `rosa-delete`.
#[derive(clap::Args)]
pub struct DeleteOptions {
    /// The cluster's name; required
    #[arg(long, value_name = "NAME", value_parser = name::parse)]
    cluster_name: Option<String>,
    /// How the cluster was made; needed only for one that rosa-create did not make
    #[arg(long, value_name = "MODE")]
    oidc: Option<OidcMode>,
    /// The cluster's own OIDC config, in case no tag records it
    #[arg(long, value_name = "ID")]
    oidc_config_id: Option<String>,
    /// The PipelineRun that asks; a cluster of another run is refused
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// The TaskRun that asks, when there is no PipelineRun
    #[arg(long, value_name = "UID")]
    task_run_uid: Option<Uid>,
    /// Delete a cluster that another run owns
    #[arg(long)]
    force: bool,
    /// Wait until the cluster is gone, which is always done when it has roles of its own
    #[arg(long)]
    wait: bool,
    /// With false, whatever goes wrong is logged and put in the leftovers result, and the exit code is 0
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    fail_on_leftovers: bool,
    /// Give up after this long, not counting the hold
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    cloud: CloudFlags,
    #[command(flatten)]
    hold: Hold,
    /// The namespace of the cluster's Secret, which the hold then tells people to fetch
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Namespace>,
    /// That Secret's name, if not CLUSTER_NAME-credentials
    #[arg(long, value_name = "NAME", requires = "namespace")]
    secret_name: Option<Name>,
}

/// Deletes a cluster and what is its alone, or what is left of them.
pub async fn delete(options: DeleteOptions) -> Result<()> {
    // A result that cannot be written is no reason to leave a cluster running.
    let prepared = options.results.prepare(&[LEFTOVERS]);
    let _cleanup = Cleanup::arm();
    let Err(error) = options.run().await else {
        prepared.unwrap_or_else(|error| tracing::warn!("{error}"));
        return Ok(());
    };
    let name = options.cluster_name.as_deref().unwrap_or("the cluster");
    let _ = options.results.set_text(LEFTOVERS, &format!("{name}: {error}"));
    if options.fail_on_leftovers || error.is_interrupt() {
        return Err(error);
    }
    tracing::warn!("{name} was not fully deleted: {error}");
    Ok(())
}

impl DeleteOptions {
    fn name(&self) -> &str {
        self.cluster_name.as_deref().unwrap_or_default()
    }

    async fn run(&self) -> Result<()> {
        // Not left to clap, so that --fail-on-leftovers=false covers it: pipelines pass an empty name for "no cluster".
        if self.cluster_name.is_none() {
            return Err(Error::input("--cluster-name is empty; name the cluster to delete"));
        }
        let cloud = Cloud::new(&self.cloud)?;
        let mut removal = Removal::new(&cloud);
        let outcome = async {
            if self.hold.is_set() {
                let cluster =
                    wait::within(self.timeout, self.cluster(&cloud)).await?.filter(|cluster| cluster.state == "ready");
                self.hold.wait(&Vec::from_iter(cluster.map(|cluster| self.access(&cluster)))).await?;
            }
            wait::within(self.timeout, self.remove(&cloud, &mut removal)).await
        };
        let outcome = outcome.await;
        let again = format!("To finish: {}", cloud.delete_command(self.name(), self.oidc_config_id.as_deref()));
        match outcome {
            Ok(()) => removal.outcome().map_err(|error| error.then(again)),
            Err(error) if error.is_interrupt() => {
                let hurry = async {
                    let target =
                        Target { cluster: self.cluster(&cloud).await?, wait: true, hurried: true, ..Target::default() };
                    removal.run(&target).await
                };
                Err(wait::last_chance(hurry).await.err().into_iter().fold(error, Error::then).then(again))
            }
            Err(error) => Err(removal.outcome().err().into_iter().fold(error, Error::then)),
        }
    }

    fn access(&self, cluster: &Cluster) -> String {
        let usual = secret::of_cluster(&cluster.name);
        let login = format!("oc login {} --username cluster-admin", cluster.api_url);
        let Some(namespace) = &self.namespace else { return login };
        let export = secret::export_command(namespace, self.secret_name.as_deref().unwrap_or(&usual));
        format!("{export}\n  or, with the password in the ocp-login-command result: {login}")
    }

    fn check_owner(&self, owner: &str) -> Result<()> {
        let run = self.run_uid.as_ref().or(self.task_run_uid.as_ref());
        if !self.force && run.is_some_and(|run| records::is_another_run(owner, run)) {
            return Err(Error::input(format!(
                "{} belongs to the run {owner}, not this one; use force to delete it anyway",
                self.name()
            )));
        }
        Ok(())
    }

    async fn cluster(&self, cloud: &Cloud) -> Result<Option<Cluster>> {
        let cluster = cloud.find(self.name()).await?;
        cluster.iter().try_for_each(|cluster| self.check_owner(&cluster.owner)).map(|()| cluster)
    }

    async fn remove(&self, cloud: &Cloud, removal: &mut Removal<'_>) -> Result<()> {
        let cluster = self.cluster(cloud).await?;
        let mut target = Target { cluster: cluster.clone(), wait: self.wait, ..Target::default() };
        let is_own = match &cluster {
            Some(cluster) => {
                cluster.oidc.or(self.oidc.filter(|_| has_roles_named_after_it(cluster))) == Some(OidcMode::PerCluster)
            }
            None => self.oidc != Some(OidcMode::Shared),
        };
        // Trouble in looking for the rest must not keep the cluster itself running.
        if is_own {
            let found = self.own_oidc(cloud, cluster.as_ref(), &mut target.own).await;
            removal.note("any roles and OIDC config", found);
        }
        if cluster.is_none() {
            tracing::info!("There is no cluster {}; looking for what is left of one", self.name());
            target.own.iter().try_for_each(|own| self.check_owner(&own.owner))?;
        }
        removal.run(&target).await?;
        // Those of earlier clusters of this name, whose deletes were interrupted.
        let mut earlier = Target::default();
        let found = self.footprints(cloud).await.map(|footprints| earlier.footprints = footprints);
        removal.note("any subnet tags and load balancers", found);
        earlier.footprints.retain(|footprint| cluster.as_ref().is_none_or(|latest| latest.id != footprint.cluster_id));
        removal.run(&earlier).await
    }

    async fn footprints(&self, cloud: &Cloud) -> Result<Vec<Footprint>> {
        let organization = cloud.organization().await?;
        let mut recorded = Footprint::recorded_on(&cloud.aws.subnets(&[]).await?, &cloud.aws.region);
        recorded
            .retain(|one| one.name == self.name() && records::is_same_organization(&one.organization, organization));
        Ok(recorded)
    }

    async fn own_oidc(&self, cloud: &Cloud, cluster: Option<&Cluster>, found: &mut Vec<OwnOidc>) -> Result<()> {
        let (name, organization) = (self.name(), cloud.organization().await?);
        let providers = cloud.aws.providers().await?;
        let is_ours = |own: &OwnOidc| {
            own.name == name
                && records::is_same_organization(&own.organization, organization)
                && cluster.is_none_or(|_| self.check_owner(&own.owner).is_ok())
        };
        found.extend(providers.iter().filter_map(OwnOidc::of).filter(is_ours));

        for id in cluster.map(|cluster| &cluster.config_id).into_iter().chain(&self.oidc_config_id) {
            let is_known = found.iter().any(|own| own.config_id == *id)
                || cloud.credentials.shared_oidc_config().as_ref() == Some(id);
            let Some(own) = (if is_known { None } else { removal::own_oidc(cloud, name, "", id).await? }) else {
                continue;
            };
            let provider = providers.iter().find(|provider| provider.arn == own.provider_arn);
            if provider.and_then(OwnOidc::of).is_some() || serves_others(cloud, &own).await? {
                tracing::warn!("OIDC config {id} is not {name}'s alone, so it stays");
                continue;
            }
            // Something else made it. Our tags let an interrupted delete find it again.
            if provider.is_some()
                && let Err(error) = cloud.aws.tag_provider(&own.provider_arn, &own.tags()).await
            {
                tracing::warn!("cannot record OIDC config {id} in tags: {error}");
            }
            found.push(own);
        }
        Ok(())
    }
}

fn has_roles_named_after_it(cluster: &Cluster) -> bool {
    let is_named = |[namespace, name, arn]: &[String; 3]| {
        arn.ends_with(&format!("/{}", records::role_name(&cluster.name, namespace, name)))
    };
    !cluster.operator_roles.is_empty() && cluster.operator_roles.iter().all(is_named)
}

/// Whether operator roles with another prefix trust this issuer.
async fn serves_others(cloud: &Cloud, own: &OwnOidc) -> Result<bool> {
    for role in cloud.aws.roles().await?.iter().filter(|role| role.trusts(&own.provider_arn)) {
        if removal::is_operator_role_of(cloud, role, &own.name).await? == Some(false) {
            return Ok(true);
        }
    }
    Ok(false)
}

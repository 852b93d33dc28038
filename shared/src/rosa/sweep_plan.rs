//! What a sweep does with each thing in an account, and why. It decides from listings alone.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::cluster::Cluster;
use super::records::{self, BALANCER_TAG, Footprint, OwnOidc, SUBNET_TAG};
use super::removal::Target;
use crate::aws::{LoadBalancer, Subnet};
use crate::input::Span;

/// Complete listings of one AWS account and region, and of one OCM organization.
pub(super) struct Inventory {
    pub(super) account: String,
    pub(super) organization: String,
    pub(super) region: String,
    pub(super) shared_config_id: Option<String>,
    /// Of any AWS account, since those of others may be what uses an OIDC config.
    pub(super) clusters: Vec<Cluster>,
    pub(super) config_ids: Vec<String>,
    pub(super) own: Vec<OwnOidc>,
    pub(super) subnets: Vec<Subnet>,
    pub(super) balancers: Vec<LoadBalancer>,
}

pub(super) enum Action {
    Delete(Box<Target>),
    Keep,
    /// It looks orphaned, but nothing shows that it is ours.
    Report,
}

pub(super) struct Line {
    pub(super) action: Action,
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) reason: String,
}

impl Inventory {
    pub(super) fn plan(&self, now: Timestamp, older_than: Span) -> Vec<Line> {
        // The reason either way: old enough, or not.
        let age = |created: Option<Timestamp>| {
            let age = created.ok_or("its age is unknown")?.duration_until(now).try_into().unwrap_or_default();
            let described = |relation: &str| format!("{} old, {relation} {older_than}", Span::rounded(age));
            if age >= older_than.0 { Ok(described("past")) } else { Err(described("younger than")) }
        };
        let mut lines = Vec::new();
        let mut add = |kind: &'static str, name: &str, (action, reason): (Action, String)| {
            lines.push(Line { action, kind, name: name.into(), reason });
        };
        let delete = |target: Target, reason: String| (Action::Delete(Box::new(target)), reason);
        let is_foreign = |organization: &str| !records::is_same_organization(organization, &self.organization);
        let foreign = || (Action::Keep, "it was recorded by another OCM organization".to_owned());
        let is_live = |id: &str| self.clusters.iter().any(|cluster| cluster.id == id);
        let is_in_use = |id: &String| {
            self.shared_config_id.as_ref() == Some(id) || self.clusters.iter().any(|cluster| cluster.config_id == *id)
        };

        for cluster in
            self.clusters.iter().filter(|cluster| cluster.installer_arn.split(':').nth(4) == Some(&self.account))
        {
            let verdict = match age(cluster.created) {
                _ if !cluster.is_sweepable => (Action::Keep, "it is not tagged konflux-ci".into()),
                _ if cluster.is_protected => (Action::Keep, "it has delete protection".into()),
                Err(reason) => (Action::Keep, reason),
                Ok(reason) => {
                    let own = self
                        .own
                        .iter()
                        .filter(|own| own.config_id == cluster.config_id && own.name == cluster.name)
                        .cloned()
                        .collect();
                    delete(
                        Target { cluster: Some(cluster.clone()), own, ..Target::default() },
                        format!("tagged konflux-ci and {reason}"),
                    )
                }
            };
            add("cluster", &cluster.name, verdict);
        }

        for own in self.own.iter().filter(|own| !is_in_use(&own.config_id)) {
            let verdict = match age(own.created) {
                _ if is_foreign(&own.organization) => foreign(),
                Err(reason) => (Action::Keep, format!("its cluster may be on its way: {reason}")),
                Ok(reason) => delete(
                    Target { own: vec![own.clone()], ..Target::default() },
                    format!("our tags tie them to a cluster that is gone; {reason}"),
                ),
            };
            add("roles-and-oidc", &own.name, verdict);
        }

        let footprints = Footprint::recorded_on(&self.subnets, &self.region);
        for footprint in footprints.iter().filter(|footprint| !is_live(&footprint.cluster_id)) {
            let target = Target { footprints: vec![footprint.clone()], ..Target::default() };
            let reason = format!("our delete of cluster {} was interrupted, and it is gone", footprint.cluster_id);
            add(
                "tags-and-balancers",
                &footprint.name,
                if is_foreign(&footprint.organization) { foreign() } else { delete(target, reason) },
            );
        }

        let is_unknown = |id: &str| !is_live(id) && !footprints.iter().any(|footprint| footprint.cluster_id == id);
        let unknown =
            |id: &str| (Action::Report, format!("we never recorded cluster {id}, which may be another organization's"));
        for key in self.subnets.iter().flat_map(|subnet| subnet.tags.keys()).collect::<BTreeSet<_>>() {
            if let Some(id) = key.strip_prefix(SUBNET_TAG).filter(|id| is_unknown(id)) {
                add("subnet-tag", key, unknown(id));
            }
        }
        for balancer in &self.balancers {
            if let Some(id) = balancer.tags.get(BALANCER_TAG).filter(|id| is_unknown(id)) {
                add("load-balancer", &balancer.arn, unknown(id));
            }
        }
        for id in
            self.config_ids.iter().filter(|id| !is_in_use(id) && !self.own.iter().any(|own| own.config_id == **id))
        {
            add(
                "oidc-config",
                id,
                (Action::Report, "no cluster uses it, but a config carries no tag that would show it is ours".into()),
            );
        }
        lines
    }
}

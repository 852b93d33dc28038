//! What a sweep does with each thing in an account, and why. It decides from listings alone.

use std::collections::BTreeSet;

use crate::base::error::Error;
use crate::clients::aws::{Resource, ResourceKind, Subnet};
use crate::clients::ocm::Cluster;
use crate::cluster::known_runs::KnownRuns;
use crate::lease::{RunState, SweepRules, SweepVerdict};
use crate::providers::rosa::intent;
use crate::providers::rosa::leases::lease_of;
use crate::providers::rosa::records::{
    self, DeletionMarker, KUBERNETES_TAG_PREFIX, OPENSHIFT_ID_TAG, OwnOidc,
};
use crate::providers::rosa::removal::proof::Proof;

/// Complete listings of one AWS account and region, and of what our OCM identity can see.
#[derive(Default)]
pub(crate) struct Inventory {
    pub(super) aws_account: String,
    pub(super) shared_config_id: Option<String>,
    /// Of any AWS account, since those of others may be what uses an OIDC config.
    pub(super) clusters: Vec<Cluster>,
    pub(super) config_ids: Vec<String>,
    pub(super) subnets: Vec<Subnet>,
    pub(super) resources: Vec<Resource>,
    pub(super) used_oidc: Vec<OwnOidc>,
    pub(super) unused_oidc: Vec<UnusedOidc>,
    pub(super) marked: Vec<MarkedCluster>,
    pub(super) unchecked: Vec<Unchecked>,
}

/// A record whose cluster could not be looked up.
pub(super) struct Unchecked {
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) cause: Error,
}

/// Roles and an OIDC config that none of the listed clusters uses.
pub(super) struct UnusedOidc {
    pub(super) own: OwnOidc,
    pub(super) proof: Proof,
}

/// A cluster that has a deletion marker, and is not listed.
pub(super) struct MarkedCluster {
    pub(super) marker: DeletionMarker,
    pub(super) doubt: Option<String>,
}

pub(crate) enum Target {
    Cluster {
        cluster: Box<Cluster>,
        own: Option<OwnOidc>,
    },
    /// The roles and the OIDC config of a cluster that is gone.
    Oidc(OwnOidc),
    /// What carries the id of a cluster that is gone.
    Resources { cluster_id: String },
}

pub(crate) enum Action {
    Delete(Box<Target>),
    Keep,
    /// It stays because a lookup failed, which makes the sweep a failure.
    KeepUnchecked,
    /// It looks orphaned, but nothing shows that it is ours.
    Report,
}

pub(crate) struct Line {
    pub(crate) action: Action,
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) reason: String,
}

impl Line {
    fn new(kind: &'static str, name: &str, verdict: SweepVerdict, target: Target) -> Self {
        let (action, reason) = match verdict {
            SweepVerdict::Release(reason) => (Action::Delete(Box::new(target)), reason),
            SweepVerdict::Keep(reason) => (Action::Keep, reason),
        };
        Self {
            action,
            kind,
            name: name.into(),
            reason,
        }
    }

    fn report(kind: &'static str, name: &str, reason: String) -> Self {
        Self {
            action: Action::Report,
            kind,
            name: name.into(),
            reason,
        }
    }
}

impl Inventory {
    pub(crate) fn plan(&self, rules: SweepRules, runs: &KnownRuns) -> Vec<Line> {
        let mut lines = Vec::new();
        for cluster in &self.clusters {
            if cluster.aws_account() == Some(&self.aws_account) {
                let verdict = judge_cluster(cluster, rules, runs);
                lines.push(Line::new(
                    "cluster",
                    &cluster.name,
                    verdict,
                    self.target_for(cluster),
                ));
            }
        }
        for UnusedOidc { own, proof } in &self.unused_oidc {
            let verdict = judge_oidc(own, proof, rules, runs.state_of(&own.owner()));
            let target = Target::Oidc(own.clone());
            lines.push(Line::new(
                "roles-and-oidc",
                &own.cluster_name,
                verdict,
                target,
            ));
        }
        for MarkedCluster { marker, doubt } in &self.marked {
            let cluster_id = marker.cluster_id.clone();
            let verdict = match doubt {
                Some(doubt) => SweepVerdict::Keep(doubt.clone()),
                None => SweepVerdict::Release(format!(
                    "our delete of cluster {cluster_id} was interrupted, and it is gone"
                )),
            };
            let target = Target::Resources { cluster_id };
            lines.push(Line::new(
                "tags-and-balancers",
                &marker.cluster_name,
                verdict,
                target,
            ));
        }
        for one in &self.unchecked {
            lines.push(Line {
                action: Action::KeepUnchecked,
                kind: one.kind,
                name: one.name.clone(),
                reason: format!(
                    "cannot tell whether its cluster is gone: {}",
                    one.cause.cause()
                ),
            });
        }
        lines.extend(self.report_resources());
        lines.extend(self.report_configs());
        lines
    }

    pub(super) fn has_cluster(&self, id: &str) -> bool {
        self.clusters.iter().any(|cluster| cluster.id == id)
    }

    pub(super) fn is_config_in_use(&self, id: &str) -> bool {
        let mut used = self.clusters.iter().filter_map(Cluster::oidc_config_id);
        self.shared_config_id.as_deref() == Some(id) || used.any(|used| used == id)
    }

    fn target_for(&self, cluster: &Cluster) -> Target {
        let own = self.used_oidc.iter().find(|own| {
            cluster.oidc_config_id() == Some(&own.config_id) && own.cluster_name == cluster.name
        });
        Target::Cluster {
            cluster: Box::new(cluster.clone()),
            own: own.cloned(),
        }
    }

    /// What carries the id of a cluster that we neither see nor have a marker for.
    fn report_resources(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut report = |kind: &'static str, name: &str, id: &str| {
            let is_marked = self.marked.iter().any(|one| one.marker.cluster_id == id);
            if !self.has_cluster(id) && !is_marked {
                let reason = format!(
                    "we have no record of a delete of cluster {id}, which may be out of our sight"
                );
                lines.push(Line::report(kind, name, reason));
            }
        };
        let keys: BTreeSet<&String> = self
            .subnets
            .iter()
            .flat_map(|one| one.tags.keys())
            .collect();
        for key in keys {
            if let Some(id) = key.strip_prefix(KUBERNETES_TAG_PREFIX) {
                report("subnet-tag", key, id);
            }
        }
        for resource in &self.resources {
            let kind = match resource.kind {
                ResourceKind::LoadBalancer | ResourceKind::ClassicLoadBalancer => "load-balancer",
                ResourceKind::TargetGroup => "target-group",
                ResourceKind::SecurityGroup => "security-group",
                ResourceKind::Volume => "volume",
            };
            if let Some(id) = resource.tags.get(OPENSHIFT_ID_TAG) {
                report(kind, &resource.id, id);
            }
        }
        lines
    }

    fn report_configs(&self) -> Vec<Line> {
        let reason = "no cluster uses it, but a config carries no tag that would show it is ours";
        let is_recorded = |id: &str| self.unused_oidc.iter().any(|one| one.own.config_id == id);
        self.config_ids
            .iter()
            .filter(|id| !self.is_config_in_use(id) && !is_recorded(id))
            .map(|id| Line::report("oidc-config", id, reason.into()))
            .collect()
    }
}

fn judge_cluster(cluster: &Cluster, rules: SweepRules, runs: &KnownRuns) -> SweepVerdict {
    if !records::is_sweepable(cluster) {
        return SweepVerdict::Keep("it is not tagged konflux-ci".into());
    }
    if cluster.is_delete_protected() {
        return SweepVerdict::Keep("it has delete protection".into());
    }
    let lease = lease_of(cluster.clone());
    let run = runs.state_of(&lease.owner);
    match rules.judge(&lease, run, intent::is_kept_on_purpose(cluster)) {
        SweepVerdict::Release(reason) => {
            SweepVerdict::Release(format!("tagged konflux-ci and {reason}"))
        }
        keep => keep,
    }
}

fn judge_oidc(own: &OwnOidc, proof: &Proof, rules: SweepRules, run: RunState) -> SweepVerdict {
    const GONE: &str = "our tags tie them to a cluster that is gone";
    if let Proof::Lacking(reason) = proof {
        return SweepVerdict::Keep(reason.clone());
    }
    if matches!(run, RunState::Finished | RunState::Deleted) {
        return SweepVerdict::Release(format!("{GONE}, and their run has ended"));
    }
    // No create takes up roles that have served a cluster, so only a limit that the user has set keeps them.
    if own.has_served_a_cluster() && rules.older_than.is_none() {
        return SweepVerdict::Release(GONE.into());
    }
    match rules.judge_age(own.created) {
        SweepVerdict::Release(age) => SweepVerdict::Release(format!("{GONE}; {age}")),
        SweepVerdict::Keep(age) if own.has_served_a_cluster() => SweepVerdict::Keep(age),
        SweepVerdict::Keep(age) => {
            SweepVerdict::Keep(format!("its cluster may be on its way: {age}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::base::input::Span;
    use crate::clients::aws::Tags;

    fn rules(older_than: Option<Span>) -> SweepRules {
        let now = "2030-01-01T05:00:00Z".parse().unwrap();
        SweepRules { now, older_than }
    }

    /// The plan's line for an old, tagged cluster of our account, after a change to it.
    fn line_after(change: impl FnOnce(&mut Value)) -> Option<Line> {
        let mut cluster = json!({
            "id": "1",
            "name": "kx-1",
            "creation_timestamp": "2030-01-01T00:00:00Z",
            "aws": {"tags": {"konflux-ci": "true"}, "sts": {"role_arn": "arn:aws:iam::7:role/r"}},
        });
        change(&mut cluster);
        let inventory = Inventory {
            aws_account: "7".into(),
            clusters: vec![serde_json::from_value(cluster).unwrap()],
            ..Inventory::default()
        };
        inventory
            .plan(rules("4h".parse().ok()), &KnownRuns::default())
            .pop()
    }

    #[test]
    fn a_cluster_goes_only_if_every_condition_is_known_to_hold() {
        assert!(matches!(
            line_after(|_| {}).unwrap().action,
            Action::Delete(_)
        ));
        assert!(line_after(|cluster| cluster["aws"]["sts"] = Value::Null).is_none());
        let changes: [fn(&mut Value); 5] = [
            |cluster| cluster["creation_timestamp"] = "2030-01-01T02:00:00Z".into(),
            |cluster| cluster["creation_timestamp"] = Value::Null,
            |cluster| cluster["aws"]["tags"]["konflux-ci"] = "False".into(),
            |cluster| cluster["delete_protection"] = json!({"enabled": true}),
            |cluster| {
                cluster["properties"] = json!({"cluster_steps_expires": "2030-01-01T06:00:00Z"})
            },
        ];
        for change in changes {
            assert!(matches!(line_after(change).unwrap().action, Action::Keep));
        }
    }

    #[test]
    fn without_an_age_limit_roles_go_once_nothing_can_want_them() {
        let is_taken = |cluster_id: &str, proof: Proof, run: RunState| {
            let tags = Tags::from([
                ("cluster-steps/cluster-name".into(), "kx-1".into()),
                ("cluster-steps/oidc-config-id".into(), "1".into()),
                ("cluster-steps/cluster-id".into(), cluster_id.into()),
            ]);
            let own = OwnOidc::from_tags(&tags, "arn").unwrap();
            matches!(
                judge_oidc(&own, &proof, rules(None), run),
                SweepVerdict::Release(_)
            )
        };
        assert!(is_taken("2m1", Proof::Gone, RunState::Unknown));
        assert!(is_taken("none", Proof::Gone, RunState::Finished));
        assert!(!is_taken("none", Proof::Gone, RunState::Running));
        assert!(!is_taken(
            "2m1",
            Proof::Lacking("hidden".into()),
            RunState::Finished
        ));
    }
}

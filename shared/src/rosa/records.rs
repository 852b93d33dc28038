//! What we record in OCM and AWS so that a delete can be finished from a name alone. This is a stored format.

use jiff::Timestamp;

use super::tags;
use crate::aws::{Provider, Subnet, Tags};

/// Cluster properties.
pub(super) const OWNER_PROPERTY: &str = "cluster_steps_owner";
pub(super) const OIDC_PROPERTY: &str = "cluster_steps_oidc";

/// Tags on a cluster's own OIDC provider and roles.
const NAME: &str = "cluster-steps/cluster-name";
const OWNER: &str = "cluster-steps/owner";
const CONFIG_ID: &str = "cluster-steps/oidc-config-id";
const ORGANIZATION: &str = "cluster-steps/ocm-organization";

/// The start of a subnet tag's key, which ends in the id of a cluster that is being deleted.
const DELETING: &str = "cluster-steps/deleting/";

/// What OpenShift itself leaves behind.
pub(super) const SUBNET_TAG: &str = "kubernetes.io/cluster/";
pub(super) const BALANCER_TAG: &str = "api.openshift.com/id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum OidcMode {
    /// An OIDC config and operator roles that exist already, and are never deleted
    Shared,
    /// An OIDC config and operator roles of the cluster's own
    PerCluster,
}

/// An owner is a run's UID or a creator's ARN, in characters that a tag can hold.
pub(super) fn owner(run_uid: Option<&str>, creator_arn: &str) -> String {
    run_uid.unwrap_or(creator_arn).replace(|c| !tags::is_allowed(c), "_")
}

pub(super) fn is_another_run(owner: &str, run_uid: &str) -> bool {
    !owner.is_empty() && !owner.starts_with("arn:") && owner != run_uid
}

pub(super) fn is_same_organization(recorded: &str, ours: &str) -> bool {
    recorded == ours || recorded.is_empty() || ours.is_empty()
}

/// An OIDC config, provider and roles that belong to one cluster. The provider is made first and deleted last, so
/// its tags lead to the rest.
#[derive(Clone)]
pub(super) struct OwnOidc {
    pub(super) name: String,
    pub(super) owner: String,
    pub(super) organization: String,
    pub(super) config_id: String,
    pub(super) provider_arn: String,
    pub(super) created: Option<Timestamp>,
}

impl OwnOidc {
    pub(super) fn from_tags(tags: &Tags, provider_arn: &str) -> Option<Self> {
        let optional = |key: &str| tags.get(key).cloned().unwrap_or_default();
        Some(Self {
            name: tags.get(NAME)?.clone(),
            owner: optional(OWNER),
            organization: optional(ORGANIZATION),
            config_id: tags.get(CONFIG_ID)?.clone(),
            provider_arn: provider_arn.into(),
            created: None,
        })
    }

    pub(super) fn of(provider: &Provider) -> Option<Self> {
        Self::from_tags(&provider.tags, &provider.arn).map(|own| Self { created: provider.created, ..own })
    }

    pub(super) fn tags(&self) -> Tags {
        let all = [
            (NAME, &self.name),
            (OWNER, &self.owner),
            (CONFIG_ID, &self.config_id),
            (ORGANIZATION, &self.organization),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key.into(), value.clone())).collect()
    }

    /// Without its scheme, as IAM writes it.
    pub(super) fn issuer(&self) -> &str {
        self.provider_arn.split_once("oidc-provider/").map_or("", |(_, issuer)| issuer)
    }
}

/// The name of an operator's role. IAM's limit cuts it, with no hash.
pub(super) fn role_name(prefix: &str, namespace: &str, operator: &str) -> String {
    format!("{prefix}-{namespace}-{operator}").chars().take(64).collect()
}

/// The id of a cluster whose subnet tags and load balancers may outlive it. It is kept in a tag on one subnet, and
/// only during the delete, because a subnet takes no more than 50 tags.
#[derive(Clone)]
pub(super) struct Footprint {
    pub(super) cluster_id: String,
    pub(super) name: String,
    pub(super) organization: String,
    pub(super) region: String,
}

impl Footprint {
    pub(super) fn key(&self) -> String {
        format!("{DELETING}{}", self.cluster_id)
    }

    pub(super) fn value(&self) -> String {
        format!("{}/{}", self.organization, self.name)
    }

    pub(super) fn recorded_on(subnets: &[Subnet], region: &str) -> Vec<Self> {
        let parse = |(key, value): (&String, &String)| {
            let (cluster_id, (organization, name)) =
                (key.strip_prefix(DELETING).filter(|id| !id.is_empty())?, value.split_once('/')?);
            Some(Self {
                cluster_id: cluster_id.into(),
                name: name.into(),
                organization: organization.into(),
                region: region.into(),
            })
        };
        let unique: Tags = subnets.iter().flat_map(|subnet| subnet.tags.clone()).collect();
        unique.iter().filter_map(parse).collect()
    }
}

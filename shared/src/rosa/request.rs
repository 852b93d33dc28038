//! The cluster that is asked for, and the body that asks OCM for it.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::account_roles::AccountRoles;
use super::records::{self, OidcMode};
use super::version::Wanted;
use super::{name, tags};
use crate::aws::{Role, Tags};
use crate::json::{self, Fields};

#[derive(clap::Args)]
pub(super) struct Spec {
    /// The cluster's name; 32 characters at most with --oidc per-cluster
    #[arg(long, value_name = "NAME", value_parser = name::parse)]
    pub(super) cluster_name: String,
    /// The OpenShift version; 4.20 means the newest 4.20.z
    #[arg(long, value_name = "VERSION")]
    pub(super) ocp_version: Wanted,
    /// The release channel
    #[arg(long, value_name = "NAME", default_value = "stable", value_parser = ["stable", "fast", "candidate", "nightly"])]
    pub(super) channel: String,
    /// The instance type of the nodes, which also decides their architecture
    #[arg(long, value_name = "TYPE")]
    pub(super) machine_type: String,
    /// The number of nodes, a multiple of the number of private subnets
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(2..=500))]
    pub(super) replicas: u16,
    /// Where the OIDC config and the operator roles come from
    #[arg(long, value_name = "MODE", default_value = "shared")]
    pub(super) oidc: OidcMode,
    /// AWS tags, as key:value or key value, comma-separated; they override the default tags
    #[arg(long, value_name = "TAGS", value_parser = tags::parse)]
    tags: Option<Tags>,
    /// Leave out konflux-ci, creation-date and cluster-type; rosa-sweep will then not remove the cluster
    #[arg(long)]
    no_default_tags: bool,
    /// The start of the cluster's host names, up to 15 characters; otherwise OCM chooses
    #[arg(long, value_name = "NAME", value_parser = name::parse_domain_prefix)]
    domain_prefix: Option<String>,
    /// Ask OCM to delete the cluster at this RFC 3339 time; not every organization may
    #[arg(long, value_name = "TIME")]
    expiration_time: Option<jiff::Timestamp>,
}

impl Spec {
    pub(super) fn tags(&self, now: jiff::Timestamp) -> Tags {
        let defaults = (!self.no_default_tags).then(|| tags::defaults(jiff::tz::Offset::UTC.to_datetime(now).date()));
        defaults.into_iter().chain(self.tags.clone()).flatten().collect()
    }
}

/// An operator that needs a role.
pub(super) struct Operator {
    /// The name of its credential request, from which its policy's id is made.
    pub(super) request: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) service_accounts: Vec<String>,
    pub(super) role: String,
}

impl Operator {
    /// `None` when the operator is newer than the cluster.
    pub(super) fn parse(item: &Value, prefix: &str, version: &semver::Version) -> Option<Self> {
        let mut least =
            item.text("/operator/min_version").split('.').map(|number| number.parse::<u64>().unwrap_or_default());
        let (namespace, name) = (item.text("/operator/namespace"), item.text("/operator/name"));
        ((least.next(), least.next()) <= (Some(version.major), Some(version.minor))).then(|| Self {
            request: item.text("/name").into(),
            namespace: namespace.into(),
            name: name.into(),
            service_accounts: item
                .list("/operator/service_accounts")
                .iter()
                .filter_map(Value::as_str)
                .map(String::from)
                .collect(),
            role: records::role_name(prefix, namespace, name),
        })
    }
}

/// Everything that the request needs besides the spec, looked up and checked.
pub(super) struct Plan {
    pub(super) owner: String,
    pub(super) creator_arn: String,
    pub(super) account: String,
    pub(super) billing_account: String,
    pub(super) region: String,
    pub(super) version_id: String,
    pub(super) subnet_ids: Vec<String>,
    pub(super) zones: Vec<String>,
    /// Machine, pod and service ranges.
    pub(super) cidrs: [String; 3],
    pub(super) roles: AccountRoles,
    pub(super) operators: Vec<Operator>,
    /// Those of the operators' roles that exist already.
    pub(super) existing_roles: Vec<Role>,
    pub(super) shared_config_id: Option<String>,
    pub(super) tags: Tags,
}

impl Plan {
    pub(super) fn body(&self, spec: &Spec, oidc_config_id: &str) -> Value {
        let AccountRoles { installer, support, worker } = &self.roles;
        // Operator roles live on the installer role's IAM path.
        let beside_installer = installer.arn.strip_suffix(&installer.name).unwrap_or_default();
        let operator_role = |operator: &Operator| json!({"name": operator.name, "namespace": operator.namespace, "role_arn": format!("{beside_installer}{}", operator.role)});
        let [machine_cidr, pod_cidr, service_cidr] = &self.cidrs;
        let mut body = json!({
            "kind": "Cluster",
            "name": spec.cluster_name,
            "domain_prefix": spec.domain_prefix,
            "expiration_timestamp": spec.expiration_time,
            "product": {"id": "rosa"},
            "region": {"id": self.region},
            "version": {"id": self.version_id, "channel_group": spec.channel},
            "flavour": {"id": "osd-4"},
            "hypershift": {"enabled": true},
            "multi_az": true,
            "fips": false,
            "etcd_encryption": false,
            "api": {"listening": "external"},
            "ingresses": {"items": [{"default": true, "listening": "external"}]},
            "network": {"machine_cidr": machine_cidr, "pod_cidr": pod_cidr, "service_cidr": service_cidr},
            "nodes": {"compute": spec.replicas, "compute_machine_type": {"id": spec.machine_type}, "availability_zones": self.zones},
            "properties": {
                "rosa_creator_arn": self.creator_arn,
                records::OWNER_PROPERTY: self.owner,
                records::OIDC_PROPERTY: spec.oidc.to_possible_value().map(|mode| mode.get_name().to_owned()),
            },
            "aws": {
                "account_id": self.account,
                "billing_account_id": self.billing_account,
                "subnet_ids": self.subnet_ids,
                "private_link": false,
                "ec2_metadata_http_tokens": "optional",
                "tags": Some(&self.tags).filter(|tags| !tags.is_empty()),
                "sts": {
                    "auto_mode": false,
                    "oidc_config": {"id": oidc_config_id},
                    "external_id": self.roles.external_id(),
                    "role_arn": installer.arn,
                    "support_role_arn": support.arn,
                    "instance_iam_roles": {"worker_role_arn": worker.arn},
                    "operator_iam_roles": self.operators.iter().map(operator_role).collect::<Vec<_>>(),
                },
            },
        });
        json::drop_nulls(&mut body);
        body
    }
}

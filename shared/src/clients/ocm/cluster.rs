//! A cluster as OCM describes it. A listing holds clusters of every product and cloud, so most parts are optional.

use std::collections::BTreeMap;

use derive_more::Display;
use jiff::Timestamp;
use serde::Deserialize;

/// Free-form text that OCM stores with a cluster.
pub(crate) type Properties = BTreeMap<String, String>;

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Cluster {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) creation_timestamp: Option<Timestamp>,
    pub(crate) expiration_timestamp: Option<Timestamp>,
    pub(crate) properties: Option<Properties>,
    pub(crate) status: Option<Status>,
    state: Option<ClusterState>,
    subscription: Option<Link>,
    region: Option<Link>,
    version: Option<ClusterVersion>,
    nodes: Option<Nodes>,
    api: Option<Endpoint>,
    console: Option<Endpoint>,
    delete_protection: Option<DeleteProtection>,
    aws: Option<AwsSettings>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub(crate) enum ClusterState {
    Ready,
    Error,
    Uninstalling,
    /// On its way, such as `waiting` and `installing`, or a state that is newer than this program.
    #[serde(untagged)]
    Other(String),
}

/// Any field may be absent, and the texts may be empty.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Status {
    pub(crate) state: Option<ClusterState>,
    pub(crate) description: Option<String>,
    pub(crate) provision_error_code: Option<String>,
    pub(crate) provision_error_message: Option<String>,
    pub(crate) operation_id: Option<String>,
}

/// A reference to another object.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Link {
    id: Option<String>,
}

impl Link {
    pub(super) fn id(&self) -> Option<&str> {
        filled(&self.id)
    }
}

#[derive(Clone, Debug, Deserialize)]
struct ClusterVersion {
    id: Option<String>,
    raw_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Nodes {
    compute: Option<u64>,
    autoscale_compute: Option<Autoscaling>,
    compute_machine_type: Option<Link>,
}

#[derive(Clone, Debug, Deserialize)]
struct Autoscaling {
    min_replicas: Option<u64>,
}

#[derive(Clone, Debug, Deserialize)]
struct Endpoint {
    url: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct DeleteProtection {
    enabled: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
struct AwsSettings {
    subnet_ids: Option<Vec<String>>,
    tags: Option<BTreeMap<String, String>>,
    sts: Option<Sts>,
}

#[derive(Clone, Debug, Deserialize)]
struct Sts {
    role_arn: Option<String>,
    oidc_config: Option<Link>,
    oidc_endpoint_url: Option<String>,
    operator_iam_roles: Option<Vec<OperatorRole>>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct OperatorRole {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) role_arn: String,
}

/// OCM writes an empty text for what it does not know yet.
fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Cluster {
    pub(crate) fn state(&self) -> Option<&ClusterState> {
        let in_status = || self.status.as_ref()?.state.as_ref();
        self.state.as_ref().or_else(in_status)
    }

    pub(crate) fn is_uninstalling(&self) -> bool {
        self.state() == Some(&ClusterState::Uninstalling)
    }

    pub(crate) fn is_delete_protected(&self) -> bool {
        let protection = self.delete_protection.as_ref();
        protection.is_some_and(|protection| protection.enabled == Some(true))
    }

    pub(crate) fn property(&self, key: &str) -> Option<&str> {
        let value = self.properties.as_ref()?.get(key)?;
        (!value.is_empty()).then_some(value)
    }

    pub(crate) fn subscription_id(&self) -> Option<&str> {
        self.subscription.as_ref()?.id()
    }

    pub(crate) fn region(&self) -> Option<&str> {
        self.region.as_ref()?.id()
    }

    /// The number alone, as in 4.20.3.
    pub(crate) fn version(&self) -> Option<&str> {
        let version = self.version.as_ref()?;
        let from_id = || Some(filled(&version.id)?.trim_start_matches("openshift-v"));
        filled(&version.raw_id).or_else(from_id)
    }

    pub(crate) fn machine_type(&self) -> Option<&str> {
        self.nodes.as_ref()?.compute_machine_type.as_ref()?.id()
    }

    pub(crate) fn replicas(&self) -> Option<u64> {
        self.nodes.as_ref()?.compute
    }

    /// How many nodes it has at least, once all have joined.
    pub(crate) fn least_nodes(&self) -> Option<u64> {
        let autoscaling = self.nodes.as_ref()?.autoscale_compute.as_ref();
        let least = autoscaling.and_then(|autoscaling| autoscaling.min_replicas);
        least.or(self.replicas())
    }

    pub(crate) fn api_url(&self) -> Option<&str> {
        filled(&self.api.as_ref()?.url)
    }

    pub(crate) fn console_url(&self) -> Option<&str> {
        filled(&self.console.as_ref()?.url)
    }

    pub(crate) fn subnet_ids(&self) -> Option<&[String]> {
        self.aws.as_ref()?.subnet_ids.as_deref()
    }

    pub(crate) fn tag(&self, key: &str) -> Option<&str> {
        let tags = self.aws.as_ref()?.tags.as_ref()?;
        tags.get(key).map(String::as_str)
    }

    fn sts(&self) -> Option<&Sts> {
        self.aws.as_ref()?.sts.as_ref()
    }

    /// The AWS account that it runs in, which is that of its installer role.
    pub(crate) fn aws_account(&self) -> Option<&str> {
        filled(&self.sts()?.role_arn)?.split(':').nth(4)
    }

    pub(crate) fn oidc_config_id(&self) -> Option<&str> {
        self.sts()?.oidc_config.as_ref()?.id()
    }

    pub(crate) fn issuer_url(&self) -> Option<&str> {
        filled(&self.sts()?.oidc_endpoint_url)
    }

    pub(crate) fn operator_roles(&self) -> Option<&[OperatorRole]> {
        self.sts()?.operator_iam_roles.as_deref()
    }
}

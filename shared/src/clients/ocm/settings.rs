//! The settings with which a cluster was made, beyond those that a listing needs. OCM leaves out
//! what was never set, so a part that is absent is one whose settings are all `None`.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Ocm, clusters};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::json::null_as_empty;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ClusterSettings {
    pub(crate) domain_prefix: Option<String>,
    pub(crate) expiration_timestamp: Option<Timestamp>,
    pub(crate) fips: Option<bool>,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) version: Version,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) api: Api,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) network: Network,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) aws: Aws,
}

#[derive(Default, Deserialize)]
pub(crate) struct Version {
    pub(crate) channel_group: Option<String>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Api {
    pub(crate) listening: Option<String>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Network {
    pub(crate) machine_cidr: Option<String>,
    pub(crate) pod_cidr: Option<String>,
    pub(crate) service_cidr: Option<String>,
    pub(crate) host_prefix: Option<u8>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Aws {
    pub(crate) billing_account_id: Option<String>,
    pub(crate) kms_key_arn: Option<String>,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) etcd_encryption: EtcdEncryption,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) sts: Sts,
}

#[derive(Default, Deserialize)]
pub(crate) struct EtcdEncryption {
    pub(crate) kms_key_arn: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Sts {
    pub(crate) role_arn: Option<String>,
    pub(crate) support_role_arn: Option<String>,
    #[serde(deserialize_with = "null_as_empty")]
    pub(crate) instance_iam_roles: InstanceRoles,
}

#[derive(Default, Deserialize)]
pub(crate) struct InstanceRoles {
    pub(crate) worker_role_arn: Option<String>,
}

impl Ocm {
    pub(crate) async fn cluster_settings(&self, id: &str, cx: &Context) -> Result<ClusterSettings> {
        self.get(&clusters::path(id), &[], cx).await
    }
}

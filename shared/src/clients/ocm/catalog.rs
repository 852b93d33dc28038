//! What OCM offers: versions, machine types, default networks, and the operators with their policies.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Ocm, Page, quoted};
use crate::base::context::Context;
use crate::base::error::Result;

#[derive(Deserialize)]
pub(crate) struct Version {
    pub(crate) id: String,
    /// The number alone, as in 4.20.3.
    pub(crate) raw_id: String,
    pub(crate) hosted_control_plane_enabled: Option<bool>,
}

#[derive(Deserialize)]
struct Flavour {
    network: Networks,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Networks {
    pub(crate) machine_cidr: String,
    pub(crate) pod_cidr: String,
    pub(crate) service_cidr: String,
}

/// An operator's need for a role.
#[derive(Deserialize)]
pub(crate) struct CredentialRequest {
    pub(crate) name: String,
    pub(crate) operator: RequestingOperator,
}

#[derive(Deserialize)]
pub(crate) struct RequestingOperator {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) service_accounts: Option<Vec<String>>,
    pub(crate) min_version: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Policy {
    pub(crate) id: String,
    /// Of a policy that AWS manages.
    pub(crate) arn: Option<String>,
    /// The text of a policy that is a template.
    pub(crate) details: Option<String>,
}

impl Ocm {
    pub(crate) async fn versions(&self, channel: &str, cx: &Context) -> Result<Vec<Version>> {
        let search = format!(
            "enabled = 'true' AND rosa_enabled = 'true' AND channel_group = {}",
            quoted(channel)
        );
        let query = [
            ("product", "hcp"),
            ("order", "default desc, id desc"),
            ("search", &search),
        ];
        self.list("/versions", &query, cx).await
    }

    /// Whether OCM clearly says that there is no such machine type.
    pub(crate) async fn lacks_machine_type_once(&self, id: &str, cx: &Context) -> Result<bool> {
        let search = format!("id = {}", quoted(id));
        let page: Page<IgnoredAny> = self
            .get_once("/machine_types", &[("search", &search)], cx)
            .await?;
        Ok(page.total == Some(0))
    }

    pub(crate) async fn default_networks(&self, cx: &Context) -> Result<Networks> {
        let flavour: Flavour = self.get("/flavours/osd-4", &[], cx).await?;
        Ok(flavour.network)
    }

    pub(crate) async fn credential_requests(&self, cx: &Context) -> Result<Vec<CredentialRequest>> {
        let path = "/aws_inquiries/sts_credential_requests";
        let page: Page<_> = self.get(path, &[("is_hypershift", "true")], cx).await?;
        Ok(page.items.unwrap_or_default())
    }

    pub(crate) async fn operator_policies(&self, cx: &Context) -> Result<Vec<Policy>> {
        let query = [("search", "policy_type = 'OperatorRole'")];
        self.list("/aws_inquiries/sts_policies", &query, cx).await
    }
}

//! The OCM role: an IAM role that an organization links once for each of its AWS accounts.

use serde::Deserialize;

use super::{Ocm, segment};
use crate::base::context::Context;
use crate::base::error::{Result, none_if_404};

#[derive(Deserialize)]
struct Label {
    /// ARNs, joined by commas.
    value: String,
}

impl Ocm {
    /// The ARNs of the roles that the organization has linked, in any AWS account.
    pub(crate) async fn ocm_roles_once(
        &self,
        organization: &str,
        cx: &Context,
    ) -> Result<Vec<String>> {
        let path = format!(
            "/api/accounts_mgmt/v1/organizations/{}/labels/sts_ocm_role",
            segment(organization)
        );
        let Some(Label { value }) = none_if_404(self.get_once(&path, &[], cx).await)? else {
            return Ok(Vec::new());
        };
        Ok(value.split(',').map(|arn| arn.trim().into()).collect())
    }
}

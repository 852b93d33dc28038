//! What to say about the OCM role, which the organization must have linked for this AWS account.

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::providers::rosa::account::Account;

const REMEDY: &str = "an organization administrator links one with `rosa create ocm-role`";

/// What is amiss, if anything. It is never more than advice, since not everyone may read the link.
pub(super) async fn advice(account: &Account, cx: &Context) -> Option<String> {
    match is_linked(account, cx).await {
        Ok(true) => None,
        Ok(false) => Some(format!(
            "no OCM role is linked for this AWS account, so OCM may refuse the cluster; {REMEDY}"
        )),
        Err(error) => {
            tracing::info!("Not checked whether an OCM role is linked: {error}");
            None
        }
    }
}

async fn is_linked(account: &Account, cx: &Context) -> Result<bool> {
    let Some(organization) = account.organization(cx).await? else {
        return Err(Error::failed("OCM does not name the organization"));
    };
    let ours = account.caller(cx).await?.account.as_str();
    let arns = account.ocm.ocm_roles_once(&organization, cx).await?;
    Ok(arns.iter().any(|arn| arn.split(':').nth(4) == Some(ours)))
}

/// Says whose mistake OCM's refusal of a cluster is, and what may be behind it.
pub(crate) fn explain_refusal(refusal: Error) -> Error {
    if !refusal.has_status(403) {
        return refusal.blame_input();
    }
    refusal.with_line(format!(
        "The OCM identity needs the role Cluster Provisioner, and this AWS account a linked OCM role; {REMEDY}."
    ))
}

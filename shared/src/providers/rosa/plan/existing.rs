//! What is there already under the cluster's name, and whether this request may carry on from it.

use super::{ClusterRequest, Plan, arn};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::clients::ocm::Cluster;
use crate::providers::rosa::account::Account;
use crate::providers::rosa::records::{self, OWNER_PROPERTY, OwnOidc};

/// The cluster of the request's name. One that is someone else's is an error, and so is an account
/// in which we cannot have one.
pub(crate) async fn own_cluster(
    account: &Account,
    request: &ClusterRequest,
    cx: &Context,
) -> Result<Option<Cluster>> {
    arn::check_partition(account, cx).await?;
    let name = &request.name;
    let Some(cluster) = account.cluster_named(name, cx).await? else {
        return Ok(None);
    };
    let ours = records::owner_text(request.run.as_ref(), &account.caller(cx).await?.arn);
    let owner = match cluster.property(OWNER_PROPERTY) {
        Some(owner) if owner == ours => return Ok(Some(cluster)),
        Some(owner) => owner,
        None => "someone who did not use rosa-create",
    };
    Err(Error::input(format!(
        "the cluster {name} exists and belongs to {owner}; choose another name"
    )))
}

/// What an earlier attempt by the same owner left, judged by the roles that have our names.
pub(crate) async fn earlier_oidc(
    account: &Account,
    plan: &Plan,
    name: &str,
    cx: &Context,
) -> Result<Option<OwnOidc>> {
    let Some(role) = plan.existing_roles.first() else {
        return Ok(None);
    };
    if let Some(provider_arn) = role.providers().first()
        && let Some(tags) = account.aws.role_tags(&role.name, cx).await?
        && let Some(own) = OwnOidc::from_tags(&tags, provider_arn)
        && own.cluster_name == name
        && own.owner.as_ref() == Some(&plan.owner)
        && plan
            .existing_roles
            .iter()
            .all(|role| role.trusts(provider_arn))
    {
        return Ok(Some(own));
    }
    Err(Error::input(format!(
        "the role {} exists and is not from this owner's {name}; choose another cluster name",
        role.name
    )))
}

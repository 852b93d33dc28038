//! Making a cluster's own OIDC config, provider and operator roles.

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::with_backoff;
use crate::clients::aws::{NewRole, Tags};
use crate::lease::Run;
use crate::providers::rosa::account::Account;
use crate::providers::rosa::plan::{Operator, Plan};
use crate::providers::rosa::records::{
    ClusterRecord, OPERATOR_NAME_TAG, OPERATOR_NAMESPACE_TAG, OwnOidc,
};

const MANAGED_TAG: &str = "red-hat-managed";
const TRUST_POLICY_ID: &str = "operator_iam_role_policy";

/// A config has no name or tag, so one whose reply is lost cannot be found again. It is free, and a sweep reports it.
pub(super) async fn create_config(
    account: &Account,
    plan: &Plan,
    name: &str,
    run: Option<&Run>,
    cx: &Context,
) -> Result<OwnOidc> {
    let organization = account.organization(cx).await?;
    let config = with_backoff(async || account.ocm.create_oidc_config(cx).await).await?;
    tracing::info!("Created OIDC config {}", config.id);
    let provider_arn = account.provider_arn(&config.issuer_url, cx).await?;
    Ok(OwnOidc {
        owner: Some(plan.owner.clone()),
        run_cluster: run.and_then(|run| run.kubernetes_cluster.clone()),
        organization,
        cluster: ClusterRecord::NotRequested,
        ..OwnOidc::new(name, &config.id, &provider_arn)
    })
}

pub(super) struct Policies {
    trust_template: String,
    /// The permissions policy of each operator, in the operators' order.
    arns: Vec<String>,
}

impl Policies {
    pub(super) async fn fetch(
        account: &Account,
        operators: &[Operator],
        cx: &Context,
    ) -> Result<Self> {
        let listed = account.ocm.operator_policies(cx).await?;
        let with_id = |id: &str| listed.iter().find(|policy| policy.id == id);
        let required = |id: &str, text: Option<String>| {
            text.filter(|text| !text.is_empty())
                .ok_or_else(|| Error::failed(format!("OCM does not list the policy {id}")))
        };
        let mut arns = Vec::new();
        for Operator { policy_id, .. } in operators {
            let arn = with_id(policy_id).and_then(|policy| policy.arn.clone());
            arns.push(required(policy_id, arn)?);
        }
        let template = with_id(TRUST_POLICY_ID).and_then(|policy| policy.details.clone());
        Ok(Self {
            trust_template: required(TRUST_POLICY_ID, template)?,
            arns,
        })
    }

    fn trust_policy(&self, own: &OwnOidc, operator: &Operator) -> String {
        let subjects: Vec<String> = operator
            .service_accounts
            .iter()
            .map(|account| format!("system:serviceaccount:{}:{account}", operator.namespace))
            .collect();
        self.trust_template
            .replace("%{oidc_provider_arn}", &own.provider_arn)
            .replace("%{issuer_url}", own.issuer())
            .replace("%{service_accounts}", &subjects.join("\" , \""))
    }
}

fn provider_tags(own: &OwnOidc) -> Tags {
    let mut tags = own.provider_tags();
    tags.insert(MANAGED_TAG.into(), "true".into());
    tags
}

fn role_tags(own: &OwnOidc, operator: &Operator) -> Tags {
    let mut tags = own.role_tags();
    tags.insert(MANAGED_TAG.into(), "true".into());
    tags.insert(OPERATOR_NAMESPACE_TAG.into(), operator.namespace.clone());
    tags.insert(OPERATOR_NAME_TAG.into(), operator.name.clone());
    tags.insert("rosa_managed_policies".into(), "true".into());
    tags.insert("rosa_hcp_policies".into(), "true".into());
    tags
}

/// Safe to repeat.
pub(super) async fn create_provider_and_roles(
    account: &Account,
    plan: &Plan,
    policies: &Policies,
    own: &OwnOidc,
    cx: &Context,
) -> Result<()> {
    let aws = &account.aws;
    let thumbprint = account.ocm.oidc_thumbprint(&own.config_id, cx).await?;
    aws.create_provider(&own.issuer_url(), &thumbprint, &provider_tags(own), cx)
        .await?;

    for (operator, policy_arn) in plan.operators.iter().zip(&policies.arns) {
        let name = &operator.role_name;
        let mut existing = plan.existing_roles.iter();
        if !existing.any(|role| role.name == *name && role.trusts(&own.provider_arn)) {
            let role = NewRole {
                name,
                path: plan.role_path(),
                trust_policy: policies.trust_policy(own, operator),
                permissions_boundary: plan.permissions_boundary.as_deref(),
                tags: role_tags(own, operator),
            };
            create_role(account, &role, own, cx).await?;
        } else if let Some(boundary) = &plan.permissions_boundary {
            aws.set_boundary(name, boundary, cx).await?;
        }
        aws.attach_policy(name, policy_arn, cx).await?;
    }
    tracing::info!(
        "The OIDC provider and {} operator roles are in place",
        plan.operators.len()
    );
    Ok(())
}

async fn create_role(
    account: &Account,
    role: &NewRole<'_>,
    own: &OwnOidc,
    cx: &Context,
) -> Result<()> {
    if account.aws.create_role(role, cx).await? {
        return Ok(());
    }
    // It may be ours, from a request whose reply was lost.
    let existing = account.aws.role(role.name, cx).await?;
    if existing.is_some_and(|existing| existing.trusts(&own.provider_arn)) {
        return Ok(());
    }
    Err(Error::failed(format!(
        "someone else has just made the role {}; choose another cluster name",
        role.name
    )))
}

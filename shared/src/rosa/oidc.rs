//! Making a cluster's own OIDC config, provider and operator roles.

use http::Method;
use serde_json::{Value, json};

use super::cloud::Cloud;
use super::records::OwnOidc;
use super::request::{Operator, Plan};
use crate::aws::Tags;
use crate::error::{Error, Result, found};
use crate::json::Fields;
use crate::ocm::segment;
use crate::wait::{self, Pace};

/// The issuer's provider ARN, if OCM has a config of this id.
pub(super) async fn provider_of(cloud: &Cloud, config_id: &str) -> Result<Option<String>> {
    match found(cloud.ocm.get(&format!("/oidc_configs/{}", segment(config_id)), &[]).await)? {
        Some(config) => cloud.provider_arn(config.text("/issuer_url")).await.map(Some),
        None => Ok(None),
    }
}

/// What an earlier attempt by the same owner left, judged by the roles that have our names.
pub(super) async fn earlier_attempt(cloud: &Cloud, plan: &Plan, name: &str) -> Result<Option<OwnOidc>> {
    let Some(role) = plan.existing_roles.first() else { return Ok(None) };
    let provider_arn = role.providers().first().copied().unwrap_or_default();
    let own = OwnOidc::from_tags(&cloud.aws.role_tags(&role.name).await?, provider_arn);
    let is_ours = |own: &OwnOidc| {
        own.name == name && own.owner == plan.owner && plan.existing_roles.iter().all(|role| role.trusts(provider_arn))
    };
    own.filter(is_ours).map(Some).ok_or_else(|| {
        Error::input(format!(
            "the role {} exists and is not from this owner's {name}; choose another cluster name",
            role.name
        ))
    })
}

/// A config has no name or tag, so one whose reply is lost cannot be found again. It is free, and rosa-sweep reports it.
pub(super) async fn create_config(cloud: &Cloud, plan: &Plan, name: &str) -> Result<OwnOidc> {
    let organization = cloud.organization().await?.to_owned();
    let config = wait::retry(Pace::backoff(), async || {
        let config = cloud.ocm.send(Method::POST, "/oidc_configs", &[], Some(&json!({"managed": true}))).await?;
        let is_whole = !config.text("/id").is_empty() && !config.text("/issuer_url").is_empty();
        if is_whole { Ok(config) } else { Err(Error::failed("OCM made an OIDC config without an id or an issuer")) }
    });
    let config = config.await?;
    let (config_id, provider_arn) =
        (config.text("/id").to_owned(), cloud.provider_arn(config.text("/issuer_url")).await?);
    tracing::info!("Created OIDC config {config_id}");
    Ok(OwnOidc { name: name.into(), owner: plan.owner.clone(), organization, config_id, provider_arn, created: None })
}

/// The trust policy's template, and each operator's policy ARN.
pub(super) struct Policies {
    trust: String,
    arns: Vec<String>,
}

impl Policies {
    pub(super) async fn fetch(cloud: &Cloud, operators: &[Operator]) -> Result<Self> {
        let listed =
            cloud.ocm.list("/aws_inquiries/sts_policies", &[("search", "policy_type = 'OperatorRole'")]).await?;
        let field = |id: &str, field: &str| {
            let text =
                listed.iter().find(|policy| policy["id"] == id).map(|policy: &Value| policy.text(field).to_owned());
            text.filter(|text| !text.is_empty())
                .ok_or_else(|| Error::failed(format!("OCM does not list the policy {id}")))
        };
        let arns =
            operators.iter().map(|operator| field(&format!("openshift_hcp_{}_policy", operator.request), "/arn"));
        Ok(Self { arns: arns.collect::<Result<_>>()?, trust: field("operator_iam_role_policy", "/details")? })
    }

    fn trust(&self, own: &OwnOidc, operator: &Operator) -> String {
        let accounts = operator
            .service_accounts
            .iter()
            .map(|account| format!("system:serviceaccount:{}:{account}", operator.namespace));
        self.trust
            .replace("%{oidc_provider_arn}", &own.provider_arn)
            .replace("%{issuer_url}", own.issuer())
            .replace("%{service_accounts}", &accounts.collect::<Vec<_>>().join("\" , \""))
    }
}

/// Safe to repeat.
pub(super) async fn create_iam(cloud: &Cloud, plan: &Plan, policies: &Policies, own: &OwnOidc) -> Result<()> {
    let tagged = |pairs: &[(&str, &str)]| -> Tags {
        let pairs = pairs.iter().chain(&[("red-hat-managed", "true")]);
        pairs.map(|&(key, value)| (key.into(), value.into())).chain(own.tags()).collect()
    };
    let question = json!({"oidc_config_id": own.config_id});
    let answer = wait::retry(Pace::backoff(), async || {
        cloud.ocm.send(Method::POST, "/aws_inquiries/oidc_thumbprint", &[], Some(&question)).await
    });
    let (aws, answer) = (&cloud.aws, answer.await?);
    aws.create_provider(&format!("https://{}", own.issuer()), answer.text("/thumbprint"), &tagged(&[])).await?;

    for (operator, policy_arn) in plan.operators.iter().zip(&policies.arns) {
        let tags = tagged(&[
            ("operator_namespace", &operator.namespace),
            ("operator_name", &operator.name),
            ("rosa_managed_policies", "true"),
            ("rosa_hcp_policies", "true"),
        ]);
        let is_in_place =
            plan.existing_roles.iter().any(|role| role.name == operator.role && role.trusts(&own.provider_arn))
                || aws
                    .create_role(&operator.role, &plan.roles.installer.path, &policies.trust(own, operator), &tags)
                    .await?
                || aws.role(&operator.role).await?.is_some_and(|role| role.trusts(&own.provider_arn));
        if !is_in_place {
            return Err(Error::failed(format!(
                "someone else has just made the role {}; choose another cluster name",
                operator.role
            )));
        }
        aws.attach_policy(&operator.role, policy_arn).await?;
    }
    tracing::info!("The OIDC provider and {} operator roles are in place", plan.operators.len());
    Ok(())
}

//! Everything that can be checked before anything is created.

use http::Method;

use super::account_roles::AccountRoles;
use super::cloud::Cloud;
use super::records::OidcMode;
use super::request::{Operator, Plan, Spec};
use super::{network, oidc};
use crate::aws::Role;
use crate::error::{Error, Result};
use crate::input;
use crate::json::Fields;
use crate::ocm::quoted;

const PREFIX_LIMIT: usize = 32;

/// Settings that are usually in the credentials file.
#[derive(clap::Args)]
#[command(next_help_heading = "Account options")]
pub(super) struct Settings {
    /// Public and private subnets, comma-separated, if not the file's
    #[arg(long, value_name = "IDS")]
    subnet_ids: Option<String>,
    /// The AWS account that pays, if not the file's; otherwise the caller's
    #[arg(long, value_name = "ID")]
    billing_account: Option<String>,
    /// The shared OIDC config, if not the file's
    #[arg(long, value_name = "ID")]
    oidc_config_id: Option<String>,
    /// The prefix of the shared operator roles, if not the file's
    #[arg(long, value_name = "PREFIX")]
    operator_roles_prefix: Option<String>,
    /// The installer role, if not the file's; otherwise the account's only one
    #[arg(long, value_name = "ARN")]
    installer_role_arn: Option<String>,
    /// The support role, if not the file's; otherwise the one named like the installer role
    #[arg(long, value_name = "ARN")]
    support_role_arn: Option<String>,
    /// The worker role, if not the file's; otherwise the one named like the installer role
    #[arg(long, value_name = "ARN")]
    worker_role_arn: Option<String>,
}

impl Settings {
    /// The prefix of the operator roles, and the shared OIDC config if that is what is used.
    fn oidc(&self, cloud: &Cloud, spec: &Spec) -> Result<(String, Option<String>)> {
        let file = &cloud.credentials;
        let (prefix, config_id) = match spec.oidc {
            OidcMode::Shared => (
                file.required(
                    self.operator_roles_prefix.as_ref(),
                    "operator-roles-prefix",
                    "rosa-hcp.operator-roles-prefix",
                )?,
                Some(file.required(self.oidc_config_id.as_ref(), "oidc-config-id", "rosa-hcp.aws-oidc-config-id")?),
            ),
            OidcMode::PerCluster if self.oidc_config_id.is_some() || self.operator_roles_prefix.is_some() => {
                return Err(Error::input("--oidc-config-id and --operator-roles-prefix are for --oidc shared"));
            }
            OidcMode::PerCluster => (spec.cluster_name.clone(), None),
        };
        if prefix.len() > PREFIX_LIMIT || !prefix.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c)) {
            return Err(Error::input(format!(
                "{prefix:.80} cannot start the names of the operator roles; use up to {PREFIX_LIMIT} of A-Z, a-z, 0-9 and _+=,.@-"
            )));
        }
        Ok((prefix, config_id))
    }

    fn subnet_ids(&self, cloud: &Cloud) -> Result<Vec<String>> {
        let list = cloud.credentials.required(self.subnet_ids.as_ref(), "subnet-ids", "rosa-hcp.subnets-ids")?;
        let mut ids: Vec<String> = Vec::new();
        for id in input::items(&list) {
            if !ids.iter().any(|known| known == id) {
                ids.push(id.into());
            }
        }
        if ids.is_empty() || ids.iter().any(|id| !id.starts_with("subnet-")) {
            return Err(Error::input(format!(
                "{list:.200?} is not a list of subnets; write it like subnet-0a1b,subnet-0c2d"
            )));
        }
        Ok(ids)
    }

    fn billing_account(&self, cloud: &Cloud) -> Result<Option<String>> {
        let given = self.billing_account.clone().or_else(|| cloud.credentials.field("aws-account-id"));
        // The AWS console shows it in groups of four.
        match given.map(|id| id.replace(['-', ' '], "")) {
            Some(id) if id.len() != 12 || !id.bytes().all(|byte| byte.is_ascii_digit()) => Err(Error::input(format!(
                "the billing account {id:.20?} is not an AWS account id, which has 12 digits"
            ))),
            id => Ok(id),
        }
    }

    pub(super) async fn plan(&self, cloud: &Cloud, spec: &Spec, owner: &str) -> Result<Plan> {
        let (prefix, shared_config_id) = self.oidc(cloud, spec)?;
        let (subnet_ids, billing_account) = (self.subnet_ids(cloud)?, self.billing_account(cloud)?);
        let (Cloud { ocm, aws, .. }, caller) = (cloud, cloud.caller().await?);

        let search =
            format!("enabled = 'true' AND rosa_enabled = 'true' AND channel_group = {}", quoted(&spec.channel));
        let versions = ocm
            .list("/versions", &[("product", "hcp"), ("order", "default desc, id desc"), ("search", &search)])
            .await?;
        let (version, version_id) = spec.ocp_version.choose(&versions, &spec.channel)?;
        check_machine_type(cloud, &spec.machine_type).await?;
        let flavour = ocm.get("/flavours/osd-4", &[]).await?;
        let cidrs =
            ["machine", "pod", "service"].map(|range| flavour.text(&format!("/network/{range}_cidr")).to_owned());
        let zones = network::check(aws, &subnet_ids, spec.replicas, &cidrs[0]).await?;

        let requests = ocm.get("/aws_inquiries/sts_credential_requests", &[("is_hypershift", "true")]).await?;
        let operators: Vec<Operator> =
            requests.list("/items").iter().filter_map(|item| Operator::parse(item, &prefix, &version)).collect();
        if operators.is_empty() {
            return Err(Error::failed("OCM lists no operators that need a role; try again later"));
        }
        let mut all_roles = aws.roles().await?;
        let arns = [
            (&self.installer_role_arn, "install"),
            (&self.support_role_arn, "support"),
            (&self.worker_role_arn, "worker"),
        ];
        let arns = arns.map(|(given, kind)| {
            given.clone().or_else(|| cloud.credentials.field(&format!("rosa-hcp.{kind}-role-arn")))
        });
        let roles = AccountRoles::choose(aws, &all_roles, arns).await?;
        all_roles.retain(|role| operators.iter().any(|operator| operator.role.eq_ignore_ascii_case(&role.name)));
        if let Some(id) = &shared_config_id {
            check_shared(cloud, id, &operators, &all_roles).await?;
        }

        tracing::info!("OpenShift {version} on {} x {} in {}", spec.replicas, spec.machine_type, zones.join(", "));
        Ok(Plan {
            owner: owner.into(),
            creator_arn: caller.arn.clone(),
            account: caller.account.clone(),
            billing_account: billing_account.unwrap_or_else(|| caller.account.clone()),
            region: aws.region.clone(),
            version_id,
            subnet_ids,
            zones,
            cidrs,
            roles,
            operators,
            existing_roles: all_roles,
            shared_config_id,
            tags: spec.tags(jiff::Timestamp::now()),
        })
    }
}

/// Only a clear "none" counts, since OCM checks the type again when the cluster is posted.
async fn check_machine_type(cloud: &Cloud, id: &str) -> Result<()> {
    let listed =
        cloud.ocm.send(Method::GET, "/machine_types", &[("search", &format!("id = {}", quoted(id)))], None).await;
    if listed.is_ok_and(|listed| listed["total"] == 0) {
        return Err(Error::input(format!("OCM offers no machine type {id:.40?}; use one like m5.2xlarge")));
    }
    Ok(())
}

/// A cluster whose roles are missing is accepted, and then waits for them without end.
async fn check_shared(cloud: &Cloud, config_id: &str, operators: &[Operator], roles: &[Role]) -> Result<()> {
    let provider = oidc::provider_of(cloud, config_id).await?;
    let provider = provider.ok_or_else(|| {
        Error::input(format!("OCM has no OIDC config {config_id}; check the id, or use --oidc per-cluster"))
    })?;
    let is_unfit = |name: &&str| !roles.iter().any(|role| role.name == *name && role.trusts(&provider));
    let unfit: Vec<&str> = operators.iter().map(|operator| operator.role.as_str()).filter(is_unfit).collect();
    if unfit.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "these operator roles are missing or do not trust OIDC config {config_id}: {}; run `rosa create operator-roles`, or \
         use --oidc per-cluster",
        unfit.join(", ")
    )))
}

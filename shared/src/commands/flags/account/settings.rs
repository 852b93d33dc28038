//! The flags for settings that are usually in the credentials file.

use crate::providers::rosa::{AccountSettings, parse_policy_arn};

#[derive(clap::Args)]
#[command(next_help_heading = "Account options")]
pub(crate) struct SettingsFlags {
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
    /// The IAM policy that bounds the operator roles made for --oidc per-cluster
    #[arg(long, value_name = "ARN", value_parser = parse_policy_arn)]
    permissions_boundary: Option<String>,
}

impl SettingsFlags {
    pub(crate) fn settings(&self) -> AccountSettings {
        AccountSettings {
            subnet_ids: self.subnet_ids.clone(),
            billing_account: self.billing_account.clone(),
            oidc_config_id: self.oidc_config_id.clone(),
            operator_roles_prefix: self.operator_roles_prefix.clone(),
            installer_role_arn: self.installer_role_arn.clone(),
            support_role_arn: self.support_role_arn.clone(),
            worker_role_arn: self.worker_role_arn.clone(),
            permissions_boundary: self.permissions_boundary.clone(),
        }
    }
}

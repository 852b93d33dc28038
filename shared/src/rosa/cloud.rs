//! A session with OCM and one AWS account.

use std::path::PathBuf;

use tokio::sync::OnceCell;

use super::credentials::Credentials;
use crate::aws::Aws;
use crate::error::{Error, Kind, Result};
use crate::input::Span;
use crate::json::Fields;
use crate::ocm::Ocm;
use crate::wait::Pace;
use crate::web;

#[derive(clap::Args)]
#[command(next_help_heading = "Account options")]
pub(super) struct CloudFlags {
    /// The credentials file; what it lacks comes from the AWS_* and OCM_* variables
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// The AWS region, if not the file's
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// How often to ask about a cluster's state
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = Span::positive)]
    poll_interval: Span,
}

/// Who we are to AWS.
pub(super) struct Caller {
    pub(super) arn: String,
    pub(super) partition: String,
    pub(super) account: String,
}

impl Caller {
    fn parse(arn: &str) -> Result<Self> {
        let ["arn", partition, _, _, account, resource] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else {
            return Err(Error::failed(format!("AWS says that the caller is {arn:?}, which is not an ARN")));
        };
        let arn = match resource.split('/').collect::<Vec<_>>()[..] {
            ["root"] => {
                return Err(Error::new(
                    Kind::Denied,
                    "ROSA refuses the AWS root user; use the keys of an IAM user or role",
                ));
            }
            // The session's name differs from run to run; the role is the identity.
            ["assumed-role", role, ..] => format!("arn:{partition}:iam::{account}:role/{role}"),
            _ => arn.to_owned(),
        };
        Ok(Self { arn, partition: partition.into(), account: account.into() })
    }
}

pub(super) struct Cloud {
    pub(super) ocm: Ocm,
    pub(super) aws: Aws,
    pub(super) http: reqwest::Client,
    pub(super) credentials: Credentials,
    pub(super) poll_interval: Span,
    caller: OnceCell<Caller>,
    organization: OnceCell<String>,
}

impl Cloud {
    /// Sends nothing yet.
    pub(super) fn new(flags: &CloudFlags) -> Result<Self> {
        let credentials = Credentials::read(flags.credentials.as_deref())?;
        let (keys, grant, region) =
            (credentials.aws_keys()?, credentials.grant()?, credentials.region(flags.region.as_ref())?);
        let (http, (caller, organization)) = (web::client()?, Default::default());
        let (ocm, aws) = (Ocm::new(&http, grant)?, Aws::new(&http, &keys, &region)?);
        Ok(Self { ocm, aws, http, credentials, poll_interval: flags.poll_interval, caller, organization })
    }

    pub(super) fn polling(&self) -> Pace {
        Pace::every(self.poll_interval.0)
    }

    pub(super) async fn caller(&self) -> Result<&Caller> {
        self.caller.get_or_try_init(async || Caller::parse(&self.aws.caller_arn().await?)).await
    }

    /// Several OCM organizations can share an AWS account, and none sees the others' clusters. Empty if OCM won't say.
    pub(super) async fn organization(&self) -> Result<&str> {
        let ask = async || match self.ocm.get("/api/accounts_mgmt/v1/current_account", &[]).await {
            Err(error) if error.has_status(403) || error.has_status(404) => Ok(String::new()),
            account => account.map(|account| account.text("/organization/id").to_owned()),
        };
        self.organization.get_or_try_init(ask).await.map(String::as_str)
    }

    /// The ARN of the IAM provider for an OIDC issuer.
    pub(super) async fn provider_arn(&self, issuer_url: &str) -> Result<String> {
        let Caller { partition, account, .. } = self.caller().await?;
        Ok(format!("arn:{partition}:iam::{account}:oidc-provider/{}", issuer_url.trim_start_matches("https://")))
    }

    /// The command that removes a cluster and whatever is left of it.
    pub(super) fn delete_command(&self, name: &str, config_id: Option<&str>) -> String {
        let quote = |path: &PathBuf| format!(" --credentials '{}'", path.display().to_string().replace('\'', r"'\''"));
        let own = config_id.map(|id| format!(" --oidc per-cluster --oidc-config-id {id}")).unwrap_or_default();
        let credentials = self.credentials.path.as_ref().map(quote).unwrap_or_default();
        format!("rosa-delete --cluster-name {name} --region {}{credentials}{own}", self.aws.region)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assumed_role_is_its_role_and_root_is_refused() {
        assert_eq!(Caller::parse("arn:aws:sts::1:assumed-role/ci/run-7").unwrap().arn, "arn:aws:iam::1:role/ci");
        assert_eq!(Caller::parse("arn:aws:iam::1:root").err().unwrap().exit_code(), 3);
    }
}

//! The operators that need an IAM role.

use semver::Version;

use super::report::Report;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::clients::aws::Role;
use crate::clients::ocm::CredentialRequest;
use crate::providers::rosa::account::Account;
use crate::providers::rosa::records;

pub(crate) struct Operator {
    /// The id of its permissions policy in OCM.
    pub(crate) policy_id: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) service_accounts: Vec<String>,
    pub(crate) role_name: String,
}

impl Operator {
    /// Leaves out the operators that are newer than the cluster.
    pub(super) fn needed(
        requests: Vec<CredentialRequest>,
        role_prefix: &str,
        version: &Version,
    ) -> Result<Vec<Self>> {
        let mut operators = Vec::new();
        for CredentialRequest { name, operator } in requests {
            if operator
                .min_version
                .is_some_and(|least| is_newer(&least, version))
            {
                continue;
            }
            let Some(service_accounts) = operator.service_accounts else {
                return Err(Error::failed(format!(
                    "OCM lists no service accounts for the operator {name}; try again later"
                )));
            };
            operators.push(Self {
                policy_id: format!("openshift_hcp_{name}_policy"),
                role_name: records::role_name(role_prefix, &operator.namespace, &operator.name),
                namespace: operator.namespace,
                name: operator.name,
                service_accounts,
            });
        }
        if operators.is_empty() {
            return Err(Error::failed(
                "OCM lists no operators that need a role; try again later",
            ));
        }
        Ok(operators)
    }

    /// IAM takes names that differ only in case for the same.
    pub(super) fn has_role_named(&self, role: &Role) -> bool {
        self.role_name.eq_ignore_ascii_case(&role.name)
    }
}

/// Compares minor versions. An empty `least` sets no limit.
fn is_newer(least: &str, cluster: &Version) -> bool {
    let mut numbers = least.split('.').map(str::parse::<u64>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) => (major, minor) > (cluster.major, cluster.minor),
        _ => false,
    }
}

/// Returns the ARN that the config's IAM provider has, or would have.
pub(super) async fn check_shared_provider(
    account: &Account,
    config_id: &str,
    report: &mut Report,
    cx: &Context,
) -> Option<String> {
    let Some(arn) = report.check(account.provider_arn_of_config(config_id, cx).await)? else {
        report.add_problem(Error::input(format!(
            "OCM has no OIDC config {config_id}; check the id, or use --oidc per-cluster"
        )));
        return None;
    };
    match account.aws.provider(&arn, cx).await {
        Ok(Some(_)) => {}
        // Such a cluster is accepted, and then waits for its provider without end.
        Ok(None) => report.add_problem(Error::input(format!(
            "the OIDC provider {arn} does not exist; run `rosa create oidc-provider --oidc-config-id {config_id}`, \
             or use --oidc per-cluster"
        ))),
        Err(error) => report.add_advice(format!(
            "cannot check the shared OIDC provider, which takes iam:GetOpenIDConnectProvider: {error}"
        )),
    }
    Some(arn)
}

/// A cluster whose roles are missing is accepted, and then waits for them without end. Without a
/// `provider_arn`, only their existence is checked.
pub(super) fn check_shared_roles(
    config_id: &str,
    provider_arn: Option<&str>,
    operators: &[Operator],
    roles: &[Role],
) -> Result<()> {
    let is_fit = |name: &str| {
        roles
            .iter()
            .any(|role| role.name == name && provider_arn.is_none_or(|arn| role.trusts(arn)))
    };
    let unfit: Vec<&str> = operators
        .iter()
        .map(|operator| operator.role_name.as_str())
        .filter(|name| !is_fit(name))
        .collect();
    if unfit.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "these operator roles are missing or do not trust OIDC config {config_id}: {}; run `rosa create operator-roles`, or \
         use --oidc per-cluster",
        unfit.join(", ")
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minor_versions_are_compared_as_numbers() {
        let cluster = Version::new(4, 20, 3);
        for (least, expected) in [
            ("", false),
            ("4.9", false),
            ("4.20.9", false),
            ("4.100", true),
        ] {
            assert_eq!(is_newer(least, &cluster), expected, "{least}");
        }
    }
}

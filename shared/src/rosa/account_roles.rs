//! The installer, support and worker roles, which exist before any cluster.

use std::collections::BTreeSet;

use crate::aws::{Aws, Role};
use crate::error::{Error, Result};

const INSTALLER_SUFFIX: &str = "-Installer-Role";

pub(super) struct AccountRoles {
    pub(super) installer: Role,
    pub(super) support: Role,
    pub(super) worker: Role,
}

impl AccountRoles {
    /// Takes the ARNs that are given, in the order of the fields, and finds the others among `all`.
    pub(super) async fn choose(
        aws: &Aws,
        all: &[Role],
        [installer, support, worker]: [Option<String>; 3],
    ) -> Result<Self> {
        let by_arn = |arn: &str| {
            let role = all.iter().find(|role| role.arn == arn).cloned();
            role.ok_or_else(|| {
                Error::input(format!("the role {arn} does not exist in this AWS account; check its ARN"))
            })
        };
        let installer = match installer {
            Some(arn) => by_arn(&arn)?,
            None => only_installer(aws, all).await?,
        };
        let sibling = |given: Option<String>, kind: &str| {
            let name = format!("{}-{kind}-Role", installer.name.trim_end_matches(INSTALLER_SUFFIX));
            let missing = || {
                Error::input(format!(
                    "there is no role {name} beside the installer role; pass --{}-role-arn",
                    kind.to_lowercase()
                ))
            };
            given.map_or_else(
                || all.iter().find(|role| role.name == name).cloned().ok_or_else(missing),
                |arn| by_arn(&arn),
            )
        };
        Ok(Self { support: sibling(support, "Support")?, worker: sibling(worker, "Worker")?, installer })
    }

    /// The one external id that the trust policies name, or have in common.
    pub(super) fn external_id(&self) -> Option<&str> {
        let [installer, support] =
            [&self.installer, &self.support].map(|role| BTreeSet::from_iter(role.external_ids()));
        [&installer | &support, &installer & &support].into_iter().find(|ids| ids.len() == 1)?.pop_first()
    }
}

async fn only_installer(aws: &Aws, all: &[Role]) -> Result<Role> {
    let mut found = Vec::new();
    for role in all.iter().filter(|role| role.name.contains("Installer")) {
        let tags = aws.role_tags(&role.name).await?;
        let has = |key: &str, value: &str| tags.get(key).is_some_and(|tag| tag == value);
        if has("rosa_role_type", "installer") && has("rosa_hcp_policies", "true") {
            found.push(role);
        }
    }
    match found[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::input(
            "this AWS account has no installer role for hosted control planes; run `rosa create account-roles --hosted-cp`",
        )),
        _ => Err(Error::input(format!(
            "it is unclear which installer role to use; set aws.rosa-hcp.install-role-arn or --installer-role-arn to one of {}",
            found.iter().map(|role| role.arn.as_str()).collect::<Vec<_>>().join(", ")
        ))),
    }
}

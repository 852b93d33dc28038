//! IAM roles and OIDC providers. Creating what exists and deleting what does not are no errors.

use jiff::Timestamp;
use serde_json::Value;
use url::form_urlencoded;

use super::Service::Iam;
use super::xml::Node;
use super::{Aws, Params, Tags, params};
use crate::error::{Result, found};

#[derive(Clone)]
pub(crate) struct Role {
    pub(crate) name: String,
    pub(crate) arn: String,
    pub(crate) path: String,
    trust: Value,
}

impl Role {
    fn parse(role: &Node) -> Self {
        // IAM percent-encodes the policy.
        let document = role.text("AssumeRolePolicyDocument");
        let decoded = || {
            form_urlencoded::parse(format!("={}", document.replace('+', "%2B")).as_bytes())
                .map(|(_, text)| text.into_owned())
                .collect::<String>()
        };
        let trust = serde_json::from_str(document).or_else(|_| serde_json::from_str(&decoded())).unwrap_or_default();
        Self { name: role.text("RoleName").into(), arn: role.text("Arn").into(), path: role.text("Path").into(), trust }
    }

    /// The strings at a pointer in any statement of the trust policy. IAM writes one thing with or without a list.
    fn stated(&self, pointer: &str) -> Vec<&str> {
        fn each(value: &Value) -> &[Value] {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        }
        let values = each(&self.trust["Statement"]).iter().filter_map(|statement| statement.pointer(pointer));
        values.flat_map(each).filter_map(Value::as_str).collect()
    }

    pub(crate) fn providers(&self) -> Vec<&str> {
        self.stated("/Principal/Federated")
    }

    pub(crate) fn trusts(&self, provider_arn: &str) -> bool {
        self.providers().contains(&provider_arn)
    }

    pub(crate) fn external_ids(&self) -> Vec<&str> {
        self.stated("/Condition/StringEquals/sts:ExternalId")
    }
}

#[derive(Clone)]
pub(crate) struct Provider {
    pub(crate) arn: String,
    pub(crate) created: Option<Timestamp>,
    pub(crate) tags: Tags,
}

fn with_tags(pairs: &[(&str, &str)], tags: &Tags) -> Params {
    let tag = |(number, (key, value)): (u32, (&String, &String))| {
        [(format!("Tags.member.{number}.Key"), key.clone()), (format!("Tags.member.{number}.Value"), value.clone())]
    };
    params(pairs).into_iter().chain((1..).zip(tags).flat_map(tag)).collect()
}

impl Aws {
    /// Returns false if it existed already.
    async fn create(&self, action: &str, params: &Params) -> Result<bool> {
        match self.call(Iam, action, params).await {
            Err(error) if error.has_status(409) => Ok(false),
            created => created.map(|_| true),
        }
    }

    pub(crate) async fn roles(&self) -> Result<Vec<Role>> {
        Ok(self
            .list(Iam, "ListRoles", params(&[("MaxItems", "1000")]), "Roles/member")
            .await?
            .iter()
            .map(Role::parse)
            .collect())
    }

    pub(crate) async fn role(&self, name: &str) -> Result<Option<Role>> {
        let answer = found(self.call(Iam, "GetRole", &params(&[("RoleName", name)])).await)?;
        Ok(answer.and_then(|answer| answer.all("GetRoleResult/Role").pop().map(Role::parse)))
    }

    pub(crate) async fn role_tags(&self, name: &str) -> Result<Tags> {
        let answer = found(self.call(Iam, "ListRoleTags", &params(&[("RoleName", name)])).await)?;
        Ok(answer.and_then(|answer| answer.all("ListRoleTagsResult").pop().map(Node::tags)).unwrap_or_default())
    }

    /// Returns false if a role of this name existed already.
    pub(crate) async fn create_role(&self, name: &str, path: &str, trust: &str, tags: &Tags) -> Result<bool> {
        let mut pairs = vec![("RoleName", name), ("AssumeRolePolicyDocument", trust)];
        pairs.extend((path != "/").then_some(("Path", path)));
        self.create("CreateRole", &with_tags(&pairs, tags)).await
    }

    pub(crate) async fn attach_policy(&self, role: &str, policy_arn: &str) -> Result<()> {
        self.call(Iam, "AttachRolePolicy", &params(&[("RoleName", role), ("PolicyArn", policy_arn)])).await.map(drop)
    }

    /// Its policies are detached, never deleted.
    pub(crate) async fn delete_role(&self, name: &str) -> Result<()> {
        let role = params(&[("RoleName", name)]);
        for policy in found(self.list(Iam, "ListAttachedRolePolicies", role.clone(), "AttachedPolicies/member").await)?
            .unwrap_or_default()
        {
            found(
                self.call(
                    Iam,
                    "DetachRolePolicy",
                    &params(&[("RoleName", name), ("PolicyArn", policy.text("PolicyArn"))]),
                )
                .await,
            )?;
        }
        found(self.call(Iam, "DeleteRole", &role).await).map(drop)
    }

    pub(crate) async fn provider(&self, arn: &str) -> Result<Option<Provider>> {
        let answer =
            found(self.call(Iam, "GetOpenIDConnectProvider", &params(&[("OpenIDConnectProviderArn", arn)])).await)?;
        let parse = |result: &Node| Provider {
            arn: arn.into(),
            created: result.text("CreateDate").parse().ok(),
            tags: result.tags(),
        };
        Ok(answer.and_then(|answer| answer.all("GetOpenIDConnectProviderResult").pop().map(parse)))
    }

    pub(crate) async fn providers(&self) -> Result<Vec<Provider>> {
        let mut providers = Vec::new();
        for listed in
            self.list(Iam, "ListOpenIDConnectProviders", Params::new(), "OpenIDConnectProviderList/member").await?
        {
            providers.extend(self.provider(listed.text("Arn")).await?);
        }
        Ok(providers)
    }

    pub(crate) async fn create_provider(&self, url: &str, thumbprint: &str, tags: &Tags) -> Result<()> {
        let pairs = [
            ("Url", url),
            ("ClientIDList.member.1", "openshift"),
            ("ClientIDList.member.2", "sts.amazonaws.com"),
            ("ThumbprintList.member.1", thumbprint),
        ];
        self.create("CreateOpenIDConnectProvider", &with_tags(&pairs, tags)).await.map(drop)
    }

    pub(crate) async fn tag_provider(&self, arn: &str, tags: &Tags) -> Result<()> {
        self.call(Iam, "TagOpenIDConnectProvider", &with_tags(&[("OpenIDConnectProviderArn", arn)], tags))
            .await
            .map(drop)
    }

    pub(crate) async fn delete_provider(&self, arn: &str) -> Result<()> {
        found(self.call(Iam, "DeleteOpenIDConnectProvider", &params(&[("OpenIDConnectProviderArn", arn)])).await)
            .map(drop)
    }
}

//! Removing a cluster's own roles, OIDC config and OIDC provider.

use super::Removal;
use super::proof::{self, Proof};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::with_backoff;
use crate::clients::aws::Role;
use crate::providers::rosa::records::{self, OPERATOR_NAME_TAG, OPERATOR_NAMESPACE_TAG, OwnOidc};

/// What a role is to a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RoleUse {
    OwnOperator,
    /// An operator's role that trusts the cluster's issuer and has another prefix, so the issuer is shared.
    OtherOperator,
    /// Something else, such as a role that a test made for its workload.
    Unrelated,
}

fn use_of(role: &Role, own: &OwnOidc) -> RoleUse {
    let namespace = role.tags.get(OPERATOR_NAMESPACE_TAG);
    let operator = role.tags.get(OPERATOR_NAME_TAG);
    let (Some(namespace), Some(operator), true) =
        (namespace, operator, role.trusts(&own.provider_arn))
    else {
        return RoleUse::Unrelated;
    };
    let recorded = OwnOidc::from_tags(&role.tags, &own.provider_arn);
    let is_tagged_for_it = recorded.is_some_and(|recorded| recorded.config_id == own.config_id);
    let is_named_for_it = role.name == records::role_name(&own.cluster_name, namespace, operator);
    if is_tagged_for_it || is_named_for_it {
        RoleUse::OwnOperator
    } else {
        RoleUse::OtherOperator
    }
}

fn describe(own: &OwnOidc) -> String {
    format!(
        "the roles and OIDC config {} of {}",
        own.config_id, own.cluster_name
    )
}

impl Removal<'_> {
    /// For a cluster that this process did not see go. An error means that it may still be there.
    pub(crate) async fn remove_oidc_if_proven(
        &mut self,
        own: &OwnOidc,
        cx: &Context,
    ) -> Result<()> {
        let proof = proof::for_oidc(self.account, own, cx).await?;
        self.remove_oidc(own, &proof, cx).await
    }

    /// An error means that a cluster may still use them, and that nothing was removed.
    pub(crate) async fn remove_oidc(
        &mut self,
        own: &OwnOidc,
        proof: &Proof,
        cx: &Context,
    ) -> Result<()> {
        self.prove_unused(own, proof, cx)
            .await
            .map_err(|doubt| doubt.about(format!("{} stay", describe(own))))?;

        let earlier_leftovers = self.leftovers.len();
        self.remove_roles(own, cx).await;
        let config = format!("OIDC config {}", own.config_id);
        match proof {
            Proof::IfConfigCanBeDeleted => tracing::info!("Deleted {config}"),
            _ => self.note_deletion(config, self.delete_config(own, cx).await),
        }

        let provider = format!("OIDC provider {}", own.issuer());
        if self.leftovers.len() > earlier_leftovers {
            let why = Error::failed("kept, because the next delete finds the rest by its tags");
            self.leftovers.push(why.about(provider));
        } else if !cx.is_quick_cleanup() {
            // After a signal it stays, since a role whose creation was cut off may still appear.
            let deleted = self
                .account
                .aws
                .delete_provider(&own.provider_arn, cx)
                .await;
            self.note_deletion(provider, deleted);
        }
        Ok(())
    }

    /// Where that is the only proof there is, this deletes the OIDC config.
    async fn prove_unused(&self, own: &OwnOidc, proof: &Proof, cx: &Context) -> Result<()> {
        if self.account.is_shared_config(&own.config_id) {
            return Err(Error::failed(
                "the credentials file names it as the shared one",
            ));
        }
        if let Some(user) = proof::user_of(self.account, own, cx).await? {
            return Err(Error::failed(format!("cluster {user} uses it")));
        }
        match proof {
            Proof::Gone => Ok(()),
            Proof::Lacking(reason) => Err(Error::failed(reason)),
            Proof::IfConfigCanBeDeleted => self.delete_config(own, cx).await.map_err(|refusal| {
                refusal.about("a cluster that this OCM identity cannot see may use the config")
            }),
        }
    }

    async fn delete_config(&self, own: &OwnOidc, cx: &Context) -> Result<()> {
        with_backoff(async || {
            self.account
                .ocm
                .delete_oidc_config(&own.config_id, cx)
                .await
        })
        .await
    }

    async fn remove_roles(&mut self, own: &OwnOidc, cx: &Context) {
        let listed = self.roles_trusting(own, cx).await;
        let names = self.note(format!("any roles of {}", own.cluster_name), listed);
        for name in names.unwrap_or_default() {
            let what = format!("role {name}");
            let role_use = self.current_use_of(&name, own, cx).await;
            if self.note(&what, role_use) == Some(RoleUse::OwnOperator) {
                self.note_deletion(what, self.account.aws.delete_role(&name, cx).await);
            }
        }
    }

    pub(super) async fn roles_trusting(&self, own: &OwnOidc, cx: &Context) -> Result<Vec<String>> {
        let mut roles = self.account.aws.roles(cx).await?;
        roles.retain(|role| role.trusts(&own.provider_arn));
        Ok(roles.into_iter().map(|role| role.name).collect())
    }

    /// Reads the role afresh: a listing has no tags, and the name may have passed to a new cluster's role since.
    pub(super) async fn current_use_of(
        &self,
        name: &str,
        own: &OwnOidc,
        cx: &Context,
    ) -> Result<RoleUse> {
        let role = self.account.aws.role(name, cx).await?;
        Ok(role.map_or(RoleUse::Unrelated, |role| use_of(&role, own)))
    }
}

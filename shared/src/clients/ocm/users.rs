//! A cluster's users. Each method looks before it acts, so it can be repeated.

use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Ocm, clusters, segment};
use crate::base::context::Context;
use crate::base::error::{Result, none_if_404};

const PASSWORD_PROVIDER: &str = "HTPasswdIdentityProvider";

#[derive(Deserialize)]
struct IdentityProvider {
    id: String,
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct User {
    id: String,
    username: String,
}

impl Ocm {
    pub(crate) async fn make_admin(
        &self,
        cluster_id: &str,
        user: &str,
        cx: &Context,
    ) -> Result<()> {
        let members = format!("{}/groups/cluster-admins/users", clusters::path(cluster_id));
        let member = format!("{members}/{}", segment(user));
        if none_if_404(self.get::<IgnoredAny>(&member, &[], cx).await)?.is_some() {
            return Ok(());
        }
        let body = json!({"kind": "User", "id": user});
        self.change(Method::POST, &members, &[], Some(&body), cx)
            .await
    }

    /// Makes the user, in an identity provider of the same name, or gives the one that is there this password.
    pub(crate) async fn set_password(
        &self,
        cluster_id: &str,
        user: &str,
        password: &SecretString,
        cx: &Context,
    ) -> Result<()> {
        let new_user = json!({"username": user, "password": password.expose_secret()});
        let providers = format!("{}/identity_providers", clusters::path(cluster_id));
        let listed: Vec<IdentityProvider> = self.list(&providers, &[], cx).await?;
        let is_ours = |one: &&IdentityProvider| one.name == user && one.kind == PASSWORD_PROVIDER;
        let Some(provider) = listed.iter().find(is_ours) else {
            let body = json!({
                "kind": "IdentityProvider",
                "name": user,
                "type": PASSWORD_PROVIDER,
                "htpasswd": {"users": {"items": [new_user]}},
            });
            return self
                .change(Method::POST, &providers, &[], Some(&body), cx)
                .await;
        };

        let users = format!("{providers}/{}/htpasswd_users", segment(&provider.id));
        let listed: Vec<User> = self.list(&users, &[], cx).await?;
        let Some(existing) = listed.iter().find(|one| one.username == user) else {
            return self
                .change(Method::POST, &users, &[], Some(&new_user), cx)
                .await;
        };
        let path = format!("{users}/{}", segment(&existing.id));
        let body = json!({"password": password.expose_secret()});
        self.change(Method::PATCH, &path, &[], Some(&body), cx)
            .await
    }
}

//! The cluster-admin user. Each step looks before it acts, so all of it can be repeated.

use http::Method;
use rand::seq::IndexedRandom;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::cloud::Cloud;
use super::cluster::Cluster;
use crate::error::{Error, Result, found};
use crate::json::Fields;
use crate::ocm::segment;
use crate::output::redact;
use crate::wait::{self, Pace};

pub(super) const USER: &str = "cluster-admin";
const PROVIDER_TYPE: &str = "HTPasswdIdentityProvider";

/// Letters, digits and dashes only: callers paste it into shell commands unquoted.
fn new_password() -> SecretString {
    const ALPHABET: &[u8] = b"abcdefghijkmnopqrstuvwxyzABCDEFGHIJKLMNPQRSTUVWXYZ23456789";
    let group =
        |_| (0..5).filter_map(|_| ALPHABET.choose(&mut rand::rng()).map(|&byte| char::from(byte))).collect::<String>();
    loop {
        let password = (0..4).map(group).collect::<Vec<_>>().join("-");
        if password.contains(char::is_uppercase) && password.contains(char::is_lowercase) {
            redact::hide(&password);
            return password.into();
        }
    }
}

/// Makes the admin, or gives the one that is there a new password.
pub(super) async fn ensure(cloud: &Cloud, cluster: &Cluster) -> Result<SecretString> {
    let (ocm, password) = (&cloud.ocm, new_password());
    let (members, providers) =
        (format!("{}/groups/cluster-admins/users", cluster.path()), format!("{}/identity_providers", cluster.path()));
    let user = json!({"username": USER, "password": password.expose_secret()});
    let attempt = async || {
        if found(ocm.get(&format!("{members}/{USER}"), &[]).await)?.is_none() {
            ocm.send(Method::POST, &members, &[], Some(&json!({"kind": "User", "id": USER}))).await?;
        }
        let listed = ocm.list(&providers, &[]).await?;
        let Some(provider) =
            listed.iter().find(|provider| provider["name"] == USER && provider["type"] == PROVIDER_TYPE)
        else {
            let provider = json!({"kind": "IdentityProvider", "name": USER, "type": PROVIDER_TYPE, "htpasswd": {"users": {"items": [user]}}});
            return ocm.send(Method::POST, &providers, &[], Some(&provider)).await;
        };
        let users = format!("{providers}/{}/htpasswd_users", segment(provider.text("/id")));
        match ocm.list(&users, &[]).await?.iter().find(|existing| existing["username"] == USER) {
            Some(existing) => {
                let path = format!("{users}/{}", segment(existing.text("/id")));
                ocm.send(Method::PATCH, &path, &[], Some(&json!({"password": password.expose_secret()}))).await
            }
            None => ocm.send(Method::POST, &users, &[], Some(&user)).await,
        }
    };
    // A conflict is an earlier request of ours landing late; the next look finds it.
    let conflict_passes = |error: Error| if error.has_status(409) { Error::transient(error) } else { error };
    wait::retry(Pace::backoff(), async || attempt().await.map_err(conflict_passes)).await?;
    tracing::info!("The user {USER} is set up");
    Ok(password)
}

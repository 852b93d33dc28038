//! Giving a cluster's nodes more registry logins.
//!
//! - `stored.rs` reads and changes a pull secret, and decides which logins may go in.
//! - `hosted.rs` is HyperShift's way, and `classic.rs` that of the Machine Config Operator.

mod classic;
mod hosted;
mod stored;

use serde::Deserialize;

use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::input::document;
use crate::base::retry::with_backoff;
use crate::clients::k8s::Kube;
use crate::clients::k8s::secret::Secret;
use crate::clients::registry::StoredLogin;
use crate::cluster::health::config_collection;
use stored::{Location, PullSecret};

/// What the cluster was installed with. On a hosted cluster it is a copy, which HyperShift keeps overwriting.
const MAIN: Location = Location {
    namespace: "openshift-config",
    name: "pull-secret",
};
/// The keys under which a Secret may hold a docker config, the preferred one first.
const CONFIG_KEYS: [&str; 3] = [stored::CONFIG_KEY, ".dockercfg", "config.json"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    Stored,
    OnTheNodes,
}

#[derive(Deserialize)]
struct Infrastructure {
    status: InfrastructureStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InfrastructureStatus {
    control_plane_topology: String,
    platform_status: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    #[serde(rename = "type")]
    name: String,
}

/// The logins of a docker config, of which there must be at least one.
fn logins_in_text(text: &str) -> Result<Vec<StoredLogin>> {
    let logins = StoredLogin::all_in(text)?;
    if logins.is_empty() {
        return Err(Error::input(
            "holds no login; an entry needs an auth, since a node cannot ask a credential helper",
        ));
    }
    Ok(logins)
}

pub(crate) fn logins_in_file(text: &str) -> Result<Vec<StoredLogin>> {
    let documents = document::parse_like_kubectl(text).unwrap_or_default();
    if documents.iter().any(|found| found["kind"] == "Secret") {
        return Err(Error::input(
            "is a Secret's manifest, not a docker config; apply it, and give its name to --pull-secret",
        ));
    }
    logins_in_text(text)
}

pub(crate) fn logins_in_secret(secret: &Secret) -> Result<Vec<StoredLogin>> {
    let logins = match CONFIG_KEYS.iter().find_map(|key| secret.data.get(*key)) {
        Some(config) => logins_in_text(&String::from_utf8_lossy(&config.0)),
        None => Err(Error::input(format!(
            "has no docker config; put it under one of the keys {}",
            CONFIG_KEYS.join(", ")
        ))),
    };
    logins.map_err(|error| error.about(format!("Secret {}", secret.name())))
}

/// Adds the logins to those that the cluster has. Running it again does no harm.
pub(crate) async fn add(
    kube: &Kube,
    logins: Vec<StoredLogin>,
    until: Until,
    cx: &Context,
) -> Result<()> {
    let infrastructure = infrastructure(kube, cx).await?;
    let read_main = async || PullSecret::read(kube, MAIN, cx).await;
    let Some(main) = with_backoff(read_main).await? else {
        return Err(Error::failed(format!("the cluster has no Secret {MAIN}")));
    };
    let logins = main.without_own_places(logins)?;
    if logins.is_empty() {
        tracing::info!("The cluster has these logins already");
        return Ok(());
    }
    if infrastructure.control_plane_topology == "External" {
        let platform = infrastructure.platform_status.map(|platform| platform.name);
        hosted::check_platform(platform.as_deref())?;
        hosted::check_version(kube, cx).await?;
        hosted::add(kube, &logins, until, cx).await
    } else {
        classic::add(kube, &logins, until, cx).await
    }
}

async fn infrastructure(kube: &Kube, cx: &Context) -> Result<InfrastructureStatus> {
    let path = config_collection("Infrastructure", "infrastructures").item("cluster");
    let read = async || none_if_404(kube.get::<Infrastructure>(&path, cx).await);
    match with_backoff(read).await? {
        Some(infrastructure) => Ok(infrastructure.status),
        None => Err(Error::input(format!(
            "{} has no Infrastructure object, so it is not OpenShift; give its pods \
             imagePullSecrets, which copy-secrets can put there",
            kube.server()
        ))),
    }
}

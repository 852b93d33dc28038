//! Logging in to a new cluster, and passing the credentials on.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::admin;
use super::cloud::Cloud;
use super::cluster::Cluster;
use crate::error::{Error, Kind, Result};
use crate::input::{Name, Uid};
use crate::k8s::{Kube, KubeFlags, Object, kubeconfig, owner_reference, secret};
use crate::oauth::{self, Login};
use crate::output::results::{Results, SECRET_REF};
use crate::output::{self, yaml};
use crate::wait;

pub(super) const LOGIN_COMMAND: &str = "ocpLoginCommand";
/// Label on the Secret: the cluster whose credentials it holds.
const CLUSTER_LABEL: &str = "cluster-steps/cluster-name";

/// A login that has been seen to work.
pub(super) struct Access {
    login: Login,
    pub(super) kubeconfig: SecretString,
}

/// Tries until the OAuth server knows the new user and the API server knows its rights, each of which takes a while.
pub(super) async fn log_in(cloud: &Cloud, cluster: &Cluster, password: SecretString) -> Result<Access> {
    if !oauth::is_plain_https(&cluster.api_url) {
        return Err(Error::failed(format!(
            "OCM gives the cluster's API as {:?}, which is not a plain https URL",
            cluster.api_url
        )));
    }
    let login =
        Login { server: cluster.api_url.clone(), user: admin::USER.into(), password: Some(password), token: None };
    let attempt = async || -> Result<SecretString> {
        let token = login.token(&cloud.http).await?;
        let config = yaml::to_string(&kubeconfig::with_token(&cluster.name, &login.server, token.expose_secret()));
        Kube::from_kubeconfig(&config).await?.get("/api/v1/namespaces?limit=1").await.map(|_| config.into())
    };
    let not_yet = |error: Error| Error::transient(error.about("cannot log in yet"));
    let kubeconfig = wait::retry(cloud.polling(), async || attempt().await.map_err(not_yet)).await?;
    tracing::info!("Logged in to {} as {}", login.server, login.user);
    Ok(Access { login, kubeconfig })
}

#[derive(clap::Args)]
#[command(next_help_heading = "Hand-over options")]
pub(super) struct Handover {
    /// Write a kubeconfig here, with mode 0600; its token lasts 24 hours
    #[arg(long, value_name = "FILE")]
    kubeconfig_out: Option<PathBuf>,
    /// Write the Secret CLUSTER_NAME-credentials, with the keys kubeconfig and kubeAdminPassword
    #[arg(long)]
    write_secret: bool,
    /// Write that Secret under this name
    #[arg(long, value_name = "NAME")]
    secret_name: Option<Name>,
    /// Leave the password out of the ocp-login-command result
    #[arg(long)]
    omit_password: bool,
    /// The PipelineRun that owns the cluster and the Secret; otherwise the AWS caller owns the cluster
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// That PipelineRun's name
    #[arg(long, value_name = "NAME")]
    run_name: Option<Name>,
    /// The TaskRun that is the owner when there is no PipelineRun
    #[arg(long, value_name = "UID")]
    task_run_uid: Option<Uid>,
    /// That TaskRun's name
    #[arg(long, value_name = "NAME")]
    task_run_name: Option<Name>,
    #[command(flatten)]
    pub(super) results: Results,
    #[command(flatten)]
    kube: KubeFlags,
}

impl Handover {
    pub(super) fn run_uid(&self) -> Option<&str> {
        self.run_uid.as_deref().or(self.task_run_uid.as_deref())
    }

    fn secret_name(&self, cluster_name: &str) -> Option<String> {
        let usual = self.write_secret.then(|| secret::of_cluster(cluster_name));
        self.secret_name.as_deref().map(String::from).or(usual)
    }

    fn has_other_than_secret(&self) -> bool {
        self.kubeconfig_out.is_some() || (self.results.wants(LOGIN_COMMAND) && !self.omit_password)
    }

    pub(super) fn is_empty(&self, cluster_name: &str) -> bool {
        self.secret_name(cluster_name).is_none() && !self.has_other_than_secret()
    }

    /// Finds out, before there is a cluster, whether its credentials could be passed on.
    pub(super) async fn check(&self, cluster_name: &str) -> Result<()> {
        self.kubeconfig_out.as_deref().map_or(Ok(()), output::check_writable)?;

        match self.put_secret(cluster_name, None).await {
            // The warning comes when it is tried in earnest.
            Err(error) if error.kind == Kind::Denied && self.has_other_than_secret() => Ok(()),
            checked => checked,
        }
    }

    pub(super) async fn pass_on(&self, cluster_name: &str, access: &Access) -> Result<()> {
        if let Some(path) = &self.kubeconfig_out {
            output::write_private(path, access.kubeconfig.expose_secret().as_bytes())?;
            tracing::info!("Wrote the kubeconfig to {}", path.display());
        }
        self.results.set(LOGIN_COMMAND, &access.login.command(!self.omit_password))?;
        let Some(name) = &self.secret_name(cluster_name) else { return Ok(()) };
        match self.put_secret(cluster_name, Some(access)).await {
            Err(error) if error.kind == Kind::Denied && self.has_other_than_secret() => {
                tracing::warn!("going on without the Secret {name}: {error}");
                self.results.set(SECRET_REF, "")
            }
            written => written
                .and_then(|()| self.results.set(SECRET_REF, name))
                .inspect(|()| tracing::info!("SecretRef: {name}")),
        }
    }

    /// A dry run when there is no `access` yet.
    async fn put_secret(&self, cluster_name: &str, access: Option<&Access>) -> Result<()> {
        let Some(name) = &self.secret_name(cluster_name) else { return Ok(()) };
        let encoded =
            |secret: Option<&SecretString>| BASE64_STANDARD.encode(secret.map_or("", ExposeSecret::expose_secret));
        let runs =
            [("PipelineRun", &self.run_name, &self.run_uid), ("TaskRun", &self.task_run_name, &self.task_run_uid)];
        let owner = runs
            .into_iter()
            .find_map(|(kind, name, uid)| Some(owner_reference(kind, name.as_deref()?, uid.as_deref()?)));
        let secret = json!({
            "metadata": {"name": name, "labels": {CLUSTER_LABEL: cluster_name}, "ownerReferences": Vec::from_iter(owner)},
            "data": {
                secret::KUBECONFIG: encoded(access.map(|access| &access.kubeconfig)),
                "kubeAdminPassword": encoded(access.and_then(|access| access.login.password.as_ref())),
            },
        });
        let is_ours = |existing: &Value| match existing.label(CLUSTER_LABEL) == cluster_name {
            true => Ok(()),
            false => {
                Err(Error::input(format!("the Secret {name} exists and is not this cluster's; choose another name")))
            }
        };
        let kube = match self.kube.connect().await {
            // A pod that is given no token has no rights, which is no different from being forbidden.
            Err(error) if self.kube.is_in_pod() => return Err(error.into_kind(Kind::Denied)),
            kube => kube?,
        };
        secret::put(&kube, kube.namespace(), &secret, access.is_none(), is_ours).await
    }
}

//! The flags that say who owns a new ROSA cluster, and where its credentials go.

use std::collections::BTreeMap;
use std::path::PathBuf;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use secrecy::{ExposeSecret, SecretString};

use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::{Name, Span, Uid};
use crate::base::output;
use crate::clients::k8s::secret::Write;
use crate::clients::k8s::{owner_reference, secret};
use crate::cluster::known_runs::cluster_mark;
use crate::commands::flags::KubeFlags;
use crate::commands::results::{Results, SECRET_REF};
use crate::lease::Run;
use crate::providers::rosa::Access;

const LOGIN_COMMAND: &str = "ocpLoginCommand";
/// Label on the Secret: the cluster whose credentials it holds.
const CLUSTER_LABEL: &str = "cluster-steps/cluster-name";
const PASSWORD_KEY: &str = "kubeAdminPassword";
const RUN_LOOKUP_LIMIT: Span = Span::seconds(5);

#[derive(clap::Args)]
#[command(next_help_heading = "Hand-over options")]
pub(crate) struct Handover {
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
    pub(crate) results: Results,
    #[command(flatten)]
    kube: KubeFlags,
}

impl Handover {
    pub(crate) const RESULTS: [&str; 2] = [SECRET_REF, LOGIN_COMMAND];

    /// The run that owns the cluster, and where it is, as far as that can be learnt quickly.
    pub(crate) async fn run(&self, cx: &Context) -> Result<Option<Run>> {
        let (uid, name) = match (&self.run_uid, &self.task_run_uid) {
            (Some(uid), _) => (uid, &self.run_name),
            (None, Some(uid)) => (uid, &self.task_run_name),
            (None, None) => return Ok(None),
        };
        let mut run = Run {
            name: name.as_ref().map(Name::to_string),
            ..Run::with_uid(uid)
        };
        if !self.kube.source().is_configured() {
            return Ok(Some(run));
        }
        let briefly = cx.with_timeout(RUN_LOOKUP_LIMIT);
        if let Err(error) = briefly.run(self.locate(&mut run, &briefly)).await {
            cx.check_signal()?;
            tracing::warn!(
                "cannot record which Kubernetes cluster the run is in, so `rosa-sweep --ended-runs` \
                 will not notice if the run is deleted: {error}"
            );
        }
        Ok(Some(run))
    }

    async fn locate(&self, run: &mut Run, cx: &Context) -> Result<()> {
        let kube = self.kube.connect(cx).await?;
        run.namespace = Some(kube.namespace().into());
        run.kubernetes_cluster = Some(cluster_mark(&kube, cx).await?);
        Ok(())
    }

    fn secret_name(&self, cluster_name: &str) -> Option<String> {
        match &self.secret_name {
            Some(name) => Some(name.to_string()),
            None => self.write_secret.then(|| secret::of_cluster(cluster_name)),
        }
    }

    fn has_other_than_secret(&self) -> bool {
        self.kubeconfig_out.is_some() || (self.results.wants(LOGIN_COMMAND) && !self.omit_password)
    }

    pub(crate) fn goes_nowhere(&self) -> bool {
        self.secret_name.is_none() && !self.write_secret && !self.has_other_than_secret()
    }

    fn can_do_without_secret(&self, error: &Error) -> bool {
        error.kind == Kind::Denied && self.has_other_than_secret()
    }

    /// Finds out, before there is a cluster, whether its credentials could be passed on.
    pub(crate) async fn check(&self, cluster_name: &str, cx: &Context) -> Result<()> {
        if let Some(path) = &self.kubeconfig_out {
            output::check_writable(path)?;
        }
        let Some(name) = self.secret_name(cluster_name) else {
            return Ok(());
        };
        match self.put_secret(&name, cluster_name, None, cx).await {
            // The warning comes when it is tried in earnest.
            Err(error) if self.can_do_without_secret(&error) => Ok(()),
            outcome => outcome,
        }
    }

    pub(crate) async fn pass_on(
        &self,
        cluster_name: &str,
        access: &Access,
        cx: &Context,
    ) -> Result<()> {
        if let Some(path) = &self.kubeconfig_out {
            let (file, kubeconfig) = (path.clone(), access.kubeconfig.clone());
            let write = move || output::write_private(&file, kubeconfig.expose_secret().as_bytes());
            cx.blocking(&format!("a reader of {}", path.display()), write)
                .await?;
            tracing::info!("Wrote the kubeconfig to {}", path.display());
        }
        let login_command = access.login.command(!self.omit_password);
        self.results.set(LOGIN_COMMAND, &login_command)?;

        let Some(name) = self.secret_name(cluster_name) else {
            return Ok(());
        };
        match self.put_secret(&name, cluster_name, Some(access), cx).await {
            Ok(()) => {
                tracing::info!("SecretRef: {name}");
                self.results.set(SECRET_REF, &name)
            }
            Err(error) if self.can_do_without_secret(&error) => {
                tracing::warn!("going on without the Secret {name}: {error}");
                self.results.set(SECRET_REF, "")
            }
            Err(error) => Err(error),
        }
    }

    fn secret_owner(&self) -> Option<OwnerReference> {
        if let (Some(name), Some(uid)) = (&self.run_name, &self.run_uid) {
            return Some(owner_reference("PipelineRun", name, uid));
        }
        let name = self.task_run_name.as_ref()?;
        let uid = self.task_run_uid.as_ref()?;
        Some(owner_reference("TaskRun", name, uid))
    }

    /// A dry run when there is no `access` yet.
    async fn put_secret(
        &self,
        name: &str,
        cluster_name: &str,
        access: Option<&Access>,
        cx: &Context,
    ) -> Result<()> {
        let new = Secret {
            metadata: ObjectMeta {
                name: Some(name.into()),
                labels: Some(BTreeMap::from([(
                    CLUSTER_LABEL.into(),
                    cluster_name.into(),
                )])),
                owner_references: Some(Vec::from_iter(self.secret_owner())),
                ..ObjectMeta::default()
            },
            data: Some(secret_data(access)),
            ..Secret::default()
        };
        let may_replace = |existing: &secret::Secret| {
            if existing.metadata.label(CLUSTER_LABEL) == Some(cluster_name) {
                return Ok(());
            }
            Err(Error::input(format!(
                "the Secret {name} exists and is not this cluster's; choose another name"
            )))
        };
        let kube = match self.kube.connect(cx).await {
            Ok(kube) => kube,
            // A pod that is given no token has no rights, which is no different from being forbidden.
            Err(error) if self.kube.source().is_in_pod() => {
                return Err(error.into_kind(Kind::Denied));
            }
            Err(error) => return Err(error),
        };
        let write = match access {
            Some(_) => Write::Store,
            None => Write::DryRun,
        };
        secret::put(&kube, kube.namespace(), &new, write, may_replace, cx).await
    }
}

fn secret_data(access: Option<&Access>) -> BTreeMap<String, ByteString> {
    let bytes = |value: Option<&SecretString>| {
        ByteString(value.map_or("", ExposeSecret::expose_secret).into())
    };
    let kubeconfig = access.map(|access| &access.kubeconfig);
    let password = access.and_then(|access| access.login.password.as_ref());
    BTreeMap::from([
        (secret::KUBECONFIG.into(), bytes(kubeconfig)),
        (PASSWORD_KEY.into(), bytes(password)),
    ])
}

//! `gather-cluster`: finds the clusters that are meant, and saves their state.

use std::path::{Path, PathBuf};

use super::cli;
use super::flags::KubeFlags;
use super::flags::cluster_source::{ClusterSource, LOGIN_VARIABLE};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::{self, KIB, MIB, Name, Span, Uid};
use crate::base::redaction::Redactor;
use crate::clients::k8s::{KubeSource, secret};
use crate::cluster::gather;
use crate::lease::Selector;

/// The options of `gather-cluster`.
#[derive(clap::Args)]
pub struct GatherOptions {
    /// The folder to write; several clusters get a subfolder each
    #[arg(long, value_name = "DIR", default_value = "cluster-artifacts")]
    out_dir: PathBuf,
    /// A file with an `oc login` line, which is parsed and never run; otherwise OC_LOGIN_COMMAND
    #[arg(long, value_name = "FILE")]
    login_file: Option<PathBuf>,
    /// Without a login that has a password or a token: the Secret with the cluster's kubeconfig
    #[arg(long, value_name = "NAME")]
    secret_ref: Option<Name>,
    /// In its place: the ROSA cluster whose Secret rosa-create --write-secret wrote
    #[arg(long, value_name = "NAME", conflicts_with = "secret_ref")]
    cluster_name: Option<Name>,
    /// Without those: the claim whose cluster is meant
    #[arg(long, value_name = "NAME")]
    claim: Option<Name>,
    /// Without those: the PipelineRun whose claims' clusters are meant
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// Stop writing after this many MiB
    #[arg(long, value_name = "MIB", default_value_t = 500, value_parser = clap::value_parser!(u16).range(1..))]
    max_size: u16,
    /// Give up after this long, keeping what has been gathered
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
    /// The folder that --kubeconfig is in; with it, either --kubeconfig or a login must name the cluster
    #[arg(long, value_name = "DIR", conflicts_with_all = ["secret_ref", "cluster_name", "claim", "run_uid"])]
    kubeconfig_dir: Option<PathBuf>,
    /// Exit 0 with a warning if the gathering fails; bad input and signals still count
    #[arg(long)]
    always_pass: bool,
    /// The gather-urls of gather-cluster-resources; each is named in a warning, and never fetched or run
    #[arg(last = true, value_name = "URL")]
    script_urls: Vec<String>,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Saves a cluster's objects and logs, and a summary of what is unhealthy.
pub async fn gather(options: GatherOptions) -> Result<()> {
    let cx = &cli::context().with_timeout(options.timeout);
    options.warn_of_scripts();
    match options.gather(cx).await {
        Err(error) if options.always_pass && error.kind != Kind::Input && !error.is_interrupt() => {
            tracing::warn!("the cluster's state was not gathered in full: {error}");
            Ok(())
        }
        outcome => outcome,
    }
}

impl GatherOptions {
    async fn gather(&self, cx: &Context) -> Result<()> {
        let source = cx.run(self.source(cx)).await?;
        let clusters = cx.run(source.find(cx)).await?;
        let max_bytes = usize::from(self.max_size) * MIB;
        gather::gather(&clusters, &self.out_dir, max_bytes, cx).await
    }

    fn warn_of_scripts(&self) {
        for url in self.script_urls.iter().filter(|url| !url.trim().is_empty()) {
            let url = Redactor::default().redact_text(url.trim()).content;
            tracing::warn!(
                "the script {url} is not run, since this step never runs a downloaded script; \
                 run it in a step of your own"
            );
        }
    }

    fn kube_source(&self, has_login: bool) -> Result<KubeSource> {
        let mut source = self.kube.source();
        let Some(folder) = &self.kubeconfig_dir else {
            return Ok(source);
        };
        match &mut source.kubeconfig {
            Some(path) => *path = folder.join(path.strip_prefix("/").unwrap_or(path)),
            None if has_login => {}
            // Otherwise the cluster that the step itself runs in would be gathered.
            None => {
                return Err(Error::input(format!(
                    "no cluster is named; give a kubeconfig in {} or an oc login command",
                    folder.display()
                )));
            }
        }
        Ok(source)
    }

    async fn source(&self, cx: &Context) -> Result<ClusterSource> {
        let secret = match &self.secret_ref {
            Some(name) => Some(name.to_string()),
            None => self.cluster_name.as_deref().map(secret::of_cluster),
        };
        // --kubeconfig names the cluster itself, unless it is there to read a Secret with.
        let names_the_cluster = self.kube.kubeconfig.is_some() && secret.is_none();
        let login_line = match &self.login_file {
            Some(path) => Some(read_login_file(path, cx).await?),
            None if names_the_cluster => None,
            None => input::variable(LOGIN_VARIABLE),
        };
        let claims = match (&self.claim, &self.run_uid) {
            (Some(name), _) => Some(Selector::Name(name.to_string())),
            (None, Some(uid)) => Some(Selector::Run(uid.to_string())),
            (None, None) => None,
        };
        Ok(ClusterSource {
            kube: self.kube_source(login_line.is_some())?,
            login_line,
            secret,
            claims,
        })
    }
}

/// It may be a pipe that stays silent.
async fn read_login_file(path: &Path, cx: &Context) -> Result<String> {
    let what = path.display().to_string();
    let path = path.to_owned();
    cx.blocking(&what, move || input::read_file(&path, 64 * KIB))
        .await
}

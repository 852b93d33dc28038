//! `gather-cluster`: finds the cluster that is meant, and has its state dumped.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::join_all;
use secrecy::ExposeSecret;

use super::dump::Dump;
use crate::claim;
use crate::cli::signal::Cleanup;
use crate::error::{Error, Result};
use crate::input::{self, KIB, MIB, Name, Span, Uid};
use crate::k8s::{Kube, KubeFlags, kubeconfig, secret};
use crate::oauth::Login;
use crate::output::{self, redact, yaml};
use crate::wait::{self, Deadline, Pace};
use crate::web;

const LOGIN_VARIABLE: &str = "OC_LOGIN_COMMAND";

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
    #[command(flatten)]
    kube: KubeFlags,
}

/// Saves a cluster's objects and logs, and a summary of what is unhealthy.
pub async fn gather(options: GatherOptions) -> Result<()> {
    let deadline = Deadline::after(options.timeout);
    let clusters = deadline.run(options.clusters()).await?;
    if clusters.is_empty() {
        tracing::warn!("there is no cluster to gather from");
    }
    let (allowance, is_several) = (Cell::new(usize::from(options.max_size) * MIB), clusters.len() > 1);
    let _cleanup = Cleanup::arm();
    let dumps = clusters.into_iter().map(|(name, kube)| {
        let folder = if is_several { options.out_dir.join(name) } else { options.out_dir.clone() };
        save(Dump { kube, folder, allowance: &allowance, summary: RefCell::default() }, deadline)
    });
    join_all(dumps).await.into_iter().collect()
}

async fn save(dump: Dump<'_>, deadline: Deadline) -> Result<()> {
    let folder: &Path = &dump.folder;
    std::fs::create_dir_all(folder).map_err(|error| Error::input(output::cannot_write(folder, &error)))?;
    let outcome = deadline.run(dump.run()).await;
    let mut summary = dump.summary.take();
    if let Err(error) = &outcome {
        summary.skip(format!("the rest: {error}"));
    } else if dump.allowance.get() == 0 {
        summary.skip("the rest: --max-size was reached".into());
    }
    let text = redact::scrub(&summary.text());
    tracing::info!("State of {} in {}\n{}", dump.kube.server(), folder.display(), text.trim_end());
    outcome.and(output::write_report(&folder.join("00-summary.txt"), &text))
}

impl GatherOptions {
    /// Each with the name of its Secret, if it came from one.
    async fn clusters(&self) -> Result<Vec<(String, Kube)>> {
        let usual = self.cluster_name.as_deref().map(secret::of_cluster);
        let secret_ref = self.secret_ref.as_deref().map(String::from).or(usual);
        let line = match &self.login_file {
            Some(path) => Some(input::read_file(path, 64 * KIB)?),
            None => input::variable(LOGIN_VARIABLE).filter(|_| self.kube.kubeconfig.is_none() || secret_ref.is_some()),
        };
        match line.as_deref().map(Login::parse).transpose()? {
            Some(login) if login.password.is_some() || login.token.is_some() => match log_in(&login).await {
                Err(error) if secret_ref.is_some() => {
                    tracing::warn!("using the Secret, since the login failed: {error}")
                }
                kube => return Ok(vec![(String::new(), kube?)]),
            },
            Some(_) if secret_ref.is_none() => {
                return Err(Error::input("the login command has no password or token; pass --secret-ref"));
            }
            _ => {}
        }
        let kube = self.kube.connect().await?;
        let secrets = match secret_ref {
            Some(name) => vec![name],
            None if self.claim.is_none() && self.run_uid.is_none() => return Ok(vec![(String::new(), kube)]),
            None => claim::live_secrets(&kube, self.claim.as_ref(), self.run_uid.as_ref()).await?,
        };
        let mut clusters = Vec::new();
        for name in secrets {
            clusters.push((name.clone(), secret::connect_through(&kube, &name).await?));
        }
        Ok(clusters)
    }
}

async fn log_in(login: &Login) -> Result<Kube> {
    let http = web::client()?;
    let token =
        wait::retry(Pace::backoff().for_at_most(Duration::from_secs(30)), async || login.token(&http).await).await?;
    Kube::from_kubeconfig(&yaml::to_string(&kubeconfig::with_token("login", &login.server, token.expose_secret())))
        .await
}

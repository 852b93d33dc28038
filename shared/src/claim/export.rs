//! `export-secret`: a cluster's credentials, from its Secret to files.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::model::Claim;
use super::source::{Source, Subject};
use super::verdict::dead_end;
use crate::error::{Error, Kind, Result, found};
use crate::input::{self, MIB, Name, Span};
use crate::k8s::{KubeFlags, Object, kubeconfig, secret};
use crate::output::{self, Out, yaml};
use crate::wait::{self, Pace};

/// How long a claim's Secret may lag behind the claim.
const LAG: Duration = Duration::from_secs(5);

/// The options of `export-secret`.
#[derive(clap::Args)]
pub struct ExportOptions {
    #[command(flatten)]
    source: Source,
    /// Read this Secret instead of a claim's
    #[arg(long, visible_alias = "secret", value_name = "NAME", conflicts_with_all = ["claim", "filename"])]
    secret_ref: Option<Name>,
    /// The key to export
    #[arg(long, default_value = secret::KUBECONFIG)]
    key: String,
    #[command(flatten)]
    out: Out,
    /// Export every key, as files in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["key", "out", "context_name"])]
    out_dir: Option<PathBuf>,
    /// Give the kubeconfig's context, cluster and user this name
    #[arg(long, value_name = "NAME")]
    context_name: Option<String>,
    /// Add the context to the kubeconfig in --out; it is named after the Secret unless --context-name is given
    #[arg(long, requires = "out")]
    merge: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Writes one key of a connection Secret to a file or stdout, or all keys to a folder.
pub async fn export_secret(options: ExportOptions) -> Result<()> {
    // Read first: in a chain, failing early would close the pipe on a command that is still at work.
    let subject = options.secret_ref.is_none().then(|| options.source.read()).transpose()?;
    options.out.check()?;
    let fetch = async {
        match (&subject, &options.secret_ref) {
            (Some(subject), _) => secret_of(subject, &options.kube).await,
            (None, name) => {
                let kube = options.kube.connect().await?;
                secret::read(&kube, kube.namespace(), name.as_deref().unwrap_or_default()).await
            }
        }
    };
    let secret = wait::within(options.timeout, fetch).await?;
    if let Some(folder) = &options.out_dir {
        return export_all(&secret, folder);
    }

    let value = secret::required(&secret, &options.key)?;
    match options.context_name.as_deref().or(options.merge.then_some(secret.name())) {
        None => options.out.write(&value)?,
        Some(name) => {
            let config =
                kubeconfig::parse(&String::from_utf8_lossy(&value)).map_err(|error| error.about(&options.key))?;
            let config = kubeconfig::renamed(&config, name)?;
            match options.out.file().filter(|_| options.merge) {
                Some(path) => merge_into(path, &config)?,
                None => options.out.write(yaml::to_string(&config).as_bytes())?,
            }
        }
    }
    if let Some(path) = options.out.file() {
        tracing::info!("Wrote {} of Secret {} to {}", options.key, secret.name(), path.display());
    }
    Ok(())
}

async fn secret_of(subject: &Subject, flags: &KubeFlags) -> Result<Value> {
    let claims = subject.locate(flags).await?;
    let claim = match subject {
        Subject::Document(claim) => claim.clone(),
        Subject::Named(_) => claims.current(subject.name()).await?.ok_or_else(|| {
            let (name, namespace) = (subject.name(), &claims.namespace);
            Error::failed(format!("there is no claim {name} in namespace {namespace}; for a Secret, use --secret-ref"))
        })?,
    };
    if let Some(reason) = dead_end(&claim) {
        tracing::warn!("the credentials of {} may no longer work: {reason}", claim.name());
    }
    let name = claim.secret_name();
    if name.is_empty() {
        return Err(Error::input(format!(
            "{} names no Secret in spec.writeConnectionSecretToRef; use --secret-ref",
            claim.name()
        )));
    }
    let lagging = wait::retry(Pace::backoff().for_at_most(LAG), async || {
        let secret = found(secret::read(&claims.kube, &claims.namespace, name).await)?;
        secret
            .ok_or_else(|| Error::new(Kind::Pending, format!("Secret {name} does not exist yet; run wait-ready first")))
    });
    lagging.await
}

fn export_all(secret: &Value, folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .map_err(|error| output::cannot_write(folder, &error))?;
    let keys = secret::keys(secret);
    if keys.is_empty() || keys.iter().any(|key| Path::new(key).file_name() != Some(key.as_ref())) {
        return Err(Error::failed(format!(
            "Secret {} has no keys, or one that cannot be a file's name",
            secret.name()
        )));
    }
    keys.iter().try_for_each(|key| output::write_private(&folder.join(key), &secret::bytes(secret, key)))?;
    tracing::info!("Wrote {} of Secret {} to {}", keys.join(", "), secret.name(), folder.display());
    Ok(())
}

fn merge_into(path: &Path, config: &Value) -> Result<()> {
    // Parallel exports take turns. The lock is on the folder because the file itself gets replaced.
    let folder = File::open(output::folder_of(&output::followed(path)));
    let _lock =
        folder.and_then(|folder| folder.lock().map(|()| folder)).map_err(|error| output::cannot_write(path, &error))?;
    let existing = if path.exists() { input::read_file(path, 16 * MIB)? } else { String::new() };
    let merged = kubeconfig::parse(&existing).and_then(|existing| kubeconfig::merge(existing, config));
    output::write_private(path, yaml::to_string(&merged.map_err(|error| error.about(path.display()))?).as_bytes())
}

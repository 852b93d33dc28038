//! Which cluster is meant. Never a guess: a kubeconfig that was named and is broken is an error.

use std::path::{Path, PathBuf};

use kube::config::{Config, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Kube;
use crate::error::{Error, Result};
use crate::input::{self, MIB, Namespace};

#[derive(clap::Args)]
#[command(next_help_heading = "Kubernetes options")]
pub(crate) struct KubeFlags {
    /// The kubeconfig; otherwise KUBECONFIG, ~/.kube/config, or the pod's service account
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context, if not the current one
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The namespace, if not the context's
    #[arg(short, long, value_name = "NAME")]
    pub(crate) namespace: Option<Namespace>,
}

impl KubeFlags {
    pub(crate) async fn connect(&self) -> Result<Kube> {
        let mut config = match self.load()? {
            Some(kubeconfig) => resolve(kubeconfig, self.context.clone()).await?,
            None if self.context.is_some() => return Err(Error::input("--context needs a kubeconfig; none was found")),
            None => Config::incluster().map_err(|_| {
                Error::input("no cluster is configured; pass --kubeconfig, set KUBECONFIG, or run in a pod")
            })?,
        };
        if let Some(namespace) = &self.namespace {
            config.default_namespace = namespace.to_string();
        }
        Kube::new(config)
    }

    /// Whether the pod's service account is what [`Self::connect`] uses.
    pub(crate) fn is_in_pod(&self) -> bool {
        input::variable("KUBERNETES_SERVICE_HOST").is_some() && matches!(self.load(), Ok(None))
    }

    fn load(&self) -> Result<Option<Kubeconfig>> {
        if let Some(path) = &self.kubeconfig {
            return read(path).map(Some);
        }
        let Some(list) = input::variable("KUBECONFIG") else {
            let default = std::env::home_dir().map(|home| home.join(".kube/config"));
            return default.filter(|path| path.exists()).map(|path| read(&path)).transpose();
        };
        // Like kubectl, pass over the files in the list that do not exist.
        let paths: Vec<PathBuf> = std::env::split_paths(&list).filter(|path| path.exists()).collect();
        if paths.is_empty() {
            return Err(Error::input(format!("KUBECONFIG names {list}, which does not exist")));
        }
        let merge = |merged: Kubeconfig, path: &PathBuf| merged.merge(read(path)?).map_err(unusable);
        paths.iter().try_fold(Kubeconfig::default(), merge).map(Some)
    }
}

impl Kube {
    /// Connects with a kubeconfig that came from a Secret or a server, which gets no access to this machine.
    pub(crate) async fn from_kubeconfig(text: &str) -> Result<Self> {
        let kubeconfig = Kubeconfig::from_yaml(text).map_err(unusable)?;
        let reaches_out = kubeconfig.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).any(|user| {
            user.exec.is_some()
                || user.auth_provider.is_some()
                || user.token_file.is_some()
                || user.client_key.is_some()
        });
        if reaches_out {
            return Err(Error::input("the kubeconfig runs a program or reads a file; it must hold its credentials"));
        }
        Self::new(resolve(kubeconfig, None).await?)
    }
}

fn read(path: &Path) -> Result<Kubeconfig> {
    let size = std::fs::metadata(path).map_or(0, |found| found.len());
    let checked = input::within(usize::try_from(size).unwrap_or(usize::MAX), 16 * MIB);
    checked.and_then(|()| Kubeconfig::read_from(path).map_err(unusable)).map_err(|error| error.about(path.display()))
}

async fn resolve(kubeconfig: Kubeconfig, context: Option<String>) -> Result<Config> {
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unusable)
}

fn unusable(error: KubeconfigError) -> Error {
    let cause = match error {
        // The parser's message quotes the lines around the fault, and those hold credentials.
        KubeconfigError::Parse(fault) => match fault.location() {
            Some(place) => format!("it does not parse at line {}", place.line()),
            None => "it does not parse".to_owned(),
        },
        other => other.to_string(),
    };
    Error::input(format!("the kubeconfig cannot be used: {cause}"))
}

//! The flags that choose a Kubernetes cluster.

use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::Namespace;
use crate::clients::k8s::{Kube, KubeSource};
use crate::lease::{HintFlags, hint_flag};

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
    pub(crate) fn source(&self) -> KubeSource {
        KubeSource {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            namespace: self.namespace.clone(),
        }
    }

    /// `--kubeconfig` and `--context` as they were given, for a command that a message offers.
    pub(crate) fn login_hint(&self) -> String {
        let kubeconfig = self.kubeconfig.as_deref().map(Path::display);
        hint_flag("kubeconfig", kubeconfig) + &hint_flag("context", self.context.as_ref())
    }

    /// The flags with which another command reaches the claims in `namespace`.
    pub(crate) fn hint_flags(&self, namespace: &str) -> HintFlags {
        HintFlags {
            for_terminal: self.login_hint() + &hint_flag("namespace", Some(namespace)),
            for_release: self.login_hint(),
        }
    }

    pub(crate) async fn connect(&self, cx: &Context) -> Result<Kube> {
        self.source().connect(cx).await
    }
}

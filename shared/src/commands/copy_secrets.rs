//! `copy-secrets`.

use super::cli;
use super::flags::KubeFlags;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::{Name, Namespace, Span};
use crate::clients::k8s::secret;
use crate::cluster::secrets;

/// The options of `copy-secrets`.
#[derive(clap::Args)]
pub struct CopyOptions {
    /// The Secret with the new cluster's kubeconfig
    #[arg(long, visible_alias = "secret-ref", value_name = "NAME")]
    cluster_credentials_secret_ref: Name,
    /// The namespace on the new cluster; it is created if missing
    #[arg(long, value_name = "NAME")]
    target_namespace: Namespace,
    /// Which Secrets to copy; an empty selector is refused, since it would match them all
    #[arg(short, long, value_name = "SELECTOR")]
    label_selector: String,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Copies the matching Secrets, with their names, types, labels, annotations and data.
pub async fn copy(options: CopyOptions) -> Result<()> {
    let cx = &cli::context().with_timeout(options.timeout);
    cx.run(options.copy(cx)).await
}

impl CopyOptions {
    async fn copy(&self, cx: &Context) -> Result<()> {
        let source = self.kube.connect(cx).await?;
        let originals = secrets::matching(&source, &self.label_selector, cx)
            .await
            .map_err(|error| error.blame_input().about("--label-selector"))?;
        let credentials = &self.cluster_credentials_secret_ref;
        let target = secret::connect_through(&source, credentials, cx).await?;
        secrets::copy_to(&target, &self.target_namespace, &originals, cx).await
    }
}

//! The flags that name an OCI registry.

use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;
use crate::base::output::{log, redact};
use crate::clients::registry::RegistryAccess;
use crate::publish::{self, Destination};

const LOG_NAME: &str = "cluster-provision.log";
const LOG_LIMIT: Span = Span::seconds(60);

/// How to reach a registry.
#[derive(clap::Args)]
pub(crate) struct RegistryFlags {
    /// The docker config for the registry; otherwise the one in DOCKER_CONFIG or ~/.docker
    #[arg(long, value_name = "FILE")]
    oci_credentials: Option<PathBuf>,
    /// Speak plain HTTP to the registry
    #[arg(long)]
    plain_http: bool,
}

impl RegistryFlags {
    pub(crate) fn access(&self) -> RegistryAccess {
        RegistryAccess {
            docker_config: self.oci_credentials.clone(),
            plain_http: self.plain_http,
        }
    }
}

/// An artifact that a command adds to, if one is named.
#[derive(clap::Args)]
pub(crate) struct ArtifactFlags {
    /// The OCI artifact to add to, as registry/repository:tag; a failed push is only a warning
    #[arg(long, value_name = "REFERENCE")]
    oci_container: Option<String>,
    #[command(flatten)]
    registry: RegistryFlags,
}

impl ArtifactFlags {
    /// `None` without `--oci-container`.
    pub(crate) fn destination(&self) -> Result<Option<Destination>> {
        let name = self.oci_container.as_deref();
        name.map(|name| Destination::new(name, self.registry.access()))
            .transpose()
    }
}

/// The flags with which a provisioning command publishes its own log.
#[derive(clap::Args)]
pub(crate) struct LogUpload {
    /// Add this command's log to this OCI artifact as cluster-provision.log; a failed push is only a warning
    #[arg(long, value_name = "REFERENCE")]
    oci_container: Option<String>,
    #[command(flatten)]
    registry: RegistryFlags,
}

impl LogUpload {
    /// Pushes the log with the outcome as its last line, and passes the outcome on.
    pub(crate) async fn push_after(&self, outcome: Result<()>, cx: &Context) -> Result<()> {
        let Some(name) = &self.oci_container else {
            return outcome;
        };
        if outcome.as_ref().is_err_and(Error::is_interrupt) {
            return outcome;
        }
        let mut text = log::transcript();
        if let Err(error) = &outcome {
            text += &redact::scrub(&format!("error: {error}\n"));
        }
        let cx = cx.with_timeout(LOG_LIMIT);
        let push = async {
            let destination = Destination::new(name, self.registry.access())?;
            publish::push_text(LOG_NAME, &text, &destination, &cx).await
        };
        if let Err(error) = cx.run(push).await {
            tracing::warn!("the log was not pushed: {error}");
        }
        outcome
    }
}

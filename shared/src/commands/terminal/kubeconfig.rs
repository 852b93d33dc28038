//! `cluster-steps kubeconfig`.

use secrecy::{ExposeSecret, SecretString};

use super::providers::{Found, LOOKUP_TIMEOUT, OneCluster, TerminalProvider};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;
use crate::commands::cli;
use crate::commands::flags::Out;
use crate::lease::{Lease, State};

const EXAMPLE: &str = "Example:
  cluster-steps kubeconfig demo --out demo.kubeconfig";

/// Write the kubeconfig of a cluster that is ready.
///
/// On ROSA it logs in as a second admin user, so whoever is using the cluster keeps their password and their token.
#[derive(clap::Parser)]
#[command(name = "kubeconfig", after_help = EXAMPLE)]
pub(super) struct Args {
    #[command(flatten)]
    out: Out,
    /// Give up after this long; a new login on ROSA takes a minute or two to work
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = Span::with_unit)]
    timeout: Span,
    #[command(flatten)]
    cluster: OneCluster,
}

pub(super) async fn kubeconfig(args: Args) -> Result<()> {
    let cx = cli::context().with_timeout(args.timeout);
    args.out.check()?;
    let lookup_timeout = Span(args.timeout.0.min(LOOKUP_TIMEOUT.0));
    let found = args.cluster.find(&cx.with_timeout(lookup_timeout)).await?;
    let flags = args.cluster.providers.hint_flags();
    let config = match found {
        Found::Claim(provider, lease) => fetch(&*provider, &lease, &flags, &cx).await?,
        Found::Rosa(provider, lease) => fetch(&*provider, &lease, &flags, &cx).await?,
    };
    args.out
        .write_in_time(config.expose_secret().into(), &cx)
        .await?;
    if let Some(path) = args.out.file() {
        tracing::info!(
            "Wrote the kubeconfig of {} to {}",
            args.cluster.name,
            path.display()
        );
    }
    Ok(())
}

async fn fetch<P: TerminalProvider>(
    provider: &P,
    lease: &Lease<P::Details>,
    hint_flags: &str,
    cx: &Context,
) -> Result<SecretString> {
    let Lease { name, state, .. } = lease;
    if *state != State::Ready {
        return Err(Error::failed(format!(
            "{name} is {state}, not ready; `cluster-steps status {name}{hint_flags}` says more"
        )));
    }
    cx.run(provider.fetch_kubeconfig(lease, cx)).await
}

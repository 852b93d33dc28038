//! `cluster-steps release`.

use super::providers::{Found, LOOKUP_TIMEOUT, Lookup, OneCluster};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::Span;
use crate::commands::cli;
use crate::lease::{Asker, Engine, OnFailure, Provider, ReleaseReport, ReleaseRequest, Selector};
use crate::providers::claim::forgive_retried_attempts;
use crate::providers::rosa::Rosa;

const EXAMPLE: &str = "Example:
  cluster-steps release demo";

/// Give a cluster back, whoever owns it. This also ends a hold on it.
///
/// A claim is torn down by OpenShift CI, so the command only asks for that. On ROSA it stays to remove what the
/// cluster leaves, or has left, as rosa-delete does. A name of which there is no trace is not an error.
#[derive(clap::Parser)]
#[command(name = "release", after_help = EXAMPLE)]
pub(super) struct Args {
    /// Wait until the cluster is gone
    #[arg(long)]
    wait: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::with_unit)]
    timeout: Span,
    #[command(flatten)]
    cluster: OneCluster,
}

pub(super) async fn release(args: Args) -> Result<()> {
    let cx = cli::context();
    let lookup_timeout = Span(args.timeout.0.min(LOOKUP_TIMEOUT.0));
    match args
        .cluster
        .look_up(&cx.with_timeout(lookup_timeout))
        .await?
    {
        Lookup::Found(Found::Claim(provider, _)) => {
            let which = Selector::Name(args.cluster.name.to_string());
            let request = ReleaseRequest {
                which,
                finishes: args.wait,
                timeout: args.timeout,
            };
            let mut report = release_now(&*provider, &request, &cx).await?;
            forgive_retried_attempts(&mut report);
            report.check_clusters()
        }
        Lookup::Found(Found::Rosa(mut provider, lease)) => {
            if args.wait {
                provider.wait_for_uninstalls();
            }
            release_on_rosa(&provider, Selector::of(&lease), &args, &cx).await
        }
        Lookup::Absent(searched) => {
            if let Some(provider) = &searched.rosa {
                let which = Selector::Name(args.cluster.name.to_string());
                release_on_rosa(provider, which, &args, &cx).await?;
                if provider.has_found_remains() {
                    return Ok(());
                }
            }
            let finding = args.cluster.no_such_cluster(&searched, &cx).await;
            tracing::info!("Nothing to release: {finding}");
            Ok(())
        }
    }
}

async fn release_on_rosa(
    provider: &Rosa,
    which: Selector,
    args: &Args,
    cx: &Context,
) -> Result<()> {
    let request = ReleaseRequest {
        which,
        finishes: true,
        timeout: args.timeout,
    };
    let report = release_now(provider, &request, cx).await?;
    report.check_clusters()?;
    let how_to_finish = format!(
        "To finish: {}",
        provider.release_command(&args.cluster.name)
    );
    report
        .check_leftovers()
        .map_err(|error| error.with_line(how_to_finish))
}

async fn release_now<P: Provider>(
    provider: &P,
    request: &ReleaseRequest,
    cx: &Context,
) -> Result<ReleaseReport<P::Details>> {
    let engine = Engine::new(provider, Asker::Person, OnFailure::AskForRelease, cx);
    engine.release(request, async { Ok(()) }, cx).await
}

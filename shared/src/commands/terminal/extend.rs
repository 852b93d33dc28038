//! `cluster-steps extend`.

use jiff::Timestamp;

use super::list::relative;
use super::providers::{Found, LOOKUP_TIMEOUT, OneCluster};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;
use crate::commands::cli;
use crate::lease::{Expiry, Lease, Provider, Selector, expiry_after};

const EXAMPLE: &str = "Example:
  cluster-steps extend demo --ttl 2h";

/// Record until when a cluster is wanted. A sweep leaves it alone until then, and a hold lasts until then.
///
/// The new expiry may also be earlier than the old one. OpenShift CI ends a claim's cluster about two hours after its
/// install, whatever is recorded.
#[derive(clap::Parser)]
#[command(name = "extend", after_help = EXAMPLE)]
pub(super) struct Args {
    /// How long the cluster is wanted, counted from now
    #[arg(long, value_name = "DURATION", value_parser = Span::with_unit)]
    ttl: Span,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = Span::with_unit)]
    timeout: Span,
    #[command(flatten)]
    cluster: OneCluster,
}

pub(super) async fn extend(args: Args) -> Result<()> {
    let cx = cli::context().with_timeout(args.timeout);
    let lookup_timeout = Span(args.timeout.0.min(LOOKUP_TIMEOUT.0));
    match args.cluster.find(&cx.with_timeout(lookup_timeout)).await? {
        Found::Claim(provider, lease) => cx.run(set_ttl(&*provider, &lease, args.ttl, &cx)).await,
        Found::Rosa(provider, lease) => cx.run(set_ttl(&*provider, &lease, args.ttl, &cx)).await,
    }
}

async fn set_ttl<P: Provider>(
    provider: &P,
    lease: &Lease<P::Details>,
    ttl: Span,
    cx: &Context,
) -> Result<()> {
    let Lease { name, state, .. } = lease;
    if !state.is_held() {
        return Err(Error::failed(format!(
            "{name} is {state}, so it cannot be kept any longer"
        )));
    }
    let wanted = expiry_after(ttl);
    provider
        .set_expiry(lease, Expiry::Exactly(wanted), cx)
        .await?;

    let Some(lease) = provider.find(&Selector::of(lease), cx).await?.pop() else {
        return Err(Error::failed(format!("{name} has just gone")));
    };
    let end = lease.end().unwrap_or(wanted);
    let until = format!("{end:.0} ({})", relative(end, Timestamp::now()));
    if lease.is_cut_short() {
        tracing::warn!(
            "{name} lasts only until {until}: its provider ends it then, whatever is recorded"
        );
    } else {
        tracing::info!("{name} is kept until {until}");
    }
    Ok(())
}

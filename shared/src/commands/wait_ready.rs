//! `wait-ready`: waits for a claim that another command made. What a failure or a signal does to the claim is decided
//! in `lease/policy.rs`.

use super::cli;
use super::flags::claim_input::{ClaimInput, GivenClaim, connect_despite_signal, read_then_start};
use super::flags::{ClaimWait, KubeFlags};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::Span;
use crate::lease::{Asker, Engine, OnFailure, Selector};
use crate::providers::claim::ClaimProvider;

const DEFAULT_TIMEOUT: Span = Span::seconds(2 * 3600);

/// The options of `wait-ready`.
#[derive(clap::Args)]
pub struct ReadyOptions {
    #[command(flatten)]
    input: ClaimInput,
    /// Give up after this long; 2h unless given
    #[arg(long, value_name = "DURATION", value_parser = Span::positive)]
    timeout: Option<Span>,
    #[command(flatten)]
    waiting: ClaimWait,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Waits until a claim's cluster is usable, and writes the claim out.
pub async fn wait_ready(options: ReadyOptions) -> Result<()> {
    let cx = cli::context();
    let read = async |cx: &Context| options.input.read(cx).await;
    let (given, cx) = read_then_start(options.timeout, DEFAULT_TIMEOUT, read, &cx).await?;

    // From here on there is a claim to give back, whatever goes wrong.
    let _cleanup = cx.signals().allow_cleanup();
    let connect = async |cx: &Context| given.connect(&options.kube, cx).await;
    let claims = match options.waiting.on_failure() {
        OnFailure::Keep => cx.run(connect(&cx)).await?,
        _ => connect_despite_signal(connect, &cx).await?,
    };
    let hint_flags = options.kube.hint_flags(&claims.namespace);
    let provider = ClaimProvider::new(claims, options.waiting.goal());
    let engine = Engine::new(&provider, Asker::Person, options.waiting.on_failure(), &cx)
        .with_hint_flags(hint_flags);
    let outcome = take_over_and_wait(&options.waiting, &engine, &given, &cx).await;
    engine.end(outcome, &cx).await
}

async fn take_over_and_wait(
    waiting: &ClaimWait,
    engine: &Engine<'_, ClaimProvider>,
    given: &GivenClaim,
    cx: &Context,
) -> Result<()> {
    let which = given.selector(Selector::CurrentAttempt);
    engine.take_over(&which);
    waiting.check()?;
    waiting.record_identity(engine.provider(), given.name())?;

    let Some(lease) = engine.find_taken_over(&which, cx).await? else {
        let claims = &engine.provider().claims;
        let reason = match which {
            Selector::Id { .. } => "it was deleted".to_owned(),
            _ => format!("it does not exist in namespace {}", claims.namespace),
        };
        return Err(claims.cannot_become_ready(given.name(), &reason));
    };
    if lease.name != given.name() {
        tracing::info!("{} was followed by {}", given.name(), lease.name);
        waiting.record_identity(engine.provider(), &lease.name)?;
    }
    waiting.run(engine, lease, cx).await
}

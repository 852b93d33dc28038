//! `create-claim`: however often it runs, one live claim. What a failure or a signal does to the claim is decided in
//! `lease/policy.rs`.

use std::path::PathBuf;

use super::cli;
use super::flags::claim_input::{connect_for, read_document, read_then_start};
use super::flags::{ClaimWait, KubeFlags};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{Span, Uid};
use crate::lease::Engine;
use crate::providers::claim::{ClaimProvider, Request};

const CREATE_TIMEOUT: Span = Span::seconds(2 * 60);
const WAIT_TIMEOUT: Span = Span::seconds(2 * 3600);

/// The options of `create-claim`.
#[derive(clap::Args)]
pub struct CreateOptions {
    /// Read the claim from this file instead of stdin
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,
    /// Have the API server check the claim, and store nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Label the claim with the PipelineRun's UID, by which release-claim can find it
    #[arg(long, value_name = "UID")]
    run_uid: Option<Uid>,
    /// Record that the cluster is wanted for this long once it is usable; after that a sweep may take it
    #[arg(long, value_name = "DURATION", value_parser = Span::with_unit)]
    ttl: Option<Span>,
    /// Go on as wait-ready does, so that no signal can fall between the two
    #[arg(long)]
    wait: bool,
    /// Give up after this long: 2m, or 2h with --wait
    #[arg(long, value_name = "DURATION", value_parser = Span::positive)]
    timeout: Option<Span>,
    #[command(flatten)]
    waiting: ClaimWait,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Creates or adopts a claim, and writes it out as the API server has it.
pub async fn create(options: CreateOptions) -> Result<()> {
    let cx = cli::context();
    options.waiting.check()?;
    if !options.wait && options.waiting.needs_a_wait() {
        return Err(Error::input(
            "--for, --fail-on and --wait-for-operators need --wait",
        ));
    }
    let default_timeout = if options.wait {
        WAIT_TIMEOUT
    } else {
        CREATE_TIMEOUT
    };
    let read = async |cx: &Context| read_document(options.filename.as_deref(), cx).await;
    let (document, cx) = read_then_start(options.timeout, default_timeout, read, &cx).await?;

    let request = Request {
        document,
        run_uid: options.run_uid.clone(),
        ttl: options.ttl,
        is_kept_on_purpose: options.waiting.keep_on_failure,
        is_dry_run: options.dry_run,
    };
    request.log();
    let claims = cx
        .run(connect_for(&request.document, &options.kube, &cx))
        .await?;
    let hint_flags = options.kube.hint_flags(&claims.namespace);
    let provider = ClaimProvider::new(claims, options.waiting.goal());
    let engine = Engine::new(
        &provider,
        request.asker(),
        options.waiting.on_failure(),
        &cx,
    )
    .with_hint_flags(hint_flags);
    let outcome = acquire_and_print(&options, &engine, &request, &cx).await;
    engine.end(outcome, &cx).await
}

async fn acquire_and_print(
    options: &CreateOptions,
    engine: &Engine<'_, ClaimProvider>,
    request: &Request,
    cx: &Context,
) -> Result<()> {
    let lease = engine.acquire(request, cx).await?;
    if !options.dry_run {
        options
            .waiting
            .record_identity(engine.provider(), &lease.name)?;
    }
    if options.wait {
        options.waiting.run(engine, lease, cx).await
    } else {
        options.waiting.print(&lease, cx).await
    }
}

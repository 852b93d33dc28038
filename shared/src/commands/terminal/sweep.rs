//! `cluster-steps sweep`.

use futures::{StreamExt, stream};

use super::providers::{LOOKUP_TIMEOUT, ProviderFlags, Survey, TerminalProvider};
use crate::base::context::Context;
use crate::base::error::{Error, Result, combine};
use crate::base::input::Span;
use crate::cluster::known_runs::KnownRuns;
use crate::commands::cli;
use crate::commands::flags::sweep::{PlanRow, SweepFlags};
use crate::commands::rosa_sweep;
use crate::lease::{Provider, Selector, SweepRules, SweepVerdict};
use crate::providers::claim::{ClaimLease, ClaimProvider};
use crate::providers::rosa::{self, Rosa};

/// Several, so that a claim that stalls does not hold up the others.
const RELEASES_AT_ONCE: usize = 8;

const EXAMPLE: &str = "Example:
  cluster-steps sweep --credentials credentials.json --delete";

/// Give back the claims and the ROSA clusters whose expiry has passed, and remove what deleted clusters left.
///
/// It prints its plan, with a reason on each line, and acts only with --delete. What has an expiry still ahead always
/// stays. On ROSA it does what rosa-sweep does.
#[derive(clap::Parser)]
#[command(name = "sweep", after_help = EXAMPLE)]
pub(super) struct Args {
    #[command(flatten)]
    sweep: SweepFlags,
    #[command(flatten)]
    providers: ProviderFlags,
}

pub(super) async fn sweep(args: Args) -> Result<()> {
    let flags = &args.sweep;
    let cx = cli::context().with_timeout(flags.timeout);
    let rules = flags.rules();
    let lookup_timeout = Span(flags.timeout.0.min(LOOKUP_TIMEOUT.0));
    let survey = args
        .providers
        .survey(&Selector::All, &cx.with_timeout(lookup_timeout))
        .await;
    survey.check_not_all_skipped()?;
    let Survey {
        claims,
        rosa,
        mut failures,
    } = survey;
    let account = rosa.as_ref().map(|looked| looked.provider.account());
    let mut inventory = None;
    if let Some(account) = account {
        match rosa_sweep::take_inventory(account, &cx).await {
            Ok(taken) => inventory = Some(taken),
            Err(error) => failures.push(error.about(Rosa::NAME)),
        }
    }
    let runs = cx.run(flags.known_runs(&args.providers.kube, &cx)).await?;

    let claim_plan = claims
        .as_ref()
        .map(|looked| plan_claims(&looked.leases, rules, &runs))
        .unwrap_or_default();
    let rosa_plan = inventory
        .map(|inventory| inventory.plan(rules, &runs))
        .unwrap_or_default();
    let mut rows: Vec<PlanRow> = claim_plan.iter().map(claim_row).collect();
    rows.extend(rosa_sweep::rows(&rosa_plan));
    flags.print_plan(&rows)?;
    if !flags.delete {
        rosa_sweep::say_what_delete_would_do(&rows);
        return combine(failures);
    }

    // Both at once, so that a provider that stalls does not use up the other's time.
    let on_claims = async {
        match &claims {
            Some(looked) => release_claims(&looked.provider, &claim_plan, &cx).await,
            None => Vec::new(),
        }
    };
    let on_rosa = async {
        let account = account.filter(|_| !rosa_plan.is_empty())?;
        rosa::sweep::carry_out(account, &rosa_plan, &cx).await.err()
    };
    let (claim_failures, rosa_failure) = tokio::join!(on_claims, on_rosa);
    failures.extend(claim_failures);
    failures.extend(rosa_failure);
    combine(failures)
}

struct Planned<'a> {
    lease: &'a ClaimLease,
    verdict: SweepVerdict,
}

fn plan_claims<'a>(
    leases: &'a [ClaimLease],
    rules: SweepRules,
    runs: &KnownRuns,
) -> Vec<Planned<'a>> {
    let plan = |lease: &'a ClaimLease| {
        let verdict = rules.judge(
            lease,
            runs.state_of(&lease.owner),
            lease.details.is_kept_on_purpose(),
        );
        Planned { lease, verdict }
    };
    leases
        .iter()
        .filter(|lease| lease.state.is_held())
        .map(plan)
        .collect()
}

fn claim_row(planned: &Planned<'_>) -> PlanRow {
    let (action, reason) = match &planned.verdict {
        SweepVerdict::Release(reason) => ("delete", reason),
        SweepVerdict::Keep(reason) => ("keep", reason),
    };
    PlanRow {
        action,
        kind: ClaimProvider::NAME,
        name: planned.lease.name.clone(),
        reason: reason.clone(),
    }
}

/// Goes on past a failure, and returns them all.
async fn release_claims(
    provider: &ClaimProvider,
    plan: &[Planned<'_>],
    cx: &Context,
) -> Vec<Error> {
    let releases = plan
        .iter()
        .filter(|planned| matches!(planned.verdict, SweepVerdict::Release(_)))
        .map(|Planned { lease, .. }| async move {
            let outcome = cx.run(release_unless_extended(provider, lease, cx)).await;
            outcome.map_err(|error| error.about(&lease.name))
        });
    let outcomes: Vec<_> = stream::iter(releases)
        .buffer_unordered(RELEASES_AT_ONCE)
        .collect()
        .await;
    outcomes.into_iter().filter_map(Result::err).collect()
}

/// Someone may have extended it since it was listed.
async fn release_unless_extended(
    provider: &ClaimProvider,
    listed: &ClaimLease,
    cx: &Context,
) -> Result<()> {
    let Some(lease) = provider.find(&Selector::of(listed), cx).await?.pop() else {
        return Ok(());
    };
    if lease.expires != listed.expires {
        tracing::info!("{} stays: its expiry has just been changed", lease.name);
        return Ok(());
    }
    provider.request_release(&lease, cx).await
}

//! `rosa-sweep`: prints a plan for what has outlived its run, and carries it out.

use super::cli;
use super::flags::KubeFlags;
use super::flags::account::AccountFlags;
use super::flags::sweep::{PlanRow, SweepFlags};
use super::results::Results;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::providers::rosa::Account;
use crate::providers::rosa::sweep::{self, Action, Inventory, Line};

/// The options of `rosa-sweep`.
#[derive(clap::Args)]
pub struct SweepOptions {
    #[command(flatten)]
    sweep: SweepFlags,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    account: AccountFlags,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Prints what has outlived its run, and deletes it if asked to.
pub async fn sweep(options: SweepOptions) -> Result<()> {
    let flags = &options.sweep;
    let cx = cli::context().with_timeout(flags.timeout);
    options.results.prepare(&[])?;
    if !flags.has_criterion() {
        return Err(Error::input(
            "say what has outlived its run: pass --older-than, --ended-runs or both",
        ));
    }
    let rules = flags.rules();
    let account = cx.run(options.account.open(&cx)).await?;
    let inventory = take_inventory(&account, &cx).await?;
    let runs = cx.run(flags.known_runs(&options.kube, &cx)).await?;
    let plan = inventory.plan(rules, &runs);
    let rows = rows(&plan);
    flags.print_plan(&rows)?;

    if flags.delete {
        return sweep::carry_out(&account, &plan, &cx).await;
    }
    say_what_delete_would_do(&rows);
    Ok(())
}

pub(super) fn say_what_delete_would_do(rows: &[PlanRow]) {
    match rows.iter().filter(|row| row.action == "delete").count() {
        0 => tracing::info!("Nothing to delete"),
        count => tracing::info!("{count} to delete; pass --delete to do it"),
    }
}

pub(super) async fn take_inventory(account: &Account, cx: &Context) -> Result<Inventory> {
    let inventory = cx.run(sweep::take_inventory(account, cx)).await;
    inventory.map_err(|error| error.with_line("A listing is incomplete, so nothing was deleted."))
}

pub(super) fn rows(plan: &[Line]) -> Vec<PlanRow> {
    let row = |line: &Line| PlanRow {
        action: match line.action {
            Action::Delete(_) => "delete",
            Action::Keep | Action::KeepUnchecked => "keep",
            Action::Report => "report",
        },
        kind: line.kind,
        name: line.name.clone(),
        reason: line.reason.clone(),
    };
    plan.iter().map(row).collect()
}

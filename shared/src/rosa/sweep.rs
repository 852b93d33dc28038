//! `rosa-sweep`: the backstop for runs that had no chance to clean up.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::cloud::{Cloud, CloudFlags};
use super::records::OwnOidc;
use super::removal::Removal;
use super::sweep_plan::{Action, Inventory, Line};
use crate::error::{Error, Result};
use crate::input::Span;
use crate::json::Fields;
use crate::output::results::Results;
use crate::output::{self, redact};
use crate::wait::Deadline;

/// Most of a removal is waiting for the uninstall.
const AT_ONCE: usize = 16;

/// The options of `rosa-sweep`.
#[derive(clap::Args)]
pub struct SweepOptions {
    /// The age past which no run can still be using a cluster
    #[arg(long, value_name = "DURATION")]
    older_than: Span,
    /// Carry the plan out; otherwise it is only printed
    #[arg(long)]
    delete: bool,
    /// Print the plan as JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    cloud: CloudFlags,
}

/// Prints what has outlived its run, and deletes it if asked to.
pub async fn sweep(options: SweepOptions) -> Result<()> {
    options.results.prepare(&[])?;
    let (cloud, deadline) = (Cloud::new(&options.cloud)?, Deadline::after(options.timeout));
    let inventory = deadline
        .run(take_inventory(&cloud))
        .await
        .map_err(|error| error.then("A listing is incomplete, so nothing was deleted."))?;
    let plan = inventory.plan(jiff::Timestamp::now(), options.older_than);
    output::print(if options.json { as_json(&plan) } else { as_table(&plan) }.as_bytes())?;

    let targets: Vec<_> = plan
        .iter()
        .filter_map(|line| if let Action::Delete(target) = &line.action { Some(target) } else { None })
        .collect();
    if !options.delete {
        tracing::info!("{} to delete; pass --delete to do it", targets.len());
        return Ok(());
    }
    let removals = stream::iter(&targets).map(async |target| {
        let mut removal = Removal::new(&cloud);
        removal.run(target).await.and_then(|()| removal.outcome()).err()
    });
    let failures: Vec<Error> = deadline
        .run(async { Ok(removals.buffer_unordered(AT_ONCE).filter_map(async |failure| failure).collect().await) })
        .await?;
    if failures.is_empty() {
        tracing::info!("The sweep is done: {} deleted", targets.len());
        return Ok(());
    }
    let headline = Error::failed(format!("{} of {} could not be fully deleted", failures.len(), targets.len()));
    Err(failures.into_iter().fold(headline, Error::then))
}

async fn take_inventory(cloud: &Cloud) -> Result<Inventory> {
    // Clusters come last: whatever was listed before them and has a cluster will be seen to have it.
    Ok(Inventory {
        account: cloud.caller().await?.account.clone(),
        organization: cloud.organization().await?.into(),
        region: cloud.aws.region.clone(),
        shared_config_id: cloud.credentials.shared_oidc_config(),
        config_ids: cloud
            .ocm
            .list("/oidc_configs", &[])
            .await?
            .iter()
            .map(|config| config.text("/id").into())
            .collect(),
        own: cloud.aws.providers().await?.iter().filter_map(OwnOidc::of).collect(),
        subnets: cloud.aws.subnets(&[]).await?,
        balancers: cloud.aws.load_balancers().await?,
        clusters: cloud.clusters("").await?,
    })
}

fn cells(line: &Line) -> [&str; 4] {
    let action = match line.action {
        Action::Delete(_) => "delete",
        Action::Keep => "keep",
        Action::Report => "report",
    };
    [action, line.kind, &line.name, &line.reason]
}

fn as_json(plan: &[Line]) -> String {
    let object = |[action, kind, name, reason]: [&str; 4]| json!({"action": action, "kind": kind, "name": name, "reason": reason});
    format!("{:#}\n", plan.iter().map(cells).map(object).collect::<Value>())
}

fn as_table(plan: &[Line]) -> String {
    let rows: Vec<[&str; 4]> =
        [["ACTION", "KIND", "NAME", "REASON"]].into_iter().chain(plan.iter().map(cells)).collect();
    let [kinds, names] =
        [1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or_default().min(60));
    rows.iter()
        .map(|[action, kind, name, reason]| {
            redact::scrub(&format!("{action:6}  {kind:kinds$}  {name:names$}  {reason}\n"))
        })
        .collect()
}

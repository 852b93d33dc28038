//! `cluster-steps list`.

use jiff::Timestamp;
use serde::Serialize;

use super::providers::{Looked, ProviderFlags, Survey, TerminalProvider};
use crate::base::error::{Error, Result, combine};
use crate::base::input::Span;
use crate::base::output::{self, table};
use crate::commands::cli;
use crate::lease::{Owner, Selector, State};

const EXAMPLE: &str = "Example:
  cluster-steps list --credentials credentials.json";

/// List the claims of the namespace and the ROSA clusters of the AWS account.
///
/// A provider without credentials is skipped. If one fails, the other's rows are still printed and the exit code is
/// not 0. EXPIRES is the recorded expiry or the provider's own limit, whichever comes first.
#[derive(clap::Parser)]
#[command(name = "list", after_help = EXAMPLE)]
pub(super) struct Args {
    /// Print an array of objects with name, provider, state, owner, run, created and expires
    #[arg(long)]
    json: bool,
    /// Give up on a provider after this long
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = Span::with_unit)]
    timeout: Span,
    #[command(flatten)]
    providers: ProviderFlags,
}

#[derive(Serialize)]
struct Row {
    name: String,
    provider: &'static str,
    state: String,
    /// A run's UID, or a person's identity.
    owner: Option<String>,
    /// The name of the run, if a run is the owner.
    run: Option<String>,
    created: Option<Timestamp>,
    expires: Option<Timestamp>,
}

pub(super) async fn list(args: Args) -> Result<()> {
    let cx = cli::context().with_timeout(args.timeout);
    let survey = args.providers.survey(&Selector::All, &cx).await;
    let rows = rows(&survey);
    let text = if args.json {
        serde_json::to_string_pretty(&rows).map_err(Error::failed)? + "\n"
    } else {
        as_table(rows, Timestamp::now())
    };
    output::print(text.as_bytes())?;
    combine(survey.failures)
}

fn rows(survey: &Survey) -> Vec<Row> {
    let claims = survey.claims.iter().flat_map(rows_of);
    claims.chain(survey.rosa.iter().flat_map(rows_of)).collect()
}

fn rows_of<P: TerminalProvider>(looked: &Looked<P>) -> Vec<Row> {
    let mut rows = Vec::new();
    for lease in looked
        .leases
        .iter()
        .filter(|lease| lease.state != State::Released)
    {
        let (owner, run) = match &lease.owner {
            Owner::Run(run) => (Some(run.uid.clone()), run.name.clone()),
            Owner::Person(identity) => (Some(identity.clone()), None),
            Owner::Unknown => (None, None),
        };
        rows.push(Row {
            name: lease.name.clone(),
            provider: P::NAME,
            state: lease.state.to_string(),
            owner,
            run,
            created: lease.created,
            expires: lease.end(),
        });
    }
    rows
}

fn as_table(rows: Vec<Row>, now: Timestamp) -> String {
    let time = |time: Option<Timestamp>| time.map_or("-".into(), |time| relative(time, now));
    let cells = |row: Row| {
        let owner = row.run.or(row.owner).unwrap_or("-".into());
        [
            row.name,
            row.provider.into(),
            row.state,
            owner,
            time(row.created),
            time(row.expires),
        ]
    };
    table::render(
        ["NAME", "PROVIDER", "STATE", "OWNER", "CREATED", "EXPIRES"],
        rows.into_iter().map(cells),
    )
}

/// Like "in 1h20m" or "45s ago", rounded down.
pub(super) fn relative(time: Timestamp, now: Timestamp) -> String {
    let seconds = now.duration_until(time).as_secs().unsigned_abs();
    let span = Span::seconds(if seconds < 60 {
        seconds
    } else {
        seconds / 60 * 60
    });
    if time > now {
        format!("in {span}")
    } else {
        format!("{span} ago")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_shown_from_now_and_never_promises_more_than_there_is() {
        let shown = |second| {
            relative(
                Timestamp::from_second(second).unwrap(),
                Timestamp::UNIX_EPOCH,
            )
        };
        assert_eq!(
            [4859, 45, -7200].map(shown),
            ["in 1h20m", "in 45s", "2h ago"]
        );
    }
}

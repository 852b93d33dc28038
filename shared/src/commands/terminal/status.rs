//! `cluster-steps status`.

use serde_json::json;

use super::list::style_of;
use super::row::Row;
use super::scope::OneCluster;
use super::times;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::Span;
use crate::base::output::{self, one_line};
use crate::lease::{Lease, Owner, Run, State};
use crate::workflows::manage::{self, Summary};

const EXAMPLE: &str = "Example:
  cluster-steps status demo";

/// Show one cluster: its state, what it waits for, its URLs, and what to do next.
#[derive(clap::Parser)]
#[command(name = "status", after_help = EXAMPLE)]
pub(super) struct Args {
    /// Print one object, as `list --json` has it, with its reason and its urls too
    #[arg(long)]
    json: bool,
    /// Give up on a provider after this long
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = Span::with_unit)]
    timeout: Span,
    #[command(flatten)]
    cluster: OneCluster,
}

pub(super) async fn status(args: Args, cx: Context) -> Result<()> {
    let cx = cx.with_timeout(args.timeout);
    let (name, scope) = args.cluster.resolve()?;
    let found = manage::status(&scope, &name, &cx).await?;
    if args.json {
        show_json(&found.seen)?;
    } else {
        show(&found.seen, &args.cluster.typed_flags())?;
    }
    found.outcome
}

fn show_json(cluster: &Summary) -> Result<()> {
    let mut object = json!(Row::of(cluster));
    object["reason"] = json!(cluster.lease.reason);
    let links = cluster.lease.facts.links.iter();
    object["urls"] = links
        .map(|(label, url)| (label.to_lowercase(), json!(url)))
        .collect();
    output::print(format!("{object:#}\n").as_bytes())
}

fn show(cluster: &Summary, flags: &str) -> Result<()> {
    let lease = &cluster.lease;
    let created = lease.created.map(|time| times::in_full(time, lease.seen));
    let facts = [
        ("Name", Some(lease.name.clone())),
        ("Provider", Some(cluster.provider.as_str().into())),
        ("State", Some(lease.state.to_string())),
        ("Why", lease.reason.clone()),
        ("Version", lease.facts.version.clone()),
        ("Nodes", lease.facts.nodes.map(|count| count.to_string())),
        ("Owner", Some(owner(&lease.record.owner))),
        ("Created", created),
        ("Expires", lease.state.is_held().then(|| expiry(lease))),
    ];
    let known = facts
        .into_iter()
        .filter_map(|(label, value)| Some((label, value?)));

    let mut text = String::new();
    for (label, value) in known.chain(lease.facts.links.clone()) {
        let mut value = one_line(&value, 1000);
        if label == "State" {
            value = style_of(lease).apply_to(value).to_string();
        }
        text += &format!("{:10}{value}\n", format!("{label}:"));
    }
    text += "\nNext:\n";
    for step in next_steps(&lease.name, lease.state, flags) {
        text += &format!("  {step}\n");
    }
    output::print(text.as_bytes())
}

fn expiry(lease: &Lease<()>) -> String {
    let time = |end| times::in_full(end, lease.seen);
    match lease.end() {
        _ if lease.ends_with_a_command() => "when the command that uses it ends".into(),
        Some(end) if lease.has_expired() => format!("{}, so a sweep may take it", time(end)),
        Some(end) if lease.facts.provider_limit == Some(end) => {
            format!("{}, when its provider ends it", time(end))
        }
        Some(end) => time(end),
        None => "not recorded".into(),
    }
}

fn owner(owner: &Owner) -> String {
    match owner {
        Owner::Run(Run {
            name: Some(name),
            uid,
            ..
        }) => format!("the run {name} ({uid})"),
        Owner::Unknown => "not recorded".into(),
        other => other.to_string(),
    }
}

fn next_steps(name: &str, state: State, flags: &str) -> Vec<String> {
    let release = format!("cluster-steps release {name}{flags}");
    match state {
        State::Provisioning => vec!["Wait for the install, or give up on it:".into(), release],
        State::Ready => vec![
            format!("cluster-steps shell {name}{flags}"),
            format!("cluster-steps extend {name} --ttl TIME_FROM_NOW{flags}"),
            release,
        ],
        State::Failed => vec![
            "It will not become usable. When you have looked into it:".into(),
            release,
        ],
        State::Releasing => vec![
            "It is on its way out. To wait for that and remove what it leaves:".into(),
            format!("cluster-steps release {name} --wait{flags}"),
        ],
        State::Released => vec!["Nothing: the cluster is gone.".into()],
    }
}

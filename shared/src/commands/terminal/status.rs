//! `cluster-steps status`.

use jiff::Timestamp;

use super::list::relative;
use super::providers::{Found, Lookup, OneCluster, TerminalProvider};
use crate::base::context::Context;
use crate::base::error::{Error, Result, combine};
use crate::base::input::Span;
use crate::base::output::{self, one_line};
use crate::commands::cli;
use crate::lease::{Lease, Owner, Run, State};

const EXAMPLE: &str = "Example:
  cluster-steps status demo";

/// Show one cluster: its state, what it waits for, its URLs, and what to do next.
#[derive(clap::Parser)]
#[command(name = "status", after_help = EXAMPLE)]
pub(super) struct Args {
    /// Give up on a provider after this long
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = Span::with_unit)]
    timeout: Span,
    #[command(flatten)]
    cluster: OneCluster,
}

pub(super) async fn status(args: Args) -> Result<()> {
    let cx = cli::context().with_timeout(args.timeout);
    let (lookup, failures) = args.cluster.look_up_partly(&cx).await?;
    let cx = cx.with_timeout(args.timeout);
    let flags = args.cluster.providers.hint_flags();
    match lookup {
        Lookup::Found(Found::Claim(provider, lease)) => {
            show(&*provider, &lease, &flags, &cx).await?
        }
        Lookup::Found(Found::Rosa(provider, lease)) => {
            show(&*provider, &lease, &flags, &cx).await?
        }
        Lookup::Absent(searched) if failures.is_empty() => {
            return Err(Error::failed(
                args.cluster.no_such_cluster(&searched, &cx).await,
            ));
        }
        Lookup::Absent(_) => {}
    }
    combine(failures)
}

async fn show<P: TerminalProvider>(
    provider: &P,
    lease: &Lease<P::Details>,
    hint_flags: &str,
    cx: &Context,
) -> Result<()> {
    let now = Timestamp::now();
    let time = |time: Timestamp| format!("{time:.0} ({})", relative(time, now));
    let mut facts = vec![
        ("Name", lease.name.clone()),
        ("Provider", P::NAME.into()),
        ("State", lease.state.to_string()),
    ];
    facts.extend(lease.reason.clone().map(|reason| ("Why", reason)));
    facts.push(("Owner", owner(&lease.owner)));
    facts.extend(lease.created.map(|created| ("Created", time(created))));
    if lease.state.is_held() {
        let expiry = match lease.end() {
            Some(end) if lease.provider_limit == Some(end) => {
                format!("{}, when its provider ends it", time(end))
            }
            Some(end) => time(end),
            None => "not recorded".into(),
        };
        facts.push(("Expires", expiry));
    }
    facts.extend(cx.run(async { Ok(provider.urls(lease, cx).await) }).await?);

    let mut text = String::new();
    for (label, value) in facts {
        text += &format!("{:10}{}\n", format!("{label}:"), one_line(&value, 1000));
    }
    text += "\nNext:\n";
    for step in next_steps(&lease.name, lease.state, hint_flags) {
        text += &format!("  {step}\n");
    }
    output::print(text.as_bytes())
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
            format!("cluster-steps kubeconfig {name} --out {name}.kubeconfig{flags}"),
            format!("cluster-steps extend {name} --ttl 1h{flags}"),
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

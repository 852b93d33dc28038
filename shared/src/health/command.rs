//! `wait-operators`, and the same wait as the last stage of provisioning.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::timeout;

use super::follow::{self, Follower};
use super::history::History;
use super::report::Report;
use super::rule::{Policy, names, node_trouble};
use super::view;
use crate::cli::signal::Cleanup;
use crate::error::{Error, Kind, Result};
use crate::input::{Name, Span};
use crate::json::Fields;
use crate::k8s::{Kube, KubeFlags, secret};
use crate::output::results::{Results, TEST_OUTPUT};
use crate::output::{self, log};
use crate::wait::Deadline;

/// For reads that only add detail to an outcome that is already known.
const GLANCE: Duration = Duration::from_secs(3);

/// The options of `wait-operators`.
#[derive(clap::Args)]
pub struct WaitOptions {
    /// How long the cluster must be healthy without a break
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    stable_for: Span,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    policy: Policy,
    /// Watch the cluster whose kubeconfig is in this Secret
    #[arg(long, value_name = "NAME")]
    secret_ref: Option<Name>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    kube: KubeFlags,
}

/// Waits until the cluster's operators have been healthy for a while, and writes the reports.
pub async fn wait(options: WaitOptions) -> Result<()> {
    let WaitOptions { policy, results, .. } = &options;
    results.prepare(&[&[TEST_OUTPUT], OperatorWait::RESULTS.as_slice()].concat())?;
    options.junit.as_deref().map_or(Ok(()), output::check_writable)?;
    check_window(options.stable_for, options.timeout)?;
    if let Some(both) = names(&policy.only).iter().find(|name| names(&policy.ignore).contains(name)) {
        return Err(Error::input(format!("{both} is in both --only and --ignore; keep it in one")));
    }

    let _cleanup = Cleanup::arm();
    let deadline = Deadline::after(options.timeout);
    let connect = async {
        let kube = options.kube.connect().await?;
        match &options.secret_ref {
            Some(name) => secret::connect_through(&kube, name).await,
            None => Ok(kube),
        }
    };
    let report = match deadline.run(connect).await {
        Ok(kube) => observe(&kube, policy, options.stable_for, deadline, results).await,
        Err(error) => Report {
            history: History::default(),
            elapsed: Duration::ZERO,
            unready_nodes: Vec::new(),
            outcome: Err(error),
        },
    };

    let written = [
        results.set(TEST_OUTPUT, &report.test_output()),
        options.junit.as_deref().map_or(Ok(()), |path| output::write_report(path, &report.junit())),
        if options.json { output::print(format!("{:#}\n", report.json()).as_bytes()) } else { Ok(()) },
    ];
    report.outcome.and(written.into_iter().collect())
}

fn check_window(window: Span, limit: Span) -> Result<()> {
    if window.0 >= limit.0 {
        return Err(Error::input(format!(
            "--stable-for {window} cannot pass within a timeout of {limit}; make it shorter"
        )));
    }
    Ok(())
}

async fn observe(kube: &Kube, policy: &Policy, window: Span, deadline: Deadline, results: &Results) -> Report {
    tracing::info!(
        "Waiting for the operators of {} to be healthy for {window} (timeout: {})",
        kube.server(),
        deadline.limit
    );
    let mut follower = Follower::new(kube, policy, window);
    log::set_status("waiting for the first answer");
    let mut outcome = deadline.run(follower.until_stable()).await;
    let elapsed = follower.started.elapsed();
    for name in follower.needlessly_ignored() {
        tracing::warn!("--ignore names {name}, but the cluster has no such operator");
    }
    let history = follower.history;
    if !history.entries.is_empty() {
        tracing::info!("{}", view::timeline(&history, elapsed));
    }

    let mut unready_nodes = Vec::new();
    match &outcome {
        Ok(()) => {
            tracing::info!("The cluster is healthy: {} after {}", history.summary(), Span::rounded(elapsed));
            outcome = record_facts(kube, results).await;
        }
        Err(error) if error.kind == Kind::TimedOut => {
            if let Ok(Ok(nodes)) = timeout(GLANCE, kube.list(&follow::nodes())).await {
                unready_nodes = nodes.items.iter().filter_map(node_trouble).collect();
            }
            let details = view::failures(&history, elapsed)
                .into_iter()
                .chain(unready_nodes.iter().map(|node| format!("  node {node}")));
            let advice = "Raise the timeout if the cluster was still making progress; gather-cluster saves its state.";
            outcome = Err(details.fold(error.clone(), Error::then).then(advice));
        }
        Err(_) => {}
    }
    Report { history, elapsed, unready_nodes, outcome }
}

async fn record_facts(kube: &Kube, results: &Results) -> Result<()> {
    let places =
        [("clusterversions", "version", "/status/history/0/version"), ("consoles", "cluster", "/status/consoleURL")];
    for (result, (plural, name, field)) in OperatorWait::RESULTS.into_iter().zip(places) {
        if results.wants(result)
            && let Ok(Ok(object)) = timeout(GLANCE, kube.get(&follow::config(plural).item(name))).await
        {
            results.set(result, object.text(field))?;
        }
    }
    Ok(())
}

/// The flags with which a provisioning command waits for the operators too.
#[derive(clap::Args)]
#[command(next_help_heading = "Operator options")]
pub(crate) struct OperatorWait {
    /// Go on to wait until the new cluster's operators are healthy
    #[arg(long)]
    pub(crate) wait_for_operators: bool,
    /// How long the operators must be healthy without a break
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    stable_for: Span,
    /// Give up on the operators after this long, counted from when the cluster is ready
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    operators_timeout: Span,
}

impl OperatorWait {
    pub(crate) const RESULTS: [&str; 2] = ["observedVersion", "consoleUrl"];

    pub(crate) fn check(&self) -> Result<()> {
        if self.wait_for_operators { check_window(self.stable_for, self.operators_timeout) } else { Ok(()) }
    }

    pub(crate) async fn run(&self, kubeconfig: &str, results: &Results) -> Result<()> {
        if !self.wait_for_operators {
            return Ok(());
        }
        // The provider made this kubeconfig, so a fault in it is not the user's input.
        let kube = Kube::from_kubeconfig(kubeconfig).await.map_err(|error| error.into_kind(Kind::Failed))?;
        observe(&kube, &Policy::default(), self.stable_for, Deadline::after(self.operators_timeout), results)
            .await
            .outcome
    }
}

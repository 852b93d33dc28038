//! The flags with which a provisioning command waits for the operators too.

use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::Span;
use crate::clients::k8s::Kube;
use crate::cluster::health::{self, Policy};
use crate::commands::results::Results;

const OBSERVED_VERSION: &str = "observedVersion";
const CONSOLE_URL: &str = "consoleUrl";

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
    pub(crate) const RESULTS: [&str; 2] = [OBSERVED_VERSION, CONSOLE_URL];

    pub(crate) fn check(&self) -> Result<()> {
        if !self.wait_for_operators {
            return Ok(());
        }
        check_window(self.stable_for, self.operators_timeout)
    }

    /// Waits under its own timeout, which takes the place of the deadline of `cx`.
    pub(crate) async fn run(
        &self,
        kubeconfig: &str,
        results: &Results,
        cx: &Context,
    ) -> Result<()> {
        if !self.wait_for_operators {
            return Ok(());
        }
        let cx = &cx.with_timeout(self.operators_timeout);
        // The provider made this kubeconfig, so a fault in it is not the user's input.
        let kube = Kube::from_kubeconfig(kubeconfig, cx)
            .await
            .map_err(|error| error.into_kind(Kind::Failed))?;
        let report =
            health::wait_until_stable(&kube, &Policy::default(), self.stable_for, cx).await;
        report.outcome?;
        write_cluster_results(&kube, results, cx).await
    }
}

pub(crate) fn check_window(window: Span, limit: Span) -> Result<()> {
    if window.0 >= limit.0 {
        return Err(Error::input(format!(
            "--stable-for {window} cannot pass within a timeout of {limit}; make it shorter"
        )));
    }
    Ok(())
}

/// Writes those of [`OperatorWait::RESULTS`] that were asked for and that the cluster tells.
pub(crate) async fn write_cluster_results(
    kube: &Kube,
    results: &Results,
    cx: &Context,
) -> Result<()> {
    if results.wants(OBSERVED_VERSION)
        && let Some(version) = health::installed_version(kube, cx).await
    {
        results.set(OBSERVED_VERSION, &version)?;
    }
    if results.wants(CONSOLE_URL)
        && let Some(url) = health::console_url(kube, cx).await
    {
        results.set(CONSOLE_URL, &url)?;
    }
    Ok(())
}

//! Keeping a failed run's cluster for a while, so that a person can look at it.

use std::convert::Infallible;
use std::time::Duration;

use crate::error::Result;
use crate::input::Span;
use crate::output::log;
use crate::wait;

const LONGEST: Span = Span(Duration::from_secs(24 * 3600));

#[derive(clap::Args)]
#[command(next_help_heading = "Debugging options")]
pub(crate) struct Hold {
    /// If the run failed, keep the cluster this long (24h at most) before the teardown; a signal ends the hold
    // A bad value is kept, not refused, since a refusal would leave the cluster running.
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| Ok::<_, Infallible>(text.parse::<Span>()))]
    hold: Option<std::result::Result<Span, String>>,
    /// The pipeline's $(tasks.status); the hold applies when it is Failed
    #[arg(long, value_name = "STATUS", default_value = "None")]
    pipeline_aggregate_status: String,
}

impl Hold {
    pub(crate) fn is_set(&self) -> bool {
        self.hold.is_some()
    }

    /// Waits out the hold, if one is due. `access` holds a command for each cluster that is worth holding.
    pub(crate) async fn wait(&self, access: &[String]) -> Result<()> {
        let span = self.hold.clone().and_then(|span| span.inspect_err(|why| tracing::warn!("no hold: {why}")).ok());
        let Some(span) = span.filter(|span| !span.0.is_zero() && !access.is_empty()) else { return Ok(()) };
        if !self.pipeline_aggregate_status.eq_ignore_ascii_case("Failed") {
            tracing::info!("No hold: the run's status is {}, not Failed", self.pipeline_aggregate_status);
            return Ok(());
        }
        let span = Span(span.0.min(LONGEST.0));
        tracing::info!(
            "The run failed, so the teardown waits {span}. Cancel this task to tear down sooner. To get in:\n  {}",
            access.join("\n  ")
        );
        log::set_status(&format!("holding the cluster for {span}"));
        match wait::within(span, std::future::pending::<Result<()>>()).await {
            Err(error) if error.is_interrupt() => Err(error),
            _ => Ok(()),
        }
    }
}

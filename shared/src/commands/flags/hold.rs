//! The flags with which a failed run keeps its cluster for a while.

use std::convert::Infallible;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::{self, Span};
use crate::base::retry::{Schedule, retry};
use crate::clients::k8s::KubeSource;
use crate::clients::k8s::runs::{self, RunKind};
use crate::lease::{Engine, Lease, Provider, Selector};

const LONGEST: Span = Span::seconds(24 * 3600);
const RUN_LOOKUP_LIMIT: Span = Span::seconds(20);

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
    /// The $(tasks.NAME.reason) of the pipeline's tasks; they show a cancelled run to an account that may not read it
    #[arg(long, value_name = "REASONS")]
    task_reasons: Option<String>,
    /// The name of the PipelineRun of --run-uid, which saves listing all runs to find it
    #[arg(long, value_name = "NAME")]
    run_name: Option<String>,
}

/// The PipelineRun that a teardown belongs to, and where to look it up.
pub(crate) struct AskingRun<'a> {
    pub(crate) uid: Option<&'a str>,
    pub(crate) kube: KubeSource,
}

impl Hold {
    pub(crate) fn run_name(&self) -> Option<&str> {
        self.run_name.as_deref()
    }

    pub(crate) fn has_run_succeeded(&self) -> bool {
        self.pipeline_aggregate_status
            .eq_ignore_ascii_case("Succeeded")
    }

    /// Waits out the hold, if one is due. `cx`'s timeout, counted afresh, applies to finding the leases only.
    pub(crate) async fn run<P: Provider>(
        &self,
        engine: &Engine<'_, P>,
        which: &Selector,
        run: AskingRun<'_>,
        how_to_get_in: impl Fn(&Lease<P::Details>) -> String,
        cx: &Context,
    ) -> Result<()> {
        let Some(length) = self.length() else {
            return Ok(());
        };
        if self.is_cancelled(&run, cx).await? {
            tracing::info!("No hold: the run was cancelled");
            return Ok(());
        }
        let cx = cx.restarted();
        let leases = cx.run(engine.find_permitted(which, &cx)).await?;
        let cx = cx.without_timeout();
        let holding = async {
            engine.hold(leases, length, how_to_get_in, &cx).await;
            Ok(())
        };
        cx.run(holding).await
    }

    fn length(&self) -> Option<Span> {
        let length = match self.hold.as_ref()? {
            Ok(length) if length.0.is_zero() => return None,
            Ok(length) => length,
            Err(fault) => {
                tracing::warn!("no hold: {fault}");
                return None;
            }
        };
        let status = &self.pipeline_aggregate_status;
        if !status.eq_ignore_ascii_case("Failed") {
            tracing::info!("No hold: the run's status is {status}, not Failed");
            return None;
        }
        Some(Span(length.0.min(LONGEST.0)))
    }

    /// Tekton's aggregate status says Failed for a cancelled run too.
    async fn is_cancelled(&self, run: &AskingRun<'_>, cx: &Context) -> Result<bool> {
        let mut reasons = self.task_reasons.iter().flat_map(|list| input::items(list));
        if reasons.any(|reason| reason == "TaskRunCancelled") {
            return Ok(true);
        }
        let Some(uid) = run.uid.filter(|_| run.kube.is_configured()) else {
            return Ok(false);
        };
        let cx = cx.with_timeout(RUN_LOOKUP_LIMIT);
        let lookup = async {
            let kube = run.kube.connect(&cx).await?;
            let name = self.run_name.as_deref();
            retry(Schedule::backoff(), async || {
                runs::list(&kube, RunKind::PipelineRun, name, &cx).await
            })
            .await
        };
        match cx.run(lookup).await {
            Ok(runs) => Ok(runs
                .iter()
                .any(|run| run.metadata.uid == uid && run.is_cancelled())),
            Err(interrupt) if interrupt.is_interrupt() => Err(interrupt),
            Err(error) => {
                tracing::warn!(
                    "cannot tell whether the run was cancelled, so the hold applies: {error}"
                );
                Ok(false)
            }
        }
    }
}

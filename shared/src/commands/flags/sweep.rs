//! What the two sweeps share: their flags, the lookup of runs, and the printed plan.

use std::str::FromStr;

use jiff::Timestamp;
use serde::Serialize;

use super::KubeFlags;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Span;
use crate::base::output::{self, table};
use crate::cluster::known_runs::KnownRuns;
use crate::lease::SweepRules;

/// A duration that remembers whether it was typed without a unit.
#[derive(Clone)]
struct AgeLimit {
    span: Span,
    bare_number: Option<String>,
}

impl FromStr for AgeLimit {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        Ok(Self {
            span: text.parse()?,
            bare_number: Span::lacks_unit(text).then(|| text.to_owned()),
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct SweepFlags {
    /// Also take what has no expiry and is older than this; choose an age past which no run can be using a cluster
    #[arg(long, value_name = "DURATION")]
    older_than: Option<AgeLimit>,
    /// Also take what has no expiry and whose Tekton run, in this Kubernetes namespace, has finished or is gone
    #[arg(long)]
    ended_runs: bool,
    /// Carry the plan out; otherwise it is only printed
    #[arg(long)]
    pub(crate) delete: bool,
    /// Print the plan as JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "60m", value_parser = Span::positive)]
    pub(crate) timeout: Span,
}

/// One line of a plan, as it is printed.
#[derive(Serialize)]
pub(crate) struct PlanRow {
    pub(crate) action: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) reason: String,
}

impl SweepFlags {
    /// Whether more than expiries is to be looked at.
    pub(crate) fn has_criterion(&self) -> bool {
        self.older_than.is_some() || self.ended_runs
    }

    /// Call it once, since it may warn. Its time is from before any listing, so a renewal meanwhile is seen as ahead.
    pub(crate) fn rules(&self) -> SweepRules {
        if let Some(AgeLimit {
            span,
            bare_number: Some(number),
        }) = &self.older_than
            && !span.0.is_zero()
        {
            tracing::warn!(
                "--older-than {number} has no unit, so it means {number} seconds; for hours write {number}h"
            );
        }
        SweepRules {
            now: Timestamp::now(),
            older_than: self.older_than.as_ref().map(|limit| limit.span),
        }
    }

    /// Call it after the clusters have been listed: a run is older than its cluster, so none can then be missed.
    pub(crate) async fn known_runs(&self, kube: &KubeFlags, cx: &Context) -> Result<KnownRuns> {
        if !self.ended_runs {
            return Ok(KnownRuns::default());
        }
        let kube = kube
            .connect(cx)
            .await
            .map_err(|error| error.about("--ended-runs"))?;
        Ok(KnownRuns::look_up(&kube, cx).await)
    }

    pub(crate) fn print_plan(&self, plan: &[PlanRow]) -> Result<()> {
        if self.json {
            let text = serde_json::to_string_pretty(plan).map_err(Error::failed)?;
            return output::print(format!("{text}\n").as_bytes());
        }
        let cells = |row: &PlanRow| {
            [
                row.action.into(),
                row.kind.into(),
                row.name.clone(),
                row.reason.clone(),
            ]
        };
        let text = table::render(["ACTION", "KIND", "NAME", "REASON"], plan.iter().map(cells));
        output::print(text.as_bytes())
    }
}

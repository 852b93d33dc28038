//! What a person sees while OLM works: a line for each change in a CI log, and a table on a terminal.

use std::collections::BTreeMap;
use std::time::Duration;

use console::style;

use super::fault::Fault;
use super::goal::{Goal, Operator};
use super::judge;
use super::objects::{Csv, Object, PlanPhase};
use super::observation::Observation;
use super::pod::Pod;
use crate::base::input::{self, Span};
use crate::base::output::{log, one_line};

const STATE_WIDTH: usize = 300;
const NAME_WIDTH: usize = 24;

/// One of the things that must happen, and how far it is.
struct Step {
    name: String,
    state: String,
    is_done: bool,
}

impl Step {
    fn done(name: &str, state: impl Into<String>) -> Self {
        Self {
            is_done: true,
            ..Self::waiting(name, state)
        }
    }

    fn waiting(name: &str, state: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            state: one_line(&state.into(), STATE_WIDTH),
            is_done: false,
        }
    }
}

struct Shown {
    state: String,
    since: Duration,
}

#[derive(Default)]
pub(super) struct Progress(BTreeMap<String, Shown>);

impl Progress {
    pub(super) fn show(
        &mut self,
        goal: &Goal,
        seen: &Observation,
        suspect: Option<&Fault>,
        now: Duration,
    ) {
        let steps = steps(goal, seen);
        let is_coloured = input::variable("NO_COLOR").is_none();
        let mut table = vec![format!("  {:NAME_WIDTH$}  SINCE  STATE", "STEP")];
        for step in &steps {
            let Step { name, state, .. } = step;
            let since = self.record(step, now);
            let mark = if step.is_done {
                style("✔").green()
            } else {
                style("…").yellow()
            };
            let mark = mark.force_styling(is_coloured);
            table.push(format!("{mark} {name:NAME_WIDTH$} {since:>6}  {state}"));
        }
        log::set_table(table);
        if let Some(fault) = suspect {
            log::set_status(&fault.message);
        } else if let Some(step) = steps.iter().rfind(|step| !step.is_done) {
            log::set_status(&format!("{}: {}", step.name, step.state));
        }
    }

    /// Logs the step if it has changed, and says since when it has been in its state.
    fn record(&mut self, step: &Step, now: Duration) -> Span {
        if let Some(shown) = self.0.get(&step.name)
            && shown.state == step.state
        {
            return Span::rounded(shown.since);
        }
        if !log::is_live() {
            tracing::info!("[{}] {}: {}", Span::rounded(now), step.name, step.state);
        }
        let shown = Shown {
            state: step.state.clone(),
            since: now,
        };
        self.0.insert(step.name.clone(), shown);
        Span::rounded(now)
    }
}

fn steps(goal: &Goal, seen: &Observation) -> Vec<Step> {
    let Some(operator) = &goal.operator else {
        return vec![catalog_step(goal, seen)];
    };
    let mut steps = vec![plan_step(goal, operator, seen)];
    steps.extend(seen.present_csvs(operator).into_iter().map(csv_step));
    let pods = seen.operator_pods(operator);
    if judge::is_up(operator, seen) {
        let state = format!("ready, must stay so for {}", Span(operator.window));
        steps.push(Step::waiting("pods", state));
    } else if pods.iter().any(|pod| !pod.is_ready()) {
        steps.push(Step::waiting("pods", with_obstacle("not ready", &pods)));
    }
    steps
}

fn with_obstacle(state: &str, pods: &[&Pod]) -> String {
    match pods.iter().find_map(|pod| pod.obstacle()) {
        Some(obstacle) => format!("{state} - {obstacle}"),
        None => state.into(),
    }
}

fn catalog_step(goal: &Goal, seen: &Observation) -> Step {
    let state = match seen.catalog(&goal.catalog) {
        None => "absent".into(),
        Some(catalog) if catalog.is_ready() => return Step::done("catalog", "ready"),
        Some(catalog) => match catalog.message() {
            Some(message) => format!("starting - {message}"),
            None => with_obstacle("starting", &seen.catalog_pods(&goal.catalog)),
        },
    };
    Step::waiting("catalog", state)
}

fn plan_step(goal: &Goal, operator: &Operator, seen: &Observation) -> Step {
    let subscription = seen.subscription(operator);
    let failure = subscription.and_then(|found| found.resolution_failure()?.message());
    let state = if let Some(plan) = seen.plan(operator) {
        match (plan.phase(), plan.message()) {
            (PlanPhase::Complete, _) => return Step::done("plan", "Complete"),
            (phase, Some(message)) => format!("{phase:?} - {message}"),
            (phase, None) => format!("{phase:?}"),
        }
    } else if seen.is_installed(operator) {
        return Step::done("plan", "Complete");
    } else if subscription.is_some_and(|found| found.is_unpacking()) {
        with_obstacle("unpacking the bundle", &seen.unpack_pods(&goal.catalog))
    } else if let Some(message) = failure {
        format!("resolving - {message}")
    } else {
        "resolving".into()
    };
    Step::waiting("plan", state)
}

fn csv_step(csv: &Csv) -> Step {
    if csv.has_succeeded() {
        return Step::done(csv.name(), "Succeeded");
    }
    let phase = csv.phase().unwrap_or("Pending");
    let requirements = csv
        .status
        .iter()
        .flat_map(|status| &status.requirement_status);
    let unmet: Vec<String> = requirements
        .filter(|requirement| requirement.status != "Present")
        .map(|unmet| {
            let message = unmet.message.as_deref().unwrap_or(&unmet.status);
            format!("{} {} ({message})", unmet.kind, unmet.name)
        })
        .collect();
    if phase == "Pending" && !unmet.is_empty() {
        return Step::waiting(csv.name(), format!("Pending - needs {}", unmet.join(", ")));
    }
    Step::waiting(csv.name(), phase)
}

//! The page that a person reads first: what was unhealthy, and what could not be gathered.

use serde_json::Value;

use crate::health::{Check, Requirement, node_trouble};
use crate::json::Fields;
use crate::k8s::Object;
use crate::output::one_line;

/// Lines per section, so that the summary stays short on a cluster where everything is broken.
const SHOWN: usize = 40;

#[derive(Default)]
struct Section {
    seen: usize,
    noted: usize,
    lines: Vec<String>,
}

impl Section {
    fn add(&mut self, line: Option<String>) {
        self.seen += 1;
        self.noted += usize::from(line.is_some());
        self.lines.extend(line.filter(|_| self.noted <= SHOWN).map(|line| one_line(&line, 300)));
    }

    fn text(&self, heading: String) -> String {
        let more = (self.noted > SHOWN).then(|| format!("and {} more", self.noted - SHOWN));
        self.lines.iter().chain(&more).fold(heading + "\n", |text, line| format!("{text}  {line}\n"))
    }
}

#[derive(Default)]
pub(super) struct Summary {
    operators: Section,
    nodes: Section,
    pods: Section,
    skipped: Section,
}

impl Summary {
    pub(super) fn observe(&mut self, kind: &str, object: &Value) {
        match kind {
            "ClusterOperator" => {
                let Check { name, state, message, passes, .. } = Check::operator(object, Requirement::Healthy);
                self.operators.add((!passes).then(|| format!("{name}: {state} {message}")));
            }
            "Node" => self.nodes.add(node_trouble(object)),
            "Pod" => self.pods.add(pod_trouble(object)),
            _ => {}
        }
    }

    pub(super) fn skip(&mut self, line: String) {
        self.skipped.add(Some(line));
    }

    pub(super) fn text(&self) -> String {
        let sections = [("operators", &self.operators), ("nodes", &self.nodes), ("pods", &self.pods)];
        let sections = sections.map(|(what, section)| match section.seen {
            0 => format!("No {what} were read\n"),
            seen => section.text(format!("Unhealthy {what}: {} of {seen}", section.noted)),
        });
        sections.concat() + &self.skipped.text(format!("Not gathered: {}", self.skipped.noted))
    }
}

pub(super) fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    pod.list("/status/initContainerStatuses").iter().chain(pod.list("/status/containerStatuses"))
}

pub(super) fn pod_trouble(pod: &Value) -> Option<String> {
    let phase = pod.text("/status/phase");
    if phase == "Succeeded" || (phase == "Running" && pod.condition("Ready").is_true()) {
        return None;
    }
    let scheduling = pod.condition("PodScheduled").message;
    let reasons = containers(pod).flat_map(|container| {
        ["/state/waiting/reason", "/state/terminated/reason"].map(|reason| container.text(reason))
    });
    let reason =
        reasons.chain([pod.text("/status/reason"), &scheduling]).find(|reason| !["", "Completed"].contains(reason));
    Some(format!("{}/{}: {phase}, {}", pod.text("/metadata/namespace"), pod.name(), reason.unwrap_or("not ready")))
}

//! The page that a person reads first: what was unhealthy, and what could not be gathered.

use super::pod::Pod;
use crate::base::output::one_line;
use crate::base::redaction::Redactor;
use crate::cluster::health::{Check, ClusterOperator, ClusterVersion, Node, Requirement};

/// So that the summary stays short on a cluster where everything is broken.
const LINES_PER_SECTION: usize = 40;
const LINE_WIDTH: usize = 300;
/// There is one rollout, and its message may list many operators.
const ROLLOUT_WIDTH: usize = 2000;

#[derive(Default)]
struct Section {
    objects: usize,
    problems: usize,
    lines: Vec<String>,
}

impl Section {
    fn add(&mut self, problem: Option<String>) {
        self.objects += 1;
        if let Some(problem) = problem {
            self.problems += 1;
            if self.lines.len() < LINES_PER_SECTION {
                self.lines.push(problem);
            }
        }
    }

    fn text(&self, heading: &str, redactor: &Redactor) -> String {
        let mut text = format!("{heading}\n");
        for line in &self.lines {
            text += &format!("  {}\n", shorten(line, LINE_WIDTH, redactor));
        }
        if self.problems > self.lines.len() {
            text += &format!("  and {} more\n", self.problems - self.lines.len());
        }
        text
    }

    fn health_text(&self, what: &str, redactor: &Redactor) -> String {
        if self.objects == 0 {
            return format!("No {what} were read\n");
        }
        let (problems, objects) = (self.problems, self.objects);
        self.text(
            &format!("Unhealthy {what}: {problems} of {objects}"),
            redactor,
        )
    }
}

#[derive(Default)]
pub(super) struct Summary {
    rollout_problem: Option<String>,
    operators: Section,
    nodes: Section,
    pods: Section,
    skipped: Section,
}

impl Summary {
    pub(super) fn add_version(&mut self, version: &ClusterVersion) {
        let check = Check::rollout(version);
        if !check.passes || check.message.is_some() {
            self.rollout_problem = Some(describe(check));
        }
    }

    pub(super) fn add_operator(&mut self, operator: &ClusterOperator) {
        let check = Check::operator(operator, Requirement::Healthy);
        self.operators.add((!check.passes).then(|| describe(check)));
    }

    pub(super) fn add_node(&mut self, node: &Node) {
        self.nodes.add(node.problem());
    }

    pub(super) fn add_pod(&mut self, pod: &Pod) {
        self.pods.add(pod.problem());
    }

    pub(super) fn add_skipped(&mut self, line: String) {
        self.skipped.add(Some(line));
    }

    /// `redactor` hides the credentials that the objects' messages may quote.
    pub(super) fn text(&self, redactor: &Redactor) -> String {
        let mut text = String::new();
        if let Some(problem) = &self.rollout_problem {
            text += &format!("{}\n", shorten(problem, ROLLOUT_WIDTH, redactor));
        }
        text += &self.operators.health_text("operators", redactor);
        text += &self.nodes.health_text("nodes", redactor);
        text += &self.pods.health_text("pods", redactor);
        let skipped = self.skipped.problems;
        text + &self
            .skipped
            .text(&format!("Not gathered: {skipped}"), redactor)
    }
}

fn shorten(text: &str, width: usize, redactor: &Redactor) -> String {
    one_line(&redactor.redact_text(text).content, width)
}

fn describe(check: Check) -> String {
    match check.message {
        Some(message) => format!("{}: {} - {message}", check.name, check.state),
        None => format!("{}: {}", check.name, check.state),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_section_is_cut_and_still_counts_everything() {
        let mut section = Section::default();
        section.add(None);
        for number in 0..45 {
            section.add(Some(format!("pod-{number}")));
        }
        let text = section.health_text("pods", &Redactor::default());
        assert!(text.starts_with("Unhealthy pods: 45 of 46\n  pod-0\n"));
        assert!(text.ends_with("  pod-39\n  and 5 more\n"));
    }

    #[test]
    fn what_was_not_read_is_not_called_healthy() {
        let text = Summary::default().text(&Redactor::default());
        assert!(text.contains("No pods were read"));
    }

    #[test]
    fn cutting_a_line_leaves_no_part_of_a_credential() {
        let redactor = Redactor::with_values(["correct-horse-battery"]).unwrap();
        let line = shorten("tried correct-horse-battery", 20, &redactor);
        assert_eq!(line, "tried [hidden]");
    }
}

//! The outcome of a wait, for machines.

use std::time::Duration;

use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::history::{Entry, History};
use crate::error::{Kind, Result};
use crate::output::{one_line, redact, results};

pub(super) struct Report {
    pub(super) history: History,
    pub(super) elapsed: Duration,
    pub(super) unready_nodes: Vec<String>,
    pub(super) outcome: Result<()>,
}

impl Report {
    fn result(&self) -> &'static str {
        match &self.outcome {
            Ok(()) => "SUCCESS",
            Err(error) if error.kind == Kind::TimedOut => "FAILURE",
            Err(_) => "ERROR",
        }
    }

    fn cause(&self) -> Option<String> {
        self.outcome.as_ref().err().map(|error| one_line(error.to_string().lines().next().unwrap_or_default(), 500))
    }

    pub(super) fn json(&self) -> Value {
        let check = |Entry { check, since }: &Entry| {
            json!({
                "name": check.name,
                "healthy": check.passes,
                "state": check.state,
                "message": check.message,
                "sinceSeconds": since.as_secs_f64(),
            })
        };
        json!({
            "result": self.result(),
            "cause": self.cause(),
            "elapsedSeconds": self.elapsed.as_secs_f64(),
            "checks": self.history.entries.values().map(check).collect::<Vec<_>>(),
            "unreadyNodes": self.unready_nodes,
        })
    }

    /// Name, duration and failure of each test case. The window is a case of its own, since it can fail alone.
    fn cases(&self) -> Vec<(&str, Duration, Option<String>)> {
        let checks = self.history.entries.values().map(|Entry { check, since }| match check.passes {
            true => (check.name.as_str(), *since, None),
            false => (check.name.as_str(), self.elapsed, Some(format!("{}: {}", check.state, check.message))),
        });
        checks.chain([("cluster is stable", self.elapsed, self.cause())]).collect()
    }

    fn counts(&self) -> (usize, usize) {
        let cases = self.cases();
        (cases.len(), cases.iter().filter(|(_, _, failure)| failure.is_some()).count())
    }

    pub(super) fn junit(&self) -> String {
        let (tests, failures) = self.counts();
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <testsuite name=\"wait-operators\" tests=\"{tests}\" failures=\"{failures}\" time=\"{:.3}\">\n",
            self.elapsed.as_secs_f64()
        );
        for (name, time, failure) in self.cases() {
            let failure = failure.map(|text| format!("<failure message=\"{}\"/>", escape(redact::scrub(&text))));
            xml += &format!(
                "  <testcase classname=\"wait-operators\" name=\"{}\" time=\"{:.3}\">{}</testcase>\n",
                escape(name),
                time.as_secs_f64(),
                failure.unwrap_or_default()
            );
        }
        xml + "</testsuite>\n"
    }

    /// Konflux's `TEST_OUTPUT`.
    pub(super) fn test_output(&self) -> String {
        let (tests, failures) = self.counts();
        results::test_output(self.result(), tests - failures, failures, &self.history.summary())
    }
}

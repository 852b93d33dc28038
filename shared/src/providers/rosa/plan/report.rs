//! What the checks found. They go on past a problem, so that one run shows them all.

use crate::base::error::{Error, Result, combine};

#[derive(Default)]
pub(super) struct Report {
    /// What stops any run.
    problems: Vec<Error>,
    /// Breaches of rules that the service publishes and enforces. A real run leaves the verdict to it.
    breaches: Vec<String>,
    /// What only a dry run mentions.
    advice: Vec<String>,
}

impl Report {
    pub(super) fn add_problem(&mut self, problem: Error) {
        let text = problem.to_string();
        if !self.problems.iter().any(|known| known.to_string() == text) {
            self.problems.push(problem);
        }
    }

    pub(super) fn add_breach(&mut self, breach: String) {
        self.breaches.push(breach);
    }

    pub(super) fn add_advice(&mut self, advice: String) {
        self.advice.push(advice);
    }

    /// The value, or `None` once the error is noted as a problem.
    pub(super) fn check<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|problem| self.add_problem(problem)).ok()
    }

    /// As [`Self::check`], for a call to AWS that needs the right to `action`.
    pub(super) fn check_right<T>(&mut self, action: &str, outcome: Result<T>) -> Option<T> {
        self.check(outcome.map_err(|error| {
            if error.has_status(403) {
                return error
                    .with_line(format!("  Allow {action}, as tasks/aws-policy.json does."));
            }
            error
        }))
    }

    pub(super) fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub(super) fn end_real_run(self) -> Result<()> {
        for breach in self.breaches {
            tracing::warn!("OCM may refuse the cluster: {breach}");
        }
        as_one_error(self.problems)
    }

    pub(super) fn end_dry_run(mut self) -> Result<()> {
        for advice in self.advice {
            tracing::warn!("{advice}");
        }
        self.problems
            .extend(self.breaches.into_iter().map(Error::input));
        as_one_error(self.problems)?;
        tracing::info!("Dry run: no problem was found, and nothing was created");
        Ok(())
    }
}

/// The first problem decides the exit code.
fn as_one_error(problems: Vec<Error>) -> Result<()> {
    let count = problems.len();
    let mut numbered = Vec::new();
    for (index, problem) in problems.into_iter().enumerate() {
        if count == 1 {
            return Err(problem);
        }
        numbered.push(problem.about(format!("problem {} of {count}", index + 1)));
    }
    combine(numbered)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_a_breach() -> Report {
        let mut report = Report::default();
        report.add_breach("a zone".into());
        report.add_advice("a role".into());
        report
    }

    #[test]
    fn a_breach_fails_only_a_dry_run() {
        assert!(with_a_breach().end_real_run().is_ok());
        assert_eq!(
            with_a_breach().end_dry_run().unwrap_err().to_string(),
            "a zone"
        );
    }

    #[test]
    fn problems_are_numbered_and_each_is_told_once() {
        let mut report = with_a_breach();
        report.add_problem(Error::denied("a login"));
        report.add_problem(Error::denied("a login"));
        let error = report.end_dry_run().unwrap_err();
        assert_eq!(
            error.to_string(),
            "problem 1 of 2: a login\nproblem 2 of 2: a zone"
        );
        assert_eq!(error.exit_code(), 3);
    }
}

//! A command's last words: what became of the cluster, after the cause.

use super::Provider;
use super::release::ReleaseReport;
use crate::base::error::{Error, Kind, Result};

/// How carrying out the rule's decision went.
pub(super) enum Aftermath {
    NothingToSay,
    Done(String),
    /// With what went wrong, and the command that finishes the job.
    Unfinished(String),
}

impl Aftermath {
    /// After a release that was only asked for. `command` finishes the job.
    pub(super) fn of_asking<P: Provider>(
        outcome: Result<ReleaseReport<P::Details>>,
        command: &str,
    ) -> Self {
        match outcome {
            Ok(report) if report.needs_us() => {
                Self::Done(format!("To finish the cleanup: {command}"))
            }
            Ok(report) => Self::of_release::<P>(&report),
            Err(failure) => Self::Unfinished(format!(
                "Asking for the release failed too: {failure}\nTo finish: {command}"
            )),
        }
    }

    /// After a release that leaves us nothing to do.
    pub(super) fn of_release<P: Provider>(report: &ReleaseReport<P::Details>) -> Self {
        if report.is_empty() {
            Self::NothingToSay
        } else if report.needs_us() {
            Self::Done("What this run created has been deleted.".into())
        } else {
            Self::Done(format!("The {} has been given back.", P::NOUN))
        }
    }

    /// The command's outcome. Without a `cause` its work has succeeded, and only the release can still fail it.
    pub(super) fn conclude(self, cause: Option<Error>) -> Result<()> {
        match (cause, self) {
            (Some(cause), aftermath) => Err(aftermath.added_to(cause)),
            (None, Self::Unfinished(words)) => Err(Error::failed(words)),
            (None, Self::Done(words)) => {
                tracing::info!("{words}");
                Ok(())
            }
            (None, Self::NothingToSay) => Ok(()),
        }
    }

    pub(super) fn added_to(self, mut cause: Error) -> Error {
        // Exit 2 would promise that nothing was created.
        if cause.kind == Kind::Input {
            cause = cause.into_kind(Kind::Failed);
        }
        match self {
            Self::NothingToSay => cause,
            Self::Done(words) | Self::Unfinished(words) => cause.with_line(words),
        }
    }
}

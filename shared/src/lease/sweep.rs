//! Which leases a sweep takes. It is the backstop for whatever had no chance to give its cluster back.

use jiff::Timestamp;

use super::Lease;
use crate::base::input::Span;

/// What a lookup showed of the run that owns a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunState {
    Running,
    Finished,
    Deleted,
    /// No run owns it, the run is elsewhere, or the lookup failed or was not asked for. It counts as alive.
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) struct SweepRules {
    pub(crate) now: Timestamp,
    pub(crate) older_than: Option<Span>,
}

/// Each with its reason.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SweepVerdict {
    Release(String),
    Keep(String),
}

impl SweepRules {
    /// `is_kept_on_purpose` says that its run asked for it to outlive a failure.
    pub(crate) fn judge<Details>(
        &self,
        lease: &Lease<Details>,
        run: RunState,
        is_kept_on_purpose: bool,
    ) -> SweepVerdict {
        use SweepVerdict::{Keep, Release};

        match lease.expires {
            Some(expires) if expires > self.now => {
                return Keep(format!("it is wanted until {expires}"));
            }
            Some(expires) => return Release(format!("it expired at {expires}")),
            None => {}
        }
        let about_run = match run {
            RunState::Finished | RunState::Deleted if is_kept_on_purpose => {
                Some("it was made with keep-on-failure")
            }
            RunState::Finished => return Release("its run has finished".into()),
            RunState::Deleted => return Release("its run no longer exists".into()),
            RunState::Running => Some("its run is still going"),
            RunState::Unknown => None,
        };
        match (self.judge_age(lease.created), about_run) {
            (Keep(_), Some(reason)) => Keep(reason.into()),
            (by_age, _) => by_age,
        }
    }

    pub(crate) fn judge_age(&self, created: Option<Timestamp>) -> SweepVerdict {
        let Some(limit) = self.older_than else {
            return SweepVerdict::Keep("nothing shows that it is no longer wanted".into());
        };
        let Some(created) = created else {
            return SweepVerdict::Keep("its age is unknown".into());
        };
        let age = created
            .duration_until(self.now)
            .try_into()
            .unwrap_or_default();
        if age >= limit.0 {
            SweepVerdict::Release(format!("{} old, past {limit}", Span::rounded(age)))
        } else {
            SweepVerdict::Keep(format!("{} old, younger than {limit}", Span::rounded(age)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RunState::*;
    use super::*;
    use crate::lease::{Owner, State};

    /// The lease was made at hour 0, and it is now hour 5.
    fn is_taken(
        expires: Option<i64>,
        run: RunState,
        is_kept: bool,
        older_than: Option<u64>,
    ) -> bool {
        let hour = |hour: i64| Timestamp::from_second(hour * 3600).unwrap();
        let lease = Lease {
            name: "demo".into(),
            id: "1".into(),
            owner: Owner::Unknown,
            state: State::Ready,
            reason: None,
            created: Some(hour(0)),
            expires: expires.map(hour),
            provider_limit: None,
            details: (),
        };
        let rules = SweepRules {
            now: hour(5),
            older_than: older_than.map(|hours| Span::seconds(hours * 3600)),
        };
        matches!(rules.judge(&lease, run, is_kept), SweepVerdict::Release(_))
    }

    #[test]
    fn an_expiry_decides_before_anything_else() {
        assert!(!is_taken(Some(6), Deleted, false, Some(1)));
        assert!(is_taken(Some(4), Running, true, None));
    }

    #[test]
    fn an_ended_run_loses_its_cluster_unless_it_kept_it() {
        assert!(is_taken(None, Finished, false, None));
        assert!(is_taken(None, Deleted, false, Some(8)));
        assert!(!is_taken(None, Finished, true, None));
        assert!(!is_taken(None, Unknown, false, None));
    }

    #[test]
    fn the_age_limit_takes_whatever_has_no_expiry() {
        assert!(is_taken(None, Finished, true, Some(4)));
        assert!(is_taken(None, Unknown, false, Some(4)));
        assert!(!is_taken(None, Running, false, Some(8)));
    }
}

//! Who may release whose lease.

use super::{Owner, Run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Asker {
    Run(Run),
    /// A person, or a run with `--force`.
    Person,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Permission {
    Granted,
    /// It is another run's, and pipelines hand leases of this provider on.
    GrantedWithWarning,
    /// Nobody is recorded, as when a run still provisions with the bash Task.
    IfMadeDuringTheRun,
    Refused,
}

pub(crate) fn may_release(
    asker: &Asker,
    owner: &Owner,
    is_handed_between_runs: bool,
) -> Permission {
    let Asker::Run(asking) = asker else {
        return Permission::Granted;
    };
    match owner {
        Owner::Run(owning) if owning.uid == asking.uid => Permission::Granted,
        Owner::Run(_) if is_handed_between_runs => Permission::GrantedWithWarning,
        _ if is_handed_between_runs => Permission::Granted,
        Owner::Unknown => Permission::IfMadeDuringTheRun,
        Owner::Run(_) | Owner::Person(_) => Permission::Refused,
    }
}

#[cfg(test)]
mod tests {
    use super::Permission::*;
    use super::*;

    #[test]
    fn a_person_may_release_anything_and_a_run_its_own() {
        let run = Asker::Run(Run::with_uid("ours"));
        for (owner, on_rosa, on_claims) in [
            (Owner::Run(Run::with_uid("ours")), Granted, Granted),
            (
                Owner::Run(Run::with_uid("theirs")),
                Refused,
                GrantedWithWarning,
            ),
            (Owner::Person("someone".into()), Refused, Granted),
            (Owner::Unknown, IfMadeDuringTheRun, Granted),
        ] {
            assert_eq!(may_release(&run, &owner, false), on_rosa, "{owner}");
            assert_eq!(may_release(&run, &owner, true), on_claims, "{owner}");
            assert_eq!(may_release(&Asker::Person, &owner, false), Granted);
        }
    }
}

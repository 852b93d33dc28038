//! Drives a provider under a deadline and signals. When the work has ended it asks `policy.rs` what becomes of the
//! cluster, does that, and writes the last words: the cause, what became of the cluster, and how to finish the job.
//!
//! A signal stops the work wherever it is. The program then has ten seconds to get through [`Engine::end`].

use std::time::Duration;

use futures::future::join_all;

use super::aftermath::{Aftermath, fail_on_leftovers};
use super::journal::Subject;
use super::policy::{Decision, Ending, KeepReason, OnFailure, Progress, decide};
use super::{
    Asker, Expiry, HintFlags, Journal, Lease, Leftovers, Provider, Selector, expiry_after,
};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, combine};
use crate::base::input::Span;
use crate::base::retry::{Schedule, retry};
use crate::base::signal::CleanupGuard;

/// How long a slow server gets to store a lease whose request had no answer.
const UNCONFIRMED_LIMIT: Duration = Duration::from_secs(3);
/// For a release that no flag gives a limit.
pub(crate) const USUAL_RELEASE_LIMIT: Span = Span::seconds(40 * 60);

pub(crate) struct Engine<'a, P: Provider> {
    pub(super) provider: &'a P,
    pub(super) journal: Journal<P::Details>,
    pub(super) asker: Asker,
    pub(super) on_failure: OnFailure,
    hint_flags: HintFlags,
    _cleanup: CleanupGuard,
}

impl<'a, P: Provider> Engine<'a, P> {
    pub(crate) fn new(provider: &'a P, asker: Asker, on_failure: OnFailure, cx: &Context) -> Self {
        let journal = Journal::new(matches!(asker, Asker::Run(_)));
        Self {
            provider,
            journal,
            asker,
            on_failure,
            hint_flags: HintFlags::default(),
            _cleanup: cx.signals().allow_cleanup(),
        }
    }

    pub(crate) fn with_hint_flags(self, hint_flags: HintFlags) -> Self {
        Self { hint_flags, ..self }
    }

    pub(crate) fn provider(&self) -> &P {
        self.provider
    }

    /// Creates or adopts a lease. Pass the command's outcome to [`Self::end`], whatever this returns.
    pub(crate) async fn acquire(
        &self,
        request: &P::Request,
        cx: &Context,
    ) -> Result<Lease<P::Details>> {
        cx.run(self.provider.acquire(request, &self.journal, cx))
            .await
    }

    /// Takes charge of a lease that another command made, before anything else can go wrong.
    pub(crate) fn take_over(&self, which: &Selector) {
        self.journal
            .write(Progress::HandedOver, Subject::Named(which.clone()));
    }

    /// Looks up what [`Self::take_over`] was given. From here on only that id is meant.
    pub(crate) async fn find_taken_over(
        &self,
        which: &Selector,
        cx: &Context,
    ) -> Result<Option<Lease<P::Details>>> {
        let lease = cx.run(self.provider.find(which, cx)).await?.pop();
        match &lease {
            Some(lease) => self
                .journal
                .write(Progress::HandedOver, Subject::Known(lease.clone())),
            None => self.journal.clear(),
        }
        Ok(lease)
    }

    pub(crate) async fn until_usable(
        &self,
        lease: &mut Lease<P::Details>,
        cx: &Context,
    ) -> Result<P::Access> {
        match cx.run(self.provider.until_usable(lease, cx)).await {
            Err(error) if !error.is_interrupt() => {
                Err(error.with_lines(self.provider.evidence(lease)))
            }
            outcome => outcome,
        }
    }

    /// From here on a lease that this process made is given back after a success too.
    pub(crate) fn start_using(&self, lease: &Lease<P::Details>) {
        if self.journal.progress() == Progress::Created {
            self.journal
                .write(Progress::InUse, Subject::Known(lease.clone()));
        } else {
            tracing::warn!(
                "{} was there before this command, so it stays until it expires. {}",
                lease.name,
                self.how_to_release()
            );
        }
    }

    /// Whether the lease is given back after a success too.
    pub(crate) fn is_using_own_lease(&self) -> bool {
        self.journal.progress() == Progress::InUse
    }

    /// Ends a command that made or waited for a lease. It may be called again after further work.
    pub(crate) async fn end(&self, outcome: Result<()>, cx: &Context) -> Result<()> {
        self.end_as(Ending::Failure, outcome, cx).await
    }

    /// As [`Self::end`], when a failure means that the cluster is up and unhealthy.
    pub(crate) async fn end_health_check(&self, outcome: Result<()>, cx: &Context) -> Result<()> {
        self.end_as(Ending::Unhealthy, outcome, cx).await
    }

    async fn end_as(&self, failure: Ending, outcome: Result<()>, cx: &Context) -> Result<()> {
        // A signal outranks a success: Tekton drops a cancelled task's results, so nobody would learn of the cluster.
        let (ending, cause) = match (cx.check_signal(), outcome) {
            (Err(_), Err(error)) if error.is_interrupt() => (Ending::Signal, Some(error)),
            (Err(interrupt), _) => (Ending::Signal, Some(interrupt)),
            (Ok(()), Err(error)) => (failure, Some(error)),
            (Ok(()), Ok(())) => (Ending::Success, None),
        };
        if cause.as_ref().is_some_and(|error| error.kind == Kind::Gone) {
            self.journal.clear();
        }

        let aftermath = match decide(self.journal.progress(), ending, self.on_failure) {
            Decision::DoNothing => return cause.map_or(Ok(()), Err),
            Decision::Keep(reason) => self.keep(reason, cx).await,
            Decision::AskForRelease => Ok(self.ask_for_release(cx).await),
            Decision::ReleaseAndWait => self.release_and_wait(cause.as_ref(), cx).await,
        };
        match aftermath {
            Ok(aftermath) => aftermath.conclude(cause),
            // A signal cut that off, so the policy is asked again.
            Err(interrupt) => Box::pin(self.end(Err(interrupt), cx)).await,
        }
    }

    async fn keep(&self, reason: KeepReason, cx: &Context) -> Result<Aftermath> {
        let why = match reason {
            KeepReason::UserAsked => "is kept".to_owned(),
            KeepReason::UserAskedFor(length) => {
                let recording = async { Ok(self.keep_for(length, cx).await) };
                cx.without_timeout().run(recording).await?
            }
            KeepReason::MayBeInUse => {
                "is kept, since it was there before this command and may be in use".to_owned()
            }
            KeepReason::WorthExamining => "is left running, so that it can be examined".to_owned(),
        };
        let mut last_words = format!("The {} {why}. {}", P::NOUN, self.how_to_release());
        if let (KeepReason::UserAskedFor(_), Some(Subject::Known(lease))) =
            (reason, self.journal.subject())
        {
            let flags = &self.hint_flags.for_terminal;
            last_words += &format!(
                "\nTo get in: cluster-steps kubeconfig {}{flags}",
                lease.name
            );
        }
        Ok(Aftermath::Done(Some(last_words)))
    }

    async fn keep_for(&self, length: Span, cx: &Context) -> String {
        let Some(Subject::Known(lease)) = self.journal.subject() else {
            return "is kept".to_owned();
        };
        let wanted = expiry_after(length);
        if let Err(error) = self
            .try_set_expiry(&lease, Expiry::Exactly(wanted), cx)
            .await
        {
            return format!("is kept, but its new expiry could not be recorded: {error}");
        }
        let end = lease
            .provider_limit
            .map_or(wanted, |limit| limit.min(wanted));
        format!("is kept until {end}, and a sweep may take it after that")
    }

    fn given_back() -> String {
        format!("The {} has been given back.", P::NOUN)
    }

    fn how_to_release(&self) -> String {
        let verb = if P::FINISHES_RELEASES_ITSELF {
            "give it back"
        } else {
            "delete it"
        };
        format!("To {verb}: {}", self.release_command())
    }

    fn release_command(&self) -> String {
        let subject = self.journal.subject();
        let name = subject.as_ref().and_then(Subject::name);
        self.provider.release_command(name.unwrap_or("NAME")) + &self.hint_flags.for_release
    }

    /// Sends the requests for the release in the seconds that a signal leaves.
    pub(super) async fn ask_for_release(&self, cx: &Context) -> Aftermath {
        let cx = cx.for_quick_cleanup();
        let asking = async {
            let leases = self.leases_in_journal(&cx).await?;
            self.request_releases(&leases, &cx).await?;
            combine(self.undo_preparations(&leases, &cx).await?)?;
            Ok((self.may_still_appear(&leases), !leases.is_empty()))
        };
        let outcome = cx.run(asking).await;
        let command = self.release_command();
        self.journal.clear();
        match outcome {
            Ok((Some(doubt), _)) => Aftermath::Unfinished(doubt),
            Ok((None, was_found)) if P::FINISHES_RELEASES_ITSELF => {
                Aftermath::Done(was_found.then(Self::given_back))
            }
            Ok((None, _)) => Aftermath::Done(Some(format!("To finish the cleanup: {command}"))),
            Err(failure) => Aftermath::Unfinished(format!(
                "Asking for the release failed too: {failure}\nTo finish: {command}"
            )),
        }
    }

    /// Fails only when a signal cuts it off.
    async fn release_and_wait(&self, cause: Option<&Error>, cx: &Context) -> Result<Aftermath> {
        let cx = match self.on_failure {
            OnFailure::ReleaseAndWait(limit) => cx.with_timeout(limit),
            _ => cx.with_timeout(USUAL_RELEASE_LIMIT),
        };
        if let Some(cause) = cause.filter(|_| !P::FINISHES_RELEASES_ITSELF) {
            tracing::warn!("{}; removing what this run created", cause.cause());
        }
        let releasing = async {
            let mut leases = self.leases_in_journal(&cx).await?;
            self.request_releases(&leases, &cx).await?;
            let mut leftovers = self.undo_preparations(&leases, &cx).await?;
            if !P::FINISHES_RELEASES_ITSELF {
                for lease in &mut leases {
                    leftovers.extend(self.provider.finish_release(lease, &cx).await?);
                }
            }
            fail_on_leftovers(&leftovers)?;
            Ok(self.may_still_appear(&leases))
        };
        match cx.run(releasing).await {
            Ok(None) => self.journal.clear(),
            Ok(Some(doubt)) => return Ok(Aftermath::Unfinished(doubt)),
            Err(interrupt) if interrupt.is_interrupt() => return Err(interrupt),
            Err(failure) => {
                let command = self.release_command();
                return Ok(Aftermath::Unfinished(format!(
                    "The cleanup did not finish: {failure}\nTo finish it: {command}"
                )));
            }
        }
        let last_words = if P::FINISHES_RELEASES_ITSELF {
            Self::given_back()
        } else {
            "What this run created has been deleted.".to_owned()
        };
        Ok(Aftermath::Done(Some(last_words)))
    }

    pub(super) async fn leases_in_journal(&self, cx: &Context) -> Result<Vec<Lease<P::Details>>> {
        match self.journal.subject() {
            None => Ok(Vec::new()),
            Some(Subject::Known(lease)) => Ok(vec![lease]),
            Some(Subject::Unconfirmed(_)) => {
                Ok(Vec::from_iter(self.look_for_unconfirmed(cx).await?))
            }
            Some(Subject::Named(which)) => self.find_permitted(&which, cx).await,
        }
    }

    async fn look_for_unconfirmed(&self, cx: &Context) -> Result<Option<Lease<P::Details>>> {
        if !self.provider.has_unanswered_request() {
            return Ok(None);
        }
        let looking = retry(
            Schedule::backoff().for_at_most(UNCONFIRMED_LIMIT),
            async || {
                let lease = self.provider.find_unconfirmed(cx).await?;
                lease.ok_or_else(|| {
                    Error::pending(format!(
                        "looking for the {}, since its request had no answer",
                        P::NOUN
                    ))
                })
            },
        );
        match looking.await {
            Ok(lease) => Ok(Some(lease)),
            Err(error) if error.kind == Kind::Pending => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What to say when a create request had no answer, and looking for its lease has `found` nothing.
    fn may_still_appear(&self, found: &[Lease<P::Details>]) -> Option<String> {
        let is_unanswered =
            self.journal.progress() == Progress::Sent && self.provider.has_unanswered_request();
        (is_unanswered && found.is_empty()).then(|| {
            format!(
                "The request had no answer, so the {} may still appear. To finish the cleanup: {}",
                P::NOUN,
                self.release_command()
            )
        })
    }

    /// Each is asked for, whatever becomes of the others.
    pub(super) async fn request_releases(
        &self,
        leases: &[Lease<P::Details>],
        cx: &Context,
    ) -> Result<()> {
        let requests = leases
            .iter()
            .map(|lease| self.provider.request_release(lease, cx));
        let outcomes = join_all(requests).await;
        combine(outcomes.into_iter().filter_map(Result::err))
    }

    /// When a lease exists, what was prepared for it goes at the end of its release instead.
    async fn undo_preparations(
        &self,
        leases: &[Lease<P::Details>],
        cx: &Context,
    ) -> Result<Leftovers> {
        if leases.is_empty() && self.journal.progress() == Progress::Sent {
            self.provider.undo_preparations(cx).await
        } else {
            Ok(Leftovers::new())
        }
    }
}

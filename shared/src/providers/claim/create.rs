//! Getting to exactly one live claim, however often this runs and wherever it was cut off.

use http::Method;
use serde_json::{Value, json};

use super::adoption::{self, Next, name_of};
use super::credentials::suspect_keys;
use super::model::{CREATOR, RUN_UID, annotation_for};
use super::variant::test_platform::{self, LIFETIME};
use super::{Claim, ClaimLease, ClaimProvider, Claims, Document};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Uid;
use crate::base::retry::with_backoff;
use crate::lease::{Journal, Owner, Record, Run, Terms, may_use};

pub(crate) struct Request {
    pub(crate) document: Document,
    pub(crate) run_uid: Option<Uid>,
    /// The server checks the claim and stores nothing.
    pub(crate) is_dry_run: bool,
}

impl Request {
    /// The Tekton run that the claim is for.
    pub(crate) fn run(&self) -> Option<Run> {
        let metadata = &self.document.content["metadata"];
        let is_tektons = |owner: &&Value| {
            owner["apiVersion"]
                .as_str()
                .is_some_and(|api| api.starts_with("tekton.dev/"))
        };
        let owning_run = metadata["ownerReferences"]
            .as_array()
            .into_iter()
            .flatten()
            .find(is_tektons);
        let uid = self
            .run_uid
            .as_deref()
            .or(metadata["labels"][RUN_UID].as_str());
        uid.or_else(|| owning_run?["uid"].as_str())
            .map(Run::with_uid)
    }

    /// Shows the claim, and warns of what it would make public.
    pub(crate) fn log(&self) {
        let document = &self.document;
        tracing::info!(
            "Generated {} claim:\n{}",
            document.kind,
            document.for_the_log().trim_end()
        );
        self.warn_of_credentials();
    }

    pub(crate) fn warn_of_credentials(&self) {
        for key in suspect_keys(&self.document.content) {
            tracing::warn!(
                "env {key} looks like a credential, and OpenShift CI publishes a claim's env in its job; put it in a \
                 Secret and use copy-secrets"
            );
        }
    }

    /// The claim to post, with our marks on it.
    fn body(&self, record: &Record) -> Value {
        let mut body = self.document.as_authored();
        if let Some(uid) = &self.run_uid {
            body["metadata"]["labels"][RUN_UID] = uid.to_string().into();
        }
        let mut marks = Vec::from(
            record
                .fields()
                .map(|(field, value)| (annotation_for(field), value)),
        );
        marks.push((CREATOR.into(), record.owner.login().map(String::from)));
        let annotations = &mut body["metadata"]["annotations"];
        for (key, value) in marks {
            match (value, annotations.as_object_mut()) {
                (Some(value), _) => annotations[key] = value.into(),
                // A saved claim's record is not the new one's.
                (None, Some(saved)) => drop(saved.shift_remove(&key)),
                (None, None) => {}
            }
        }
        body
    }
}

/// One run of `acquire`.
struct Creation<'a> {
    claims: &'a Claims,
    request: &'a Request,
    terms: &'a Terms,
    journal: &'a Journal<ClaimProvider>,
    asker: Owner,
    /// Numbers whose names turned out to be a stranger's.
    taken_numbers: Vec<u32>,
    server_knows_lifetime: bool,
}

pub(super) async fn adopt_or_create(
    claims: &Claims,
    request: &Request,
    terms: &Terms,
    journal: &Journal<ClaimProvider>,
    cx: &Context,
) -> Result<ClaimLease> {
    let user = match terms.run {
        Some(_) => None,
        None => claims.user_name(cx).await?,
    };
    let mut creation = Creation {
        claims,
        request,
        terms,
        journal,
        asker: terms.owner(user.as_deref()),
        taken_numbers: Vec::new(),
        server_knows_lifetime: true,
    };
    journal.asking_as(&creation.asker);
    let lease = with_backoff(async || creation.try_once(cx).await).await?;
    let asked_for = test_platform::lifetime(&request.document.content);
    if asked_for.is_some() && test_platform::lifetime(&lease.details.document).is_none() {
        tracing::warn!(
            "the claim has no {LIFETIME}, since the server does not know that field or the claim was made \
             without it; the cluster will last about two hours"
        );
    }
    Ok(lease)
}

impl Creation<'_> {
    async fn try_once(&mut self, cx: &Context) -> Result<ClaimLease> {
        let kind = &self.claims.resource.kind;
        let attempts = self
            .claims
            .attempts(&self.request.document.name, cx)
            .await?;
        let is_ours = |claim: &&Claim| claim.record().made_by.as_ref() == Some(&self.terms.token);
        if let Some(ours) = attempts.iter().find(is_ours) {
            tracing::info!("Adopted {kind}: {}", ours.name());
            return Ok(self.created(ours.clone()));
        }

        let record = self
            .terms
            .new_record(self.asker.clone(), self.claims.kube.now());
        let mut wanted = self.request.body(&record);
        if !self.server_knows_lifetime {
            test_platform::remove_lifetime(&mut wanted);
        }
        let refusal = |reason| Error::input(format!("{kind} {reason}"));
        match adoption::next(&wanted, &attempts, self.claims.variant).map_err(refusal)? {
            Next::Live(claim) => {
                let lease = self.claims.lease(claim.clone());
                let entry = may_use(&lease, &self.asker)?;
                adoption::check_same_spec(&wanted, claim, self.claims.variant).map_err(refusal)?;
                tracing::info!("Adopted {kind}: {}", lease.name);
                if self.request.is_dry_run {
                    return Ok(lease);
                }
                self.journal.found(&lease, entry);
                self.add_run_label(lease, cx).await
            }
            Next::Attempt(first) => {
                if let Some(earlier) = attempts.last() {
                    tracing::info!(
                        "{} has failed or been released, and is left to finish",
                        earlier.name()
                    );
                }
                let number = (first..=u32::MAX)
                    .find(|number| !self.taken_numbers.contains(number))
                    .unwrap_or(first);
                self.post(&adoption::numbered(&wanted, number), number, cx)
                    .await
            }
        }
    }

    /// Without the label, the run's `finally` task would not find the claim.
    async fn add_run_label(&self, lease: ClaimLease, cx: &Context) -> Result<ClaimLease> {
        let label = lease.details.metadata.label(RUN_UID);
        let Some(uid) = self
            .request
            .run_uid
            .as_deref()
            .filter(|uid| label != Some(uid))
        else {
            return Ok(lease);
        };
        let patch = json!({"metadata": {"labels": {RUN_UID: uid}, "uid": lease.id}});
        let path = self.claims.collection().item(&lease.name);
        let labelled = self
            .claims
            .kube
            .send(Method::PATCH, &path, &patch, cx)
            .await?;
        Ok(self.claims.lease(labelled))
    }

    async fn post(&mut self, body: &Value, number: u32, cx: &Context) -> Result<ClaimLease> {
        let kind = &self.claims.resource.kind;
        tracing::info!("Creating {kind} claim...");
        let dry_run = if self.request.is_dry_run { "All" } else { "" };
        let url = self
            .claims
            .collection()
            .url(&[("fieldValidation", "Strict"), ("dryRun", dry_run)]);

        let may_have_created_earlier = self.journal.is_unconfirmed();
        if !self.request.is_dry_run {
            self.journal.sending(name_of(body));
        }
        let refusal = match self
            .claims
            .kube
            .send::<Claim>(Method::POST, &url, body, cx)
            .await
        {
            Ok(created) => {
                let verb = if self.request.is_dry_run {
                    "Dry run: the server would create"
                } else {
                    "Created"
                };
                tracing::info!("{verb} {kind}: {}", created.name());
                return Ok(self.created(created));
            }
            Err(error) if error.may_have_taken_effect() => return Err(error),
            Err(refusal) => refusal,
        };

        if !may_have_created_earlier {
            self.journal.refused(name_of(body));
        }
        if refusal.has_status(409) {
            // The first attempt's name is ours to adopt or refuse at the next look. A retry steps over a stranger.
            if number > 1 {
                self.taken_numbers.push(number);
            }
            return Err(Error::pending(refusal));
        }
        if self.server_knows_lifetime && is_about_lifetime(&refusal) {
            self.server_knows_lifetime = false;
            return Err(Error::pending(refusal));
        }
        Err(refusal.blame_input())
    }

    fn created(&self, claim: Claim) -> ClaimLease {
        let lease = self.claims.lease(claim);
        if !self.request.is_dry_run {
            self.journal.created(&lease);
        }
        lease
    }
}

fn is_about_lifetime(refusal: &Error) -> bool {
    let message = refusal.to_string();
    message.contains("unknown field") && message.contains(&format!(".{LIFETIME}\""))
}

//! Getting to exactly one live claim, however often this runs and wherever it was cut off.

use std::cell::RefCell;

use http::Method;
use serde_json::{Map, Value, json};

use super::adoption::{self, Decision, name_of};
use super::document::text_at;
use super::model::{CREATOR, EXPIRES, KEPT, RUN_UID, TTL};
use super::variant::test_platform::{self, LIFETIME};
use super::{Claim, Claims, Document};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{Span, Uid};
use crate::base::retry::{Schedule, retry};
use crate::lease::{Asker, Journal, Run, expiry_after};

pub(crate) struct Request {
    pub(crate) document: Document,
    pub(crate) run_uid: Option<Uid>,
    pub(crate) ttl: Option<Span>,
    pub(crate) is_kept_on_purpose: bool,
    /// The server checks the claim and stores nothing.
    pub(crate) is_dry_run: bool,
}

impl Request {
    pub(crate) fn asker(&self) -> Asker {
        let owner_uid = text_at(&self.document.content, "/metadata/ownerReferences/0/uid");
        match self.run_uid.as_deref().or(owner_uid) {
            Some(uid) => Asker::Run(Run::with_uid(uid)),
            None => Asker::Person,
        }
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
        for key in self.document.credential_keys() {
            tracing::warn!(
                "env {key} looks like a credential, and OpenShift CI publishes a claim's env in its job; put it in a \
                 Secret and use copy-secrets"
            );
        }
    }

    /// The claim to post, with our marks on it. `creator` is the Kubernetes user to record as its owner.
    fn body(&self, creator: Option<&str>) -> Value {
        let mut body = self.document.as_authored();
        // A saved claim's lifetime and creator are not the new one's.
        if let Some(Value::Object(annotations)) = body.pointer_mut("/metadata/annotations") {
            annotations.retain(|key, _| ![EXPIRES, TTL, CREATOR, KEPT].contains(&key.as_str()));
        }
        if let Some(uid) = &self.run_uid {
            body["metadata"]["labels"][RUN_UID] = uid.to_string().into();
        }
        if let Some(ttl) = self.ttl {
            body["metadata"]["annotations"][TTL] = ttl.to_string().into();
            body["metadata"]["annotations"][EXPIRES] = expiry_after(ttl).to_string().into();
        }
        if self.is_kept_on_purpose {
            body["metadata"]["annotations"][KEPT] = "true".into();
        }
        if let Some(creator) = creator {
            body["metadata"]["annotations"][CREATOR] = creator.into();
        }
        body
    }

    /// The metadata that an adopted claim lacks. Without the label, the run's `finally` task would not find it.
    fn missing_marks(&self, adopted: &Claim) -> Map<String, Value> {
        let mut marks = Map::new();
        if let Some(uid) = self
            .run_uid
            .as_deref()
            .filter(|uid| adopted.metadata.label(RUN_UID) != Some(uid))
        {
            marks.insert("labels".into(), json!({RUN_UID: uid}));
        }
        if let Some(ttl) = self.ttl {
            let expires = adopted.expires().max(Some(expiry_after(ttl)));
            marks.insert(
                "annotations".into(),
                json!({TTL: ttl.to_string(), EXPIRES: expires}),
            );
        }
        marks
    }
}

/// One run of `acquire`.
pub(super) struct Creation<'a> {
    claims: &'a Claims,
    request: &'a Request,
    journal: &'a Journal<Claim>,
    /// The body of a POST that may have taken effect without our hearing of it.
    unconfirmed: &'a RefCell<Option<Value>>,
    /// Numbers whose names turned out to be a stranger's.
    taken_numbers: Vec<u32>,
    server_knows_lifetime: bool,
    creator: Option<String>,
}

impl<'a> Creation<'a> {
    pub(super) fn new(
        claims: &'a Claims,
        request: &'a Request,
        journal: &'a Journal<Claim>,
        unconfirmed: &'a RefCell<Option<Value>>,
    ) -> Self {
        Self {
            claims,
            request,
            journal,
            unconfirmed,
            taken_numbers: Vec::new(),
            server_knows_lifetime: true,
            creator: None,
        }
    }

    pub(super) async fn run(mut self, cx: &Context) -> Result<Claim> {
        if self.request.ttl.is_some() && self.request.asker() == Asker::Person {
            self.creator = self.claims.user_name(cx).await;
        }
        let claim = retry(Schedule::backoff(), async || self.try_once(cx).await).await?;
        let asked_for = test_platform::lifetime(&self.request.document.content);
        if asked_for.is_some() && test_platform::lifetime(&claim.document).is_none() {
            tracing::warn!(
                "the claim has no {LIFETIME}, since the server does not know that field or the claim was made \
                 without it; the cluster will last about two hours"
            );
        }
        Ok(claim)
    }

    async fn try_once(&mut self, cx: &Context) -> Result<Claim> {
        let kind = &self.claims.resource.kind;
        let attempts = self
            .claims
            .attempts(&self.request.document.name, cx)
            .await?;
        if let Some(ours) = attempts
            .iter()
            .find(|claim| is_unconfirmed(claim, self.unconfirmed, self.claims))
        {
            tracing::info!("Adopted {kind}: {}", ours.name());
            self.record_created(ours);
            return Ok(ours.clone());
        }

        let mut wanted = self.request.body(self.creator.as_deref());
        if !self.server_knows_lifetime {
            test_platform::remove_lifetime(&mut wanted);
        }
        match adoption::decide(&wanted, &attempts, self.claims.variant) {
            Decision::Refuse(reason) => Err(Error::input(format!("{kind} {reason}"))),
            Decision::Adopt(claim) => self.adopt(claim, cx).await,
            Decision::Create(first) => {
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

    async fn adopt(&self, claim: &Claim, cx: &Context) -> Result<Claim> {
        tracing::info!("Adopted {}: {}", self.claims.resource.kind, claim.name());
        if self.request.is_dry_run {
            return Ok(claim.clone());
        }
        self.journal.adopted(&self.claims.lease(claim.clone()));
        let mut marks = self.request.missing_marks(claim);
        if marks.is_empty() {
            return Ok(claim.clone());
        }
        marks.insert("uid".into(), claim.metadata.uid.as_str().into());
        let path = self.claims.collection().item(claim.name());
        self.claims
            .kube
            .send(Method::PATCH, &path, &json!({"metadata": marks}), cx)
            .await
    }

    async fn post(&mut self, body: &Value, number: u32, cx: &Context) -> Result<Claim> {
        let kind = &self.claims.resource.kind;
        tracing::info!("Creating {kind} claim...");
        let dry_run = if self.request.is_dry_run { "All" } else { "" };
        let url = self
            .claims
            .collection()
            .url(&[("fieldValidation", "Strict"), ("dryRun", dry_run)]);

        let earlier = self.unconfirmed.borrow().clone();
        self.record_unconfirmed(Some(body.clone()));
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
                self.record_created(&created);
                return Ok(created);
            }
            Err(error) if error.may_have_taken_effect() => return Err(error),
            Err(refusal) => refusal,
        };

        self.record_unconfirmed(earlier);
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

    fn record_unconfirmed(&self, body: Option<Value>) {
        if self.request.is_dry_run {
            return;
        }
        match &body {
            Some(body) => self.journal.sending(name_of(body)),
            None => self.journal.clear(),
        }
        self.unconfirmed.replace(body);
    }

    fn record_created(&self, claim: &Claim) {
        if !self.request.is_dry_run {
            self.journal.created(&self.claims.lease(claim.clone()));
        }
    }
}

/// Whether `claim` is what the POST without an answer made.
pub(super) fn is_unconfirmed(
    claim: &Claim,
    unconfirmed: &RefCell<Option<Value>>,
    claims: &Claims,
) -> bool {
    let sent = unconfirmed.borrow();
    sent.as_ref().is_some_and(|sent| {
        let is_same_run =
            claim.metadata.label(RUN_UID) == sent["metadata"]["labels"][RUN_UID].as_str();
        is_same_run && adoption::is_made_from(claim, sent, claims.variant)
    })
}

fn is_about_lifetime(refusal: &Error) -> bool {
    let message = refusal.to_string();
    message.contains("unknown field") && message.contains(&format!(".{LIFETIME}\""))
}

//! Asking OCM for the cluster, without ever making two.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Creation;
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::output::log;
use crate::base::retry::{retry, with_backoff};
use crate::clients::ocm::Cluster;
use crate::providers::rosa::leases::RosaLease;
use crate::providers::rosa::plan::{self, Plan, is_about_operator_roles};

/// How long new IAM roles may take to become visible to OCM.
const ROLE_SPREAD_LIMIT: Duration = Duration::from_secs(120);
/// OCM probes the AWS account before it answers. This many request limits are 2m30s unless the user sets another.
const REQUEST_LIMITS_PER_POST: u32 = 10;
/// How many polls a cluster gets to appear after an unclear answer, before it is asked for again.
const LOOKS_AFTER_UNCLEAR_ANSWER: u32 = 5;

impl Creation<'_> {
    pub(super) async fn post_cluster(
        &self,
        plan: &Plan,
        config_id: &str,
        cx: &Context,
    ) -> Result<RosaLease> {
        let record = self
            .terms
            .new_record(self.asker.clone(), self.account.ocm.now());
        let body = plan.body(self.request, &record, config_id);
        let started = Instant::now();
        let posted = with_backoff(async || {
            let error = match self.post_once(&body, cx).await {
                Ok(cluster) => {
                    // Whatever the answer leaves out, the cluster has the record that we sent.
                    return Ok(RosaLease {
                        record: record.clone(),
                        ..self.account.lease(cluster)
                    });
                }
                Err(error) => error,
            };
            // We post again only once the name has been seen to be free.
            if let Some(lease) = self.look_after(&error, cx).await? {
                return Ok(lease);
            }
            let roles_may_be_spreading = plan.shared_config_id.is_none()
                && started.elapsed() < ROLE_SPREAD_LIMIT
                && error.has_status(400)
                && is_about_operator_roles(&error);
            if roles_may_be_spreading {
                return Err(Error::transient(error));
            }
            Err(plan::explain_refusal(error))
        });
        posted.await
    }

    async fn post_once(&self, body: &Value, cx: &Context) -> Result<Cluster> {
        let may_have_created_earlier = self.journal.is_unconfirmed();
        self.journal.sending(&self.request.name);
        let limit = cx.request_limit() * REQUEST_LIMITS_PER_POST;
        let slow = cx.with_request_limit_at_least(limit);
        log::set_status("waiting for OCM to accept the cluster");
        self.journal.set_answer_due(Some(Instant::now() + limit));
        let outcome = self.account.ocm.create_cluster(body, &slow).await;
        self.journal.set_answer_due(None);
        if let Err(error) = &outcome
            && !error.may_have_taken_effect()
            && !may_have_created_earlier
        {
            self.journal.refused(&self.request.name);
        }
        outcome
    }

    /// The cluster, if it is there although the request for it failed.
    async fn look_after(&self, failure: &Error, cx: &Context) -> Result<Option<RosaLease>> {
        let mut limit = Duration::ZERO;
        if failure.may_have_taken_effect() {
            limit = self.account.poll_interval.0 * LOOKS_AFTER_UNCLEAR_ANSWER;
        }
        let looking = retry(self.account.polling().for_at_most(limit), async || {
            let cluster = self.account.cluster_named(&self.request.name, cx).await?;
            cluster.ok_or_else(|| {
                Error::pending("looking for the cluster, since OCM's answer was unclear")
            })
        });
        match looking.await {
            Ok(cluster) => Ok(Some(self.account.lease(cluster))),
            Err(error) if error.kind == Kind::Pending => Ok(None),
            Err(error) => Err(error),
        }
    }
}

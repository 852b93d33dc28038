//! What this process has made on the way to a cluster. The engine's journal says *that* there is something to clean
//! up, and this says what.

use std::cell::{Cell, RefCell};

use tokio::time::Instant;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::retry;
use crate::clients::ocm::Cluster;
use crate::providers::rosa::account::Account;
use crate::providers::rosa::records::{OWNER_PROPERTY, OwnOidc};

#[derive(Clone)]
pub(crate) struct PreparedOidc {
    pub(crate) own: OwnOidc,
    /// False for roles that a shell found in place.
    pub(crate) is_ours_to_remove: bool,
}

/// A request for a cluster that may have taken effect without our hearing of it.
#[derive(Clone)]
pub(super) struct UnconfirmedPost {
    pub(super) name: String,
    pub(super) owner: String,
}

#[derive(Default)]
pub(crate) struct Attempt {
    oidc: RefCell<Option<PreparedOidc>>,
    unconfirmed: RefCell<Option<UnconfirmedPost>>,
    /// Until when OCM may take over the request that is under way, or was when the work was cut off.
    answer_due: Cell<Option<Instant>>,
}

impl Attempt {
    pub(super) fn set_oidc(&self, prepared: PreparedOidc) {
        self.oidc.replace(Some(prepared));
    }

    pub(crate) fn oidc(&self) -> Option<PreparedOidc> {
        self.oidc.borrow().clone()
    }

    /// What was prepared, if it was for this cluster.
    pub(crate) fn oidc_of(&self, cluster: &Cluster) -> Option<PreparedOidc> {
        let prepared = self.oidc()?;
        (cluster.oidc_config_id() == Some(&prepared.own.config_id)).then_some(prepared)
    }

    pub(super) fn set_unconfirmed(&self, post: Option<UnconfirmedPost>) {
        self.unconfirmed.replace(post);
    }

    /// Whether a request of ours for the cluster was accepted, or has not been clearly refused.
    pub(crate) fn may_have_created(&self) -> bool {
        self.unconfirmed.borrow().is_some()
    }

    pub(super) fn set_answer_due(&self, time: Option<Instant>) {
        self.answer_due.set(time);
    }

    pub(crate) fn is_awaiting_answer(&self) -> bool {
        self.answer_due
            .get()
            .is_some_and(|due| Instant::now() < due)
    }

    /// OCM goes on with a request that we have dropped. So unless a signal leaves no time, this waits it out.
    pub(crate) async fn find_unconfirmed(
        &self,
        account: &Account,
        cx: &Context,
    ) -> Result<Option<Cluster>> {
        let Some(post) = self.unconfirmed.borrow().clone() else {
            return Ok(None);
        };
        retry(account.polling(), async || {
            let cluster = account.cluster_named(&post.name, cx).await?;
            if cluster.is_none() && !cx.is_quick_cleanup() && self.is_awaiting_answer() {
                return Err(Error::pending(
                    "waiting to see whether OCM still creates the cluster",
                ));
            }
            Ok(cluster.filter(|one| one.property(OWNER_PROPERTY) == Some(&post.owner)))
        })
        .await
    }
}

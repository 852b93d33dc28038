//! ROSA as the lease engine sees it.

use std::cell::{Cell, RefCell};

use super::account::Account;
use super::create::{self, Attempt};
use super::expiry;
use super::leases::{RosaLease, lease_of};
use super::login::{self, Access};
use super::mirrors;
use super::ownerless;
use super::plan::ClusterRequest;
use super::removal::{self, Removal, RemovalOptions};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::mirrors::ContentSource;
use crate::clients::ocm::Cluster;
use crate::lease::{Asker, Expiry, Journal, Leftovers, Provider, Run, Selector};

pub(crate) struct Rosa {
    account: Account,
    options: RemovalOptions,
    attempt: Attempt,
    /// Those of the request, kept until the cluster is ready to take them.
    mirrors: RefCell<Vec<ContentSource>>,
    has_found_remains: Cell<bool>,
}

impl Rosa {
    pub(crate) fn new(account: Account, options: RemovalOptions) -> Self {
        Self {
            account,
            options,
            attempt: Attempt::default(),
            mirrors: RefCell::default(),
            has_found_remains: Cell::new(false),
        }
    }

    pub(crate) fn account(&self) -> &Account {
        &self.account
    }

    pub(crate) fn wait_for_uninstalls(&mut self) {
        self.options.waits_for_uninstall = true;
    }

    /// Whether the release of a name that has no cluster found something that one had left.
    pub(crate) fn has_found_remains(&self) -> bool {
        self.has_found_remains.get()
    }

    /// A login to a ready cluster that leaves the password of `cluster-admin` and everyone's tokens as they are.
    pub(crate) async fn guest_access(&self, lease: &RosaLease, cx: &Context) -> Result<Access> {
        login::log_in_as_guest(&self.account, &lease.details, cx).await
    }

    fn removal(&self) -> Removal<'_> {
        Removal::new(&self.account, &self.options)
    }

    fn say_that_roles_stay(&self, name: &str) {
        tracing::info!(
            "The roles and the OIDC config were there before this run. To remove them: {}",
            self.release_command(name)
        );
    }
}

impl Provider for Rosa {
    type Request = ClusterRequest;
    type Details = Cluster;
    type Access = Access;

    const NOUN: &'static str = "cluster";
    const FINISHES_RELEASES_ITSELF: bool = false;

    async fn find(&self, which: &Selector, cx: &Context) -> Result<Vec<RosaLease>> {
        let clusters = self.account.find_clusters(which, cx).await?;
        Ok(clusters.into_iter().map(lease_of).collect())
    }

    async fn acquire(
        &self,
        request: &ClusterRequest,
        journal: &Journal<Cluster>,
        cx: &Context,
    ) -> Result<RosaLease> {
        self.mirrors.replace(request.spec.mirrors.clone());
        create::resume_or_create(&self.account, request, &self.attempt, journal, cx).await
    }

    async fn find_unconfirmed(&self, cx: &Context) -> Result<Option<RosaLease>> {
        let cluster = self.attempt.find_unconfirmed(&self.account, cx).await?;
        Ok(cluster.map(lease_of))
    }

    fn has_unanswered_request(&self) -> bool {
        self.attempt.may_have_created()
    }

    async fn until_usable(&self, lease: &mut RosaLease, cx: &Context) -> Result<Access> {
        create::until_installed(&self.account, lease, cx).await?;
        let sources = self.mirrors.borrow().clone();
        mirrors::set(&self.account, &lease.id, &sources, cx).await?;
        login::log_in_as_admin(&self.account, &lease.details, cx).await
    }

    async fn request_release(&self, lease: &RosaLease, cx: &Context) -> Result<()> {
        removal::request_delete(&self.account, &lease.details, cx).await
    }

    async fn finish_release(&self, lease: &mut RosaLease, cx: &Context) -> Result<Leftovers> {
        let mut removal = self.removal();
        let own = match self.attempt.oidc_of(&lease.details) {
            None => removal.find_own_oidc(&lease.details, cx).await,
            Some(prepared) if prepared.is_ours_to_remove => Some(prepared.own),
            Some(_) => {
                self.say_that_roles_stay(&lease.name);
                None
            }
        };
        removal.finish(lease, own.as_ref(), cx).await?;
        Ok(removal.into_leftovers())
    }

    async fn set_expiry(&self, lease: &RosaLease, expiry: Expiry, cx: &Context) -> Result<()> {
        expiry::set(&self.account, &lease.id, expiry, cx).await
    }

    async fn next_state(&self, lease: &RosaLease, cx: &Context) -> Result<Option<RosaLease>> {
        tokio::time::sleep(self.account.poll_interval.0).await;
        let cluster = self.account.ocm.cluster(&lease.id, cx).await?;
        Ok(cluster.map(lease_of))
    }

    fn release_command(&self, name: &str) -> String {
        let config_id = match self.attempt.oidc() {
            Some(prepared) => Some(prepared.own.config_id),
            None => self.options.oidc_config_id.clone(),
        };
        self.account.delete_command(name, config_id.as_deref())
    }

    async fn undo_preparations(&self, cx: &Context) -> Result<Leftovers> {
        if self.attempt.is_awaiting_answer() {
            return Err(Error::failed(
                "OCM has not answered the request for the cluster, and may still create it",
            ));
        }
        let mut removal = self.removal();
        match self.attempt.oidc() {
            Some(prepared) if prepared.is_ours_to_remove => {
                removal.remove_oidc_if_proven(&prepared.own, cx).await?;
            }
            Some(prepared) => self.say_that_roles_stay(&prepared.own.cluster_name),
            None => {}
        }
        Ok(removal.into_leftovers())
    }

    async fn remove_remains(
        &self,
        name: &str,
        released: &[RosaLease],
        asker: &Asker,
        cx: &Context,
    ) -> Result<Leftovers> {
        let mut removal = self.removal();
        match released.first() {
            Some(lease) => removal.remove_predecessors(&lease.details, asker, cx).await,
            None => {
                let has_found = removal.remove_remains(name, asker, cx).await?;
                self.has_found_remains.set(has_found);
            }
        }
        Ok(removal.into_leftovers())
    }

    async fn was_made_during(&self, lease: &RosaLease, run: &Run, cx: &Context) -> Result<bool> {
        let source = self.options.run_source.as_ref();
        ownerless::was_made_during(&self.account, &lease.details, run, source, cx).await
    }
}

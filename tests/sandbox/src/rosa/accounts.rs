//! OCM's account management: the current account, the linked OCM role, and subscriptions.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::identity::Caller;
use super::ocm::{Ocm, error, page};
use crate::server::{Action, Call};

/// What the organization's label `sts_ocm_role` says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OcmRole {
    /// It names a role in another AWS account, and one in this account.
    Linked,
    OfAnotherAccount,
    /// 404.
    Missing,
    /// 403.
    Unreadable,
}

fn account_id(name: &str) -> String {
    format!("account-{name}")
}

fn external_id(organization: &str) -> String {
    organization.replace("org-", "1000000")
}

fn subscription(cluster: &Cluster, status: &str) -> Value {
    json!({
        "kind": "Subscription",
        "id": cluster.body["subscription"]["id"],
        "status": status,
        "cluster_id": cluster.id(),
        "display_name": cluster.name(),
        "organization_id": cluster.organization,
        "creator": {"id": account_id(&cluster.creator)},
        "managed": true,
    })
}

impl Ocm {
    /// A subscription outlives its cluster.
    fn subscriptions(&self) -> impl Iterator<Item = (&Cluster, Value)> {
        let live = self.clusters.iter().map(|cluster| match cluster.state() {
            "waiting" | "installing" => (cluster, "Reserved"),
            _ => (cluster, "Active"),
        });
        let gone = self
            .deleted
            .iter()
            .map(|one| (&one.cluster, "Deprovisioned"));
        live.chain(gone)
            .map(|(cluster, status)| (cluster, subscription(cluster, status)))
    }

    fn ocm_role_label(&self, organization: &str) -> Action {
        let role = format!(
            "role/ManagedOpenShift-OCM-Role-{}",
            external_id(organization)
        );
        let elsewhere = format!("arn:aws:iam::111122223333:{role}");
        let value = match self.ocm_role {
            OcmRole::Linked => format!("{elsewhere},{}", self.aws.arn(&role)),
            OcmRole::OfAnotherAccount => elsewhere,
            OcmRole::Missing => return error(404, "no such label"),
            OcmRole::Unreadable => return error(403, "the account may not read labels"),
        };
        Action::json(
            200,
            &json!({"kind": "Label", "key": "sts_ocm_role", "value": value}),
        )
    }

    pub(super) fn answer_accounts(&self, call: &Call, path: &[&str], caller: &Caller) -> Action {
        let organization = caller.organization();
        match (call.method.as_str(), path) {
            ("GET", ["current_account"]) => {
                let account = json!({
                    "kind": "Account",
                    "id": account_id(&caller.name),
                    "username": caller.name,
                    "organization": {"id": organization, "external_id": external_id(organization)},
                });
                Action::json(200, &account)
            }
            ("GET", ["organizations", id, ..]) if *id != organization => {
                error(403, "the account is not in this organization")
            }
            ("GET", ["organizations", _, "labels", "sts_ocm_role"]) => {
                self.ocm_role_label(organization)
            }
            ("GET", ["subscriptions"]) => {
                let seen = self
                    .subscriptions()
                    .filter(|(cluster, _)| caller.sees(cluster));
                page(call, seen.map(|(_, body)| body).collect())
            }
            ("GET", ["subscriptions", id]) => {
                match self.subscriptions().find(|(_, body)| body["id"] == *id) {
                    Some((cluster, body)) if caller.sees(cluster) => Action::json(200, &body),
                    found => self.withhold(found.map(|(cluster, _)| cluster), "subscription"),
                }
            }
            _ => error(404, "not found"),
        }
    }
}

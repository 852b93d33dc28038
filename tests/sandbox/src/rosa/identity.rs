//! Who asks OCM, and which clusters they can see.

use super::cluster::Cluster;
use super::ocm::ORGANIZATION;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    /// Every cluster of the organization.
    Organization,
    /// Only the clusters that it made.
    OwnClusters,
    /// Every cluster of a second organization, which uses the same AWS account.
    OtherOrganization,
}

/// An OCM account. It can log in with its offline token, or as a service account whose client id is its name.
#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub offline_token: String,
    pub client_secret: String,
}

pub(super) struct Caller {
    pub name: String,
    pub sight: Sight,
}

impl Caller {
    pub fn organization(&self) -> &'static str {
        match self.sight {
            Sight::Organization | Sight::OwnClusters => ORGANIZATION,
            Sight::OtherOrganization => "org-2",
        }
    }

    pub fn sees(&self, cluster: &Cluster) -> bool {
        cluster.organization == self.organization()
            && (self.sight != Sight::OwnClusters || cluster.creator == self.name)
    }
}

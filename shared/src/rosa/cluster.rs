//! A cluster as OCM describes it.

use jiff::Timestamp;
use serde_json::Value;

use super::cloud::Cloud;
use super::records::{self, OidcMode};
use crate::error::{Error, Result};
use crate::json::Fields;
use crate::ocm::{quoted, segment};

#[derive(Clone)]
pub(super) struct Cluster {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) state: String,
    pub(super) region: String,
    pub(super) version: String,
    pub(super) machine_type: String,
    pub(super) replicas: u64,
    pub(super) api_url: String,
    pub(super) console_url: String,
    pub(super) created: Option<Timestamp>,
    pub(super) is_protected: bool,
    pub(super) is_sweepable: bool,
    pub(super) installer_arn: String,
    pub(super) subnet_ids: Vec<String>,
    pub(super) config_id: String,
    /// Namespace, name and role ARN of each operator.
    pub(super) operator_roles: Vec<[String; 3]>,
    /// Empty, and `None`, unless we made the cluster.
    pub(super) owner: String,
    pub(super) oidc: Option<OidcMode>,
}

impl Cluster {
    pub(super) fn parse(cluster: &Value) -> Result<Self> {
        let text = |pointer: &str| cluster.text(pointer).to_owned();
        let property = |name: &str| cluster["properties"][name].as_str().unwrap_or_default();
        if text("/id").is_empty() {
            return Err(Error::transient("OCM answered with something that is not a cluster"));
        }
        let id_as_version = || text("/version/id").trim_start_matches("openshift-v").to_owned();
        let role = |role: &Value| ["/namespace", "/name", "/role_arn"].map(|field| role.text(field).to_owned());
        Ok(Self {
            id: text("/id"),
            name: text("/name"),
            state: cluster["state"].as_str().unwrap_or(cluster.text("/status/state")).into(),
            region: text("/region/id"),
            version: cluster["version"]["raw_id"].as_str().map_or_else(id_as_version, String::from),
            machine_type: text("/nodes/compute_machine_type/id"),
            replicas: cluster["nodes"]["compute"].as_u64().unwrap_or_default(),
            api_url: text("/api/url"),
            console_url: text("/console/url"),
            created: text("/creation_timestamp").parse().ok(),
            is_protected: cluster.flag("/delete_protection/enabled"),
            is_sweepable: cluster["aws"]["tags"][super::tags::SWEEPABLE]
                .as_str()
                .is_some_and(|value| !value.eq_ignore_ascii_case("false")),
            installer_arn: text("/aws/sts/role_arn"),
            subnet_ids: cluster.list("/aws/subnet_ids").iter().filter_map(Value::as_str).map(String::from).collect(),
            config_id: text("/aws/sts/oidc_config/id"),
            operator_roles: cluster.list("/aws/sts/operator_iam_roles").iter().map(role).collect(),
            owner: property(records::OWNER_PROPERTY).into(),
            oidc: clap::ValueEnum::from_str(property(records::OIDC_PROPERTY), false).ok(),
        })
    }

    pub(super) fn path(&self) -> String {
        format!("/clusters/{}", segment(&self.id))
    }

    pub(super) fn is_uninstalling(&self) -> bool {
        self.state == "uninstalling"
    }

    pub(super) fn summary(&self) -> String {
        let Self { name, id, version, region, replicas, machine_type, api_url, console_url, .. } = self;
        format!(
            "Name:        {name}\nID:          {id}\nVersion:     {version}\nRegion:      {region}\n\
             Nodes:       {replicas} x {machine_type}\nAPI URL:     {api_url}\nConsole URL: {console_url}"
        )
    }
}

impl Cloud {
    /// The clusters that match a search; all that we may see if it is empty.
    pub(super) async fn clusters(&self, search: &str) -> Result<Vec<Cluster>> {
        // In a fixed order, so that a cluster made meanwhile does not move others between pages.
        let mut query = vec![("order", "creation_timestamp asc")];
        query.extend(Some(("search", search)).filter(|_| !search.is_empty()));
        self.ocm.list("/clusters", &query).await?.iter().map(Cluster::parse).collect()
    }

    /// The cluster of this name in our AWS account.
    pub(super) async fn find(&self, name: &str) -> Result<Option<Cluster>> {
        let ours = quoted(&format!("arn:%:{}:%", self.caller().await?.account));
        let search = format!(
            "product.id = 'rosa' AND (properties.rosa_creator_arn LIKE {ours} OR aws.sts.role_arn LIKE {ours}) AND name = {}",
            quoted(name)
        );
        let mut found = self.clusters(&search).await?;
        found.retain(|cluster| cluster.name == name);
        if found.len() > 1 {
            return Err(Error::failed(format!(
                "{} clusters are called {name}; sort that out in the OCM console",
                found.len()
            )));
        }
        Ok(found.pop())
    }
}

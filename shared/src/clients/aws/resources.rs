//! What a cluster makes in its VPC: load balancers, target groups, security groups and volumes.

use derive_more::Display;
use serde::Deserialize;

use super::Service::{ClassicElb, Ec2, Elb};
use super::{Aws, Call, Tags, xml};
use crate::base::context::Context;
use crate::base::error::{Result, none_if_404};

/// What `DescribeTags` takes at once.
const TAG_BATCH: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub(crate) enum ResourceKind {
    /// A network or an application load balancer.
    #[display("load balancer")]
    LoadBalancer,
    #[display("classic load balancer")]
    ClassicLoadBalancer,
    #[display("target group")]
    TargetGroup,
    #[display("security group")]
    SecurityGroup,
    #[display("volume")]
    Volume,
}

impl ResourceKind {
    /// Each comes before what it uses, so this is an order in which they can be deleted.
    pub(crate) const ALL: [Self; 5] = [
        Self::LoadBalancer,
        Self::ClassicLoadBalancer,
        Self::TargetGroup,
        Self::SecurityGroup,
        Self::Volume,
    ];

    /// The right that listing them takes.
    pub(crate) fn listing_right(self) -> &'static str {
        match self {
            Self::LoadBalancer | Self::ClassicLoadBalancer => {
                "elasticloadbalancing:DescribeLoadBalancers"
            }
            Self::TargetGroup => "elasticloadbalancing:DescribeTargetGroups",
            Self::SecurityGroup => "ec2:DescribeSecurityGroups",
            Self::Volume => "ec2:DescribeVolumes",
        }
    }
}

pub(crate) struct Resource {
    pub(crate) kind: ResourceKind,
    /// Its ARN, name or id, whichever AWS deletes it by.
    pub(crate) id: String,
    pub(crate) tags: Tags,
}

/// An entry of any of the load balancing services' listings, which have no tags.
#[derive(Deserialize)]
struct ElbEntry {
    #[serde(rename = "LoadBalancerArn", alias = "TargetGroupArn")]
    arn: Option<String>,
    /// A classic load balancer has only this.
    #[serde(rename = "LoadBalancerName", alias = "TargetGroupName")]
    name: String,
}

#[derive(Deserialize)]
struct Tagged {
    #[serde(
        rename = "ResourceArn",
        alias = "LoadBalancerName",
        alias = "groupId",
        alias = "volumeId"
    )]
    id: String,
    #[serde(
        rename = "Tags",
        alias = "tagSet",
        default,
        deserialize_with = "xml::tags"
    )]
    tags: Tags,
    /// Of a volume.
    status: Option<String>,
}

impl Aws {
    /// The resources of a kind that have a tag with one of these keys.
    pub(crate) async fn resources(
        &self,
        kind: ResourceKind,
        tag_keys: &[&str],
        cx: &Context,
    ) -> Result<Vec<Resource>> {
        let in_ec2 = async |action| {
            let call = Call::new(Ec2, action)
                .with("Filter.1.Name", "tag-key")
                .with_list("Filter.1.Value", tag_keys);
            self.list::<Tagged>(&call, cx).await
        };
        let in_elb =
            async |service, action| self.elb_resources(Call::new(service, action), cx).await;
        let found = match kind {
            ResourceKind::LoadBalancer => in_elb(Elb, "DescribeLoadBalancers").await?,
            ResourceKind::ClassicLoadBalancer => {
                in_elb(ClassicElb, "DescribeLoadBalancers").await?
            }
            ResourceKind::TargetGroup => in_elb(Elb, "DescribeTargetGroups").await?,
            ResourceKind::SecurityGroup => in_ec2("DescribeSecurityGroups").await?,
            ResourceKind::Volume => in_ec2("DescribeVolumes").await?,
        };
        let mut resources = Vec::new();
        for Tagged { id, tags, status } in found {
            let is_going = matches!(status.as_deref(), Some("deleting" | "deleted"));
            if !is_going && tag_keys.iter().any(|key| tags.contains_key(*key)) {
                resources.push(Resource { kind, id, tags });
            }
        }
        Ok(resources)
    }

    async fn elb_resources(&self, listing: Call, cx: &Context) -> Result<Vec<Tagged>> {
        let parameter = match listing.service {
            ClassicElb => "LoadBalancerNames.member",
            _ => "ResourceArns.member",
        };
        let entries = self.list::<ElbEntry>(&listing, cx).await?;
        let ids: Vec<String> = entries
            .into_iter()
            .map(|entry| entry.arn.unwrap_or(entry.name))
            .collect();
        let mut batches: Vec<&[String]> = ids.chunks(TAG_BATCH).collect();
        let mut found = Vec::new();
        while let Some(batch) = batches.pop() {
            let call = Call::new(listing.service, "DescribeTags").with_list(parameter, batch);
            match none_if_404(self.list::<Tagged>(&call, cx).await)? {
                Some(described) => found.extend(described),
                // One that was deleted meanwhile fails its whole batch.
                None if batch.len() > 1 => batches.extend(batch.chunks(1)),
                None => {}
            }
        }
        Ok(found)
    }

    pub(crate) async fn delete_resource(&self, resource: &Resource, cx: &Context) -> Result<()> {
        let (service, action, parameter) = match resource.kind {
            ResourceKind::LoadBalancer => (Elb, "DeleteLoadBalancer", "LoadBalancerArn"),
            ResourceKind::ClassicLoadBalancer => {
                (ClassicElb, "DeleteLoadBalancer", "LoadBalancerName")
            }
            ResourceKind::TargetGroup => (Elb, "DeleteTargetGroup", "TargetGroupArn"),
            ResourceKind::SecurityGroup => (Ec2, "DeleteSecurityGroup", "GroupId"),
            ResourceKind::Volume => (Ec2, "DeleteVolume", "VolumeId"),
        };
        let call = Call::new(service, action).with(parameter, &resource.id);
        self.delete(&call, cx).await
    }
}

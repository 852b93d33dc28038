//! Subnets, their tags, and load balancers.

use super::Service::{Ec2, Elb};
use super::xml::Node;
use super::{Aws, Params, Tags, params};
use crate::error::{Result, found};

/// What `DescribeTags` takes at once.
const TAG_BATCH: usize = 20;

#[derive(Clone)]
pub(crate) struct Subnet {
    pub(crate) id: String,
    pub(crate) vpc: String,
    pub(crate) zone: String,
    pub(crate) cidr: String,
    pub(crate) tags: Tags,
}

pub(crate) struct LoadBalancer {
    pub(crate) arn: String,
    pub(crate) tags: Tags,
}

fn numbered<'a>(prefix: &str, values: impl IntoIterator<Item = &'a str>) -> Params {
    (1_u32..).zip(values).map(|(number, value)| (format!("{prefix}.{number}"), value.to_owned())).collect()
}

impl Aws {
    /// The subnets with these ids, or all in the region if none is given.
    pub(crate) async fn subnets(&self, ids: &[String]) -> Result<Vec<Subnet>> {
        let parse = |subnet: &Node| Subnet {
            id: subnet.text("subnetId").into(),
            vpc: subnet.text("vpcId").into(),
            zone: subnet.text("availabilityZone").into(),
            cidr: subnet.text("cidrBlock").into(),
            tags: subnet.tags(),
        };
        let ids = numbered("SubnetId", ids.iter().map(String::as_str));
        Ok(self.list(Ec2, "DescribeSubnets", ids, "subnetSet/item").await?.iter().map(parse).collect())
    }

    /// How many of these subnets of one VPC have a route to an internet gateway.
    pub(crate) async fn count_public(&self, vpc: &str, subnets: &[Subnet]) -> Result<usize> {
        let filter = params(&[("Filter.1.Name", "vpc-id"), ("Filter.1.Value.1", vpc)]);
        let tables = self.list(Ec2, "DescribeRouteTables", filter, "routeTableSet/item").await?;
        let table_with = |field: &str, value: &str| {
            tables.iter().find(|table| table.all("associationSet/item").iter().any(|link| link.text(field) == value))
        };
        let is_public = |subnet: &&Subnet| {
            let table = table_with("subnetId", &subnet.id).or_else(|| table_with("main", "true"));
            table.is_some_and(|table| {
                table.all("routeSet/item").iter().any(|route| route.text("gatewayId").contains("igw"))
            })
        };
        Ok(subnets.iter().filter(is_public).count())
    }

    pub(crate) async fn tag_subnet(&self, id: &str, key: &str, value: &str) -> Result<()> {
        self.call(Ec2, "CreateTags", &params(&[("ResourceId.1", id), ("Tag.1.Key", key), ("Tag.1.Value", value)]))
            .await
            .map(drop)
    }

    /// Sends no value, since an empty one would match only empty values.
    pub(crate) async fn untag_subnets(&self, ids: &[&str], key: &str) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let request = [numbered("ResourceId", ids.iter().copied()), params(&[("Tag.1.Key", key)])].concat();
        self.call(Ec2, "DeleteTags", &request).await.map(drop)
    }

    pub(crate) async fn load_balancers(&self) -> Result<Vec<LoadBalancer>> {
        let listed = self.list(Elb, "DescribeLoadBalancers", Params::new(), "LoadBalancers/member").await?;
        let arns: Vec<&str> = listed.iter().map(|balancer| balancer.text("LoadBalancerArn")).collect();
        let mut batches: Vec<&[&str]> = arns.chunks(TAG_BATCH).collect();
        let mut balancers = Vec::new();
        while let Some(batch) = batches.pop() {
            let request = numbered("ResourceArns.member", batch.iter().copied());
            match found(self.list(Elb, "DescribeTags", request, "TagDescriptions/member").await)? {
                Some(described) => balancers.extend(
                    described.iter().map(|one| LoadBalancer { arn: one.text("ResourceArn").into(), tags: one.tags() }),
                ),
                // One that was deleted meanwhile fails its whole batch.
                None if batch.len() > 1 => batches.extend(batch.chunks(1)),
                None => {}
            }
        }
        Ok(balancers)
    }

    pub(crate) async fn delete_load_balancer(&self, arn: &str) -> Result<()> {
        found(self.call(Elb, "DeleteLoadBalancer", &params(&[("LoadBalancerArn", arn)])).await).map(drop)
    }
}

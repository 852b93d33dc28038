//! VPCs and their subnets.

use std::collections::HashMap;

use ipnet::Ipv4Net;
use serde::Deserialize;

use super::{Account, REGION, element};

pub const PUBLIC_TAG: &str = "kubernetes.io/role/elb";
pub const PRIVATE_TAG: &str = "kubernetes.io/role/internal-elb";

/// The layout of a VPC. The default is the one that every account starts with.
pub struct Network {
    pub cidr: &'static str,
    /// One letter for each subnet: its zone.
    pub public_zones: &'static str,
    pub private_zones: &'static str,
    /// Whether the subnets have the tags by which load balancers find them.
    pub is_tagged: bool,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            cidr: "10.0.0.0/16",
            public_zones: "bac",
            private_zones: "abc",
            is_tagged: true,
        }
    }
}

#[derive(Deserialize)]
pub struct Subnet {
    pub id: String,
    pub vpc: String,
    pub zone: String,
    pub cidr: Ipv4Net,
    pub is_public: bool,
    pub tags: HashMap<String, String>,
}

impl Account {
    /// Returns the ids of the public subnets, then of the private ones. Each subnet is a /24. The private ones have
    /// no route table of their own, so the VPC's main one applies.
    pub fn add_network(&self, network: &Network) -> Vec<String> {
        let vpc = self.make("CreateVpc", &[("CidrBlock", network.cidr)], "vpcId");
        let table = self.add_public_table(&vpc);
        let whole: Ipv4Net = network.cidr.parse().unwrap();
        let mut ranges = whole.subnets(24).unwrap();
        let mut ids = Vec::new();
        for (zones, tag) in [
            (network.public_zones, PUBLIC_TAG),
            (network.private_zones, PRIVATE_TAG),
        ] {
            for zone in zones.chars() {
                let range = ranges.next().unwrap().to_string();
                let zone = format!("{REGION}{zone}");
                let mut params = vec![
                    ("VpcId", &*vpc),
                    ("CidrBlock", &range),
                    ("AvailabilityZone", &zone),
                ];
                if network.is_tagged {
                    params.extend([
                        ("TagSpecification.1.ResourceType", "subnet"),
                        ("TagSpecification.1.Tag.1.Key", tag),
                        ("TagSpecification.1.Tag.1.Value", "1"),
                    ]);
                }
                ids.push(self.make("CreateSubnet", &params, "subnetId"));
            }
        }
        for id in &ids[..network.public_zones.len()] {
            self.call(
                "ec2",
                "AssociateRouteTable",
                &[("RouteTableId", &table), ("SubnetId", id)],
            );
        }
        ids
    }

    fn add_public_table(&self, vpc: &str) -> String {
        let gateway = self.make("CreateInternetGateway", &[], "internetGatewayId");
        let table = self.make("CreateRouteTable", &[("VpcId", vpc)], "routeTableId");
        let route = [
            ("RouteTableId", &*table),
            ("DestinationCidrBlock", "0.0.0.0/0"),
            ("GatewayId", &gateway),
        ];
        self.call("ec2", "CreateRoute", &route);
        table
    }

    /// Makes something in EC2, and returns the element of the answer that is named `id`.
    pub(super) fn make(&self, action: &str, params: &[(&str, &str)], id: &str) -> String {
        element(&self.call("ec2", action, params), id)
    }

    /// Tags a subnet, a security group or a volume.
    pub fn tag(&self, id: &str, (key, value): (&str, &str)) {
        let params = [
            ("ResourceId.1", id),
            ("Tag.1.Key", key),
            ("Tag.1.Value", value),
        ];
        self.call("ec2", "CreateTags", &params);
    }
}

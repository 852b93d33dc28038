//! What clusters leave in the account, and what people attach to roles.

use serde_json::json;

use super::{Account, REGION, element};
use crate::process::unique;

const ID_TAG: &str = "api.openshift.com/id";
const BALANCING: &str = "elasticloadbalancing";

type Tag<'a> = (&'a str, &'a str);

fn some_policy() -> String {
    let statement = json!({"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "*"});
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}

fn with_tag<'a>(params: &[(&'a str, &'a str)], (key, value): Tag<'a>) -> Vec<(&'a str, &'a str)> {
    [
        params,
        &[("Tags.member.1.Key", key), ("Tags.member.1.Value", value)],
    ]
    .concat()
}

impl Account {
    /// What a cluster usually leaves behind: a tag on every subnet, and a load balancer.
    pub fn add_footprint(&self, cluster_id: &str) {
        let key = format!("kubernetes.io/cluster/{cluster_id}");
        let names: Vec<String> = (1..=self.subnets.len())
            .map(|number| format!("ResourceId.{number}"))
            .collect();
        let mut params = vec![("Tag.1.Key", &*key), ("Tag.1.Value", "shared")];
        params.extend(
            names
                .iter()
                .zip(&self.subnets)
                .map(|(name, id)| (&**name, &**id)),
        );
        self.call("ec2", "CreateTags", &params);
        self.add_balancer(cluster_id, "network", (ID_TAG, cluster_id));
    }

    /// One leftover of every kind with only the cluster's `owned` tag, and one with only its id tag.
    pub fn add_leftovers(&self, cluster_id: &str) {
        let owned = format!("kubernetes.io/cluster/{cluster_id}");
        self.add_tagged_things((&owned, "owned"));
        self.add_tagged_things((ID_TAG, cluster_id));
    }

    /// Seven things with this tag: a network load balancer and the target group that it uses, an application load
    /// balancer, a classic one and the security group that it uses, an unused security group, and a volume.
    pub fn add_tagged_things(&self, tag: Tag) {
        let name = format!("a{}", unique());
        let vpc = self.make(
            "DescribeSubnets",
            &[("SubnetId.1", &self.subnets[0])],
            "vpcId",
        );
        let balancer = self.add_balancer(&format!("{name}-net"), "network", tag);
        self.add_target_group(&format!("k8s-{name}"), &vpc, &balancer, tag);
        self.add_balancer(&format!("{name}-app"), "application", tag);
        let group = self.add_security_group(&format!("k8s-elb-{name}"), &vpc, tag);
        self.add_classic_balancer(&name, &group, tag);
        self.add_security_group(&format!("{name}-default-sg"), &vpc, tag);
        let zone = format!("{REGION}a");
        let volume = self.make(
            "CreateVolume",
            &[("Size", "1"), ("AvailabilityZone", &zone)],
            "volumeId",
        );
        self.tag(&volume, tag);
    }

    fn add_balancer(&self, name: &str, kind: &str, tag: Tag) -> String {
        let params = [
            ("Name", name),
            ("Type", kind),
            ("Subnets.member.1", &self.subnets[0]),
        ];
        let xml = self.call(BALANCING, "CreateLoadBalancer", &with_tag(&params, tag));
        element(&xml, "LoadBalancerArn")
    }

    fn add_target_group(&self, name: &str, vpc: &str, balancer: &str, tag: Tag) {
        let params = [
            ("Name", name),
            ("Protocol", "TCP"),
            ("Port", "443"),
            ("VpcId", vpc),
        ];
        let xml = self.call(BALANCING, "CreateTargetGroup", &with_tag(&params, tag));
        let listener = [
            ("LoadBalancerArn", balancer),
            ("Protocol", "TCP"),
            ("Port", "443"),
            ("DefaultActions.member.1.Type", "forward"),
            (
                "DefaultActions.member.1.TargetGroupArn",
                &element(&xml, "TargetGroupArn"),
            ),
        ];
        self.call(BALANCING, "CreateListener", &listener);
    }

    fn add_security_group(&self, name: &str, vpc: &str, tag: Tag) -> String {
        let params = [
            ("GroupName", name),
            ("GroupDescription", name),
            ("VpcId", vpc),
        ];
        let id = self.make("CreateSecurityGroup", &params, "groupId");
        self.tag(&id, tag);
        id
    }

    fn add_classic_balancer(&self, name: &str, security_group: &str, tag: Tag) {
        let params = [
            ("LoadBalancerName", name),
            ("Subnets.member.1", &self.subnets[0]),
            ("SecurityGroups.member.1", security_group),
            ("Listeners.member.1.Protocol", "TCP"),
            ("Listeners.member.1.LoadBalancerPort", "443"),
            ("Listeners.member.1.InstancePort", "443"),
        ];
        self.call("elb", "CreateLoadBalancer", &with_tag(&params, tag));
    }

    /// A policy of the account's own, to attach or to use as a permissions boundary. Returns its ARN.
    pub fn add_managed_policy(&self, name: &str) -> String {
        self.call(
            "iam",
            "CreatePolicy",
            &[("PolicyName", name), ("PolicyDocument", &some_policy())],
        );
        self.arn(&format!("policy/{name}"))
    }

    /// Gives a role an inline policy, a managed one, a permissions boundary and an instance profile.
    pub fn encumber_role(&self, role: &str) {
        let name = format!("extra-{}", unique());
        let policy = self.add_managed_policy(&name);
        let change = |action: &str, params: &[(&str, &str)]| {
            self.call("iam", action, &[&[("RoleName", role)], params].concat());
        };
        change(
            "PutRolePolicy",
            &[("PolicyName", &name), ("PolicyDocument", &some_policy())],
        );
        change("AttachRolePolicy", &[("PolicyArn", &policy)]);
        change(
            "PutRolePermissionsBoundary",
            &[("PermissionsBoundary", &policy)],
        );
        self.call(
            "iam",
            "CreateInstanceProfile",
            &[("InstanceProfileName", &name)],
        );
        change(
            "AddRoleToInstanceProfile",
            &[("InstanceProfileName", &name)],
        );
    }
}

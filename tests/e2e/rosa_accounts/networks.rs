//! VPCs of other ranges, and private clusters.

use sandbox::rosa::Rosa;
use sandbox::rosa::aws::{Network, Policy};
use serde_json::{Value, json};

use crate::rosa_harness::*;

/// The flag for the subnets of a new VPC.
fn subnets_in(rosa: &Rosa, cidr: &'static str) -> String {
    let ids = rosa.aws.add_network(&Network {
        cidr,
        ..Network::default()
    });
    format!("--subnet-ids {}", ids.join(","))
}

/// The simulator has accepted them.
fn ranges(rosa: &Rosa, flags: &str) -> Value {
    let ended = rosa.made(&format!("kx-1 --dry-run {flags}"));
    let network = &ended.says("OCM accepts").data()["network"];
    json!([
        network["machine_cidr"],
        network["pod_cidr"],
        network["service_cidr"]
    ])
}

#[test]
fn the_machine_range_is_the_vpcs_and_the_others_make_way() {
    let rosa = rosa();
    let read_vpcs = json!({"Effect": "Allow", "Action": "ec2:DescribeVpcs", "Resource": "*"});
    let policy = json!({"Version": "2012-10-17", "Statement": [read_vpcs]});
    rosa.aws.put_policy("ci", "vpcs", &policy.to_string());
    for (vpc, pods, services) in [
        ("192.168.0.0/16", "10.128.0.0/14", "172.30.0.0/16"),
        ("10.129.0.0/16", "10.132.0.0/14", "172.30.0.0/16"),
        ("172.30.0.0/20", "10.128.0.0/14", "172.29.0.0/16"),
    ] {
        assert_eq!(
            ranges(&rosa, &subnets_in(&rosa, vpc)),
            json!([vpc, pods, services])
        );
    }
}

#[test]
fn the_released_policy_gets_a_range_that_holds_the_subnets() {
    let rosa = rosa();
    rosa.aws.use_policy(Policy::Released);
    rosa.made("usual").never_says("DescribeVpcs");
    rosa.made(&format!("kx-1 {}", subnets_in(&rosa, "10.7.0.0/16")))
        .says("allow ec2:DescribeVpcs, or pass --machine-cidr");
    assert_eq!(rosa.posted()[1]["network"]["machine_cidr"], "10.7.0.0/21");
}

#[test]
fn given_ranges_are_sent_unless_they_cannot_work() {
    let rosa = rosa();
    let flags = "--machine-cidr 10.0.0.0/20 --pod-cidr 10.64.0.0/14 --service-cidr 10.9.0.0/16 --host-prefix /24";
    rosa.made(&format!("kx-1 {flags}"));
    assert_eq!(
        rosa.posted()[0]["network"],
        json!({"machine_cidr": "10.0.0.0/20", "pod_cidr": "10.64.0.0/14", "service_cidr": "10.9.0.0/16", "host_prefix": 24})
    );
    for (flags, cause) in [
        ("--machine-cidr 10.0.0.1/16", "10.0.0.0/16 would work"),
        ("--machine-cidr 10.0.0.0", "like 10.0.0.0/16"),
        ("--machine-cidr 10.0.0.0/22", "(10.0.5.0/24); leave it out"),
        ("--pod-cidr 10.0.0.0/14", "pass another --pod-cidr"),
        ("--host-prefix 27", "23 to 26"),
    ] {
        rosa.create(&format!("kx-2 {flags}"))
            .run()
            .exits(2)
            .says(cause);
    }
    assert_eq!(rosa.posted().len(), 1);
}

#[test]
fn a_private_cluster_takes_public_subnets_only_for_a_public_ingress() {
    let rosa = rosa();
    let private_subnets = format!("--subnet-ids {}", rosa.aws.subnets[3..].join(","));
    rosa.create("kx-1 --private")
        .run()
        .exits(2)
        .says(&private_subnets);
    for (flags, api, ingress) in [
        (
            &*format!("kx-1 --private {private_subnets}"),
            "internal",
            "internal",
        ),
        ("kx-2 --private --ingress public", "internal", "external"),
        ("kx-3 --ingress private", "external", "internal"),
    ] {
        rosa.made(flags);
        let body = rosa.posted().pop().unwrap();
        assert_eq!(body["api"]["listening"], api);
        assert_eq!(body["aws"]["private_link"], api == "internal");
        assert_eq!(body["ingresses"]["items"][0]["listening"], ingress);
    }
    rosa.create("kx-2 --private")
        .run()
        .exits(2)
        .says("--ingress is public, not private");
}

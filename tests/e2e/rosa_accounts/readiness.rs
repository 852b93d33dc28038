//! `rosa-create --dry-run` as a report on an account.

use sandbox::rosa::aws::Network;
use sandbox::rosa::ocm::issuer;
use sandbox::rosa::{OcmRole, Rosa};

use crate::harness::*;
use crate::rosa_harness::*;

/// The flag for subnets with no tags, and with a zone that has only a public one.
fn unfit_subnets(rosa: &Rosa) -> String {
    let ids = rosa.aws.add_network(&Network {
        public_zones: "ab",
        private_zones: "a",
        is_tagged: false,
        ..Network::default()
    });
    format!("--subnet-ids {}", ids.join(","))
}

#[test]
fn a_ready_account_gets_the_request_and_no_warning() {
    let rosa = rosa();
    let ended = rosa.made("kx-1 --dry-run");
    assert_eq!(ended.data(), rosa.posted()[0]);
    assert!(
        !ended.stderr.to_lowercase().contains("warn"),
        "{}",
        ended.stderr
    );
}

#[test]
fn every_problem_is_reported_at_once_with_its_remedy() {
    let rosa = rosa();
    rosa.ocm().ocm_role = OcmRole::Missing;
    let config = rosa.ocm().add_config();
    let ended = rosa
        .cmd("rosa-create --dry-run --cluster-name kx-1 --ocp-version 4.2 --machine-type m5.huge")
        .words(&unfit_subnets(&rosa))
        .words(&format!("--oidc-config-id {config} --billing-account 123"))
        .words("--support-role-arn arn:aws:iam::1:role/a --worker-role-arn arn:aws:iam::1:role/b")
        .run()
        .exits(2)
        .says("12 digits")
        .says("the newest of each minor version")
        .says("use one like m5.2xlarge")
        .says(&format!(
            "rosa create oidc-provider --oidc-config-id {config}"
        ))
        .says("role/a does not exist")
        .says("role/b does not exist")
        .says("rosa create operator-roles")
        .says("the zone us-east-1b has no private subnet; add one")
        .says("--tags Key=kubernetes.io/role/elb,Value=1")
        .says("problem 9 of 9")
        .says("rosa create ocm-role");
    assert_eq!(ended.stdout, "");
    assert_eq!(
        rosa.proxy.count(changes_something) + rosa.aws.proxy.count(changes_something),
        0
    );
}

#[test]
fn a_missing_right_is_named_and_hides_no_other_problem() {
    let rosa = rosa();
    rosa.aws.deny("ec2:DescribeRouteTables");
    rosa.create("kx-1 --dry-run --operator-roles-prefix absent")
        .run()
        .exits(3)
        .says("Allow ec2:DescribeRouteTables")
        .says("rosa create operator-roles");

    rosa.aws.deny("iam:GetOpenIDConnectProvider");
    rosa.made("kx-1 --dry-run")
        .says("cannot check the shared OIDC provider");
    rosa.made("kx-1");
}

#[test]
fn both_logins_are_checked() {
    let rosa = rosa();
    let mut credentials = rosa.credentials();
    credentials["aws"]["access-key-secret"] = "wrong".into();
    credentials["aws"]["rosa-hcp"]["rosa-token"] = "CANARY-of-a-dead-token".into();
    rosa.cmd_with(
        &credentials,
        &format!("rosa-create {SPEC} --cluster-name kx-1 --dry-run"),
    )
    .run()
    .exits(3)
    .says("SignatureDoesNotMatch")
    .says("invalid_grant");
}

#[test]
fn a_real_run_leaves_the_services_rules_to_the_service() {
    let rosa = rosa();
    let flags = unfit_subnets(&rosa);
    rosa.create(&format!("kx-1 {flags}"))
        .run()
        .exits(2)
        .says("OCM may refuse the cluster: no subnet of vpc-")
        .says("OCM answered 400");

    // The tag may be on any subnet of the VPC, even one that the cluster does not use.
    let ids: Vec<&str> = flags.split([' ', ',']).skip(1).collect();
    rosa.aws.tag(ids[1], ("kubernetes.io/role/elb", "1"));
    rosa.made(&format!(
        "kx-1 --dry-run --subnet-ids {},{}",
        ids[0], ids[2]
    ))
    .says("load balancers may pass over public subnets");

    rosa.ocm().checks_zones = false;
    rosa.made(&format!("kx-1 {flags}"))
        .says("has no private subnet");
}

#[test]
fn a_cluster_that_would_wait_for_its_provider_is_not_created() {
    let rosa = rosa();
    let config = rosa.ocm().add_config();
    rosa.aws.add_operator_roles("new", "/", &issuer(&config));
    rosa.create(&format!(
        "kx-1 --oidc-config-id {config} --operator-roles-prefix new"
    ))
    .run()
    .exits(2)
    .says("rosa create oidc-provider");
    assert!(rosa.posted().is_empty());
}

#[test]
fn the_ocm_role_is_a_warning_and_a_hint_after_a_403() {
    const WARNING: &str = "no OCM role is linked";
    let rosa = rosa();
    rosa.ocm().ocm_role = OcmRole::Unreadable;
    rosa.made("kx-1 --dry-run").never_says(WARNING);
    rosa.ocm().ocm_role = OcmRole::OfAnotherAccount;
    rosa.made("kx-1 --dry-run").says(WARNING);
    rosa.ocm().ocm_role_refusal = Some(403);
    rosa.create("kx-1")
        .run()
        .exits(3)
        .says("rosa create ocm-role");
}

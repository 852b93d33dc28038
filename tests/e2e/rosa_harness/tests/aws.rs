use std::time::Duration;

use sandbox::rosa::aws::{Account, Keys};
use serde_json::{Value, json};

#[track_caller]
fn assert_refused((status, xml): (u16, String), code: &str) {
    assert!(status >= 400 && xml.contains(code), "{status} {xml}");
}

#[track_caller]
fn assert_done((status, xml): (u16, String)) -> String {
    assert_eq!(status, 200, "{xml}");
    xml
}

fn user_with(aws: &Account, statements: Value) -> Keys {
    let keys = aws.add_user("narrow");
    let policy = json!({"Version": "2012-10-17", "Statement": statements});
    aws.put_policy("narrow", "least", &policy.to_string());
    keys
}

fn first_text<'a>(xml: &'a str, name: &str) -> &'a str {
    let (_, rest) = xml.split_once(&format!("<{name}>")).unwrap();
    rest.split_once('<').unwrap().0
}

#[test]
fn conditions_and_resource_patterns_count() {
    let aws = Account::new();
    let keys = user_with(
        &aws,
        json!([
            {"Effect": "Allow", "Action": ["iam:CreateRole", "iam:TagRole"], "Resource": "arn:aws:iam::*:role/kx-*",
             "Condition": {"StringEquals": {"aws:RequestTag/ours": "true"}}},
            {"Effect": "Allow", "Action": "iam:DeleteRole", "Resource": "*",
             "Condition": {"StringEquals": {"aws:ResourceTag/ours": "true"}}},
            {"Effect": "Allow", "Action": "ec2:DeleteTags", "Resource": "arn:aws:ec2:*:*:subnet/*",
             "Condition": {"ForAllValues:StringLike": {"aws:TagKeys": "ours/*"}}},
        ]),
    );
    let create = |name: &str, value: &str| {
        let params = [
            ("RoleName", name),
            ("AssumeRolePolicyDocument", "{}"),
            ("Tags.member.1.Key", "ours"),
            ("Tags.member.1.Value", value),
        ];
        aws.call_as(&keys, "iam", "CreateRole", &params)
    };
    assert_refused(create("other", "true"), "AccessDenied");
    assert_refused(create("kx-1", "false"), "AccessDenied");
    assert_done(create("kx-1", "true"));

    aws.add_assumable_role("kx-2");
    let delete = |name| aws.call_as(&keys, "iam", "DeleteRole", &[("RoleName", name)]);
    assert_refused(delete("kx-2"), "AccessDenied");
    assert_done(delete("kx-1"));

    let untag = |key| {
        let params = [("ResourceId.1", &*aws.subnets[0]), ("Tag.1.Key", key)];
        aws.call_as(&keys, "ec2", "DeleteTags", &params)
    };
    assert_refused(untag("theirs/1"), "UnauthorizedOperation");
    assert_done(untag("ours/1"));
}

#[test]
fn a_role_is_assumed_by_key_or_by_token_and_its_sessions_expire() {
    let aws = Account::new();
    let role = aws.add_assumable_role("runner");
    let assume = |keys: &Keys| {
        let params = [("RoleArn", &*role), ("RoleSessionName", "test")];
        aws.call_as(keys, "sts", "AssumeRole", &params)
    };
    let identify = |keys: &Keys| aws.call_as(keys, "sts", "GetCallerIdentity", &[]);
    assert_refused(assume(&aws.add_user("second")), "AccessDenied");
    let by_key = Keys::read(&assert_done(assume(&aws.keys())));
    let token = aws.web_identity_token();
    assert_refused(aws.assume_unsigned(&role, "wrong"), "InvalidIdentityToken");
    let by_token = Keys::read(&assert_done(aws.assume_unsigned(&role, &token)));
    for keys in [by_key, by_token] {
        assert!(assert_done(identify(&keys)).contains(&format!("{}:assumed-role/runner/", aws.id)));
        assert_done(aws.call_as(&keys, "ec2", "DescribeSubnets", &[]));
        assert_refused(aws.call_as(&keys, "iam", "ListUsers", &[]), "AccessDenied");
    }
    aws.limit_sessions(Duration::from_nanos(1));
    assert_refused(identify(&aws.session(&role)), "ExpiredToken");
}

#[test]
fn leftovers_of_every_kind_are_shown_and_go_only_in_order() {
    let aws = Account::new();
    aws.add_leftovers("gone");
    aws.add_providers(200);
    aws.add_account_roles("demo", "/", None);
    aws.encumber_role("demo-HCP-ROSA-Worker-Role");
    let held = aws.holdings();
    let counts = [
        "balancers",
        "classic_balancers",
        "target_groups",
        "security_groups",
        "volumes",
    ]
    .map(|kind| held[kind].as_array().unwrap().len());
    assert_eq!(counts, [4, 2, 2, 4, 2]);
    assert_eq!(held["providers"].as_object().unwrap().len(), 200);
    let role = &held["roles"]["demo-HCP-ROSA-Worker-Role"];
    assert!(role["boundary"].is_string());
    for kind in ["policies", "inline_policies", "instance_profiles"] {
        assert!(role[kind][0].is_string(), "{role}");
    }

    let keys = user_with(
        &aws,
        json!([{"Effect": "Allow", "Action": "*", "Resource": "*",
        "Condition": {"StringEquals": {"aws:ResourceTag/kubernetes.io/cluster/gone": "owned"}}}]),
    );
    let delete = |service, action, param| aws.call_as(&keys, service, action, &[param]);
    let balancers = aws.call("elb", "DescribeLoadBalancers", &[]);
    let name = first_text(&balancers, "LoadBalancerName");
    let filter = [
        ("Filter.1.Name", "group-name"),
        ("Filter.1.Value.1", &format!("k8s-elb-{name}")),
    ];
    let groups = aws.call("ec2", "DescribeSecurityGroups", &filter);
    let group = ("GroupId", first_text(&groups, "groupId"));
    assert_refused(
        delete("ec2", "DeleteSecurityGroup", group),
        "DependencyViolation",
    );
    assert_done(delete(
        "elb",
        "DeleteLoadBalancer",
        ("LoadBalancerName", name),
    ));
    assert_done(delete("ec2", "DeleteSecurityGroup", group));

    let service = "elasticloadbalancing";
    let targets = aws.call(service, "DescribeTargetGroups", &[]);
    let target = ("TargetGroupArn", first_text(&targets, "TargetGroupArn"));
    assert_refused(
        delete(service, "DeleteTargetGroup", target),
        "ResourceInUse",
    );
    let balancers = aws.call(service, "DescribeLoadBalancers", &[]);
    let balancer = ("LoadBalancerArn", first_text(&balancers, "LoadBalancerArn"));
    assert_done(delete(service, "DeleteLoadBalancer", balancer));
    assert_done(delete(service, "DeleteTargetGroup", target));
}

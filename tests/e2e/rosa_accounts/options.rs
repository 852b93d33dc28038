//! FIPS, keys, the permissions boundary and the request patch, and what a resume makes of them.

use sandbox::api::saved;
use sandbox::rosa::Rosa;
use sandbox::rosa::ocm::error;
use sandbox::server::Action;
use serde_json::json;

use crate::harness::*;
use crate::rosa_harness::*;

fn key(rosa: &Rosa, id: &str) -> String {
    format!("arn:aws:kms:us-east-1:{}:key/{id}", rosa.aws.id)
}

/// Returns its ARN.
fn add_boundary(rosa: &Rosa) -> String {
    let statement = json!({"Effect": "Allow", "Action": "*", "Resource": "*"});
    let document = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let params = [("PolicyName", "bounds"), ("PolicyDocument", &document)];
    rosa.aws.call("iam", "CreatePolicy", &params);
    rosa.aws.arn("policy/bounds")
}

#[test]
fn eus_fips_and_keys_reach_the_request() {
    let rosa = rosa();
    let (disks, etcd) = (key(&rosa, "disks"), key(&rosa, "etcd"));
    rosa.cmd("rosa-create --cluster-name kx-1 --machine-type m5.xlarge --ocp-version 4.18")
        .words(&format!(
            "--channel eus --fips --kms-key-arn {disks} --etcd-kms-key-arn {etcd}"
        ))
        .run()
        .ok();
    let body = &rosa.posted()[0];
    assert_eq!(
        body["version"],
        json!({"id": "openshift-v4.18.26-eus", "channel_group": "eus"})
    );
    assert_eq!(
        json!([body["fips"], body["etcd_encryption"]]),
        json!([true, true])
    );
    assert_eq!(body["aws"]["kms_key_arn"], disks);
    assert_eq!(body["aws"]["etcd_encryption"]["kms_key_arn"], etcd);

    for (arn, cause) in [
        (disks.replace("key/", "alias/"), "not its id or an alias"),
        (
            disks.replace("us-east-1", "eu-west-1"),
            "use a key in us-east-1",
        ),
    ] {
        rosa.create(&format!("kx-2 --kms-key-arn {arn}"))
            .run()
            .exits(2)
            .says(cause);
    }
}

#[test]
fn every_role_of_a_cluster_gets_the_boundary_even_one_from_an_earlier_attempt() {
    let rosa = rosa();
    let boundary = add_boundary(&rosa);
    let flag = format!("--permissions-boundary {boundary}");
    rosa.create(&format!("kx-1 {flag}"))
        .run()
        .exits(2)
        .says("is for --oidc per-cluster");
    let bounded_by = |action: &str| {
        rosa.aws.proxy.count(|call| {
            call.param("Action") == action && call.param("PermissionsBoundary") == boundary
        })
    };
    rosa.made(&format!("kx-1 --oidc per-cluster {flag}"));
    assert_eq!(bounded_by("CreateRole"), 8);

    rosa.proxy
        .fault(1, is_cluster_post, || error(400, "no quota"));
    rosa.create("kx-2 --oidc per-cluster --keep-on-failure")
        .run()
        .exits(1);
    let statement =
        json!({"Effect": "Allow", "Action": "iam:PutRolePermissionsBoundary", "Resource": "*"});
    let policy = json!({"Version": "2012-10-17", "Statement": [statement]});
    rosa.aws.put_policy("ci", "boundaries", &policy.to_string());
    rosa.made(&format!("kx-2 --oidc per-cluster {flag}"));
    assert_eq!(bounded_by("PutRolePermissionsBoundary"), 8);
}

#[test]
fn a_patch_is_the_same_however_it_is_given_and_its_cluster_resumes() {
    let rosa = rosa();
    let with_patch = |patch: &str| rosa.create("kx-1").arg("--request-patch").arg(patch);
    let json = r#"{"nodes": {"compute": 6}, "properties": {"team": "qe"}, "multi_az": null}"#;
    let yaml = "\u{feff}multi_az: null\r\nproperties:\r\n  team: qe\r\nnodes:\r\n  compute: 6\r\n";
    with_patch(json).run().ok();
    let body = &rosa.posted()[0];
    assert_eq!(body["nodes"]["compute"], 6);
    assert_eq!(body["nodes"]["compute_machine_type"]["id"], "m5.2xlarge");
    assert_eq!(body["properties"]["team"], "qe");
    assert_eq!(body["properties"]["cluster_steps_oidc"], "shared");
    assert!(body.get("multi_az").is_none());

    let file = format!("@{}", saved(yaml).display());
    with_patch(&file).run().ok().says("Resuming");
    with_patch("nodes: {compute: 9}")
        .run()
        .exits(2)
        .says("not made with this --request-patch");
}

#[test]
fn a_patch_that_overrides_a_flag_gets_a_warning_and_a_dry_run_ends_on_its_verdict() {
    let rosa = rosa();
    let dry_run = |flags: &str| {
        let run = rosa.create(&format!("kx-1 --dry-run --oidc per-cluster {flags}"));
        run.arg("--request-patch").arg("{fips: false}").run().ok()
    };
    dry_run("--fips").says("warning: --request-patch overrides --fips");
    let log = dry_run("").never_says("overrides").stderr;
    assert!(
        log.ends_with("no problem was found, and nothing was created\n"),
        "{log}"
    );
}

#[test]
fn a_misspelled_key_in_the_credentials_file_is_pointed_out() {
    let rosa = rosa();
    let file = rosa
        .credentials()
        .to_string()
        .replace("subnets-ids", "subnet-ids");
    let line = format!("rosa-create {SPEC} --cluster-name kx-1");
    rosa.cmd_with(&serde_json::from_str(&file).unwrap(), &line)
        .run()
        .exits(2)
        .says(r#"has "subnet-ids", and the key is spelled "subnets-ids""#);
}

#[test]
fn a_patch_cannot_change_what_the_cleanup_relies_on() {
    let rosa = rosa();
    for (patch, cause) in [
        ("name: other", "cannot change name"),
        (
            "properties: {cluster_steps_owner: x}",
            "properties.cluster_steps_owner",
        ),
        ("aws: {tags: {konflux-ci: null}}", "aws.tags.konflux-ci"),
        (
            "aws: {sts: {operator_iam_roles: []}}",
            "aws.sts.operator_iam_roles",
        ),
        ("aws: {sts: null}", "aws.sts.oidc_config"),
        ("patch.json", "or @FILE"),
        ("@/no/such/file", "cannot be read"),
    ] {
        let run = rosa.create("kx-1").arg("--request-patch").arg(patch);
        run.run().exits(2).says("--request-patch").says(cause);
    }
    assert_eq!(rosa.proxy.count(any) + rosa.aws.proxy.count(any), 0);
}

#[test]
fn a_resume_names_every_setting_that_differs() {
    let rosa = rosa();
    let (first, second) = (key(&rosa, "first"), key(&rosa, "second"));
    let mut subnets = rosa.aws.subnets.clone();
    subnets.reverse();
    let same = format!(
        "kx-1 --tags team:qe --domain-prefix kx --host-prefix 24 --pod-cidr 10.64.0.0/14 --kms-key-arn {first} \
         --expiration-time 2040-01-01T00:00:00Z --operator-roles-prefix demo --billing-account {} --subnet-ids {}",
        rosa.aws.id,
        subnets.join(",")
    );
    rosa.made(&same);
    rosa.made(&same).says("Resuming");
    rosa.made("kx-1").says("Resuming");

    let role = rosa.aws.arn("role/other");
    let differing = [
        ("--channel", "fast"),
        ("--domain-prefix", "other"),
        ("--expiration-time", "2041-01-01T00:00:00Z"),
        ("--fips", "true"),
        ("--private", "true"),
        ("--ingress", "private"),
        ("--no-default-tags", "true"),
        ("--kms-key-arn", &second),
        ("--etcd-kms-key-arn", &second),
        ("--machine-cidr", "10.0.0.0/20"),
        ("--pod-cidr", "10.128.0.0/14"),
        ("--service-cidr", "10.9.0.0/16"),
        ("--host-prefix", "23"),
        ("--subnet-ids", &subnets[0]),
        ("--billing-account", "111122223333"),
        ("--oidc-config-id", "other"),
        ("--operator-roles-prefix", "other"),
        ("--installer-role-arn", &role),
        ("--support-role-arn", &role),
        ("--worker-role-arn", &role),
        (
            "--permissions-boundary",
            "arn:aws:iam::111122223333:policy/other",
        ),
        ("--request-patch", r#"{"multi_arch_enabled":true}"#),
    ];
    let flags = differing.map(|(flag, value)| format!("{flag}={value}"));
    let run = rosa
        .create("kx-1 --tags team:other")
        .words(&flags.join(" "));
    let mut refused = run.run().exits(2).says("the tag team is qe, not other");
    for (flag, _) in differing {
        refused = refused.says(flag);
    }
    assert_eq!((rosa.running().len(), rosa.posted().len()), (1, 1));
}

#[test]
fn govcloud_is_refused_by_its_region_or_its_partition() {
    let rosa = rosa();
    rosa.create("kx-1 --region us-gov-west-1")
        .run()
        .exits(2)
        .says("GovCloud");
    assert_eq!(rosa.aws.proxy.count(any), 0);

    let identity = "<GetCallerIdentityResponse><GetCallerIdentityResult>\
        <Arn>arn:aws-us-gov:iam::111122223333:user/ci</Arn>\
        </GetCallerIdentityResult></GetCallerIdentityResponse>";
    rosa.aws.proxy.on(|_| Action::Reply(200, identity.into()));
    rosa.create("kx-1 --oidc per-cluster")
        .run()
        .exits(2)
        .says("partition aws-us-gov");
    assert_eq!(rosa.proxy.count(changes_something), 0);
}

#[test]
fn a_space_in_a_tags_value_is_never_taken_silently() {
    let rosa = rosa();
    let with_tags = |tags: &str| rosa.create("kx-1 --dry-run").arg("--tags").arg(tags).run();
    with_tags("env:qe,owner:Ann Lee")
        .exits(2)
        .says("cannot hold a space");
    let warned = with_tags("org:team qe").ok().says("cannot hold a space");
    assert_eq!(warned.data()["aws"]["tags"]["org:team"], "qe");
    with_tags("org:team: qe")
        .ok()
        .never_says("cannot hold a space");
}

#[test]
fn version_with_a_value_points_to_ocp_version() {
    for program in ["rosa-create", "render-claim"] {
        for flag in ["--version 4.20", "--version=4.20"] {
            cmd(&format!("{program} {flag}"))
                .run()
                .exits(2)
                .says("--ocp-version 4.20");
        }
        let printed = cmd(&format!("{program} --version")).run().ok().stdout;
        assert!(printed.contains(env!("CARGO_PKG_VERSION")), "{printed}");
    }
}

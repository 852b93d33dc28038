use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sandbox::api::kubectl;
use sandbox::process::scratch;
use sandbox::rosa::aws::Network;
use sandbox::rosa::sso::CLIENT_ID;
use sandbox::rosa::{OcmRole, Rosa, Sight};
use sandbox::server::Action;
use serde_json::{Value, json};

use crate::rosa_harness::*;

const CLUSTERS: &str = "clusters_mgmt/v1/clusters";

fn get(rosa: &Rosa, identity: &str, path: &str) -> (u16, Value) {
    rosa.ask(identity, "GET", path, &Value::Null)
}

/// Why a dry run of the usual request with these changes is refused, or "accepted".
fn verdict(rosa: &Rosa, changes: &[(&str, Value)]) -> String {
    let mut body = rosa.request("kx-1");
    for (place, value) in changes {
        *place
            .split('.')
            .fold(&mut body, |object, key| &mut object[key]) = value.clone();
    }
    match rosa.ask(CLIENT_ID, "POST", &format!("{CLUSTERS}?dryRun=true"), &body) {
        (204, _) => "accepted".into(),
        (_, error) => error["reason"].to_string(),
    }
}

#[test]
fn an_identity_sees_clusters_and_their_remains_only_within_its_sight() {
    let rosa = rosa();
    let id = rosa.plant("kx-1");
    let subscription = rosa.ocm().cluster("kx-1").body["subscription"]["id"].clone();
    let subscription = format!(
        "accounts_mgmt/v1/subscriptions/{}",
        subscription.as_str().unwrap()
    );
    let (cluster, deleted) = (
        format!("{CLUSTERS}/{id}"),
        format!("clusters_mgmt/v1/deleted_clusters/{id}"),
    );
    let search = format!("accounts_mgmt/v1/subscriptions?search=cluster_id = '{id}'");
    rosa.ocm().add_identity("viewer", Sight::Organization);
    rosa.ocm().add_identity("narrow", Sight::OwnClusters);
    rosa.ocm().add_identity("foreign", Sight::OtherOrganization);
    for (name, total, status) in [("viewer", 1, 200), ("narrow", 0, 404), ("foreign", 0, 404)] {
        assert_eq!(get(&rosa, name, CLUSTERS).1["total"], total);
        assert_eq!(get(&rosa, name, &search).1["total"], total);
        assert_eq!(get(&rosa, name, &cluster).0, status);
    }
    rosa.ocm().unseen_status = 403;
    assert_eq!(rosa.ask("narrow", "DELETE", &cluster, &Value::Null).0, 403);
    assert_eq!(get(&rosa, "viewer", &subscription).1["status"], "Active");
    assert_eq!(rosa.ask("viewer", "DELETE", &cluster, &Value::Null).0, 204);
    assert_eq!(
        get(&rosa, "viewer", &subscription).1["status"],
        "Deprovisioned"
    );
    let statuses = |name| [&cluster, &subscription, &deleted].map(|path| get(&rosa, name, path).0);
    assert_eq!(statuses("viewer"), [404, 200, 200]);
    assert_eq!(statuses("narrow"), [404, 403, 403]);
}

#[test]
fn the_ocm_role_is_a_label_of_the_organization() {
    let rosa = rosa();
    let account = get(&rosa, CLIENT_ID, "accounts_mgmt/v1/current_account").1;
    let [id, external_id] =
        ["id", "external_id"].map(|name| account["organization"][name].as_str().unwrap());
    let label = || {
        get(
            &rosa,
            CLIENT_ID,
            &format!("accounts_mgmt/v1/organizations/{id}/labels/sts_ocm_role"),
        )
    };
    let role = rosa
        .aws
        .arn(&format!("role/ManagedOpenShift-OCM-Role-{external_id}"));
    assert!(label().1["value"].as_str().unwrap().ends_with(&role));
    for (state, status) in [(OcmRole::Unreadable, 403), (OcmRole::Missing, 404)] {
        rosa.ocm().ocm_role = state;
        assert_eq!(label().0, status);
    }
    assert_eq!(verdict(&rosa, &[]), "accepted");
    rosa.ocm().ocm_role_refusal = Some(400);
    assert!(verdict(&rosa, &[]).contains("OCM role"));
}

#[test]
fn a_request_must_keep_the_published_rules() {
    let rosa = rosa();
    let subnets = |cidr, public_zones, private_zones, is_tagged| {
        let network = Network {
            cidr,
            public_zones,
            private_zones,
            is_tagged,
        };
        ("aws.subnet_ids", json!(rosa.aws.add_network(&network)))
    };
    let outside = subnets("10.8.0.0/16", "a", "abc", true);
    let private_only = subnets("10.0.0.0/16", "", "abc", true);
    let private = [
        ("api.listening", json!("internal")),
        ("aws.private_link", json!(true)),
        ("ingresses.items", json!([{"listening": "internal"}])),
    ];
    let encryption = ("etcd_encryption", json!(true));
    let key = (
        "aws.etcd_encryption.kms_key_arn",
        json!("arn:aws:kms:us-east-1:1:key/1"),
    );
    let eus = ("version.id", json!("openshift-v4.20.0-eus"));
    for (changes, expected) in [
        (vec![outside.clone()], "outside the machine CIDR"),
        (
            vec![outside, ("network.machine_cidr", json!("10.8.0.0/16"))],
            "accepted",
        ),
        (vec![private_only.clone()], "a public subnet is needed"),
        ([&private[..], &[private_only]].concat(), "accepted"),
        (private.to_vec(), "cannot have a public subnet"),
        (
            vec![subnets("10.0.0.0/16", "d", "abc", true)],
            "us-east-1d needs one private subnet",
        ),
        (
            vec![subnets("10.0.0.0/16", "a", "abc", false)],
            "kubernetes.io/role/elb",
        ),
        (vec![("network.pod_cidr", json!("10.0.0.0/14"))], "overlap"),
        (
            vec![("network.pod_cidr", json!("10.128.0.1/14"))],
            "not a network address",
        ),
        (vec![("network.host_prefix", json!(22))], "23 to 26"),
        (vec![("nodes.compute", json!(4))], "multiple"),
        (vec![encryption.clone()], "together"),
        (vec![encryption, key, ("fips", json!(true))], "accepted"),
        (
            vec![eus.clone(), ("channel", json!("eus-4.20"))],
            "accepted",
        ),
        (
            vec![eus, ("version.channel_group", json!("stable"))],
            "not in this channel group",
        ),
    ] {
        let verdict = verdict(&rosa, &changes);
        assert!(verdict.contains(expected), "{changes:?}: {verdict}");
    }
    rosa.ocm().role_spread = Duration::from_secs(3600);
    assert!(verdict(&rosa, &[]).contains("Failed to assume role"));
}

#[test]
fn a_patch_replaces_all_properties_and_a_search_treats_the_missing_as_sql_does() {
    let rosa = rosa();
    rosa.plant("kx-2");
    let path = format!("{CLUSTERS}/{}", rosa.plant("kx-1"));
    let patch = json!({"properties": {"note": "it's"}});
    assert_eq!(
        rosa.ask(CLIENT_ID, "PATCH", &path, &patch).1["properties"],
        patch["properties"]
    );
    for (search, total) in [
        ("properties.note = 'it''s'", 1),
        ("properties.note != ''", 1),
        ("properties.rosa_creator_arn IS NOT NULL", 1),
        (
            "name in ('kx-1','kx-2', 'kx-3') and (name like 'kx_1' or id is null)",
            1,
        ),
        ("aws.sts.operator_iam_roles.role_arn like '%25/demo-%25'", 2),
    ] {
        let found = get(&rosa, CLIENT_ID, &format!("{CLUSTERS}?search={search}")).1;
        assert_eq!(found["total"], total, "{search}");
    }
}

#[test]
fn a_second_admin_leaves_the_first_ones_login_alone() {
    let (rosa, kubeconfig) = (rosa(), scratch().join("config"));
    rosa.create("kx-1")
        .arg("--kubeconfig-out")
        .arg(&kubeconfig)
        .run()
        .ok();
    let cluster = format!("{CLUSTERS}/{}", rosa.ocm().cluster("kx-1").id());
    let first = rosa.ocm().cluster("kx-1").password.clone();
    let providers = format!("{cluster}/identity_providers");
    let provider = get(&rosa, CLIENT_ID, &providers).1["items"][0]["id"].take();
    let users = format!("{providers}/{}/htpasswd_users", provider.as_str().unwrap());
    let user = json!({"username": "guest", "password": "A-long-enough-password"});
    let (_, added) = rosa.ask(CLIENT_ID, "POST", &users, &user);
    assert_eq!(rosa.ask(CLIENT_ID, "POST", &users, &user).0, 409);
    let group = format!("{cluster}/groups/cluster-admins/users");
    assert_eq!(
        rosa.ask(CLIENT_ID, "POST", &group, &json!({"id": "guest"}))
            .0,
        201
    );
    assert_eq!(
        rosa.ocm().cluster("kx-1").users.admins,
        ["cluster-admin", "guest"]
    );
    let guest = format!("{users}/{}", added["id"].as_str().unwrap());
    assert_eq!(rosa.ask(CLIENT_ID, "DELETE", &guest, &Value::Null).0, 204);
    assert_eq!(rosa.ocm().cluster("kx-1").users.names(), ["cluster-admin"]);
    assert_eq!(rosa.ocm().cluster("kx-1").password, first);
    kubectl(&kubeconfig)
        .words("get --raw /api/v1/nodes")
        .run()
        .ok();
}

#[test]
fn a_slow_request_lands_without_holding_up_others() {
    let rosa = rosa();
    rosa.proxy
        .fault(1, is_cluster_post, || Action::Delay(Duration::from_secs(3)));
    std::thread::scope(|scope| {
        scope.spawn(|| rosa.ask(CLIENT_ID, "POST", CLUSTERS, &rosa.request("kx-1")));
        sandbox::eventually("the request", || rosa.proxy.count(is_cluster_post) == 1);
        assert_eq!(get(&rosa, CLIENT_ID, CLUSTERS).1["total"], 0);
        rosa.proxy.cut();
    });
    sandbox::eventually("the cluster", || rosa.running() == ["kx-1"]);
}

mod conformance {
    use super::*;

    #[test]
    #[ignore = "needs CONFORMANCE_DIR"]
    fn a_departure_from_the_openapi_files_fails_the_test() {
        let rosa = rosa();
        let changes = [
            ("aws.kms", json!("x")),
            ("fips", json!("true")),
            ("api.listening", json!("open")),
        ];
        verdict(&rosa, &changes);
        get(
            &rosa,
            CLIENT_ID,
            &format!("{CLUSTERS}?limit=1&page=one&search=nmae = 'x'"),
        );
        rosa.ask(CLIENT_ID, "PUT", CLUSTERS, &Value::Null);
        let id = rosa.plant("kx-1");
        rosa.ocm().cluster("kx-1").enter("asleep");
        get(&rosa, CLIENT_ID, &format!("{CLUSTERS}/{id}/status"));
        let violations = rosa.take_violations();
        let expected = [
            "request.api.listening is not one of",
            "request.aws.kms is unknown",
            "request.fips is not of type boolean",
            "parameter limit is unknown",
            "query.page is not of type integer",
            "search name nmae is unknown",
            "no such operation",
            "answer.state is not one of",
        ];
        assert_eq!(violations.len(), expected.len(), "{violations:#?}");
        for (violation, expected) in violations.iter().zip(expected) {
            assert!(violation.contains(expected), "{violation}");
        }
        get(&rosa, CLIENT_ID, "clusters_mgmt/v1/nothing");
        assert!(catch_unwind(AssertUnwindSafe(|| drop(rosa))).is_err());
    }
}

use sandbox::process::Ended;
use serde_json::{Value, json};

use crate::claim_tasks::least_tenant;
use crate::harness::*;
use crate::task_runner::TaskRun;

#[test]
fn matching_secrets_are_copied_without_what_the_server_set() {
    let tenant = least_tenant();
    tenant.put_kubeconfig("new", &HEALTHY.api.kubeconfig());
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": OTHER_UID});
    let metadata = json!({"name": "pull", "labels": {"copy": "yes"}, "ownerReferences": [owner], "finalizers": ["a/b"]});
    let original = json!({"metadata": metadata, "type": "kubernetes.io/basic-auth", "stringData": {"password": "CANARY\n"}});
    let original = tenant.api.must(
        "POST",
        &format!("/api/v1/namespaces/{}/secrets", tenant.namespace),
        &original,
    );
    let copy = |selector: &str| {
        let params = json!({"clusterCredentialsSecretRef": "new", "namespace": tenant.namespace, "labelSelector": selector});
        TaskRun::new(&tenant, "copy-secrets-to-ephemeral-cluster/0.1", params).run()
    };
    for refused in ["", " ", "a b"] {
        copy(refused).exits(2).says("--label-selector");
    }
    copy("copy=yes").ok();
    copy("copy in (yes, no)").ok().says("Copied Secret pull");

    let [copied] = &HEALTHY
        .api
        .list(&format!("/api/v1/namespaces/{}/secrets", tenant.namespace))[..]
    else {
        panic!()
    };
    for kept in ["/data", "/type", "/metadata/name", "/metadata/labels"] {
        assert_eq!(copied.pointer(kept), original.pointer(kept));
    }
    assert!(
        copied["metadata"]["ownerReferences"].is_null()
            && copied["metadata"]["finalizers"].is_null()
    );
}

/// Copies a Secret over `existing`, if given, and returns the copy and the log.
fn copy_over(existing: Option<Value>, mut original: Value) -> (Value, Ended) {
    let tenant = least_tenant();
    tenant.put_kubeconfig("new", &HEALTHY.api.kubeconfig());
    let secrets = format!("/api/v1/namespaces/{}/secrets", tenant.namespace);
    original["metadata"]["name"] = "pull".into();
    original["metadata"]["labels"] = json!({"copy": "yes"});
    let original = tenant.api.must("POST", &secrets, &original);
    if let Some(mut existing) = existing {
        existing["metadata"]["name"] = "pull".into();
        HEALTHY.api.ensure_namespace(&tenant.namespace);
        HEALTHY.api.must("POST", &secrets, &existing);
    }
    let copy = || {
        let line = "copy-secrets --secret-ref new -l copy=yes --target-namespace";
        let ended = tenant.cmd(line).arg(&tenant.namespace).run().ok();
        (HEALTHY.api.get(&format!("{secrets}/pull")), ended)
    };
    let (first, ended) = copy();
    assert_eq!(first["data"], original["data"]);
    let (second, _) = copy();
    assert_eq!(second["metadata"]["uid"], first["metadata"]["uid"]);
    (first, ended)
}

#[test]
fn a_secret_that_cannot_be_updated_is_replaced() {
    let plain = json!({"stringData": {"password": "old"}});
    let typed = json!({"type": "kubernetes.io/basic-auth", "stringData": {"password": "new"}});
    let immutable = |password| json!({"immutable": true, "stringData": {"password": password}});

    let (copy, _) = copy_over(Some(plain.clone()), typed);
    assert_eq!(copy["type"], "kubernetes.io/basic-auth");
    let (copy, _) = copy_over(Some(immutable("old")), immutable("new"));
    assert_eq!(copy["immutable"], true);
    let (copy, _) = copy_over(Some(immutable("old")), plain);
    assert_eq!(copy["immutable"], Value::Null);
}

/// Kubernetes' token controller deletes only Secrets of the token's own type.
#[test]
fn a_service_accounts_token_is_copied_as_a_plain_secret() {
    let token = json!({
        "metadata": {"annotations": {"kubernetes.io/service-account.name": "builder"}},
        "type": "kubernetes.io/service-account-token",
        "stringData": {"token": "CANARY-token"},
    });
    let (copy, ended) = copy_over(None, token);
    assert_eq!(copy["type"], "Opaque");
    ended.says("the copy of Secret pull has the type Opaque");
}

use serde_json::json;

use crate::claim_tasks::least_tenant;
use crate::harness::*;
use crate::task_runner::TaskRun;

#[test]
fn matching_secrets_are_copied_without_what_the_server_set() {
    let tenant = least_tenant();
    tenant.put_kubeconfig("new", &HEALTHY.api.kubeconfig());
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": OTHER_UID});
    let metadata =
        json!({"name": "pull", "labels": {"copy": "yes"}, "ownerReferences": [owner], "finalizers": ["a/b"]});
    let original =
        json!({"metadata": metadata, "type": "kubernetes.io/basic-auth", "stringData": {"password": "CANARY\n"}});
    let original = tenant.api.must("POST", &format!("/api/v1/namespaces/{}/secrets", tenant.namespace), &original);
    let copy = |selector: &str| {
        let params =
            json!({"clusterCredentialsSecretRef": "new", "namespace": tenant.namespace, "labelSelector": selector});
        TaskRun::new(&tenant, "copy-secrets-to-ephemeral-cluster/0.1", params).run()
    };
    for refused in ["", " ", "a b"] {
        copy(refused).exits(2).says("--label-selector");
    }
    copy("copy=yes").ok();
    copy("copy in (yes, no)").ok().says("Copied Secret pull");

    let [copied] = &HEALTHY.api.list(&format!("/api/v1/namespaces/{}/secrets", tenant.namespace))[..] else { panic!() };
    for kept in ["/data", "/type", "/metadata/name", "/metadata/labels"] {
        assert_eq!(copied.pointer(kept), original.pointer(kept));
    }
    assert!(copied["metadata"]["ownerReferences"].is_null() && copied["metadata"]["finalizers"].is_null());
}

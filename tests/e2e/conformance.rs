//! Checks against other projects' published schemas and real data, read from `CONFORMANCE_DIR`.

use std::path::PathBuf;

use sandbox::claims::{self, Tenant};
use serde_json::{Value, json};

use crate::claim_tasks::PROVISION;
use crate::harness::*;
use crate::task_runner::TaskRun;

pub fn reference(path: &str) -> PathBuf {
    PathBuf::from(std::env::var("CONFORMANCE_DIR").expect("CONFORMANCE_DIR is not set")).join(path)
}

pub fn caller(path: PathBuf) -> Value {
    let mut params = documents(path).remove(0);
    params.as_object_mut().unwrap().remove("_source");
    params
}

#[test]
#[ignore = "needs CONFORMANCE_DIR"]
fn claims_fit_the_published_schema_and_equal_the_recording() {
    let cluster = private_cluster();
    let xrd = documents(reference("schemas/testplatformcluster.xrd.yaml")).remove(0);
    let spec = xrd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone();
    let mut crd = claims::claim_crd("ci.openshift.org/v1alpha1", "TestPlatformCluster", spec);
    crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties")
        .unwrap()
        .as_object_mut()
        .unwrap()
        .remove("compositeDeletePolicy");
    cluster.api.install(&crd);
    let tenant = Tenant::named(&cluster.api, "open-data-hub-tenant", &claims::pipelines_runner());
    let _controller = tenant.provide();
    // Only the published schema requires a tag, so this shows that it is the one in force.
    let incomplete =
        cmd("render-claim --name x --workflow w").arg("--base-images=a: {name: b, namespace: c}").run().ok().stdout;
    sandbox::eventually("the published schema", || {
        tenant.cmd("create-claim --dry-run").stdin(&incomplete).run().stderr.contains("tag: Required")
    });

    let callers =
        files_under(&reference("callers")).into_iter().filter(|path| path.to_string_lossy().contains("/claim-"));
    let accepted = callers.map(|path| {
        let mut task = TaskRun::new(&tenant, PROVISION, caller(path.clone()));
        task.name = path.file_stem().unwrap().to_string_lossy().into();
        task.run().ok();
    });
    assert!(accepted.count() >= 5);

    let log = read(reference("recordings/claim-run.log")).replace("[provision-ephemeral-cluster] ", "");
    let recorded: Value =
        serde_yaml::from_str(log.split_once("claim:\n").unwrap().1.split_once("Creating Test").unwrap().0).unwrap();
    let (owner, operator) = (&recorded["metadata"]["ownerReferences"][0], &recorded["spec"]["ciOperator"]);
    let params = json!({
        "ownerName": owner["name"],
        "ownerUid": owner["uid"],
        "workflow": operator["test"]["workflow"],
        "clusterProfile": operator["test"]["clusterProfile"],
        "env": operator["test"]["env"].to_string(),
        "releases": operator["releases"].to_string(),
        "timeout": "1h",
    });
    let mut task = TaskRun::new(&tenant, PROVISION, params);
    task.name = recorded["metadata"]["name"].as_str().unwrap().into();
    task.run().ok();
    let mut stored = tenant.claim(&task.name);
    stored.as_object_mut().unwrap().remove("status");
    let metadata = stored["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| {
        !["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"].contains(&key.as_str())
    });
    assert_eq!(metadata.remove("labels").unwrap(), json!({"cluster-steps/run-uid": RUN_UID}), "our one addition");
    assert_eq!(stored, recorded);
}

//! push-artifacts and `make publish`, against a real registry and read back with oras.

use std::fs;
use std::path::{Path, PathBuf};

use sandbox::api::saved;
use sandbox::process::{Run, scratch};
use sandbox::registry::Registry;
use sandbox::rosa::Install;
use serde_json::json;

use crate::claim_tasks::{DEPROVISION, least_tenant, provision};
use crate::harness::*;
use crate::rosa_harness::*;
use crate::rosa_tasks::task;
use crate::task_runner::TaskRun;

fn folder(files: &[(&str, &str)]) -> PathBuf {
    let folder = scratch();
    for (name, content) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), content).unwrap();
    }
    folder
}

fn listing(folder: &Path) -> Vec<String> {
    files_under(folder)
        .iter()
        .map(|file| format!("{}={}", file.strip_prefix(folder).unwrap().display(), read(file)))
        .collect()
}

fn push(reference: &str, config: &str, folder: &Path) -> Run {
    cmd(&format!("push-artifacts --oci-container {reference} --oci-credentials")).arg(saved(config)).arg(folder)
}

#[test]
#[ignore = "needs docker-registry"]
fn a_push_adds_to_what_is_there_and_leaves_credentials_out() {
    for registry in [Registry::with_basic_auth(), Registry::with_bearer_auth()] {
        let (reference, config) = (format!("{}/team/results:run", registry.host), registry.docker_config());
        let theirs = folder(&[("theirs.txt", "0"), ("logs/theirs.log", "1")]);
        registry.oras(&format!("push {reference} theirs.txt logs --annotation owner=them")).inside(&theirs).run().ok();

        let kubeconfig = HEALTHY.api.kubeconfig();
        let ours = folder(&[("a b.txt", "2"), ("empty", ""), ("logs/deep/é.log", "3"), ("logs/admin", &kubeconfig)]);
        fs::copy(sandbox::pki::PKI.folder.join("server.key"), ours.join("tls.key")).unwrap();
        std::os::unix::fs::symlink(saved("a mounted Secret"), ours.join("link")).unwrap();
        let ended = push(&reference, &config, &ours).env("RUST_LOG", "trace").run().ok();
        ended
            .says("left out logs/admin: it holds kubeconfig")
            .says("left out tls.key: it holds a private key")
            .says("left out link");
        let restored = ["a b.txt=2", "empty=", "logs/deep/é.log=3", "logs/theirs.log=1", "theirs.txt=0"];
        assert_eq!(listing(&registry.pull(&reference)), restored);
        assert_eq!(
            registry.oras(&format!("manifest fetch {reference}")).run().ok().data()["annotations"]["owner"],
            "them"
        );

        let wrong = json!({"auths": {&registry.host: {"username": "ci", "password": "CANARY-wrong"}}});
        push(&reference, &wrong.to_string(), &ours).run().exits(3).says("may push to team/results");
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn pushes_at_once_to_a_new_tag_all_arrive() {
    let registry = Registry::with_basic_auth();
    let reference = format!("{}/results:run", registry.host);
    let pushes =
        ["a", "b", "c"].map(|name| push(&reference, &registry.docker_config(), &folder(&[(name, name)])).start());
    pushes.into_iter().for_each(|push| drop(push.finish().ok()));
    assert_eq!(listing(&registry.pull(&reference)), ["a=a", "b=b", "c=c"]);
    let manifest = registry.oras(&format!("manifest fetch {reference}")).run().ok().data();
    assert_eq!(manifest["annotations"]["quay.expires-after"], "1y");
}

#[test]
#[ignore = "needs docker-registry"]
fn the_tasks_push_the_provisioning_log_and_a_failed_runs_state() {
    let (registry, rosa, tenant) = (Registry::with_basic_auth(), rosa(), least_tenant());
    tenant.api.put_secret(&tenant.namespace, "oci-credentials", &[(".dockerconfigjson", &registry.docker_config())]);
    let [failed, tested, claimed] =
        ["failed", "tested", "claimed"].map(|tag| format!("{}/results:{tag}", registry.host));
    let has_state = |reference: &str| {
        read(registry.pull(reference).join("cluster-artifacts/clusteroperators.json")).contains("dns")
    };

    task(&rosa, &tenant, "provision/0.3", json!({"oci-container": tested})).run().ok();
    task(&rosa, &tenant, "deprovision/0.3", json!({"oci-container": tested, "pipeline-aggregate-status": "Failed"}))
        .run()
        .ok();
    assert!(has_state(&tested) && read(registry.pull(&tested).join("cluster-provision.log")).contains("21/21 ready"));

    rosa.ocm().install = Install::Fails;
    task(&rosa, &tenant, "provision/0.3", json!({"oci-container": failed})).run().exits(1);
    assert!(read(registry.pull(&failed).join("cluster-provision.log")).contains("error: the install failed"));

    let _controller = tenant.provide();
    provision(&tenant, json!({})).run().ok();
    TaskRun::new(&tenant, DEPROVISION, json!({"ociContainer": claimed, "pipelineAggregateStatus": "Failed"}))
        .run()
        .ok();
    assert!(has_state(&claimed) && tenant.held().is_empty() && rosa.running().is_empty());
}

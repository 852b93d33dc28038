//! ROSA runs whose `finally` Tekton skips, and the example CronJob that deletes their clusters.

use sandbox::eventually;
use serde_json::{Value, json};

use super::{Stage, Story, setting};
use crate::harness::*;

/// Longer than the test, which therefore hangs if it has to wait for this.
const LONG: &str = "30m";
/// A started run's timeouts cannot be changed, so this must leave room for provisioning on a busy machine.
const PIPELINE_TIMEOUT: &str = "150s";

fn param_list(params: &Value) -> Value {
    let params = params.as_object().unwrap().iter();
    params
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

/// A PipelineRun that makes a cluster of its own name.
struct Run<'a> {
    stage: &'a Stage,
    name: &'static str,
    path: String,
}

impl<'a> Run<'a> {
    /// Its test waits for nodes that never come, and so fails after `test_timeout`.
    fn start(stage: &'a Stage, name: &'static str, test_timeout: &str, timeout: &str) -> Self {
        let rosa_task = |task: &str, mut params: Value| {
            params["cluster-name"] = name.into();
            params["konflux-test-infra-secret"] = "konflux-test-infra".into();
            params["cloud-credential-key"] = "cloud-credentials".into();
            let file = format!("tasks/rosa/hosted-cp/rosa-hcp-{task}/0.2/rosa-hcp-{task}.yaml");
            json!({"name": task, "taskRef": stage.lab.catalog.reference(&file), "params": param_list(&params)})
        };
        let provision = rosa_task(
            "provision",
            json!({"ocp-version": "4.20", "machine-type": "m5.2xlarge", "omit-password": "true", "stable-for": "0"}),
        );
        let deprovision = rosa_task(
            "deprovision",
            json!({"pipeline-aggregate-status": "$(tasks.status)", "hold": LONG}),
        );
        let params = json!({"secretRef": "$(tasks.provision.results.secretRef)", "minNodes": "99", "timeout": test_timeout});
        let file = "tasks/wait-operators/0.1/wait-operators.yaml";
        let test = json!({"name": "test", "taskRef": stage.lab.catalog.reference(file), "params": param_list(&params)});
        let path = stage.lab.apply(&json!({
            "apiVersion": "tekton.dev/v1",
            "kind": "PipelineRun",
            "metadata": {"name": name},
            "spec": {
                "pipelineSpec": {"tasks": [provision, test], "finally": [deprovision]},
                "taskRunTemplate": {"serviceAccountName": "cluster-steps"},
                "timeouts": {"pipeline": timeout},
            },
        }));
        Self { stage, name, path }
    }

    /// Until then, the provision step itself would delete the cluster.
    fn wait_until_provisioned(&self) {
        let lab = &self.stage.lab;
        let test = format!(
            "/apis/tekton.dev/v1/namespaces/{}/taskruns/{}-test",
            lab.namespace, self.name
        );
        eventually(&format!("the test task of {}", self.name), || {
            lab.api.send("GET", &test, &Value::Null).0 == 200
        });
    }

    fn wait_until_held(&self) {
        eventually("the hold", || {
            let mut ocm = self.stage.rosa.ocm();
            ocm.cluster(self.name).body["properties"]["cluster_steps_expires"].is_string()
        });
    }

    fn cancel(&self, how: &str) {
        let patch = json!({"spec": {"status": how}});
        self.stage.lab.api.must("PATCH", &self.path, &patch);
    }

    fn ends_as(&self, reason: &str) {
        let status = self.stage.lab.finish(&self.path);
        assert_eq!(status["conditions"][0]["reason"], reason, "{status}");
    }
}

/// Runs the pod of the example CronJob once, and returns its log.
fn sweep(stage: &Stage, pod_name: &str) -> String {
    let lab = &stage.lab;
    let mut cron_job = documents("tasks/examples/sweep-cronjob.yaml").remove(0);
    let mut spec = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"].take();
    let volume = json!({"name": "sandbox", "secret": {"secretName": "sandbox"}});
    spec["volumes"].as_array_mut().unwrap().push(volume);

    let container = &mut spec["containers"][0];
    container["image"] = setting("TEKTON_TEST_IMAGE").into();
    let mount = json!({"name": "sandbox", "mountPath": "/sandbox"});
    let mounts = container["volumeMounts"].as_array_mut().unwrap();
    mounts.push(mount);
    let mut variables = json!({"SSL_CERT_FILE": "/sandbox/ca.crt"});
    for (name, value) in stage.rosa.endpoints() {
        variables[name] = value.into();
    }
    container["env"] = param_list(&variables);

    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pod_name}, "spec": spec});
    let pod = lab.apply(&pod);
    let phase = || lab.api.get(&pod)["status"]["phase"].take();
    eventually("the sweep's end", || {
        matches!(phase().as_str(), Some("Succeeded" | "Failed"))
    });
    let (_, log) = lab.api.send("GET", &format!("{pod}/log"), &Value::Null);
    let log = log.as_str().unwrap().to_owned();
    assert_eq!(phase(), "Succeeded", "{log}");
    log
}

/// A step that got a signal has time to delete its cluster, and leaves what outlives the uninstall to the next sweep.
pub(super) fn sweep_after_a_signal(stage: &Stage) {
    eventually("the step's own delete", || stage.rosa.running().is_empty());
    eventually("the uninstall", || stage.rosa.ocm().clusters.is_empty());
    sweep(stage, "last-sweep");
}

fn running(stage: &Stage) -> Vec<String> {
    let mut names = stage.rosa.running();
    names.sort();
    names
}

#[test]
#[ignore = "needs a cluster with Tekton"]
fn the_sweep_takes_the_clusters_of_ended_runs_and_no_others() {
    let stage = Stage::new(Story::Success);
    let late = Run::start(&stage, "kx-late", LONG, PIPELINE_TIMEOUT);
    late.wait_until_provisioned();
    let [cancelled, deleted, going] =
        ["kx-cancelled", "kx-deleted", "kx-going"].map(|name| Run::start(&stage, name, LONG, "1h"));
    let held = Run::start(&stage, "kx-held", "3s", "1h");
    for run in [&cancelled, &deleted, &going, &held] {
        run.wait_until_provisioned();
    }

    cancelled.cancel("Cancelled");
    stage.lab.api.must("DELETE", &deleted.path, &Value::Null);
    cancelled.ends_as("Cancelled");
    late.ends_as("PipelineRunTimeout");
    held.wait_until_held();
    let all = [&cancelled, &deleted, &going, &held, &late].map(|run| run.name);
    assert_eq!(running(&stage), all, "only the sweep is to delete them");

    let plan = sweep(&stage, "first-sweep");
    assert_eq!(running(&stage), [going.name, held.name], "{plan}");
    for (run, reason) in [
        (&cancelled, "its run has finished"),
        (&late, "its run has finished"),
        (&deleted, "its run no longer exists"),
        (&going, "its run is still going"),
        (&held, "it is wanted until"),
    ] {
        let says_why = |line: &str| line.contains(run.name) && line.contains(reason);
        assert!(plan.lines().any(says_why), "{}:\n{plan}", run.name);
    }

    // This is how Konflux cancels a superseded run. Its status says Failed, yet nothing is to be held.
    going.cancel("CancelledRunFinally");
    going.ends_as("Cancelled");
    let logs = stage.lab.logs();
    assert!(logs.contains("No hold: the run was cancelled"), "{logs}");
    assert_eq!(running(&stage), [held.name]);

    held.cancel("Cancelled");
    sweep_after_a_signal(&stage);
    assert_eq!(stage.rosa.holdings(), stage.before);
    println!("the sweep: 3 clusters of ended runs deleted, a running and a held one kept");
}

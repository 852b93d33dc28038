//! A namespace on a cluster with real Tekton, in which the example Pipelines run against the simulators.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::api::Api;
use crate::claims::test_platform_crd;
use crate::crds::SIMULATED;
use crate::pki::{PKI, canary};
use crate::root;

/// Installs the simulated claim CRD, unless a real one is there: claims would then cost money.
pub fn prepare(api: &Api) -> Result<(), &'static str> {
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/testplatformclusters.ci.openshift.org";
    let (status, crd) = api.send("GET", path, &Value::Null);
    if status != 404 && crd["metadata"]["labels"][SIMULATED] != "true" {
        return Err("this cluster may have the real TestPlatformCluster CRD; use a throw-away cluster");
    }
    api.install(&test_platform_crd());
    Ok(())
}

fn load(path: impl AsRef<Path>) -> Vec<Value> {
    let text = std::fs::read_to_string(root().join(path)).unwrap();
    text.split("\n---\n").map(|document| serde_yaml::from_str(document).unwrap()).collect()
}

pub struct Lab {
    pub api: Api,
    pub namespace: String,
    image: String,
    endpoints: Vec<(String, String)>,
}

impl Lab {
    pub fn new(api: &Api, image: &str, endpoints: Vec<(String, String)>) -> Self {
        let namespace = format!("cluster-steps-{}", &canary()[30..]);
        api.ensure_namespace(&namespace);
        api.put_secret(&namespace, "sandbox", &[("ca.crt", &PKI.ca)]);
        let lab = Self { api: api.clone(), namespace, image: image.into(), endpoints };
        load("tasks/rbac.yaml").iter().for_each(|object| drop(lab.apply(object)));
        lab
    }

    /// Returns the object's path.
    pub fn apply(&self, object: &Value) -> String {
        let [version, kind, name] =
            [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]].map(|text| text.as_str().unwrap());
        let api = if version == "v1" { "api" } else { "apis" };
        let path = format!("/{api}/{version}/namespaces/{}/{}s/{name}", self.namespace, kind.to_lowercase());
        self.api.must("APPLY", &path, object);
        path
    }

    /// Applies a file and those that it refers to, and returns its name.
    pub fn install(&self, path: &str) -> Value {
        let mut object = load(path).remove(0);
        self.localise(&mut object);
        self.apply(&object);
        object["metadata"]["name"].take()
    }

    /// The only changes: our image, names in place of the git resolver, and the simulators' addresses and authority.
    fn localise(&self, value: &mut Value) {
        if value["resolver"] == "git" {
            let path = value["params"].as_array().unwrap().iter().find(|param| param["name"] == "pathInRepo").unwrap();
            *value = json!({"name": self.install(path["value"].as_str().unwrap())});
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.localise(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.localise(field)),
            _ => {}
        }
        if value["image"].is_string() {
            value["image"] = self.image.as_str().into();
        }
        if value["steps"].is_array() {
            let variables = self.endpoints.iter().cloned().chain([("SSL_CERT_FILE".into(), "/sandbox/ca.crt".into())]);
            value["stepTemplate"]["env"] =
                variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
            value["stepTemplate"]["volumeMounts"] = json!([{"name": "sandbox", "mountPath": "/sandbox"}]);
            let volumes = value["volumes"].as_array().into_iter().flatten().cloned();
            value["volumes"] =
                volumes.chain([json!({"name": "sandbox", "secret": {"secretName": "sandbox"}})]).collect();
        }
    }

    /// Starts a PipelineRun of a file in tasks/examples, and returns its path.
    pub fn start(&self, example: &str, params: &Value) -> String {
        let params = params.as_object().unwrap().iter().map(|(name, value)| json!({"name": name, "value": value}));
        let spec = json!({
            "pipelineRef": {"name": self.install(&format!("tasks/examples/{example}.yaml"))},
            "params": params.chain([json!({"name": "catalog-url", "value": "unused"})]).collect::<Value>(),
            "taskRunTemplate": {"serviceAccountName": "cluster-steps"},
        });
        self.apply(
            &json!({"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "metadata": {"name": "run"}, "spec": spec}),
        )
    }

    /// Waits for a run's end, and returns its status.
    pub fn finish(&self, run: &str) -> Value {
        let started = Instant::now();
        loop {
            let status = self.api.get(run)["status"].take();
            if status["conditions"][0]["status"].as_str().is_some_and(|done| done != "Unknown") {
                return status;
            }
            assert!(started.elapsed() < Duration::from_secs(600), "the run hangs: {status}\n{}", self.logs());
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    /// Of every step of the pods that are left.
    pub fn logs(&self) -> String {
        let (pods, mut logs) = (format!("/api/v1/namespaces/{}/pods", self.namespace), String::new());
        for pod in self.api.list(&pods) {
            for container in pod["spec"]["containers"].as_array().unwrap() {
                let [pod, step] = [&pod["metadata"]["name"], &container["name"]].map(|name| name.as_str().unwrap());
                let log = self.api.send("GET", &format!("{pods}/{pod}/log?container={step}"), &Value::Null).1;
                logs += &format!("[{pod} {step}]\n{}", log.as_str().unwrap_or_default());
            }
        }
        logs
    }
}

impl Drop for Lab {
    /// A failed test's namespace stays, for a person to look at.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.api.send("DELETE", &format!("/api/v1/namespaces/{}", self.namespace), &Value::Null);
        }
    }
}

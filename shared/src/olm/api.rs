//! The requests of an install. Each is safe to repeat, and is repeated through faults that may pass.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::fault::{Crash, Fault};
use super::objects::{Object, collection};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::output::one_line;
use crate::base::redaction::Redactor;
use crate::base::retry::with_backoff;
use crate::clients::k8s::{Collection, Kube, Metadata};

const LOG_LINES: usize = 15;
/// For reading a log, which only adds detail to a known outcome.
const LOG_LIMIT: Duration = Duration::from_secs(3);
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const MANAGER: &str = "cluster-steps";

/// An object to be created.
pub(super) struct Manifest<'a> {
    pub(super) api_version: &'a str,
    pub(super) kind: &'a str,
    pub(super) namespace: &'a str,
    pub(super) name: &'a str,
    /// Its fields other than the type and the metadata.
    pub(super) content: Value,
}

fn namespace_path(name: &str) -> String {
    collection("v1", "Namespace", name).item(name)
}

#[derive(Clone, Copy)]
pub(super) struct Api<'a> {
    pub(super) kube: &'a Kube,
    pub(super) cx: &'a Context,
}

impl Api<'_> {
    async fn send(self, method: Method, path: &str, body: &Value) -> Result<()> {
        let attempt = async || self.kube.send(method.clone(), path, body, self.cx).await;
        with_backoff::<IgnoredAny>(attempt).await?;
        Ok(())
    }

    pub(super) async fn get<T: DeserializeOwned>(self, path: &str) -> Result<T> {
        with_backoff(async || self.kube.get(path, self.cx).await).await
    }

    pub(super) async fn list<T: DeserializeOwned>(self, objects: &Collection) -> Result<Vec<T>> {
        let attempt = async || self.kube.list(objects, self.cx).await;
        Ok(with_backoff(attempt).await?.items)
    }

    /// Returns false if there is an object of that name, which it leaves as it is.
    async fn post(self, manifest: &Manifest<'_>) -> Result<bool> {
        let Manifest { kind, name, .. } = manifest;
        let mut body = manifest.content.clone();
        body["apiVersion"] = manifest.api_version.into();
        body["kind"] = json!(kind);
        body["metadata"] = json!({
            "name": name,
            "labels": {MANAGED_BY: MANAGER},
        });
        let path = collection(manifest.api_version, kind, manifest.namespace).url(&[]);
        match self.send(Method::POST, &path, &body).await {
            Ok(()) => Ok(true),
            Err(error) if error.has_status(409) => Ok(false),
            Err(error) => Err(error.about(format!("cannot create the {kind} {name}"))),
        }
    }

    /// Leaves an object of that name as it is.
    pub(super) async fn create<T: Object>(
        self,
        namespace: &str,
        name: &str,
        spec: Value,
    ) -> Result<()> {
        let manifest = Manifest {
            api_version: T::API_VERSION,
            kind: T::KIND,
            namespace,
            name,
            content: json!({"spec": spec}),
        };
        self.post(&manifest).await.map(drop)
    }

    pub(super) async fn create_or_update(self, manifest: &Manifest<'_>) -> Result<()> {
        if !self.post(manifest).await? {
            let objects = collection(manifest.api_version, manifest.kind, manifest.namespace);
            let path = objects.item(manifest.name);
            self.send(Method::PATCH, &path, &manifest.content).await?;
        }
        Ok(())
    }

    pub(super) async fn create_namespace(self, name: &str) -> Result<()> {
        let namespace = Manifest {
            api_version: "v1",
            kind: "Namespace",
            namespace: name,
            name,
            content: json!({}),
        };
        self.post(&namespace).await.map(drop)
    }

    /// False also where we may not look.
    pub(super) async fn lacks_namespace(self, name: &str) -> bool {
        let answer = self.get::<IgnoredAny>(&namespace_path(name)).await;
        answer.is_err_and(|error| error.has_status(404))
    }

    pub(super) async fn patch_namespace(self, name: &str, patch: &Value) -> Result<()> {
        let sent = self.send(Method::PATCH, &namespace_path(name), patch).await;
        sent.map_err(|error| error.about(format!("cannot change the Namespace {name}")))
    }

    /// Leaves alone a namespace that somebody else made.
    pub(super) async fn patch_own_namespace(self, name: &str, patch: &Value) -> Result<()> {
        #[derive(Deserialize)]
        struct Namespace {
            metadata: Metadata,
        }
        let namespace: Namespace = self.get(&namespace_path(name)).await?;
        if namespace.metadata.label(MANAGED_BY) != Some(MANAGER) {
            return Ok(());
        }
        self.patch_namespace(name, patch).await
    }

    pub(super) async fn patch<T: Object>(
        self,
        namespace: &str,
        name: &str,
        patch: &Value,
    ) -> Result<()> {
        let path = T::inside(namespace).item(name);
        let sent = self.send(Method::PATCH, &path, patch).await;
        sent.map_err(|error| error.about(format!("cannot change the {} {name}", T::KIND)))
    }

    pub(super) async fn delete(self, objects: &Collection, name: &str) -> Result<()> {
        let path = objects.item(name);
        none_if_404(self.send(Method::DELETE, &path, &json!({})).await)?;
        Ok(())
    }

    /// The fault as an error, with the end of a crashed container's log.
    pub(super) async fn explain(self, fault: Fault) -> Error {
        let Some(crash) = &fault.crash else {
            return fault.into_error(&[]);
        };
        let log = match timeout(LOG_LIMIT, self.log_tail(crash)).await {
            Ok(Ok(log)) if !log.trim().is_empty() => log,
            _ => crash.termination_message.clone().unwrap_or_default(),
        };
        // The log is another program's, and may hold credentials that we have never seen.
        let log = Redactor::default().redact_text(&log).content;
        let lines = log.lines().map(|line| one_line(line, 500));
        let lines: Vec<String> = lines.filter(|line| !line.is_empty()).collect();
        fault.into_error(&lines)
    }

    /// The end of the log of a container that is down. It is tried only once.
    async fn log_tail(self, crash: &Crash) -> Result<String> {
        let pod = collection("v1", "Pod", &crash.namespace).item(&crash.pod);
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("container", &crash.container)
            .append_pair("tailLines", &LOG_LINES.to_string())
            .append_pair("limitBytes", "65536")
            .finish();
        let body = self
            .kube
            .stream(&format!("{pod}/log?{query}"), self.cx)
            .await?;
        let bytes = body.collect().await.map_err(Error::failed)?.to_bytes();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

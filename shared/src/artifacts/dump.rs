//! Streaming one cluster's objects and logs to disk, a page at a time.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::{StreamExt, stream};
use http_body_util::BodyExt;
use serde_json::Value;

use super::summary::{self, Summary};
use crate::error::{Error, Result};
use crate::input::{MIB, Name};
use crate::json::Fields;
use crate::k8s::{Kube, Object, Resource};
use crate::output::{self, log};
use crate::wait::{self, Pace};
use crate::web;

const AT_ONCE: usize = 8;
/// One list that keeps failing must leave time for the rest.
const PATIENCE: Duration = Duration::from_secs(3);
const LOG_LINES: usize = 10_000;
const LOG_BYTES: usize = 10 * MIB;

/// Groups and their kinds, most useful first; `*` is all of a group. Secrets and OAuth tokens are in none of them.
const WANTED: [(&str, &str); 18] = [
    ("config.openshift.io", "clusteroperators clusterversions"),
    ("", "nodes pods events namespaces services endpoints persistentvolumes persistentvolumeclaims configmaps"),
    ("apps", "deployments daemonsets statefulsets replicasets"),
    ("batch", "jobs cronjobs"),
    ("route.openshift.io", "routes"),
    ("operators.coreos.com", "*"),
    ("tekton.dev", "*"),
    ("operator.tekton.dev", "*"),
    ("triggers.tekton.dev", "*"),
    ("pipelinesascode.tekton.dev", "*"),
    ("apiregistration.k8s.io", "apiservices"),
    ("certificates.k8s.io", "certificatesigningrequests"),
    ("rbac.authorization.k8s.io", "roles rolebindings clusterrolebindings"),
    ("machine.openshift.io", "*"),
    ("machineconfiguration.openshift.io", "machineconfigpools"),
    ("argoproj.io", "applications applicationsets appprojects argocds"),
    ("appstudio.redhat.com", "applications components snapshots releases integrationtestscenarios"),
    ("storage.k8s.io", "storageclasses"),
];

pub(super) struct Dump<'a> {
    pub(super) kube: Kube,
    pub(super) folder: PathBuf,
    /// Bytes that may still be written.
    pub(super) allowance: &'a Cell<usize>,
    pub(super) summary: RefCell<Summary>,
}

/// Container logs to fetch, a line each. They wait on disk so that memory does not grow with the cluster.
struct LogQueue {
    unhealthy: BufWriter<File>,
    healthy: BufWriter<File>,
}

impl LogQueue {
    fn add(&mut self, pod: &Value) -> io::Result<()> {
        let queue = if summary::pod_trouble(pod).is_some() { &mut self.unhealthy } else { &mut self.healthy };
        for container in summary::containers(pod) {
            let has_run = |state: &str| ["running", "terminated"].iter().any(|kind| container[state][kind].is_object());
            for (state, previous) in [("state", false), ("lastState", true)] {
                if has_run(state) {
                    writeln!(
                        queue,
                        "{} {} {} {previous}",
                        pod.text("/metadata/namespace"),
                        pod.name(),
                        container.text("/name")
                    )?;
                }
            }
        }
        Ok(())
    }

    fn into_lines(self) -> io::Result<impl Iterator<Item = String>> {
        let lines = |queue: BufWriter<File>| -> io::Result<_> {
            let mut file = queue.into_inner()?;
            file.rewind().map(|()| BufReader::new(file).lines().map_while(io::Result::ok))
        };
        Ok(lines(self.unhealthy)?.chain(lines(self.healthy)?))
    }
}

/// A JSON list that is closed properly however the gathering ends.
struct ListFile {
    file: BufWriter<File>,
    is_empty: bool,
}

impl ListFile {
    fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        file.write_all(br#"{"apiVersion": "v1", "kind": "List", "items": ["#)?;
        Ok(Self { file, is_empty: true })
    }

    fn add(&mut self, item: &str) -> io::Result<()> {
        write!(self.file, "{}\n{item}", if std::mem::take(&mut self.is_empty) { "" } else { "," })
    }
}

impl Drop for ListFile {
    fn drop(&mut self) {
        let _ = self.file.write_all(b"\n]}\n");
    }
}

async fn patiently<T>(attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    wait::retry(Pace::backoff().for_at_most(PATIENCE), attempt).await
}

impl Dump<'_> {
    pub(super) async fn run(&self) -> Result<()> {
        let unwritable = |error: io::Error| output::cannot_write(&self.folder, &error);
        let resources = self.discover().await?;
        let spool = || tempfile::tempfile_in(&self.folder).map(BufWriter::new).map_err(unwritable);
        let queue = RefCell::new(LogQueue { unhealthy: spool()?, healthy: spool()? });

        log::set_status("gathering objects");
        let lists = stream::iter(&resources).map(async |resource| (resource, self.save_list(resource, &queue).await));
        let outcomes: Vec<_> = lists.buffer_unordered(AT_ONCE).collect().await;
        let mut failures = Vec::new();
        for (resource, outcome) in outcomes {
            failures.extend(outcome.err().inspect(|error| self.skip(&resource.plural, error)));
        }
        if failures.len() == resources.len()
            && let Some(error) = failures.pop()
        {
            return Err(error.about("nothing could be gathered"));
        }

        log::set_status("gathering logs");
        let containers = stream::iter(queue.into_inner().into_lines().map_err(unwritable)?);
        let save = async |line: String| {
            self.save_log(&line).await.unwrap_or_else(|error| self.skip(&format!("log of {line}"), &error))
        };
        containers
            .take_while(|_| std::future::ready(self.allowance.get() > 0))
            .for_each_concurrent(AT_ONCE, save)
            .await;
        Ok(())
    }

    fn skip(&self, what: &str, error: &Error) {
        self.summary.borrow_mut().skip(format!("{what}: {error}"));
    }

    fn spend(&self, size: usize) -> Result<()> {
        let left = self.allowance.get().checked_sub(size);
        self.allowance.set(left.unwrap_or_default());
        left.map(drop).ok_or_else(|| Error::failed("cut short by --max-size"))
    }

    async fn discover(&self) -> Result<Vec<Resource>> {
        let served =
            wait::retry(Pace::backoff().for_at_most(PATIENCE * 10), async || self.kube.api_versions().await).await?;
        let (mut resources, mut missing) = (Vec::new(), Vec::new());
        for (group, kinds) in WANTED {
            let Some(version) =
                served.iter().find(|version| version.split_once('/').map_or("", |(name, _)| name) == group)
            else {
                missing.push(group);
                continue;
            };
            match patiently(async || self.kube.resources(version).await).await {
                Ok(all) if kinds == "*" => resources.extend(all),
                Ok(all) => resources
                    .extend(kinds.split(' ').filter_map(|plural| all.iter().find(|one| one.plural == plural)).cloned()),
                Err(error) => self.skip(version, &error),
            }
        }
        if !missing.is_empty() {
            self.summary.borrow_mut().skip(format!("not on this cluster: {}", missing.join(", ")));
        }
        resources.retain(|resource| resource.plural.parse::<Name>().is_ok());
        Ok(resources)
    }

    async fn save_list(&self, resource: &Resource, queue: &RefCell<LogQueue>) -> Result<()> {
        // The kinds that everyone knows go by their short names.
        let is_familiar = ["", "apps", "batch", "config.openshift.io"].contains(&resource.group());
        let name =
            if is_familiar { resource.plural.clone() } else { format!("{}.{}", resource.plural, resource.group()) };
        let path = self.folder.join(name + ".json");
        let unwritable = |error: io::Error| output::cannot_write(&path, &error);
        let collection = resource.everywhere();
        let mut page = patiently(async || self.kube.page(&collection, "").await).await?;
        let mut list = ListFile::create(&path).map_err(unwritable)?;
        loop {
            for mut item in std::mem::take(&mut page.items).into_iter().filter(Value::is_object) {
                item.get_mut("metadata")
                    .and_then(Value::as_object_mut)
                    .and_then(|metadata| metadata.shift_remove("managedFields"));
                (item["apiVersion"], item["kind"]) =
                    (resource.api_version.as_str().into(), resource.kind.as_str().into());
                self.summary.borrow_mut().observe(&resource.kind, &item);
                if resource.kind == "Pod" {
                    queue.borrow_mut().add(&item).map_err(unwritable)?;
                }
                let text = format!("{item:#}");
                self.spend(text.len())?;
                list.add(&text).map_err(unwritable)?;
            }
            if page.next.is_empty() {
                return list.file.flush().map_err(unwritable);
            }
            page = patiently(async || self.kube.page(&collection, &page.next).await).await?;
        }
    }

    async fn save_log(&self, line: &str) -> Result<()> {
        let words: Vec<Name> =
            line.split(' ').map(str::parse).collect::<std::result::Result<_, _>>().map_err(Error::failed)?;
        let [namespace, pod, container, previous] = &words[..] else { return Ok(()) };
        let query = format!("container={container}&previous={previous}&tailLines={LOG_LINES}&limitBytes={LOG_BYTES}");
        let mut body = self.kube.stream(&format!("/api/v1/namespaces/{namespace}/pods/{pod}/log?{query}")).await?;

        let folder = self.folder.join("pods").join(&**namespace).join(&**pod);
        let path = folder.join(format!("{container}{}.log", if &**previous == "true" { ".previous" } else { "" }));
        let unwritable = |error: io::Error| output::cannot_write(&path, &error);
        let mut file = fs::create_dir_all(&folder).and_then(|()| File::create(&path)).map_err(unwritable)?;
        let server = self.kube.server();
        while let Some(frame) = wait::request(server, async {
            body.frame().await.transpose().map_err(|error| web::unreachable(server, &error))
        })
        .await?
        {
            let data = frame.into_data().unwrap_or_default();
            self.spend(data.len())?;
            file.write_all(&data).map_err(unwritable)?;
        }
        Ok(())
    }
}

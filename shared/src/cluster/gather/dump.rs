//! Streaming one cluster's objects and logs to disk, a page at a time.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::credentials::Credentials;
use super::kinds::{self, WANTED};
use super::list_file::{self, ListFile};
use super::log_file::LogFile;
use super::logs::LogQueue;
use super::pod::{ContainerLog, Pod};
use super::size_limit::SizeLimit;
use super::summary::Summary;
use crate::base::context::Context;
use crate::base::error::{Error, Result, combine};
use crate::base::http::unreachable;
use crate::base::output::{cannot_write, log};
use crate::base::redaction::Redactor;
use crate::base::retry::{Schedule, retry};
use crate::clients::k8s::{Kube, Resource};

const REQUESTS_AT_ONCE: usize = 8;
/// Without an answer to the first request there is nothing else to do.
const FIRST_RETRY_LIMIT: Duration = Duration::from_secs(30);
/// One list that keeps failing must leave time for the rest.
const RETRY_LIMIT: Duration = Duration::from_secs(3);

pub(super) struct Dump<'a> {
    kube: &'a Kube,
    folder: &'a Path,
    size_limit: &'a SizeLimit,
    summary: RefCell<Summary>,
    credentials: RefCell<Credentials>,
    /// How many values have been hidden.
    hidden: Cell<usize>,
    /// Lists that may still hold a copy of a credential which was found after they were written.
    unchecked_lists: RefCell<Vec<PathBuf>>,
}

impl<'a> Dump<'a> {
    pub(super) fn new(kube: &'a Kube, folder: &'a Path, size_limit: &'a SizeLimit) -> Self {
        Self {
            kube,
            folder,
            size_limit,
            summary: RefCell::default(),
            credentials: RefCell::default(),
            hidden: Cell::new(0),
            unchecked_lists: RefCell::default(),
        }
    }

    /// May be cancelled at any point. However it ends, call [`Self::finish`].
    pub(super) async fn run(&self, cx: &Context) -> Result<()> {
        let resources = self.discover(cx).await?;
        let queue = LogQueue::create(self.folder).map_err(self.unwritable())?;
        let queue = RefCell::new(queue);
        self.save_objects(&resources, &queue, cx).await?;
        let redactor = self.credentials.borrow().redactor()?;
        self.hide_copies(&redactor)?;
        self.save_logs(queue.into_inner(), &redactor, cx).await
    }

    /// Returns the summary.
    pub(super) fn finish(self) -> Result<String> {
        let redactor = self.credentials.borrow().redactor()?;
        self.hide_copies(&redactor)?;
        let mut summary = self.summary.borrow().text(&redactor);
        summary += &format!("Credentials hidden: {}\n", self.hidden.get());
        if self.credentials.borrow().has_overflowed() {
            summary += "  There were too many to look for the copies of each.\n";
        }
        Ok(summary)
    }

    fn hide_copies(&self, redactor: &Redactor) -> Result<()> {
        let paths = self.unchecked_lists.take();
        if self.credentials.borrow().is_empty() {
            return Ok(());
        }
        let redactor = redactor.known_values_only();
        // One failure must not leave the other lists as they are.
        let mut errors = Vec::new();
        for path in paths {
            match list_file::redact(&path, &redactor) {
                Ok(hidden) => self.hidden.update(|count| count + hidden),
                Err(error) => errors.push(cannot_write(&path, &error)),
            }
        }
        combine(errors)
    }

    /// Notes in the summary that something was not gathered.
    pub(super) fn skip(&self, what: impl Display, why: impl Display) {
        let line = format!("{what}: {why}");
        self.summary.borrow_mut().add_skipped(line);
    }

    fn unwritable(&self) -> impl Fn(io::Error) -> Error {
        |error| cannot_write(self.folder, &error)
    }

    async fn discover(&self, cx: &Context) -> Result<Vec<Resource>> {
        let schedule = Schedule::backoff().for_at_most(FIRST_RETRY_LIMIT);
        let versions = retry(schedule, async || self.kube.api_versions(cx).await).await?;
        let mut resources = Vec::new();
        let mut missing = Vec::new();
        for group in WANTED {
            let Some(version) = versions.iter().find(|version| group.has_version(version)) else {
                missing.push(group.name);
                continue;
            };
            match retry_briefly(async || self.kube.resources(version, cx).await).await {
                Ok(served) => resources.extend(group.select(served)),
                Err(error) => self.skip(version, error),
            }
        }
        if !missing.is_empty() {
            self.skip("not on this cluster", missing.join(", "));
        }
        Ok(resources)
    }

    /// Fails only if no kind at all could be read.
    async fn save_objects(
        &self,
        resources: &[Resource],
        queue: &RefCell<LogQueue>,
        cx: &Context,
    ) -> Result<()> {
        log::set_status("gathering objects");
        let mut lists = stream::iter(resources)
            .map(async |resource| (resource, self.save_list(resource, queue, cx).await))
            .buffer_unordered(REQUESTS_AT_ONCE);
        let mut failures = 0;
        while let Some((resource, outcome)) = lists.next().await {
            if let Err(error) = outcome {
                self.skip(&resource.plural, &error);
                failures += 1;
                if failures == resources.len() {
                    return Err(error.about("nothing could be gathered"));
                }
            }
        }
        Ok(())
    }

    async fn save_list(
        &self,
        resource: &Resource,
        queue: &RefCell<LogQueue>,
        cx: &Context,
    ) -> Result<()> {
        let collection = resource.everywhere();
        let read_page = async |token: Option<&str>| {
            retry_briefly(async || self.kube.page(&collection, token, cx).await).await
        };
        let mut page = read_page(None).await?;
        let path = self.folder.join(kinds::file_name(resource));
        let mut file = ListFile::create(&path).map_err(self.unwritable())?;
        self.unchecked_lists.borrow_mut().push(path);
        loop {
            for item in std::mem::take(&mut page.items) {
                let mut object = tidy(item, resource);
                let hidden = self.credentials.borrow_mut().hide_in(&mut object);
                self.examine(resource, &object, queue)?;
                let text = serde_json::to_vec_pretty(&object).map_err(Error::failed)?;
                self.size_limit.take(text.len())?;
                file.add(&text).map_err(self.unwritable())?;
                self.hidden.update(|count| count + hidden);
            }
            let Some(token) = page.next_page() else {
                return file.close().map_err(self.unwritable());
            };
            page = read_page(Some(token)).await?;
        }
    }

    /// Adds an object to the summary, and a pod's logs to the queue.
    fn examine(
        &self,
        resource: &Resource,
        object: &Value,
        queue: &RefCell<LogQueue>,
    ) -> Result<()> {
        match resource.kind.as_str() {
            "ClusterVersion" => self.summarize(object, Summary::add_version),
            "ClusterOperator" => self.summarize(object, Summary::add_operator),
            "Node" => self.summarize(object, Summary::add_node),
            "Pod" => {
                if let Some(pod) = self.parse::<Pod>(object) {
                    self.summary.borrow_mut().add_pod(&pod);
                    queue.borrow_mut().add(&pod).map_err(self.unwritable())?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn summarize<T: DeserializeOwned>(&self, object: &Value, add: fn(&mut Summary, &T)) {
        if let Some(parsed) = self.parse(object) {
            add(&mut self.summary.borrow_mut(), &parsed);
        }
    }

    /// An object that we do not understand is still saved.
    fn parse<T: DeserializeOwned>(&self, object: &Value) -> Option<T> {
        let parsed = T::deserialize(object).ok();
        if parsed.is_none() {
            let what = format!("the health of {}", object["metadata"]["name"]);
            self.skip(what, "its status has an unknown form");
        }
        parsed
    }

    async fn save_logs(&self, queue: LogQueue, redactor: &Redactor, cx: &Context) -> Result<()> {
        log::set_status("gathering logs");
        let logs = queue.into_logs().map_err(self.unwritable())?;
        let logs = logs.take_while(|_| !self.size_limit.is_reached());
        stream::iter(logs)
            .for_each_concurrent(REQUESTS_AT_ONCE, async |log| {
                if let Err(error) = self.save_log(&log, redactor, cx).await {
                    self.skip(log, error);
                }
            })
            .await;
        Ok(())
    }

    async fn save_log(&self, log: &ContainerLog, redactor: &Redactor, cx: &Context) -> Result<()> {
        log.check_names()?;
        let mut body = self.kube.stream(&log.url(), cx).await?;
        let path = log.path(self.folder);
        let mut file = LogFile::create(path, redactor, &self.hidden).map_err(self.unwritable())?;
        while let Some(chunk) = self.next_chunk(&mut body, cx).await? {
            self.size_limit.take(chunk.len())?;
            file.add(&chunk).map_err(self.unwritable())?;
        }
        file.close().map_err(self.unwritable())
    }

    async fn next_chunk(&self, body: &mut Body, cx: &Context) -> Result<Option<Bytes>> {
        let server = self.kube.server();
        let read = async {
            match body.frame().await {
                Some(Ok(frame)) => Ok(Some(frame.into_data().unwrap_or_default())),
                Some(Err(error)) => Err(unreachable(server, &error)),
                None => Ok(None),
            }
        };
        cx.request(server, read).await
    }
}

async fn retry_briefly<T>(attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    retry(Schedule::backoff().for_at_most(RETRY_LIMIT), attempt).await
}

/// Makes a list's item look as `kubectl get` shows it.
fn tidy(mut item: Map<String, Value>, resource: &Resource) -> Value {
    if let Some(Value::Object(metadata)) = item.get_mut("metadata") {
        metadata.shift_remove("managedFields");
    }
    item.insert("apiVersion".into(), resource.api_version.as_str().into());
    item.insert("kind".into(), resource.kind.as_str().into());
    Value::Object(item)
}

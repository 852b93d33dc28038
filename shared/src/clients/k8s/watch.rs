//! The one watch loop: list, then watch from that version, and list again after any fault.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures::stream::{self, LocalBoxStream, StreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::client::Status;
use super::{Collection, Kube};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::http::{REPLY_LIMIT, parse_json, too_large, unreachable};
use crate::base::retry::Schedule;

/// How long past its agreed end a watch may stay open before we call it silent.
const SLACK: Duration = Duration::from_secs(5);
/// A watch that ends sooner than this did not work.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);

/// Every object in a collection at one moment, by name.
pub(crate) type Snapshot<T> = BTreeMap<String, Rc<T>>;

/// How closely a collection is followed. A quiet watch and a dead one look alike, so we ask the server to end each
/// watch at a known time, and its failure to do so is the alarm.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchMode {
    /// Silence is noticed within 40 seconds.
    Primary,
    /// As `Primary`, but an account that may list and not watch lists every second.
    PrimaryOrPoll,
    /// Few requests, for a collection beside a primary one.
    Background,
    /// As `Background`, but an account that may list and not watch lists as rarely.
    BackgroundOrPoll,
}

impl WatchMode {
    fn watch_length(self) -> Duration {
        match self {
            Self::Primary | Self::PrimaryOrPoll => Duration::from_secs(35),
            Self::Background | Self::BackgroundOrPoll => Duration::from_secs(240),
        }
    }

    fn poll_interval(self) -> Option<Duration> {
        match self {
            Self::Primary | Self::Background => None,
            Self::PrimaryOrPoll => Some(Duration::from_secs(1)),
            Self::BackgroundOrPoll => Some(self.watch_length()),
        }
    }
}

/// Yields a snapshot after every change, and an error whenever changes may have been missed. It never ends.
pub(crate) struct Watch<T>(LocalBoxStream<'static, Result<Snapshot<T>>>);

impl<T: DeserializeOwned + 'static> Watch<T> {
    pub(crate) fn new(kube: &Kube, collection: Collection, mode: WatchMode, cx: &Context) -> Self {
        let watcher = Watcher {
            kube: kube.clone(),
            cx: cx.clone(),
            collection,
            mode,
            objects: Snapshot::new(),
            version: None,
            state: State::Listing { at: None },
            backoff: Schedule::backoff(),
            poll_interval: None,
        };
        let snapshots = stream::unfold(watcher, |mut watcher| async {
            let snapshot = watcher.next().await;
            Some((snapshot, watcher))
        });
        Self(snapshots.boxed_local())
    }

    /// Safe to cancel: progress is kept in the watch.
    pub(crate) async fn next(&mut self) -> Result<Snapshot<T>> {
        let snapshot = self.0.next().await;
        snapshot.unwrap_or_else(|| Err(Error::failed("the watch ended")))
    }
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: EventKind,
    object: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum EventKind {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

/// The part of any object that the loop itself needs.
#[derive(Deserialize)]
struct Header<M> {
    metadata: M,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned {
    resource_version: String,
}

enum State {
    Listing {
        at: Option<Instant>,
    },
    Opening,
    Reading {
        body: Body,
        unread: Vec<u8>,
        opened: Instant,
    },
}

/// What a step of the loop brought.
enum Step {
    Changed,
    Unchanged,
}

struct Watcher<T> {
    kube: Kube,
    cx: Context,
    collection: Collection,
    mode: WatchMode,
    objects: Snapshot<T>,
    version: Option<String>,
    state: State,
    backoff: Schedule,
    /// Set once watching has been forbidden.
    poll_interval: Option<Duration>,
}

impl<T: DeserializeOwned> Watcher<T> {
    async fn next(&mut self) -> Result<Snapshot<T>> {
        loop {
            match self.step().await {
                Ok(Step::Changed) => return Ok(self.objects.clone()),
                Ok(Step::Unchanged) => {}
                Err(error) => {
                    let delay = self
                        .backoff
                        .next_delay()
                        .max(error.retry_after.unwrap_or_default());
                    self.state = State::Listing {
                        at: Some(Instant::now() + delay),
                    };
                    return Err(error);
                }
            }
        }
    }

    async fn step(&mut self) -> Result<Step> {
        match &mut self.state {
            State::Listing { at } => {
                if let Some(at) = at {
                    sleep_until(*at).await;
                }
                self.list().await
            }
            State::Opening => self.open().await,
            State::Reading {
                body,
                unread,
                opened,
            } => {
                let opened = *opened;
                let server = self.kube.server();
                let silent_at = opened + self.mode.watch_length() + SLACK;
                let line = match timeout_at(silent_at, read_line(server, body, unread)).await {
                    Ok(line) => line,
                    Err(_) => Err(Error::transient(format!(
                        "the connection to {server} went silent"
                    ))),
                };
                self.take_line(line, opened)
            }
        }
    }

    async fn list(&mut self) -> Result<Step> {
        let list = self
            .kube
            .list::<Box<RawValue>>(&self.collection, &self.cx)
            .await?;
        self.objects.clear();
        for object in &list.items {
            self.insert(object)?;
        }
        self.version = list.version().map(String::from);
        self.state = match self.poll_interval {
            Some(interval) => State::Listing {
                at: Some(Instant::now() + interval),
            },
            None => State::Opening,
        };
        Ok(Step::Changed)
    }

    async fn open(&mut self) -> Result<Step> {
        let url = self.collection.url(&[
            ("watch", "true"),
            (
                "resourceVersion",
                self.version.as_deref().unwrap_or_default(),
            ),
            ("allowWatchBookmarks", "true"),
            (
                "timeoutSeconds",
                &self.mode.watch_length().as_secs().to_string(),
            ),
        ]);
        let opened = Instant::now();
        let body = self.kube.stream(&url, &self.cx).await;
        let is_forbidden = body.as_ref().is_err_and(|error| error.has_status(403));
        if is_forbidden && let Some(interval) = self.mode.poll_interval() {
            self.poll_interval = Some(interval);
            self.state = State::Listing {
                at: Some(opened + interval),
            };
        } else {
            self.state = State::Reading {
                body: body?,
                unread: Vec::new(),
                opened,
            };
        }
        Ok(Step::Unchanged)
    }

    fn take_line(&mut self, line: Result<Option<Vec<u8>>>, opened: Instant) -> Result<Step> {
        let has_worked = opened.elapsed() >= SHORTEST_WATCH;
        if has_worked {
            self.backoff = Schedule::backoff();
        }
        match line {
            Ok(Some(line)) => self.apply(&line),
            Ok(None) if has_worked => {
                self.state = State::Opening;
                Ok(Step::Unchanged)
            }
            Ok(None) => Err(Error::transient(format!(
                "{} closed the watch at once",
                self.kube.server()
            ))),
            Err(error) => {
                self.kube.reconnect();
                Err(error)
            }
        }
    }

    fn apply(&mut self, line: &[u8]) -> Result<Step> {
        let Event { kind, object } = parse_json(self.kube.server(), line)?;
        let step = match kind {
            EventKind::Added | EventKind::Modified => {
                self.insert(&object)?;
                Step::Changed
            }
            EventKind::Deleted => {
                let header: Header<Named> = self.parse(&object)?;
                self.objects.remove(&header.metadata.name);
                Step::Changed
            }
            EventKind::Bookmark => Step::Unchanged,
            EventKind::Error => {
                let Status { message } = self.parse(&object)?;
                return Err(Error::transient(format!(
                    "{} ended the watch: {message}",
                    self.kube.server()
                )));
            }
        };
        let header: Header<Versioned> = self.parse(&object)?;
        self.version = Some(header.metadata.resource_version);
        Ok(step)
    }

    fn insert(&mut self, object: &RawValue) -> Result<()> {
        let header: Header<Named> = self.parse(object)?;
        let object = self.parse(object)?;
        self.objects.insert(header.metadata.name, Rc::new(object));
        Ok(())
    }

    fn parse<Part: DeserializeOwned>(&self, object: &RawValue) -> Result<Part> {
        parse_json(self.kube.server(), object.get().as_bytes())
    }
}

/// `None` is the orderly end of the stream.
async fn read_line(server: &str, body: &mut Body, unread: &mut Vec<u8>) -> Result<Option<Vec<u8>>> {
    let mut searched = 0;
    loop {
        if let Some(end) = unread.iter().skip(searched).position(|&byte| byte == b'\n') {
            return Ok(Some(unread.drain(..=searched + end).collect()));
        }
        searched = unread.len();
        if searched > REPLY_LIMIT {
            return Err(too_large(server));
        }
        let Some(frame) = body.frame().await else {
            return Ok(None);
        };
        let frame = frame.map_err(|error| unreachable(server, &error))?;
        if let Some(data) = frame.data_ref() {
            unread.extend_from_slice(data);
        }
    }
}

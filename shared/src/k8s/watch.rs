//! The one watch loop: list, then watch from that version, and list again after any fault.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures::stream::{self, LocalBoxStream, StreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Collection, Kube, Object};
use crate::error::{Error, Result};
use crate::json::Fields;
use crate::wait::Pace;
use crate::web;

/// How long past its agreed end a watch may stay open before we call it silent.
const SLACK: Duration = Duration::from_secs(5);
/// A watch that ends sooner than this did not work.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);

/// Every object in a collection at one moment, by name.
pub(crate) type Snapshot = BTreeMap<String, Rc<Value>>;

/// How closely a collection is followed. A quiet watch and a dead one look alike, so we ask the server to end each
/// watch at a known time, and its failure to do so is the alarm.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vigil {
    /// Silence is noticed within 40 seconds.
    Close,
    /// As `Close`, but an account that may list and not watch lists every second.
    CloseOrPoll,
    /// Few requests, for a collection beside one that is watched closely.
    Loose,
    /// As `Loose`, but an account that may list and not watch lists as rarely.
    LooseOrPoll,
}

impl Vigil {
    fn seconds(self) -> u64 {
        if matches!(self, Self::Close | Self::CloseOrPoll) { 35 } else { 240 }
    }

    fn poll_interval(self) -> Option<Duration> {
        match self {
            Self::Close | Self::Loose => None,
            Self::CloseOrPoll => Some(Duration::from_secs(1)),
            Self::LooseOrPoll => Some(Duration::from_secs(self.seconds())),
        }
    }
}

/// Yields a snapshot after every change, and an error whenever changes may have been missed. It never ends.
pub(crate) struct Watch(LocalBoxStream<'static, Result<Snapshot>>);

impl Watch {
    pub(crate) fn new(kube: &Kube, collection: Collection, vigil: Vigil) -> Self {
        let watcher = Watcher {
            kube: kube.clone(),
            collection,
            vigil,
            objects: Snapshot::new(),
            version: String::new(),
            state: State::Listing { at: None },
            pace: Pace::backoff(),
            polling: None,
        };
        Self(stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await, watcher)) }).boxed_local())
    }

    /// Safe to cancel: progress is kept in the watch.
    pub(crate) async fn next(&mut self) -> Result<Snapshot> {
        self.0.next().await.unwrap_or_else(|| Err(Error::failed("the watch ended")))
    }
}

enum State {
    Listing { at: Option<Instant> },
    Opening,
    Reading { body: Body, unread: Vec<u8>, opened: Instant },
}

struct Watcher {
    kube: Kube,
    collection: Collection,
    vigil: Vigil,
    objects: Snapshot,
    version: String,
    state: State,
    pace: Pace,
    polling: Option<Duration>,
}

impl Watcher {
    async fn next(&mut self) -> Result<Snapshot> {
        loop {
            match self.step().await {
                Ok(true) => return Ok(self.objects.clone()),
                Ok(false) => {}
                Err(error) => {
                    self.state = State::Listing { at: Some(Instant::now() + self.pace.next_delay()) };
                    return Err(error);
                }
            }
        }
    }

    /// Returns whether there is something new to show.
    async fn step(&mut self) -> Result<bool> {
        match &mut self.state {
            State::Listing { at } => {
                if let Some(at) = at {
                    sleep_until(*at).await;
                }
                let list = self.kube.list(&self.collection).await?;
                self.objects = list.items.into_iter().map(|item| (item.name().to_owned(), Rc::new(item))).collect();
                self.version = list.version;
                self.state =
                    self.polling.map_or(State::Opening, |pause| State::Listing { at: Some(Instant::now() + pause) });
                Ok(true)
            }
            State::Opening => self.open().await.map(|()| false),
            State::Reading { body, unread, opened } => {
                let (server, opened) = (self.kube.server(), *opened);
                let silent_at = opened + Duration::from_secs(self.vigil.seconds()) + SLACK;
                let line = timeout_at(silent_at, read_line(server, body, unread)).await;
                let line =
                    line.unwrap_or_else(|_| Err(Error::transient(format!("the connection to {server} went silent"))));
                let worked = opened.elapsed() >= SHORTEST_WATCH;
                if worked {
                    self.pace = Pace::backoff();
                }
                match line.inspect_err(|_| self.kube.reconnect())? {
                    Some(line) => self.apply(&line),
                    None if worked => {
                        self.state = State::Opening;
                        Ok(false)
                    }
                    None => Err(Error::transient(format!("{server} closed the watch at once"))),
                }
            }
        }
    }

    async fn open(&mut self) -> Result<()> {
        let url = self.collection.url(&[
            ("watch", "true"),
            ("resourceVersion", &self.version),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &self.vigil.seconds().to_string()),
        ]);
        let opened = Instant::now();
        self.state = match self.kube.stream(&url).await {
            Err(error)
                if error.has_status(403)
                    && let Some(pause) = self.vigil.poll_interval() =>
            {
                self.polling = Some(pause);
                State::Listing { at: Some(opened + pause) }
            }
            body => State::Reading { body: body?, unread: Vec::new(), opened },
        };
        Ok(())
    }

    fn apply(&mut self, line: &[u8]) -> Result<bool> {
        let server = self.kube.server();
        let mut event: Value = serde_json::from_slice(line).unwrap_or_default();
        let object = event.get_mut("object").map(Value::take).unwrap_or_default();
        object.text("/metadata/resourceVersion").clone_into(&mut self.version);
        match event.text("/type") {
            "ADDED" | "MODIFIED" => drop(self.objects.insert(object.name().to_owned(), Rc::new(object))),
            "DELETED" => drop(self.objects.remove(object.name())),
            "BOOKMARK" => return Ok(false),
            "ERROR" => return Err(Error::transient(format!("{server} ended the watch: {}", object.text("/message")))),
            _ => return Err(Error::transient(format!("{server} sent something that is not a watch event"))),
        }
        Ok(true)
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
        if searched > web::REPLY_LIMIT {
            return Err(web::too_large(server));
        }
        let Some(frame) = body.frame().await else { return Ok(None) };
        let frame = frame.map_err(|error| web::unreachable(server, &error))?;
        unread.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
    }
}

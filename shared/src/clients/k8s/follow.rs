//! Following one object through every fault, once the server has let us see it.

use std::rc::Rc;

use serde::de::DeserializeOwned;

use super::{Collection, Kube, Watch, WatchMode};
use crate::base::context::Context;
use crate::base::error::{Kind, Result};
use crate::base::retry::FaultLog;

/// An API server that is starting refuses everyone for a moment, so one refusal proves nothing.
const TOLERATED_REFUSALS: u8 = 3;

pub(crate) struct Follower<T> {
    watch: Watch<T>,
    faults: FaultLog,
    has_had_answer: bool,
    refusals: u8,
}

impl<T: DeserializeOwned + 'static> Follower<T> {
    pub(crate) fn new(
        kube: &Kube,
        collection: &Collection,
        name: &str,
        mode: WatchMode,
        cx: &Context,
    ) -> Self {
        Self {
            watch: Watch::new(kube, collection.named(name), mode, cx),
            faults: FaultLog::default(),
            has_had_answer: false,
            refusals: 0,
        }
    }

    /// The object as it is now, and from then on after each change; `None` if it does not exist. Safe to cancel.
    pub(crate) async fn next(&mut self) -> Result<Option<Rc<T>>> {
        loop {
            let error = match self.watch.next().await {
                Ok(snapshot) => {
                    self.has_had_answer = true;
                    return Ok(snapshot.into_values().next());
                }
                Err(error) => error,
            };
            if !self.has_had_answer && error.kind != Kind::Transient {
                if self.refusals == TOLERATED_REFUSALS {
                    return Err(error);
                }
                self.refusals += 1;
            }
            self.faults.report(&error);
        }
    }
}

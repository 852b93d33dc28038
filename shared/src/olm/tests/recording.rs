//! Plays a file of tests/fixtures/olm to the judge, on tokio's paused clock.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::olm::goal::{Goal, Operator, Server};
use crate::olm::judge::{Judge, Verdict};
use crate::olm::objects::Object;
use crate::olm::observation::Observation;

pub(super) const WINDOW: f64 = 5.0;
const TICK: Duration = Duration::from_millis(100);

pub(super) fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/olm")
}

pub(super) struct Recording {
    pub(super) lines: Vec<Value>,
    pub(super) goal: Goal,
}

pub(super) fn time(line: &Value) -> f64 {
    line["t"].as_f64().unwrap()
}

impl Recording {
    /// With the goal of running `csv`, whose name starts with its package's.
    pub(super) fn load(name: &str, csv: &str) -> Self {
        let text = std::fs::read_to_string(folder().join(format!("{name}.jsonl"))).unwrap();
        let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
        let (catalog, namespace) = match name {
            "success" => ("catalog".into(), "openshift-operators"),
            _ => (format!("{name}/catalog"), name),
        };
        let operator = Operator {
            namespace: namespace.into(),
            package: csv.split('.').next().unwrap().into(),
            csv: csv.into(),
            newer_csvs: Vec::new(),
            window: Duration::from_secs_f64(WINDOW),
        };
        let goal = Goal {
            catalog: catalog.parse().unwrap(),
            server: Server::Image {
                folder: "/configs".into(),
            },
            operator: Some(operator),
        };
        Self {
            lines: lines.collect(),
            goal,
        }
    }

    pub(super) fn operator(&mut self) -> &mut Operator {
        self.goal.operator.as_mut().unwrap()
    }

    /// Replaces a text wherever it stands.
    pub(super) fn with(mut self, old: &str, new: &str) -> Self {
        let text = serde_json::to_string(&self.lines).unwrap();
        assert!(text.contains(old), "{old} is not in the recording");
        self.lines = serde_json::from_str(&text.replace(old, new)).unwrap();
        self
    }

    /// When a watch event first held this text.
    pub(super) fn first(&self, text: &str) -> f64 {
        let mut events = self.lines.iter().filter(|line| line["type"].is_string());
        let found = events.find(|line| line.to_string().contains(text));
        time(found.unwrap_or_else(|| panic!("no event has {text}")))
    }

    pub(super) fn end(&self) -> f64 {
        time(self.lines.last().unwrap())
    }

    pub(super) fn at(&self, seconds: f64) -> Observation {
        let mut objects = BTreeMap::new();
        for line in self.lines.iter().take_while(|line| time(line) <= seconds) {
            let uid = line["object"]["metadata"]["uid"].as_str();
            match line["type"].as_str() {
                Some("DELETED") => objects.remove(&uid),
                Some(_) => objects.insert(uid, &line["object"]),
                None => None,
            };
        }
        let objects: Vec<&Value> = objects.into_values().collect();
        Observation {
            catalogs: of_kind(&objects),
            groups: of_kind(&objects),
            subscriptions: of_kind(&objects),
            jobs: of_kind(&objects),
            plans: of_kind(&objects),
            csvs: of_kind(&objects),
            pods: of_kind(&objects),
        }
    }

    /// The first verdict from `start` on that `is_wanted`, with its time. One is taken at each event and each tick.
    pub(super) async fn find(
        &self,
        start: f64,
        is_wanted: fn(&Verdict) -> bool,
    ) -> Option<(f64, Verdict)> {
        let started = Instant::now();
        let mut judge = Judge::default();
        let mut times: Vec<f64> = self.lines.iter().map(time).collect();
        times.retain(|time| *time > start);
        let mut seen = self.at(start);
        for next in times {
            let due = Duration::from_secs_f64(next - start);
            loop {
                let verdict = judge.verdict(&self.goal, &seen, started.elapsed());
                if is_wanted(&verdict) {
                    return Some((start + started.elapsed().as_secs_f64(), verdict));
                }
                if started.elapsed() >= due {
                    break;
                }
                sleep(TICK.min(due - started.elapsed())).await;
            }
            seen = self.at(next);
        }
        None
    }

    /// The first verdict that ends the wait.
    pub(super) async fn outcome(&self, start: f64) -> Option<(f64, Verdict)> {
        self.find(start, |verdict| !matches!(verdict, Verdict::Pending(_)))
            .await
    }
}

fn of_kind<T: Object>(objects: &[&Value]) -> Vec<Rc<T>> {
    let objects = objects.iter().filter(|object| object["kind"] == T::KIND);
    objects
        .map(|object| Rc::new(T::deserialize(*object).unwrap()))
        .collect()
}

//! The step `wait`. It watches the objects, and meanwhile looks at the pods that they own.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::awaited::Awaited;
use super::rollout;
use super::trail::Trail;
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::input::{Namespace, Span};
use crate::base::output::one_line;
use crate::base::retry::{FaultLog, Schedule, Verdict, retry};
use crate::clients::k8s::{Collection, Kube, Metadata, Resource, Snapshot, Watch, WatchMode};
use crate::olm::{PodInspector, PodTrouble};

const KIND_INTERVAL: Duration = Duration::from_millis(500);
const POD_INTERVAL: Duration = Duration::from_secs(1);
/// A list of all the cluster's pods is long.
const ALL_PODS_INTERVAL: Duration = Duration::from_secs(10);
/// From a pod through a ReplicaSet and a Deployment, with room for custom resources that own each other.
const MOST_OWNERS: usize = 6;
const REVISION: &str = "deployment.kubernetes.io/revision";

pub(crate) struct Wait {
    pub(crate) targets: Vec<Target>,
    pub(crate) selector: Option<String>,
    pub(crate) namespace: Option<Namespace>,
    pub(crate) awaited: Awaited,
}

/// `KIND/NAME`, or `KIND` for all of that kind.
#[derive(Clone)]
pub(crate) struct Target {
    kind: String,
    pub(crate) name: Option<String>,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let is_word = |word: &&str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._:".contains(c);
            !word.is_empty() && word.chars().all(is_allowed)
        };
        let words: Vec<&str> = text.splitn(2, ['/', ' ']).map(str::trim).collect();
        if !words.iter().all(is_word) {
            return Err("write KIND/NAME, as in deployment/web, or KIND for all of that kind");
        }
        Ok(Self {
            kind: words[0].into(),
            name: words.get(1).map(|name| (*name).into()),
        })
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{}/{name}", self.kind),
            None => f.write_str(&self.kind),
        }
    }
}

impl Wait {
    pub(super) async fn run(&self, kube: &Kube, cx: &Context) -> Result<()> {
        for target in &self.targets {
            let started = Instant::now();
            let waiter = Waiter {
                wait: self,
                target,
                resource: self.resource_of(target, kube, cx).await?,
                kube,
                cx,
                progress: RefCell::default(),
            };
            tokio::select! {
                outcome = waiter.watch_objects() => outcome?,
                failure = waiter.watch_pods() => return Err(failure),
            }
            let elapsed = Span::rounded(started.elapsed());
            tracing::info!("{target} {} after {elapsed}", self.awaited);
        }
        Ok(())
    }

    async fn resource_of(&self, target: &Target, kube: &Kube, cx: &Context) -> Result<Resource> {
        let mut trail = Trail::default();
        let look_up = async || match kube.resource_named(&target.kind, cx).await {
            Err(error) if error.is_input() => {
                trail.note(&error.cause());
                Err(error.into_kind(Kind::Pending))
            }
            outcome => outcome,
        };
        let resource = retry(Schedule::every(KIND_INTERVAL), look_up).await?;
        if matches!(self.awaited, Awaited::Rollout)
            && !rollout::KINDS.contains(&resource.kind.as_str())
        {
            return Err(Error::input(format!(
                "a {} has no rollout; only these have: {}",
                resource.kind,
                rollout::KINDS.join(", ")
            )));
        }
        Ok(resource)
    }
}

/// What is known at the moment.
#[derive(Default)]
struct Progress {
    /// The UIDs of the objects that are not there yet.
    unmet: Vec<String>,
    of_objects: String,
    of_pods: Option<String>,
    trail: Trail,
}

struct Waiter<'a> {
    wait: &'a Wait,
    target: &'a Target,
    resource: Resource,
    kube: &'a Kube,
    cx: &'a Context,
    progress: RefCell<Progress>,
}

impl Waiter<'_> {
    fn namespace(&self) -> &str {
        self.wait
            .namespace
            .as_deref()
            .unwrap_or(self.kube.namespace())
    }

    fn objects(&self) -> Collection {
        let all = self.resource.inside(self.namespace());
        match (&self.target.name, &self.wait.selector) {
            (Some(name), _) => all.named(name),
            (None, Some(selector)) => all.labelled(selector),
            (None, None) => all,
        }
    }

    async fn watch_objects(&self) -> Result<()> {
        let mut watch = Watch::new(self.kube, self.objects(), WatchMode::PrimaryOrPoll, self.cx);
        let mut faults = FaultLog::default();
        loop {
            match watch.next().await {
                Ok(objects) if self.is_met(&objects)? => return Ok(()),
                Ok(_) => self.show(),
                Err(error) if error.kind == Kind::Denied || error.has_status(400) => {
                    return Err(error.blame_input());
                }
                Err(error) => faults.report(&error),
            }
        }
    }

    fn is_met(&self, objects: &Snapshot<Value>) -> Result<bool> {
        let mut progress = self.progress.borrow_mut();
        progress.unmet.clear();
        if objects.is_empty() {
            progress.of_objects = self.absence();
            return Ok(matches!(self.wait.awaited, Awaited::Deletion));
        }
        for (name, object) in objects {
            let subject = format!("{}/{name}", self.target.kind);
            match self.wait.awaited.verdict(&self.resource.kind, object) {
                Verdict::Done => {}
                Verdict::Failed(why) => {
                    return Err(Error::failed(why)
                        .about(subject)
                        .with_lines(progress.of_pods.take()));
                }
                Verdict::Pending(why) => {
                    progress.of_objects = format!("{subject}: {why}");
                    let uid = object["metadata"]["uid"].as_str().unwrap_or_default();
                    progress.unmet.push(uid.into());
                }
            }
        }
        Ok(progress.unmet.is_empty())
    }

    fn absence(&self) -> String {
        let mut absence = match self.target.name {
            Some(_) => format!("there is no {}", self.target),
            None => format!("there is no {}", self.resource.kind),
        };
        if let Some(selector) = &self.wait.selector {
            absence += &format!(" with {selector}");
        }
        if self.resource.namespaced {
            absence += &format!(" in the namespace {}", self.namespace());
        }
        absence
    }

    /// A timeout quotes it.
    fn show(&self) {
        let mut progress = self.progress.borrow_mut();
        let state = match &progress.of_pods {
            Some(trouble) => format!("{}; {trouble}", one_line(&progress.of_objects, 250)),
            None => progress.of_objects.clone(),
        };
        progress.trail.note(&state);
    }

    /// Ends only when a pod of an awaited object is not going to run.
    async fn watch_pods(&self) -> Error {
        let kind = Resource::pods();
        let (pods, interval) = if self.resource.namespaced || self.wait.namespace.is_some() {
            (kind.inside(self.namespace()), POD_INTERVAL)
        } else {
            (kind.everywhere(), ALL_PODS_INTERVAL)
        };
        let mut inspector = PodInspector::default();
        let owner = self.target.to_string();
        loop {
            sleep(interval).await;
            if !self.wait.awaited.needs_pods() || self.progress.borrow().unmet.is_empty() {
                continue;
            }
            // The pods only add to what the objects say, so the wait goes on without them.
            let Ok(troubles) = inspector.troubles(self.kube, &pods, &owner, self.cx).await else {
                continue;
            };
            let ours = self.first_of_ours(troubles).await;
            if let Some(trouble) = &ours
                && let Some(error) = trouble.lasting_error(self.kube, self.cx).await
            {
                return error;
            }
            self.progress.borrow_mut().of_pods = ours.map(|trouble| trouble.message);
            self.show();
        }
    }

    async fn first_of_ours(&self, troubles: Vec<PodTrouble>) -> Option<PodTrouble> {
        for trouble in troubles {
            if self.is_ours(&trouble.pod).await {
                return Some(trouble);
            }
        }
        None
    }

    /// Whether an awaited object is the pod or owns it. A pod that a rollout is replacing does not count.
    async fn is_ours(&self, pod: &Metadata) -> bool {
        let namespace = pod.namespace.as_deref().unwrap_or_default();
        let mut object = pod.clone();
        for _ in 0..MOST_OWNERS {
            if self.progress.borrow().unmet.contains(&object.uid) {
                return true;
            }
            let Some(owner) = self.owner_of(&object, namespace).await else {
                return false;
            };
            let revisions = object.annotation(REVISION).zip(owner.annotation(REVISION));
            if revisions.is_some_and(|(own, current)| own != current) {
                return false;
            }
            object = owner;
        }
        false
    }

    async fn owner_of(&self, object: &Metadata, namespace: &str) -> Option<Metadata> {
        #[derive(Deserialize)]
        struct Owner {
            metadata: Metadata,
        }
        let reference = object.owner_references.first()?;
        let resource = self
            .kube
            .resource_of(&reference.api_version, &reference.kind, self.cx);
        let path = resource.await.ok()?.inside(namespace).item(&reference.name);
        let owner: Owner = self.kube.get(&path, self.cx).await.ok()?;
        Some(owner.metadata)
    }
}

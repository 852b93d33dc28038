//! The step `images`: whether the pods run what the Snapshot is about.
//!
//! Images are compared by digest, which a mirror keeps. A registry is asked only about those that do not match at
//! once, since one of the two may be a tag, or an index of which the other is a member.

use std::collections::BTreeMap;

use glob::Pattern;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::Namespace;
use crate::base::output::listed;
use crate::base::retry::with_backoff;
use crate::catalog::snapshot::{self, Component};
use crate::catalog::{Digests, ImageSource, Images};
use crate::clients::k8s::{Kube, Resource};
use crate::clients::registry::{Digest, Reference};
use crate::olm::Pod;

pub(crate) struct ImageCheck {
    pub(crate) namespaces: Vec<Namespace>,
    /// Images that need not be the Snapshot's.
    pub(crate) except: Vec<Pattern>,
    pub(crate) source: ImageSource,
}

pub(super) struct Comparison {
    check: ImageCheck,
    components: Vec<Component>,
}

/// An image as a pod names it, and the digest that its node reports.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Running {
    image: String,
    pulled: String,
}

impl Running {
    fn has(&self, digest: &Digest) -> bool {
        let mut names = [&self.pulled, &self.image].into_iter();
        names.any(|name| digest_in(name).as_ref() == Some(digest))
    }
}

fn digest_in(image: &str) -> Option<Digest> {
    image.rsplit_once('@')?.1.parse().ok()
}

impl ImageCheck {
    pub(super) fn against(self, snapshot: &str) -> Result<Comparison> {
        let components =
            snapshot::components(snapshot).map_err(|error| error.about("the Snapshot"))?;
        Ok(Comparison {
            check: self,
            components,
        })
    }
}

impl Comparison {
    pub(super) async fn run(&self, kube: &Kube, cx: &Context) -> Result<()> {
        let mut registry = Registry {
            images: self.check.source.clone().open(cx).await?,
            answers: BTreeMap::new(),
            cx,
        };
        let mut strangers = Vec::new();
        for namespace in &self.check.namespaces {
            let mut matched = Vec::new();
            let strangers_before = strangers.len();
            for (running, pod) in self.running_in(namespace, kube, cx).await? {
                match self.component_of(&running, &mut registry).await {
                    Some(component) => matched.push(component),
                    None => strangers.push(format!("pod {namespace}/{pod} runs {}", running.image)),
                }
            }
            if !matched.is_empty() {
                tracing::info!(
                    "The pods in {namespace} run the Snapshot's {}",
                    listed(matched)
                );
            } else if strangers.len() == strangers_before {
                return Err(Error::failed(format!(
                    "no pod in {namespace} runs an image of the Snapshot; check the name, and wait for its pods first"
                )));
            }
        }
        let Some((first, others)) = strangers.split_first() else {
            return Ok(());
        };
        Err(
            Error::failed(format!("{first}, which is not in the Snapshot"))
                .with_lines(others.iter().map(|other| format!("Likewise, {other}")))
                .with_lines(registry.failures())
                .with_line(
                    "List images that are not built with the Snapshot under the key except.",
                ),
        )
    }

    async fn component_of(&self, running: &Running, registry: &mut Registry<'_>) -> Option<&str> {
        let is_plainly = |component: &&Component| {
            let image = &component.container_image;
            *image == running.image || digest_in(image).is_some_and(|digest| running.has(&digest))
        };
        if let Some(component) = self.components.iter().find(is_plainly) {
            return Some(&component.name);
        }
        for component in &self.components {
            if let Some(Digests { own, members }) =
                registry.digests(&component.container_image).await
                && members
                    .iter()
                    .chain([own])
                    .any(|digest| running.has(digest))
            {
                return Some(&component.name);
            }
        }
        // A tag may have moved since the node pulled it.
        digest_in(&running.image)?;
        let members = &registry.digests(&running.image).await?.members;
        let is_member = |component: &&Component| {
            digest_in(&component.container_image).is_some_and(|digest| members.contains(&digest))
        };
        Some(&self.components.iter().find(is_member)?.name)
    }

    /// Each image that counts, with one pod that runs it. It waits for the nodes to pull them.
    async fn running_in(
        &self,
        namespace: &str,
        kube: &Kube,
        cx: &Context,
    ) -> Result<BTreeMap<Running, String>> {
        let collection = Resource::pods().inside(namespace);
        let except = &self.check.except;
        with_backoff(async || {
            let pods = kube.list::<Pod>(&collection, cx).await?;
            let mut images = BTreeMap::new();
            for pod in pods.items.iter().filter(|pod| pod.is_at_work()) {
                let name = &pod.metadata.name;
                for (image, pulled) in pod.pulled_images() {
                    if except.iter().any(|pattern| pattern.matches(image)) {
                        continue;
                    }
                    let Some(pulled) = pulled else {
                        return Err(Error::pending(format!(
                            "pod {namespace}/{name} has not started {image}"
                        )));
                    };
                    let (image, pulled) = (image.to_owned(), pulled.to_owned());
                    images.insert(Running { image, pulled }, name.clone());
                }
            }
            Ok(images)
        })
        .await
    }
}

/// Asks about each image once.
struct Registry<'a> {
    images: Images,
    answers: BTreeMap<String, Result<Digests>>,
    cx: &'a Context,
}

impl Registry<'_> {
    async fn digests(&mut self, image: &str) -> Option<&Digests> {
        if !self.answers.contains_key(image) {
            let answer = match image.parse::<Reference>() {
                Ok(reference) => self.images.digests(&reference, self.cx).await,
                Err(error) => Err(error),
            };
            self.answers.insert(image.into(), answer);
        }
        self.answers.get(image)?.as_ref().ok()
    }

    fn failures(&self) -> impl Iterator<Item = String> {
        let errors = self
            .answers
            .values()
            .filter_map(|answer| answer.as_ref().err());
        errors.map(|error| {
            format!(
                "This could not be checked for being an index: {}",
                error.cause()
            )
        })
    }
}

//! The OCI registry client: manifests and blobs of one repository, with the credentials of a docker config.
//!
//! Every call tries again after a fault that may pass, so the caller runs it under a deadline.

mod blobs;
mod challenge;
mod content;
mod credentials;
mod digest;
mod docker_config;
mod helper;
mod login;
pub(crate) mod manifest;
mod places;
mod reference;
mod tags;
mod transport;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use http::{HeaderValue, Method};
use url::Url;

pub(crate) use blobs::BlobReader;
pub(crate) use content::{BlobWriter, Content, measure};
pub(crate) use digest::Digest;
pub(crate) use docker_config::StoredLogin;
pub(crate) use manifest::{Descriptor, ImageManifest, Manifest};
pub(crate) use reference::Reference;

use self::docker_config::DockerConfigs;
use self::transport::Request;
use crate::base::context::{Context, named_file};
use crate::base::error::{Error, Result, none_if_404};
use crate::base::http as web;
use crate::base::retry::{Schedule, with_backoff};

const MOST_UNKNOWN_BLOBS: usize = 10;

/// How to reach registries.
#[derive(Clone, Default)]
pub(crate) struct RegistryAccess {
    /// Otherwise those of docker and podman, if there are any.
    pub(crate) docker_config: Option<PathBuf>,
    pub(crate) plain_http: bool,
}

/// What to ask a token service for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Pull,
    Push,
}

pub(crate) struct Repository {
    http: reqwest::Client,
    reference: Reference,
    purpose: Purpose,
    configs: DockerConfigs,
    is_plain_http: Cell<bool>,
    /// The answer to the latest challenge.
    authorization: RefCell<Option<HeaderValue>>,
}

impl Repository {
    /// Reads the docker config. It sends no request.
    pub(crate) async fn open(
        reference: &Reference,
        purpose: Purpose,
        access: &RegistryAccess,
        cx: &Context,
    ) -> Result<Self> {
        let path = access.docker_config.clone();
        let what = named_file("the docker config", path.as_deref());
        let configs = cx
            .blocking(&what, move || DockerConfigs::load(path))
            .await?;
        Ok(Self {
            http: web::client()?,
            reference: reference.clone(),
            purpose,
            configs,
            is_plain_http: Cell::new(access.plain_http),
            authorization: RefCell::default(),
        })
    }

    /// The files in which its login is looked for.
    pub(crate) fn docker_configs(&self) -> Vec<PathBuf> {
        self.configs.paths()
    }

    /// The manifest with this tag or digest, or `None` if there is none. One that is asked for by digest is checked.
    pub(crate) async fn manifest(&self, name: &str, cx: &Context) -> Result<Option<Manifest>> {
        let found = self.manifest_and_digest(name, cx).await?;
        Ok(found.map(|(manifest, _)| manifest))
    }

    pub(crate) async fn manifest_and_digest(
        &self,
        name: &str,
        cx: &Context,
    ) -> Result<Option<(Manifest, Digest)>> {
        let url = self.url(&format!("manifests/{name}"))?;
        let request = Request::new(Method::GET, url).accepting(manifest::ACCEPTED);
        let wanted = name.parse::<Digest>().ok();
        with_backoff(async || {
            let Some(reply) = none_if_404(self.exchange(&request, cx).await)? else {
                return Ok(None);
            };
            let mut hasher = wanted.as_ref().map(Digest::hasher).unwrap_or_default();
            hasher.update(&reply.body);
            let digest = hasher.finish();
            if let Some(wanted) = &wanted {
                self.check_digest(wanted, &digest)?;
            }
            Ok(Some((Manifest::parse(self.server(), &reply.body)?, digest)))
        })
        .await
    }

    /// After a fault, the caller decides about another try, since the tag may have moved in the meantime.
    pub(crate) async fn put_manifest(
        &self,
        tag: &str,
        manifest: &ImageManifest,
        cx: &Context,
    ) -> Result<()> {
        let body = serde_json::to_vec(manifest).map_err(Error::failed)?;
        let url = self.url(&format!("manifests/{tag}"))?;
        let request = Request::new(Method::PUT, url).with_bytes(manifest::OCI_MANIFEST, body);
        // While another push stores the same blob, distribution says for a moment that it has none.
        for _ in 0..MOST_UNKNOWN_BLOBS {
            match self.exchange(&request, cx).await {
                Err(error) if error.has_status(400) && error.cause().contains("blob unknown") => {
                    tokio::time::sleep(Schedule::backoff().next_delay()).await;
                }
                outcome => return outcome.map(drop),
            }
        }
        self.exchange(&request, cx).await.map(drop)
    }

    fn server(&self) -> &str {
        &self.reference.registry
    }

    fn url(&self, path: &str) -> Result<Url> {
        let scheme = if self.is_plain_http.get() {
            "http"
        } else {
            "https"
        };
        let host = self.reference.api_host();
        let repository = &self.reference.repository;
        Url::parse(&format!("{scheme}://{host}/v2/{repository}/{path}")).map_err(|error| {
            Error::input(format!("{host} is not a registry's address")).caused_by(error)
        })
    }

    fn check_digest(&self, wanted: &Digest, received: &Digest) -> Result<()> {
        if wanted == received {
            return Ok(());
        }
        Err(Error::failed(format!(
            "{} sent other content than {wanted}",
            self.server()
        )))
    }
}

//! The OCI registry client: one artifact, with credentials from a docker config.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use oci_client::client::{Client, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as Fault, OciErrorCode as Code};
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use serde_json::{Value, json};

use crate::error::{Error, Kind, Result, found};
use crate::input::document::{self, Scalars};
use crate::input::{self, MIB};
use crate::json::Fields;
use crate::output::{one_line, redact};
use crate::{wait, web};

pub(crate) struct Blob {
    pub(crate) data: Bytes,
    pub(crate) digest: String,
}

impl Blob {
    pub(crate) fn new(data: impl Into<Bytes>) -> Self {
        let data = data.into();
        let hex: String = ring::digest::digest(&ring::digest::SHA256, &data)
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        Self { data, digest: format!("sha256:{hex}") }
    }

    pub(crate) fn descriptor(&self, media_type: &str) -> Value {
        json!({"mediaType": media_type, "digest": self.digest, "size": self.data.len()})
    }
}

pub(crate) struct Artifact {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

impl Artifact {
    pub(crate) fn new(name: &str, docker_config: Option<&Path>, plain_http: bool) -> Result<Self> {
        // Without a host, the reference would mean Docker Hub.
        let has_host = name.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']) || host == "localhost");
        let reference = name.parse::<Reference>().ok().filter(|reference| has_host && reference.digest().is_none());
        let reference = reference.ok_or_else(|| {
            Error::input(format!("{name:.200?} is not a place to push to; write it like quay.io/team/results:run-1"))
        })?;
        let config = ClientConfig {
            protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(15)),
            user_agent: web::USER_AGENT,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|fault| web::no_tls(&fault))?;
        Ok(Self { client, auth: credentials(docker_config, &reference)?, reference })
    }

    async fn ask<T>(&self, request: impl Future<Output = std::result::Result<T, Fault>>) -> Result<T> {
        wait::request(self.reference.registry(), async { request.await.map_err(|fault| self.classify(fault)) }).await
    }

    pub(crate) async fn log_in(&self) -> Result<()> {
        let token = self.ask(self.client.auth(&self.reference, &self.auth, RegistryOperation::Push)).await?;
        token.as_deref().into_iter().for_each(redact::hide);
        Ok(())
    }

    /// `None` for a new tag.
    pub(crate) async fn manifest(&self) -> Result<Option<Value>> {
        // A registry hides a manifest of a type that was not asked for, and we would then overwrite it.
        let types = [
            OCI_IMAGE_MEDIA_TYPE,
            OCI_IMAGE_INDEX_MEDIA_TYPE,
            IMAGE_MANIFEST_MEDIA_TYPE,
            IMAGE_MANIFEST_LIST_MEDIA_TYPE,
        ];
        let Some((body, _)) =
            found(self.ask(self.client.pull_manifest_raw(&self.reference, &self.auth, &types)).await)?
        else {
            return Ok(None);
        };
        let manifest: Value =
            serde_json::from_slice(&body).map_err(|_| Error::transient("the registry's answer is not a manifest"))?;
        if !manifest["layers"].is_array()
            || manifest["mediaType"].as_str().is_some_and(|kind| kind != OCI_IMAGE_MEDIA_TYPE)
        {
            return Err(Error::input(format!(
                "{} is an image or an index, not an artifact; choose another tag",
                self.reference
            )));
        }
        Ok(Some(manifest))
    }

    pub(crate) async fn put_manifest(&self, manifest: &Value) -> Result<()> {
        let content_type = http::HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
        self.ask(self.client.push_manifest_raw(&self.reference, manifest.to_string(), content_type)).await.map(drop)
    }

    /// A blob takes as long as it takes, within the command's deadline.
    pub(crate) async fn put_blob(&self, blob: &Blob) -> Result<()> {
        // As a stream, since `push_blob` refuses an empty file.
        let (data, size) = (futures::stream::iter([Ok(blob.data.clone())]), blob.data.len() as u64);
        self.client
            .push_blob_stream(&self.reference, data, &blob.digest, Some(size))
            .await
            .map(drop)
            .map_err(|fault| self.classify(fault))
    }

    pub(crate) async fn blob(&self, digest: &str) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        self.client
            .pull_blob(&self.reference, digest, &mut data)
            .await
            .map(|()| data)
            .map_err(|fault| self.classify(fault))
    }

    fn classify(&self, fault: Fault) -> Error {
        let server = self.reference.registry();
        let status = match &fault {
            Fault::RequestError(error) => return web::unreachable(server, error),
            Fault::UnauthorizedError { .. } | Fault::AuthenticationFailure(_) => 401,
            Fault::ImageManifestNotFoundError(_) => 404,
            Fault::ServerError { code, .. } => *code,
            Fault::RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
                Some(Code::ManifestUnknown | Code::NameUnknown | Code::NotFound) => 404,
                Some(Code::Denied | Code::Unauthorized) => 403,
                Some(Code::Toomanyrequests) => 429,
                _ => 400,
            },
            _ => 400,
        };
        let error = Error::http(status, format!("{server}: {}", one_line(&fault.to_string(), 500)));
        if error.kind == Kind::Denied {
            error.then(format!("The docker config needs an entry that may push to {}.", self.reference.repository()))
        } else {
            error
        }
    }
}

/// The entry that matches most of the repository's path.
fn credentials(given: Option<&Path>, reference: &Reference) -> Result<RegistryAuth> {
    let usual = || {
        let folder = input::variable("DOCKER_CONFIG")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".docker")))?;
        Some(folder.join("config.json")).filter(|path| path.exists())
    };
    let Some(path) = given.map(Path::to_owned).or_else(usual) else { return Ok(RegistryAuth::Anonymous) };
    let config = document::parse(&input::read_file(&path, MIB)?, Scalars::AsTyped)
        .map_err(|error| error.about(path.display()))?;
    let repository = format!("{}/{}/", reference.registry(), reference.repository());
    let entries =
        config.get("auths").unwrap_or(&config).as_object().into_iter().flatten().filter_map(|(key, entry)| {
            let scope = key.rsplit("://").next()?.trim_end_matches('/').trim_end_matches("/v1").trim_end_matches("/v2");
            repository
                .starts_with(&format!("{}/", scope.replace("index.docker.io", "docker.io")))
                .then_some((scope.len(), entry))
        });
    let Some((_, entry)) = entries.max_by_key(|(length, _)| *length) else { return Ok(RegistryAuth::Anonymous) };

    let pair = BASE64_STANDARD
        .decode(entry.text("/auth").trim())
        .ok()
        .and_then(|pair| String::from_utf8(pair).ok())
        .unwrap_or_default();
    let (user, password) =
        pair.trim_end().split_once(':').unwrap_or((entry.text("/username"), entry.text("/password")));
    let token = entry.text("/registrytoken");
    [entry.text("/auth"), password, token].into_iter().for_each(redact::hide);
    match (user, token) {
        ("", "") => Err(Error::input(format!(
            "{}: the entry for {} has no user and password; credential helpers are not run",
            path.display(),
            reference.registry()
        ))),
        (_, "") => Ok(RegistryAuth::Basic(user.into(), password.into())),
        _ => Ok(RegistryAuth::Bearer(token.into())),
    }
}

//! Params in, a claim out, with no server involved.

mod params;
mod shorthand;
mod template;
mod worker;

pub(crate) use worker::serve_if_worker;

use std::path::{Path, PathBuf};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Map, Value, json};

use super::Document;
use crate::base::error::{Error, Result};
use crate::base::input::{self, Name, Namespace};
use params::{PARAM_LIMIT, TOTAL_LIMIT};
pub(crate) use shorthand::{Shorthands, parse_version};

const TEMPLATE: &str = include_str!("claim.yaml.tera");
const BUILD_ROOT: &str = r#"{"image_stream_tag":{"name":"release","namespace":"openshift","tag":"rhel-9-release-golang-1.24-openshift-4.20"}}"#;

/// What any claim has, whatever its template.
pub(crate) struct Identity {
    pub(crate) name: Option<Name>,
    pub(crate) namespace: Option<Namespace>,
    pub(crate) owner: Option<OwnerReference>,
}

/// The params of a TestPlatformCluster. An object is still text: JSON, YAML or `@file`.
pub(crate) struct Params {
    pub(crate) workflow: String,
    pub(crate) cluster_profile: Option<String>,
    pub(crate) env: Option<String>,
    pub(crate) env_files: Option<PathBuf>,
    pub(crate) cluster_claim: Option<String>,
    pub(crate) build_root: Option<String>,
    pub(crate) base_images: Option<String>,
    pub(crate) external_images: Option<String>,
    pub(crate) releases: Option<String>,
    pub(crate) resources: Option<String>,
    /// A Go duration.
    pub(crate) wait_for_tear_down_timeout: Option<String>,
    pub(crate) shorthands: Shorthands,
}

pub(crate) fn test_platform_cluster(identity: &Identity, given: &Params) -> Result<Value> {
    let mut env = params::object("env", given.env.as_deref())?;
    let mut file_keys = Vec::new();
    if let Some(folder) = &given.env_files {
        for (key, value) in params::env_files(folder).map_err(|error| error.about("--env-files"))? {
            env[&key] = value;
            file_keys.push(key);
        }
    }
    let mut releases = params::object("releases", given.releases.as_deref())?;
    let mut cluster_claim = params::object("cluster-claim", given.cluster_claim.as_deref())?;
    given.shorthands.fill_env(&given.workflow, &mut env)?;
    given.shorthands.fill_mirrors(&given.workflow, &mut env)?;
    given
        .shorthands
        .fill_version(&given.workflow, &mut releases, &mut cluster_claim)?;

    let pipeline_run = identity
        .owner
        .as_ref()
        .filter(|owner| owner.kind == "PipelineRun");
    let build_root = given.build_root.as_deref().unwrap_or(BUILD_ROOT);
    let resources = match &given.resources {
        Some(text) => Some(params::object("resources", Some(text))?),
        None => None,
    };
    let values = json!({
        "name": identity.name.as_deref(),
        "namespace": identity.namespace.as_deref(),
        "owner": identity.owner,
        "pipeline_run": pipeline_run.map(|run| &run.name),
        "workflow": given.workflow,
        "cluster_profile": given.cluster_profile,
        "env": env,
        "file_keys": file_keys.join(","),
        "cluster_claim": (cluster_claim != json!({})).then_some(cluster_claim),
        "build_root": params::object("build-root", Some(build_root))?,
        "base_images": params::object("base-images", given.base_images.as_deref())?,
        "external_images": params::object("external-images", given.external_images.as_deref())?,
        "releases": releases,
        "resources": resources,
        "wait_for_tear_down_timeout": given.wait_for_tear_down_timeout,
    });
    within_limit(template::render(TEMPLATE, &values)?)
}

/// `settings` are `KEY=VALUE`. The identity is set on the result, whatever the template says.
pub(crate) fn from_template(
    identity: &Identity,
    path: &Path,
    settings: &[String],
) -> Result<Value> {
    let mut metadata = Map::new();
    if let Some(name) = &identity.name {
        metadata.insert("name".into(), name.to_string().into());
    }
    if let Some(namespace) = &identity.namespace {
        metadata.insert("namespace".into(), namespace.to_string().into());
    }
    let mut values = metadata.clone();
    if let Some(owner) = &identity.owner {
        metadata.insert("ownerReferences".into(), json!([owner]));
    }

    let text = input::read_file(path, PARAM_LIMIT)?;
    for setting in settings {
        let (key, value) = parse_setting(setting)?;
        if values.insert(key.into(), value.into()).is_some() {
            return Err(Error::input(format!("{key} is given twice; keep one")));
        }
        if !text.split(|c| !is_key_character(c)).any(|word| word == key) {
            tracing::warn!(
                "--set {key} has no effect: {} does not use that name",
                path.display()
            );
        }
    }

    let about_template = |error: Error| error.about(path.display());
    let mut claim = worker::render(&text, &values.into()).map_err(about_template)?;
    if let Some(Value::Object(rendered)) = claim.get_mut("metadata") {
        rendered.extend(metadata);
    }
    within_limit(Document::check(claim).map_err(about_template)?.content)
}

fn is_key_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn parse_setting(setting: &str) -> Result<(&str, &str)> {
    let pair = setting
        .split_once('=')
        .filter(|(key, _)| !key.is_empty() && key.chars().all(is_key_character));
    let Some((key, value)) = pair else {
        return Err(Error::input(
            "--set takes KEY=VALUE, with a key of letters, digits and _, as in storage_gb=20",
        ));
    };
    input::within(value.len(), PARAM_LIMIT).map_err(|error| error.about(format!("--set {key}")))?;
    Ok((key, value))
}

fn within_limit(claim: Value) -> Result<Value> {
    input::within(claim.to_string().len(), TOTAL_LIMIT)
        .map_err(|error| error.about("the claim"))?;
    Ok(claim)
}

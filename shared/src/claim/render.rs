//! `render-claim`: params in, a claim out, with no server involved.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::params::{self, PARAM_LIMIT, TOTAL_LIMIT};
use super::shorthand::Shorthand;
use super::{source, template};
use crate::error::{Error, Result};
use crate::input::{self, Name, Namespace, Uid};
use crate::k8s::owner_reference;
use crate::output::results::Results;
use crate::output::{Out, yaml};

const TEMPLATE: &str = include_str!("claim.yaml.tera");
const BUILD_ROOT: &str = r#"{"image_stream_tag":{"name":"release","namespace":"openshift","tag":"rhel-9-release-golang-1.24-openshift-4.20"}}"#;

/// The flags that a template has no use for.
const BUILT_IN_ONLY: [&str; 17] = [
    "workflow",
    "cluster_profile",
    "env",
    "env_files",
    "cluster_claim",
    "build_root",
    "base_images",
    "external_images",
    "releases",
    "resources",
    "ocp_version",
    "channel",
    "arch",
    "node_type",
    "node_count",
    "node_arch",
    "fips",
];

/// The options of `render-claim`.
#[derive(clap::Args)]
pub struct RenderOptions {
    /// The name of the claim and of its Secret
    #[arg(long, required_unless_present = "template")]
    name: Option<Name>,
    /// The claim's namespace; otherwise create-claim decides
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Namespace>,
    /// The kind of run that owns the claim
    #[arg(long, value_name = "KIND", default_value = "PipelineRun", value_parser = ["PipelineRun", "TaskRun"])]
    owner_kind: String,
    /// The name of the run that owns the claim
    #[arg(long, value_name = "NAME", requires = "owner_uid")]
    owner_name: Option<Name>,
    /// The UID of the run that owns the claim
    #[arg(long, value_name = "UID", requires = "owner_name")]
    owner_uid: Option<Uid>,
    /// The OpenShift CI workflow that installs the cluster
    #[arg(long, value_name = "NAME", required_unless_present = "template")]
    workflow: Option<String>,
    /// The cluster profile, which names the cloud account
    #[arg(long, value_name = "NAME")]
    cluster_profile: Option<String>,
    /// Variables for the workflow
    #[arg(long, value_name = "OBJECT")]
    env: Option<String>,
    /// A folder whose files become variables, overriding --env
    #[arg(long, value_name = "DIR")]
    env_files: Option<PathBuf>,
    /// The Hive pool to take a cluster from
    #[arg(long, value_name = "OBJECT")]
    cluster_claim: Option<String>,
    /// ci-operator's build_root, if not OpenShift 4.20's Go 1.24 image
    #[arg(long, value_name = "OBJECT")]
    build_root: Option<String>,
    /// ci-operator's base_images
    #[arg(long, value_name = "OBJECT")]
    base_images: Option<String>,
    /// ci-operator's external_images
    #[arg(long, value_name = "OBJECT")]
    external_images: Option<String>,
    /// ci-operator's releases
    #[arg(long, value_name = "OBJECT")]
    releases: Option<String>,
    /// ci-operator's resources
    #[arg(long, value_name = "OBJECT")]
    resources: Option<String>,
    /// Render this tera template instead; --name, --namespace and the owner are set on the result
    #[arg(long, value_name = "FILE", conflicts_with_all = BUILT_IN_ONLY)]
    template: Option<PathBuf>,
    /// A value for the template; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "template", conflicts_with = "workflow")]
    set: Vec<String>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    shorthand: Shorthand,
}

/// Renders a claim and writes it out as YAML.
pub fn render(options: &RenderOptions) -> Result<()> {
    options.results.prepare(&[])?;
    options.out.check()?;
    let claim = match &options.template {
        Some(path) => options.users_claim(path)?,
        None => template::render(TEMPLATE, &options.values()?)?,
    };
    input::within(claim.to_string().len(), TOTAL_LIMIT).map_err(|error| error.about("the claim"))?;
    options.out.write(yaml::to_string(&claim).as_bytes())
}

impl RenderOptions {
    fn owner(&self) -> Option<Value> {
        Some(owner_reference(&self.owner_kind, self.owner_name.as_deref()?, self.owner_uid.as_deref()?))
    }

    fn values(&self) -> Result<Value> {
        let workflow = self.workflow.as_deref().unwrap_or_default();
        let mut env = params::object("env", self.env.as_deref())?;
        let files = self.env_files.as_deref().map(params::env_files).transpose();
        let files = files.map_err(|error| error.about("--env-files"))?.unwrap_or_default();
        let file_keys = files.keys().map(String::as_str).collect::<Vec<_>>().join(",");
        files.into_iter().for_each(|(key, value)| env[key] = value);
        let mut releases = params::object("releases", self.releases.as_deref())?;
        let mut cluster_claim = params::object("cluster-claim", self.cluster_claim.as_deref())?;
        self.shorthand.fill_env(workflow, &mut env)?;
        self.shorthand.fill_version(workflow, &mut releases, &mut cluster_claim)?;

        Ok(json!({
            "name": self.name.as_deref(),
            "namespace": self.namespace.as_deref(),
            "owner": self.owner(),
            "pipeline_run": self.owner_name.as_deref().filter(|_| self.owner_kind == "PipelineRun"),
            "workflow": workflow,
            "cluster_profile": self.cluster_profile,
            "env": env,
            "file_keys": file_keys,
            "cluster_claim": Some(cluster_claim).filter(|claim| *claim != json!({})),
            "build_root": params::object("build-root", self.build_root.as_deref().or(Some(BUILD_ROOT)))?,
            "base_images": params::object("base-images", self.base_images.as_deref())?,
            "external_images": params::object("external-images", self.external_images.as_deref())?,
            "releases": releases,
            "resources": self.resources.as_deref().map(|given| params::object("resources", Some(given))).transpose()?,
        }))
    }

    fn users_claim(&self, path: &Path) -> Result<Value> {
        let identity = [("name", self.name.as_deref()), ("namespace", self.namespace.as_deref())];
        let identity: Vec<(&str, &str)> = identity.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        let mut values: Map<String, Value> = identity.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        for setting in &self.set {
            let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let (key, value) = setting.split_once('=').filter(|(key, _)| is_key(key)).ok_or_else(|| {
                Error::input("--set takes KEY=VALUE, with a key of letters, digits and _, as in storage_gb=20")
            })?;
            input::within(value.len(), PARAM_LIMIT).map_err(|error| error.about(format!("--set {key}")))?;
            if values.insert(key.into(), value.into()).is_some() {
                return Err(Error::input(format!("{key} is given twice; keep one")));
            }
        }

        let text = input::read_file(path, PARAM_LIMIT)?;
        for (key, _) in self.set.iter().filter_map(|setting| setting.split_once('=')) {
            if !text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == key) {
                tracing::warn!("--set {key} has no effect: {} does not use that name", path.display());
            }
        }
        let rendered = template::render(&text, &values.into()).and_then(|mut claim| {
            if let Some(Value::Object(metadata)) = claim.get_mut("metadata") {
                metadata.extend(identity.iter().map(|&(key, value)| (key.into(), value.into())));
                metadata.extend(self.owner().map(|owner| ("ownerReferences".into(), json!([owner]))));
            }
            source::checked(claim)
        });
        rendered.map_err(|error| error.about(path.display()))
    }
}

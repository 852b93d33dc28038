//! Saying the version and the nodes without writing the JSON.

use std::num::NonZeroU16;

use serde_json::{Value, json};

use crate::error::{Error, Result};

const HYPERSHIFT: &str = "hypershift-hostedcluster-workflow";

#[derive(clap::Args)]
#[command(next_help_heading = "Shorthands")]
pub(super) struct Shorthand {
    /// The OpenShift version, such as 4.20; fills in releases.latest, or the clusterClaim if there is one
    #[arg(long, value_name = "VERSION", value_parser = version)]
    ocp_version: Option<String>,
    /// The release channel, stable unless given
    #[arg(long, value_name = "NAME", value_parser = ["stable", "fast", "candidate", "nightly"])]
    channel: Option<String>,
    /// The release's architecture, multi for the HyperShift workflow unless given
    #[arg(long, value_name = "NAME", value_parser = ["amd64", "arm64", "multi", "ppc64le", "s390x"])]
    arch: Option<String>,
    /// HyperShift: the instance type of the nodes (COMPUTE_NODE_TYPE)
    #[arg(long, value_name = "TYPE")]
    node_type: Option<String>,
    /// HyperShift: the number of nodes (HYPERSHIFT_NODE_COUNT)
    #[arg(long, value_name = "N")]
    node_count: Option<NonZeroU16>,
    /// HyperShift: the architecture of the nodes (HYPERSHIFT_NODE_ARCH)
    #[arg(long, value_name = "NAME", value_parser = ["amd64", "arm64"])]
    node_arch: Option<String>,
    /// HyperShift: turn FIPS mode on (FIPS)
    #[arg(long)]
    fips: bool,
}

fn version(text: &str) -> std::result::Result<String, &'static str> {
    let text = text.trim_start_matches('v');
    let numbers: Vec<&str> = text.split('-').next().unwrap_or_default().split('.').collect();
    let is_version = numbers.iter().all(|number| number.parse::<u16>().is_ok())
        && (numbers.len() == 3 || (numbers.len() == 2 && !text.contains('-')));
    if is_version { Ok(text.to_owned()) } else { Err("write it like 4.20 or 4.20.3") }
}

/// An object param that shorthands fill in.
struct Filling<'a> {
    place: String,
    object: &'a mut Value,
}

impl Filling<'_> {
    /// Sets a field to what `--<flag>` was given, or else, if it is missing, to its default.
    fn set(&mut self, field: &str, flag: &str, given: Option<&str>, default: Option<&str>) -> Result<()> {
        let Self { place, object } = self;
        let fields = object.as_object_mut().ok_or_else(|| Error::input(format!("{place} must be an object")))?;
        match (fields.get(field), given) {
            (Some(explicit), Some(given)) if explicit != given => {
                Err(Error::input(format!("--{flag} ({given}) contradicts {place}.{field}; keep one of them")))
            }
            (Some(_), _) => Ok(()),
            (None, _) => {
                fields.extend(given.or(default).map(|value| (field.to_owned(), value.into())));
                Ok(())
            }
        }
    }
}

impl Shorthand {
    pub(super) fn fill_env(&self, workflow: &str, env: &mut Value) -> Result<()> {
        let count = self.node_count.map(|count| count.to_string());
        let mut env = Filling { place: "env".into(), object: env };
        for (field, flag, given) in [
            ("COMPUTE_NODE_TYPE", "node-type", self.node_type.as_deref()),
            ("HYPERSHIFT_NODE_COUNT", "node-count", count.as_deref()),
            ("HYPERSHIFT_NODE_ARCH", "node-arch", self.node_arch.as_deref()),
            ("FIPS", "fips", self.fips.then_some("true")),
        ] {
            if given.is_some() && workflow != HYPERSHIFT {
                return Err(Error::input(format!(
                    "--{flag} is for the workflow {HYPERSHIFT}; for {workflow}, use --env"
                )));
            }
            env.set(field, flag, given, None)?;
        }
        Ok(())
    }

    pub(super) fn fill_version(&self, workflow: &str, releases: &mut Value, cluster_claim: &mut Value) -> Result<()> {
        let (version, channel, arch) = (self.ocp_version.as_deref(), self.channel.as_deref(), self.arch.as_deref());
        if version.or(channel).or(arch).is_none() {
            return Ok(());
        }
        let (mut target, default_arch) = if *cluster_claim == json!({}) {
            (self.latest(releases)?, (workflow == HYPERSHIFT).then_some("multi"))
        } else if channel.is_some() {
            return Err(Error::input(
                "--channel contradicts clusterClaim, whose pool decides the release; leave it out",
            ));
        } else {
            (Filling { place: "clusterClaim".into(), object: cluster_claim }, None)
        };
        target.set("version", "ocp-version", version, None)?;
        target.set("architecture", "arch", arch, default_arch)?;
        if target.object.get("version").is_none() {
            return Err(Error::input("--channel and --arch need a version; add --ocp-version"));
        }
        Ok(())
    }

    /// The entry under `releases.latest`, with its channel filled in.
    fn latest<'a>(&self, releases: &'a mut Value) -> Result<Filling<'a>> {
        let channel = self.channel.as_deref();
        let is_nightly =
            channel.map_or(releases.pointer("/latest/candidate").is_some(), |channel| channel == "nightly");
        let kind = if is_nightly { "candidate" } else { "release" };
        if releases
            .get("latest")
            .is_some_and(|latest| latest.as_object().is_none_or(|kinds| kinds.keys().any(|key| key != kind)))
        {
            return Err(Error::input(format!(
                "--ocp-version, --channel and --arch make releases.latest a {kind}, which contradicts --releases; keep one of them"
            )));
        }
        if is_nightly && self.ocp_version.as_ref().is_some_and(|version| version.matches('.').count() > 1) {
            return Err(Error::input("a nightly is chosen by its minor version; write --ocp-version like 4.20"));
        }
        let object = &mut releases["latest"][kind];
        if object.is_null() {
            *object = json!({});
        }
        let mut latest = Filling { place: format!("releases.latest.{kind}"), object };
        if is_nightly {
            latest.set("product", "channel", None, Some("ocp"))?;
            latest.set("stream", "channel", channel, Some("nightly"))?;
        } else {
            latest.set("channel", "channel", channel, Some("stable"))?;
        }
        Ok(latest)
    }
}

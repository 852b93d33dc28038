//! Choosing an OpenShift version by number, never by prefix.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use semver::Version;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::json::Fields;

#[derive(Clone)]
pub(super) enum Wanted {
    Minor(u64, u64),
    Exact(Version),
}

impl FromStr for Wanted {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let text = text.trim_start_matches('v');
        let minor = || {
            text.split_once('.').and_then(|(major, minor)| Some(Self::Minor(major.parse().ok()?, minor.parse().ok()?)))
        };
        text.parse().ok().map(Self::Exact).or_else(minor).ok_or("write it like 4.20 or 4.20.3")
    }
}

impl Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minor(major, minor) => write!(f, "{major}.{minor}"),
            Self::Exact(version) => version.fmt(f),
        }
    }
}

impl Wanted {
    pub(super) fn matches(&self, version: &Version) -> bool {
        match self {
            Self::Minor(major, minor) => (version.major, version.minor) == (*major, *minor),
            Self::Exact(exact) => exact == version,
        }
    }

    /// The newest match among OCM's versions, with its id.
    pub(super) fn choose(&self, listed: &[Value], channel: &str) -> Result<(Version, String)> {
        let hosted = listed.iter().filter(|item| item.flag("/hosted_control_plane_enabled"));
        let offered: BTreeMap<Version, &str> =
            hosted.filter_map(|item| Some((item.text("/raw_id").parse().ok()?, item.text("/id")))).collect();
        if let Some((version, id)) = offered.iter().rfind(|(version, _)| self.matches(version)) {
            return Ok((version.clone(), (*id).to_owned()));
        }
        let newest: BTreeMap<(u64, u64), String> =
            offered.keys().map(|version| ((version.major, version.minor), version.to_string())).collect();
        Err(Error::input(format!(
            "no version matches {self} for hosted control planes in the {channel} channel; the newest of each minor version: {}",
            if newest.is_empty() { "none".into() } else { newest.into_values().collect::<Vec<_>>().join(", ") }
        )))
    }
}

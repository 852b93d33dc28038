//! Chooses a package, a channel and a bundle from a catalog.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Display;
use std::path::Path;

use semver::{Prerelease, Version};

use super::model::{Bundle, Catalog, Channel, Package};
use super::{Packages, graph};
use crate::base::error::{Error, Result};
use crate::base::input::listed;

/// What the user has named.
#[derive(Default)]
pub(crate) struct Wish {
    pub(crate) package: Option<String>,
    pub(crate) channel: Option<String>,
}

impl Wish {
    pub(crate) fn packages(&self) -> Packages {
        match &self.package {
            Some(name) => Packages::Only([name.clone()].into()),
            None => Packages::All,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Choice {
    pub(crate) package: String,
    pub(crate) channel: Option<String>,
    pub(crate) csv: String,
    pub(crate) bundle_image: Option<String>,
    pub(crate) architectures: Vec<String>,
}

/// A package that has passed opm's checks.
struct Checked<'a> {
    name: &'a str,
    default_channel: &'a str,
    channels: BTreeMap<&'a str, &'a Channel>,
    bundles: BTreeMap<&'a str, &'a Bundle>,
}

impl Catalog {
    /// The packages whose bundles were kept.
    pub(crate) fn kept_packages(&self) -> Packages {
        Packages::Only(
            self.bundles()
                .map(|(_, bundle)| bundle.package.to_string())
                .collect(),
        )
    }

    /// The head of the channel.
    pub(crate) fn head(&self, wish: &Wish) -> Result<Choice> {
        let name = match &wish.package {
            Some(name) => name,
            None => only(self.package_names(), "packages")?,
        };
        let package = self.checked(name)?;
        let channel = package.channel(wish)?;
        let head = graph::head(&channel.entries)?;
        Ok(choice(channel, package.bundle(&head.name)?))
    }

    /// The channel's highest version among the bundles whose image `released` lacks, if there are any.
    pub(crate) fn newest_unreleased(
        &self,
        released: &Catalog,
        wish: &Wish,
    ) -> Result<Option<Choice>> {
        let released: HashSet<_> = released
            .bundles()
            .map(|(_, bundle)| (&bundle.package, &bundle.image))
            .collect();
        let is_unreleased = |bundle: &&Bundle| {
            bundle.image.is_some()
                && !bundle.is_deprecated
                && !released.contains(&(&bundle.package, &bundle.image))
        };
        let unreleased = self
            .bundles()
            .map(|(_, bundle)| bundle)
            .filter(is_unreleased);
        let candidates: BTreeSet<&str> = unreleased.map(|bundle| &*bundle.package).collect();
        let name = match &wish.package {
            Some(name) => name,
            None if candidates.is_empty() => return Ok(None),
            None => only(candidates, "packages with unreleased bundles")?,
        };
        let package = self.checked(name)?;
        let channel = package.channel(wish)?;
        let bundles = channel
            .entries
            .iter()
            .filter_map(|entry| package.bundle(&entry.name).ok());
        let newest = bundles
            .filter(is_unreleased)
            .max_by_key(|bundle| rank(bundle));
        Ok(newest.map(|bundle| choice(channel, bundle)))
    }

    fn package_names(&self) -> BTreeSet<&str> {
        self.packages().map(|(_, package)| &*package.name).collect()
    }

    fn package(&self, name: &str) -> Result<(&Path, &Package)> {
        let mut matching = self
            .packages()
            .filter(|(_, package)| *package.name == *name);
        let Some(first) = matching.next() else {
            let known = listed(self.package_names());
            return Err(Error::input(format!(
                "there is no package {name:?}; the packages are: {known}"
            )));
        };
        match matching.next() {
            Some((file, _)) => Err(fault(
                file,
                format!(
                    "the package {name} is defined again, after {}",
                    first.0.display()
                ),
            )),
            None => Ok(first),
        }
    }

    /// A cluster would refuse to serve a package that fails here, so it is better known before there is one.
    fn checked(&self, name: &str) -> Result<Checked<'_>> {
        let (package_file, package) = self.package(name)?;
        let own_bundles = || {
            self.bundles()
                .filter(|(_, bundle)| bundle.package == package.name)
        };
        let mut bundles = BTreeMap::new();
        for (file, bundle) in own_bundles() {
            if bundles.insert(&*bundle.name, bundle).is_some() {
                return Err(fault(
                    file,
                    format!("the bundle {} is defined twice", bundle.name),
                ));
            }
            version(bundle).map_err(|error| error.about(file.display()))?;
        }

        let mut channels = BTreeMap::new();
        let mut listed_bundles = HashSet::new();
        for (file, channel) in self
            .channels()
            .filter(|(_, channel)| channel.package == package.name)
        {
            let subject = format!("the channel {} of {name}", channel.name);
            if channels.insert(&*channel.name, channel).is_some() {
                return Err(fault(file, format!("{subject} is defined twice")));
            }
            graph::head(&channel.entries)
                .map_err(|error| error.about(&subject).about(file.display()))?;
            for entry in &channel.entries {
                if !bundles.contains_key(&*entry.name) {
                    return Err(fault(
                        file,
                        format!("{subject} lists {}, which has no olm.bundle", entry.name),
                    ));
                }
                listed_bundles.insert(&*entry.name);
            }
        }
        if let Some((file, bundle)) =
            own_bundles().find(|(_, bundle)| !listed_bundles.contains(&*bundle.name))
        {
            return Err(fault(
                file,
                format!("the bundle {} is in no channel", bundle.name),
            ));
        }

        let default_channel = package
            .default_channel
            .as_deref()
            .filter(|name| channels.contains_key(name));
        let default_channel = default_channel.ok_or_else(|| {
            let known = listed(channels.keys().copied());
            fault(
                package_file,
                format!("the defaultChannel of {name} must be one of its channels: {known}"),
            )
        })?;
        Ok(Checked {
            name: &package.name,
            default_channel,
            channels,
            bundles,
        })
    }
}

impl<'a> Checked<'a> {
    fn channel(&self, wish: &Wish) -> Result<&'a Channel> {
        let name = wish.channel.as_deref().unwrap_or(self.default_channel);
        self.channels.get(name).copied().ok_or_else(|| {
            let known = listed(self.channels.keys().copied());
            Error::input(format!(
                "{} has no channel {name:?}; its channels are: {known}",
                self.name
            ))
        })
    }

    fn bundle(&self, name: &str) -> Result<&'a Bundle> {
        let bundle = self.bundles.get(name).copied();
        bundle.ok_or_else(|| Error::input(format!("{} has no bundle {name}", self.name)))
    }
}

fn only<'a>(names: BTreeSet<&'a str>, what: &str) -> Result<&'a str> {
    match names.first() {
        Some(name) if names.len() == 1 => Ok(name),
        _ => Err(Error::input(format!(
            "there are {} {what}; name one of them: {}",
            names.len(),
            listed(names)
        ))),
    }
}

fn choice(channel: &Channel, bundle: &Bundle) -> Choice {
    Choice {
        package: bundle.package.to_string(),
        channel: Some(channel.name.to_string()),
        csv: bundle.name.to_string(),
        bundle_image: bundle.image.as_deref().map(String::from),
        architectures: bundle.architectures.to_vec(),
    }
}

fn fault(file: &Path, message: impl Display) -> Error {
    Error::input(message).about(file.display())
}

fn version(bundle: &Bundle) -> Result<Version> {
    let version = bundle.version.as_deref().and_then(|text| text.parse().ok());
    version.ok_or_else(|| {
        Error::input(format!(
            "the bundle {} needs an olm.package property with a version like 1.2.3",
            bundle.name
        ))
    })
}

/// Bundles compare by these fields in turn.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    numbers: [u64; 3],
    /// Konflux takes `1.2.3-4` for the fourth rebuild of 1.2.3, and so for newer, although semver does not.
    rebuild: Option<u64>,
    version: Version,
    release: Option<Prerelease>,
}

fn rank(bundle: &Bundle) -> Option<Rank> {
    let version = version(bundle).ok()?;
    Some(Rank {
        numbers: [version.major, version.minor, version.patch],
        rebuild: version.pre.parse().ok(),
        version,
        release: bundle
            .release
            .as_deref()
            .and_then(|release| release.parse().ok()),
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::super::model::Objects;
    use super::*;

    /// A package whose versions each replace the one before. Keys are in lower case, as they are after parsing.
    fn package(name: &str, versions: &[&str]) -> Vec<Value> {
        let mut objects =
            vec![json!({"schema": "olm.package", "name": name, "defaultchannel": "stable"})];
        let mut entries = Vec::new();
        let mut previous = None;
        for version in versions {
            entries.push(json!({"name": version, "replaces": previous.replace(version)}));
            objects.push(json!({
                "schema": "olm.bundle", "package": name, "name": version, "image": format!("a.io/b:{version}"),
                "properties": [{"type": "olm.package", "value": {"version": version}}],
            }));
        }
        objects.push(
            json!({"schema": "olm.channel", "package": name, "name": "stable", "entries": entries}),
        );
        objects
    }

    fn catalog(values: &[Value]) -> Catalog {
        let mut objects = Objects::default();
        for value in values {
            objects.add(value, &Packages::All).unwrap();
        }
        Catalog {
            files: vec![("/c/file".into(), Arc::new(objects))],
        }
    }

    fn unreleased(new: &[Value], old: &[Value]) -> Result<Option<String>> {
        let choice = catalog(new).newest_unreleased(&catalog(old), &Wish::default())?;
        Ok(choice.map(|choice| choice.csv))
    }

    #[test]
    fn the_newest_unreleased_bundle_is_the_highest_version_that_is_not_deprecated() {
        let mut new = package("a", &["1.10.0-2", "1.10.0", "1.10.0-rc1", "1.9.0", "2.0.0"]);
        let old = package("a", &["2.0.0"]);
        assert_eq!(unreleased(&new, &old).unwrap().unwrap(), "1.10.0-2");
        new[1]["properties"]
            .as_array_mut()
            .unwrap()
            .push(json!({"type": "olm.deprecated"}));
        assert_eq!(unreleased(&new, &old).unwrap().unwrap(), "1.10.0");
        assert_eq!(unreleased(&old, &old).unwrap(), None);
    }

    #[test]
    fn the_default_package_is_the_only_one_with_unreleased_bundles() {
        let new = [package("a", &["1.0.0"]), package("b", &["2.0.0"])].concat();
        assert_eq!(
            unreleased(&new, &package("a", &["1.0.0"]))
                .unwrap()
                .unwrap(),
            "2.0.0"
        );
        let same_images_elsewhere = package("c", &["1.0.0", "2.0.0"]);
        let error = unreleased(&new, &same_images_elsewhere).unwrap_err();
        assert!(error.to_string().ends_with("name one of them: a, b"));
    }

    #[test]
    fn a_package_that_opm_refuses_is_refused_with_its_file() {
        let valid = package("a", &["1.0.0"]);
        let with = |extra: &Value| [&valid[..], std::slice::from_ref(extra)].concat();
        for (objects, cause) in [
            (with(&valid[0]), "the package a is defined again"),
            (with(&valid[1]), "the bundle 1.0.0 is defined twice"),
            (with(&valid[2]), "the channel stable of a is defined twice"),
            (
                with(&package("a", &["2.0.0"])[1]),
                "the bundle 2.0.0 is in no channel",
            ),
            (
                vec![valid[0].clone(), valid[2].clone()],
                "the channel stable of a lists 1.0.0",
            ),
            (valid[..1].to_vec(), "the defaultChannel of a"),
            (package("a", &["v1"]), "the bundle v1 needs"),
        ] {
            let message = catalog(&objects)
                .head(&Wish::default())
                .unwrap_err()
                .to_string();
            assert!(
                message.starts_with(&format!("/c/file: {cause}")),
                "{message}"
            );
        }
    }
}

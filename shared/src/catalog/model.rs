//! What is kept of a catalog's objects: enough to choose a bundle.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::{Packages, architecture, documents};
use crate::base::error::{Error, Result};

/// The keys that this file reads, in lower case, since opm ignores their case.
const KEYS: &[&str] = &[
    "data",
    "defaultchannel",
    "entries",
    "image",
    "kind",
    "labels",
    "metadata",
    "name",
    "package",
    "properties",
    "release",
    "replaces",
    "schema",
    "skips",
    "type",
    "value",
    "version",
];
/// Roughly what one kept name or record costs besides its text.
const OVERHEAD: usize = 64;

pub(super) fn select_key(key: &str) -> Option<String> {
    let key = key.to_ascii_lowercase();
    let is_read = KEYS.contains(&key.as_str()) || key.starts_with(architecture::LABEL_PREFIX);
    is_read.then_some(key)
}

pub(super) struct Package {
    pub(super) name: Box<str>,
    pub(super) default_channel: Option<Box<str>>,
}

pub(super) struct Channel {
    pub(super) package: Box<str>,
    pub(super) name: Box<str>,
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) name: Box<str>,
    pub(super) replaces: Option<Box<str>>,
    pub(super) skips: Box<[Box<str>]>,
}

pub(super) struct Bundle {
    pub(super) package: Box<str>,
    pub(super) name: Box<str>,
    pub(super) image: Option<Box<str>>,
    pub(super) version: Option<Box<str>>,
    pub(super) release: Option<Box<str>>,
    /// Shared with the bundle before, if that has the same.
    pub(super) architectures: Arc<Vec<String>>,
    pub(super) is_deprecated: bool,
}

/// The objects of one file.
#[derive(Default)]
pub(super) struct Objects {
    packages: Vec<Package>,
    channels: Vec<Channel>,
    bundles: Vec<Bundle>,
}

/// Every package of a catalog, with the channels and bundles of those that were asked for.
#[derive(Default)]
pub(crate) struct Catalog {
    pub(super) files: Vec<(PathBuf, Arc<Objects>)>,
}

impl Catalog {
    pub(super) fn packages(&self) -> impl Iterator<Item = (&Path, &Package)> {
        self.all(|objects| &objects.packages)
    }

    pub(super) fn channels(&self) -> impl Iterator<Item = (&Path, &Channel)> {
        self.all(|objects| &objects.channels)
    }

    pub(super) fn bundles(&self) -> impl Iterator<Item = (&Path, &Bundle)> {
        self.all(|objects| &objects.bundles)
    }

    /// Each with the path of its file.
    fn all<'a, T: 'a>(
        &'a self,
        list: fn(&Objects) -> &Vec<T>,
    ) -> impl Iterator<Item = (&'a Path, &'a T)> {
        self.files.iter().flat_map(move |(path, objects)| {
            list(objects).iter().map(|item| (path.as_path(), item))
        })
    }
}

impl Objects {
    /// Returns about how many bytes it has kept.
    pub(super) fn add(&mut self, object: &Value, wanted: &Packages) -> Result<usize> {
        if object.is_null() {
            return Err(Error::input(
                "a document holds only a comment, which opm refuses; remove it or the --- beside it",
            ));
        }
        if object.is_array() {
            return Err(Error::input(
                "the objects are in a list, which opm refuses; write one after another, as `jq '.[]'` does",
            ));
        }
        let Some(schema) = text(object, "schema")? else {
            return Err(Error::input("an object has no schema").with_line(
                "Every file in the folder is part of the catalog. Move others out, or list them in .indexignore.",
            ));
        };
        self.add_known(&schema, object, wanted)
            .map_err(|error| error.about(schema))
    }

    fn add_known(&mut self, schema: &str, object: &Value, wanted: &Packages) -> Result<usize> {
        let mut size = 0;
        match schema {
            "olm.package" => {
                let package = Package {
                    name: required(object, "name")?,
                    default_channel: text(object, "defaultChannel")?,
                };
                size = weight(&package.name) + package.default_channel.as_deref().map_or(0, weight);
                self.packages.push(package);
            }
            "olm.channel" if wanted.includes(&required(object, "package")?) => {
                let channel = Channel::parse(object)?;
                size = channel.weight();
                self.channels.push(channel);
            }
            "olm.bundle" if wanted.includes(&required(object, "package")?) => {
                let mut bundle = Bundle::parse(object)?;
                size = bundle.weight();
                match self.bundles.last() {
                    Some(last) if last.architectures == bundle.architectures => {
                        bundle.architectures = Arc::clone(&last.architectures);
                    }
                    _ => {
                        size += bundle
                            .architectures
                            .iter()
                            .map(|name| weight(name))
                            .sum::<usize>()
                    }
                }
                self.bundles.push(bundle);
            }
            _ => {}
        }
        Ok(size)
    }
}

impl Channel {
    fn parse(object: &Value) -> Result<Self> {
        let entries = list(object, "entries")?.iter().map(Entry::parse);
        Ok(Self {
            package: required(object, "package")?,
            name: required(object, "name")?,
            entries: entries
                .collect::<Result<_>>()
                .map_err(|error| error.about("an entry"))?,
        })
    }

    fn weight(&self) -> usize {
        let mut size = weight(&self.package) + weight(&self.name);
        for entry in &self.entries {
            let names = entry
                .replaces
                .iter()
                .chain(&entry.skips)
                .chain([&entry.name]);
            size += names.map(|name| weight(name)).sum::<usize>();
        }
        size
    }
}

impl Entry {
    fn parse(entry: &Value) -> Result<Self> {
        let skips = list(entry, "skips")?
            .iter()
            .map(|name| name.as_str().map(Box::from));
        Ok(Self {
            name: required(entry, "name")?,
            replaces: text(entry, "replaces")?,
            skips: skips
                .collect::<Option<_>>()
                .ok_or_else(|| Error::input("skips must be a list of names"))?,
        })
    }
}

impl Bundle {
    fn parse(object: &Value) -> Result<Self> {
        let properties = list(object, "properties")?;
        let values = |kind: &'static str| {
            let matching = properties
                .iter()
                .filter(move |property| property["type"] == kind);
            matching.map(|property| &property["value"])
        };
        let package_property = values("olm.package").next().unwrap_or(&Value::Null);
        let labels = match values("olm.csv.metadata").next() {
            Some(summary) => summary["labels"].clone(),
            None => labels_of_embedded_csv(values("olm.bundle.object"))?,
        };
        Ok(Self {
            package: required(object, "package")?,
            name: required(object, "name")?,
            image: text(object, "image")?,
            version: text(package_property, "version")?,
            release: text(package_property, "release")?,
            architectures: Arc::new(architecture::supported(&labels)),
            is_deprecated: values("olm.deprecated").next().is_some(),
        })
    }

    fn weight(&self) -> usize {
        let optional = [&self.image, &self.version, &self.release]
            .into_iter()
            .flatten();
        optional
            .chain([&self.package, &self.name])
            .map(|text| weight(text))
            .sum()
    }
}

/// Catalogs for OpenShift 4.16 and earlier hold each manifest whole, in base64.
fn labels_of_embedded_csv<'a>(manifests: impl Iterator<Item = &'a Value>) -> Result<Value> {
    let mut labels = None;
    for manifest in manifests {
        let encoded = manifest["data"]
            .as_str()
            .unwrap_or_default()
            .replace(['\r', '\n'], "");
        let bytes = BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| Error::input("the data of an olm.bundle.object property is not base64"))?;
        let read = documents::for_each(&mut &bytes[..], select_key, |object| {
            if object["kind"] == "ClusterServiceVersion" {
                labels = Some(object["metadata"]["labels"].clone());
            }
            Ok(())
        });
        read.map_err(|error| error.about("the data of an olm.bundle.object property"))?;
        if labels.is_some() {
            break;
        }
    }
    Ok(labels.unwrap_or_default())
}

fn weight(text: &str) -> usize {
    text.len() + OVERHEAD
}

/// Empty text counts as none, as it does in opm.
fn text(object: &Value, key: &str) -> Result<Option<Box<str>>> {
    match &object[key.to_ascii_lowercase()] {
        Value::Null => Ok(None),
        Value::String(text) if text.is_empty() => Ok(None),
        Value::String(text) => Ok(Some(text.as_str().into())),
        _ => Err(Error::input(format!(
            "{key} is not text; a number needs quotes"
        ))),
    }
}

fn required(object: &Value, key: &str) -> Result<Box<str>> {
    text(object, key)?.ok_or_else(|| Error::input(format!("{key} is missing")))
}

fn list<'a>(object: &'a Value, key: &str) -> Result<&'a [Value]> {
    match &object[key] {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(Error::input(format!("{key} is not a list"))),
    }
}

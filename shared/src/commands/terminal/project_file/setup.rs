//! The key `setup`: a list of steps, each with one action, whose keys are defined as flags are.

use serde_json::{Map, Value};

use super::keys::Setting;
use super::steps::{self, Given, StepKind};
use super::{ProjectFile, Source, follow};
use crate::base::error::{Error, Result};
use crate::base::output::listed;
use crate::clients::registry::RegistryAccess;
use crate::setup::{Origin, Step};

/// Beside a step's action, the clusters that it is for.
const LIMIT: &str = "clusters";
const MOST_STEPS: usize = 200;

impl ProjectFile {
    /// The keys that lead to the setup list: none if it is the whole file.
    fn setup_place(&self) -> &'static [&'static str] {
        if self.tree.is_array() {
            &[]
        } else {
            &["setup"]
        }
    }

    /// Whether any step is only for some of the clusters.
    pub(crate) fn has_limited_steps(&self) -> bool {
        let list = follow(&self.tree, self.setup_place());
        let mut entries = list.as_array().into_iter().flatten();
        entries.any(|entry| entry.get(LIMIT).is_some())
    }

    /// The steps for one of its clusters, or for a cluster that it does not have. All of them are checked.
    pub(crate) fn steps_for(
        &self,
        cluster: Option<&str>,
        access: &RegistryAccess,
    ) -> Result<Vec<Step>> {
        let (source, place) = (&*self.source, self.setup_place());
        let entries = match follow(&self.tree, place) {
            Value::Null => return Ok(Vec::new()),
            Value::Array(entries) if entries.len() <= MOST_STEPS => entries,
            _ => {
                let fault = format!(
                    "setup must be a list of at most {MOST_STEPS} steps, each of which starts with a dash"
                );
                return Err(source.fault(place, fault));
            }
        };
        // An inline object's numbers and booleans must stay what they are.
        let resolved = source.resolved(place)?;
        let mut steps = Vec::new();
        for (index, keys) in entries.iter().enumerate() {
            let position = index.to_string();
            let entry = Entry {
                source,
                place: [place, &[position.as_str()]].concat(),
                number: index + 1,
                keys,
                resolved: &resolved[index],
            };
            let step = entry.step(access)?;
            let limit = entry.limit(&self.cluster_names())?;
            if limit.is_none_or(|names| cluster.is_some_and(|name| names.contains(&name))) {
                steps.push(step);
            }
        }
        Ok(steps)
    }
}

/// One item of the list.
struct Entry<'a> {
    source: &'a Source,
    place: Vec<&'a str>,
    number: usize,
    keys: &'a Value,
    resolved: &'a Value,
}

impl<'a> Entry<'a> {
    fn inside(&self, keys: &[&'a str]) -> Vec<&'a str> {
        [self.place.as_slice(), keys].concat()
    }

    fn step(&self, access: &RegistryAccess) -> Result<Step> {
        let kind = self.kind()?;
        let name = format!("step {} ({})", self.number, kind.name);
        let place = self.source.place(&self.inside(&[kind.name]));
        let mut keys = long_form(&kind, &self.keys[kind.name]);
        if keys.contains_key(LIMIT) {
            let fault = format!(
                "in {name}, {LIMIT} goes beside {}, and not inside it",
                kind.name
            );
            return Err(self.source.fault(&self.inside(&[kind.name, LIMIT]), fault));
        }
        let mut origins = Vec::new();
        if kind.name == steps::APPLY {
            keys.shift_remove(steps::FROM);
            origins = self
                .origins(&kind)
                .map_err(|error| error.about(format!("{place}: {name}")))?;
        }
        let given = Given {
            words: self
                .words(&kind, &keys)
                .map_err(|error| error.with_line(format!("That is in {name}.")))?,
            origins,
            project: self.source.folder(),
            access,
        };
        let (timeout, action) =
            (kind.build)(given).map_err(|error| error.about(format!("{place}: {name}")))?;
        Ok(Step {
            name,
            place,
            timeout,
            action,
        })
    }

    fn kind(&self) -> Result<StepKind> {
        let all = steps::all();
        let names = all.map(|kind| kind.name);
        let is_given = |kind: &&StepKind| self.keys.get(kind.name).is_some();
        let kinds: Vec<&StepKind> = all.iter().filter(is_given).collect();
        let mut keys = self.keys.as_object().into_iter().flat_map(Map::keys);
        let stray = keys.find(|key| *key != LIMIT && !names.contains(&key.as_str()));
        let number = self.number;
        match (&kinds[..], stray) {
            ([only], None) => Ok(**only),
            ([only], Some(key)) => Err(self.source.fault(
                &self.inside(&[key]),
                format!(
                    "step {number} has the key {key:.80?} beside {0}, where only {LIMIT} may stand; \
                     its own keys go inside, as in {0}: {{{1}: …, timeout: 5m}}",
                    only.name, only.main_key
                ),
            )),
            ([], Some(key)) => Err(self
                .source
                .unknown_key(&self.inside(&[key]), &names)
                .with_line(format!("That is in step {number}."))),
            _ => Err(self.source.fault(
                &self.place,
                format!("step {number} must have exactly one of {}", listed(names)),
            )),
        }
    }

    /// The step's keys as a command line.
    fn words(&self, kind: &StepKind, keys: &Map<String, Value>) -> Result<Vec<String>> {
        let definition = (kind.definition)();
        let mut words = vec![String::from(kind.name)];
        for (key, value) in keys {
            let place = [self.place.as_slice(), &[kind.name, key]].concat();
            let setting = Setting::parse(self.source, &place, value, &definition)?;
            words.extend(setting.as_flags());
        }
        let required = definition
            .get_arguments()
            .filter(|flag| flag.is_required_set());
        for key in required.filter_map(clap::Arg::get_long) {
            if keys.get(key).is_none_or(Value::is_null) {
                let fault = format!("{} needs the key {key}", kind.name);
                return Err(self.source.fault(&self.inside(&[kind.name]), fault));
            }
        }
        Ok(words)
    }

    /// What an `apply` step applies.
    fn origins(&self, kind: &StepKind) -> Result<Vec<Origin>> {
        let [typed, resolved] = [self.keys, self.resolved].map(|entry| {
            match long_form(kind, &entry[kind.name]).shift_remove(steps::FROM) {
                Some(Value::Array(items)) => items,
                Some(Value::Null) | None => Vec::new(),
                Some(one) => vec![one],
            }
        });
        let origin = |(typed, resolved): (Value, Value)| match typed {
            Value::String(url) if url.contains("://") => Err(Error::input(format!(
                "{url:.200} is not a file; download it into the project, so that every run applies the same"
            ))),
            Value::String(pattern) if pattern.contains('*') => Err(Error::input(format!(
                "{pattern:.200} is a pattern; name its folder, or list the files"
            ))),
            Value::String(path) if !path.trim().contains('\n') => {
                Ok(Origin::Path(self.source.folder().join(path.trim())))
            }
            Value::Object(_) => Ok(Origin::Inline(resolved)),
            _ => Err(Error::input(
                "it takes paths and objects; write an object as YAML, without | or quotes",
            )),
        };
        typed.into_iter().zip(resolved).map(origin).collect()
    }

    /// `None` if it is for every cluster. A list without a project file has no names to check against.
    fn limit(&self, known: &[&str]) -> Result<Option<Vec<&'a str>>> {
        let names: Vec<&Value> = match &self.keys[LIMIT] {
            Value::Null => return Ok(None),
            Value::Array(names) if !names.is_empty() => names.iter().collect(),
            one => vec![one],
        };
        let is_known = |name: &&str| known.is_empty() || known.contains(name);
        let check = |name: &'a Value| {
            name.as_str().filter(is_known).ok_or_else(|| {
                let (number, known) = (self.number, listed(known.iter().copied()));
                let fault = format!(
                    "step {number} is for {:.80}, which is not one of the clusters: {known}",
                    name.to_string()
                );
                self.source.fault(&self.inside(&[LIMIT]), fault)
            })
        };
        names
            .into_iter()
            .map(check)
            .collect::<Result<_>>()
            .map(Some)
    }
}

/// `images: demo` stands for `images: {namespaces: demo}`, and so on. A Kubernetes object is a value, and not keys.
fn long_form(kind: &StepKind, value: &Value) -> Map<String, Value> {
    let is_object = kind.name == steps::APPLY
        && ["apiVersion", "kind", "metadata"]
            .iter()
            .any(|key| value.get(key).is_some());
    match value {
        Value::Object(keys) if !is_object => keys.clone(),
        short => Map::from_iter([(kind.main_key.to_owned(), short.clone())]),
    }
}

//! The project file's JSON Schema, for editors. It is made from the flags' definitions, as the file's reader is.

use clap::{Arg, Command};
use serde_json::{Map, Value, json};

use crate::commands::terminal::project_file::keys::{self, Shape};
use crate::commands::terminal::project_file::steps::{self, StepKind};
use crate::commands::terminal::providers::{self, ProviderCommands};

/// An editor takes a bare `4.20` or `3` for a number. We read it as it is typed.
const SCALAR: [&str; 3] = ["string", "number", "boolean"];

pub(crate) fn text() -> String {
    let cluster = json!({
        "type": "object",
        "required": ["provider"],
        "properties": {"provider": {"enum": providers::names()}},
        "allOf": providers::all().iter().map(keys_of).collect::<Vec<_>>(),
    });
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": super::FILE_NAME,
        "type": "object",
        "required": ["clusters"],
        "additionalProperties": false,
        "properties": {
            "clusters": {
                "description": "The project's clusters, by name. The first is the default",
                "type": "object",
                "minProperties": 1,
                "additionalProperties": cluster,
            },
            "setup": {
                "description": "What is done to a cluster before the test starts, in order",
                "type": "array",
                "items": step(),
            },
            "test": test(),
        },
    });
    format!("{schema:#}\n")
}

fn test() -> Value {
    json!({
        "description": "What `cluster-steps run` runs: a list of words, a script for the shell, or a map that has either",
        "type": ["array", "string", "object"],
        "items": {"type": SCALAR},
        "required": ["command"],
        "additionalProperties": false,
        "properties": {
            "command": {"description": "A list of words, or a script for the shell", "type": ["array", "string"]},
            "image": {"description": "The image in which a pipeline runs the command", "type": "string"},
            "component": {"description": "The Snapshot's component whose image is used instead", "type": "string"},
            "junit": {"description": "Where the command writes JUnit reports", "type": ["array", "string"]},
        },
    })
}

fn step() -> Value {
    let actions = steps::all().map(|kind| (kind.name.to_owned(), action(&kind)));
    let mut properties = Map::from_iter(actions);
    let limit = json!({"description": "The clusters that the step is for; otherwise all", "type": ["array", "string"]});
    properties.insert("clusters".into(), limit);
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

fn action(kind: &StepKind) -> Value {
    let definition = (kind.definition)();
    json!({
        "description": definition.get_about().map(ToString::to_string),
        "type": ["object", "array", "string"],
        "properties": properties_of(&definition),
        // An inline object has keys of its own.
        "additionalProperties": kind.name == steps::APPLY,
    })
}

fn keys_of(provider: &ProviderCommands) -> Value {
    let mut properties = Map::new();
    properties.insert("provider".into(), json!({"description": provider.summary}));
    properties.extend(properties_of(&(provider.run.definition)()));
    json!({
        "if": {"properties": {"provider": {"const": provider.name.as_str()}}},
        "then": {"properties": properties, "additionalProperties": false},
    })
}

fn properties_of(definition: &Command) -> Map<String, Value> {
    Map::from_iter(keys::of(definition).map(|(name, flag)| (name.to_owned(), property(flag))))
}

fn property(flag: &Arg) -> Value {
    let choices = flag.get_possible_values();
    let mut property = match keys::shape_of(flag) {
        Shape::Switch => json!({"type": "boolean"}),
        Shape::Path => json!({"type": "string"}),
        Shape::Document => json!({"type": ["object", "string"]}),
        Shape::Commas | Shape::Repeated => json!({"type": ["array", "object", "string", "number"]}),
        Shape::Text if choices.is_empty() => json!({"type": ["string", "number"]}),
        Shape::Text => {
            json!({"enum": choices.iter().map(|choice| choice.get_name()).collect::<Vec<_>>()})
        }
    };
    property["description"] = flag.get_help().map(ToString::to_string).into();
    property
}

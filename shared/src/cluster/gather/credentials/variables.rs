//! A container's command line and environment as its program sees them.
//!
//! A variable of any name holds a credential if it is used as one, as `X` is in `--password=$(X)`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::base::input::MIB;

/// The texts of a container or a Tekton step that use its own variables, with their values filled in.
pub(super) fn expanded_texts(container: &Map<String, Value>) -> Vec<String> {
    let mut variables = BTreeMap::new();
    for variable in items(container, "env") {
        if let (Some(name), Some(value)) = (variable["name"].as_str(), variable["value"].as_str()) {
            variables.insert(name, value);
        }
    }
    if variables.is_empty() {
        return Vec::new();
    }
    let words = items(container, "command").chain(items(container, "args"));
    let command_line = Vec::from_iter(words.filter_map(Value::as_str)).join(" ");
    let mut texts = vec![command_line.as_str()];
    texts.extend(container.get("script").and_then(Value::as_str));
    texts.extend(variables.values());
    let expanded = texts.into_iter().map(|text| expand(text, &variables));
    expanded.flatten().collect()
}

fn items<'a>(object: &'a Map<String, Value>, field: &str) -> impl Iterator<Item = &'a Value> {
    let list = object.get(field).and_then(Value::as_array);
    list.into_iter().flatten()
}

/// Fills in `$(NAME)`, `${NAME}` and `$NAME`. `None` if there is nothing to fill in.
fn expand(text: &str, variables: &BTreeMap<&str, &str>) -> Option<String> {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next()?.to_owned();
    let mut has_changed = false;
    for piece in pieces {
        let (name, rest) = split_reference(piece);
        match variables.get(name) {
            Some(value) if expanded.len() < MIB => {
                expanded += value;
                expanded += rest;
                has_changed = true;
            }
            _ => expanded += &format!("${piece}"),
        }
    }
    has_changed.then_some(expanded)
}

/// Splits what follows a `$` into the variable's name and the rest.
fn split_reference(text: &str) -> (&str, &str) {
    for (opening, closing) in [('(', ')'), ('{', '}')] {
        if let Some(inside) = text.strip_prefix(opening) {
            return inside.split_once(closing).unwrap_or(("", text));
        }
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}

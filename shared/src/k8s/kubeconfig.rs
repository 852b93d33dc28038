//! Kubeconfig documents: making one, naming its context, and merging it into another.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::input::document::{self, Scalars};
use crate::json::Fields;

const SECTIONS: [(&str, &str); 3] = [("clusters", "cluster"), ("users", "user"), ("contexts", "context")];

pub(crate) fn parse(text: &str) -> Result<Value> {
    match document::parse(text, Scalars::Resolved)? {
        Value::Null => Ok(json!({"apiVersion": "v1", "kind": "Config"})),
        config if config["kind"] == "Config" || (config["kind"].is_null() && config["clusters"].is_array()) => {
            Ok(config)
        }
        _ => Err(Error::input("is not a kubeconfig")),
    }
}

pub(crate) fn with_token(name: &str, server: &str, token: &str) -> Value {
    assemble(name, &json!({"server": server}), &json!({"token": token}), json!({}))
}

fn assemble(name: &str, cluster: &Value, user: &Value, mut context: Value) -> Value {
    context["cluster"] = name.into();
    context["user"] = name.into();
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": context}],
    })
}

fn entry<'a>(config: &'a Value, (section, field): (&str, &str), name: &str) -> Option<&'a Value> {
    let named = config[section].as_array()?.iter().find(|entry| entry["name"] == name)?;
    named.get(field).filter(|value| value.is_object())
}

/// The current context alone, with its context, cluster and user all called `name`.
pub(crate) fn renamed(config: &Value, name: &str) -> Result<Value> {
    let [clusters, users, contexts] = SECTIONS;
    let current = match (config.text("/current-context"), config.list("/contexts")) {
        ("", [only]) => only.text("/name"),
        (current, _) => current,
    };
    let renamed = entry(config, contexts, current).and_then(|context| {
        let cluster = entry(config, clusters, context.text("/cluster"))?;
        Some(assemble(name, cluster, entry(config, users, context.text("/user"))?, context.clone()))
    });
    renamed.ok_or_else(|| Error::failed("the kubeconfig has no current context with a cluster and a user"))
}

/// Adds the output of [`renamed`] to `existing`. Only an earlier export of the same cluster is ever replaced.
pub(crate) fn merge(mut existing: Value, new: &Value) -> Result<Value> {
    let name = new.text("/current-context");
    let is_taken = SECTIONS.iter().any(|&section| entry(&existing, section, name).is_some());
    let server = |config: &Value| entry(config, SECTIONS[0], name).map(|cluster| cluster["server"].clone());
    let has_other_use = existing.list("/contexts").iter().any(|other| {
        let uses = [other.text("/context/user"), other.text("/context/cluster")];
        if other["name"] == name { uses != [name, name] } else { uses[0] == name }
    });
    if is_taken && (server(&existing) != server(new) || has_other_use) {
        return Err(Error::input(format!(
            "already uses the name {name:?} for something else; choose another --context-name, or remove its context, \
             cluster and user with `kubectl config`"
        )));
    }
    for (section, _) in SECTIONS {
        let others = existing[section].as_array().into_iter().flatten().filter(|entry| entry["name"] != name);
        existing[section] = others.chain(new[section].as_array().into_iter().flatten()).cloned().collect();
    }
    if existing.text("/current-context").is_empty() {
        existing["current-context"] = name.into();
    }
    Ok(existing)
}

//! The kinds that the sandbox serves. A conformance test runs the same claims against the published schema.

use serde_json::{Value, json};

/// The label that tells our CRDs from real ones.
pub(crate) const SIMULATED: &str = "cluster-steps/sandbox";

pub fn crd(api_version: &str, kind: &str, scope: &str, schema: &Value) -> Value {
    let (group, version) = api_version.split_once('/').unwrap();
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "labels": {SIMULATED: "true"}},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

pub fn anything() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// A claim's CRD, with what Crossplane adds to the schema of its `spec`.
pub fn claim_crd(api_version: &str, kind: &str, mut spec: Value) -> Value {
    spec["properties"]["writeConnectionSecretToRef"] = object("name", json!({}));
    spec["properties"]["compositeDeletePolicy"] =
        json!({"type": "string", "default": "Background"});
    let mut crd = crd(
        api_version,
        kind,
        "Namespaced",
        &object("", json!({"spec": spec, "status": anything()})),
    );
    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    crd
}

/// An object with these string fields, and others.
fn object(strings: &str, mut others: Value) -> Value {
    strings
        .split_whitespace()
        .for_each(|name| others[name] = json!({"type": "string"}));
    json!({"type": "object", "properties": others})
}

fn map(of: &Value) -> Value {
    json!({"type": "object", "additionalProperties": of})
}

pub fn test_platform_spec() -> Value {
    let (flag, number) = (json!({"type": "boolean"}), json!({"type": "integer"}));
    let strings = map(&json!({"type": "string"}));
    let tag = object("as name namespace tag", json!({}));
    let release = json!({
        "release": object("architecture channel version", json!({})),
        "candidate": object("architecture product stream version", json!({"relative": number})),
        "integration": object("name namespace reference_policy", json!({"include_built_images": flag})),
        "prerelease": object("architecture product", json!({"relative": number, "version_bounds": object("lower upper stream", json!({}))})),
    });
    let pool = object(
        "architecture as cloud owner product timeout version",
        json!({"labels": strings}),
    );
    let operator = json!({
        "buildRoot": object("", json!({"image_stream_tag": tag, "project_image": anything(), "from_repository": flag, "use_build_cache": flag})),
        "baseImages": map(&tag),
        "externalImages": map(&object("as name namespace pull_secret pull_spec registry tag", json!({}))),
        "releases": map(&object("", release)),
        "resources": map(&object("", json!({"limits": strings, "requests": strings}))),
        "test": object("workflow clusterProfile", json!({"env": strings, "clusterClaim": pool})),
    });
    object(
        "",
        json!({"ciOperator": object("", operator), "tearDownCluster": flag}),
    )
}

/// The plain Crossplane claim of the example in tasks/examples.
pub fn database_spec() -> Value {
    object(
        "",
        json!({"parameters": object("version", json!({"storageGB": {"type": "integer"}}))}),
    )
}

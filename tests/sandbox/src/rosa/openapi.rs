//! Holds every request to the OCM simulator, and its answer, against OCM's OpenAPI files in `CONFORMANCE_DIR`.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Value, json};

use super::search::Search;
use crate::server::{Action, Call};

/// Empty without `CONFORMANCE_DIR`.
static DOCUMENTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let Some(folder) = std::env::var_os("CONFORMANCE_DIR").filter(|folder| !folder.is_empty())
    else {
        return Vec::new();
    };
    let read = |service: &str| {
        let path = PathBuf::from(&folder).join(format!("rosa/data/openapi-{service}-v1.json"));
        let text =
            std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        serde_json::from_slice(&text).unwrap()
    };
    let (mut clusters, mut accounts) = (read("clusters_mgmt"), read("accounts_mgmt"));
    allow_known_differences(&mut clusters, &mut accounts);
    vec![clusters, accounts]
});

/// Every known way in which the rosa CLI's requests, or recorded answers, differ from the files.
fn allow_known_differences(clusters: &mut Value, accounts: &mut Value) {
    let text = json!({"type": "string"});

    // The files lack three query parameters.
    for (method, path, name, kind) in [
        ("post", "clusters", "dryRun", "boolean"),
        ("get", "versions", "product", "string"),
        (
            "get",
            "aws_inquiries/sts_credential_requests",
            "is_hypershift",
            "boolean",
        ),
    ] {
        let operation = &mut clusters["paths"][format!("/api/clusters_mgmt/v1/{path}")][method];
        let mut parameters = operation["parameters"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        parameters.push(json!({"name": name, "in": "query", "schema": {"type": kind}}));
        operation["parameters"] = parameters.into();
    }

    // A dry run may answer with no content.
    clusters["paths"]["/api/clusters_mgmt/v1/clusters"]["post"]["responses"]["204"] = json!({});

    // Two arrays travel as objects, with `items` or as a link.
    let schemas = &mut clusters["components"]["schemas"];
    for (schema, field) in [
        ("Cluster", "ingresses"),
        ("HTPasswdIdentityProvider", "users"),
    ] {
        let array = &mut schemas[schema]["properties"][field];
        *array = json!({"properties": {"kind": text, "href": text, "items": array.take()}});
    }

    // A search knows a policy's `type` as `policy_type`.
    schemas["AWSSTSPolicy"]["searchNames"] = json!({"policy_type": true, "type": false});

    for document in [clusters, accounts] {
        // An error's id is a string, and the error names its operation.
        let error = &mut document["components"]["schemas"]["Error"]["properties"];
        error["id"] = text.clone();
        error["operation_id"] = text.clone();

        // A list has a kind.
        for operations in document["paths"].as_object_mut().unwrap().values_mut() {
            let list = "/get/responses/200/content/application~1json/schema/properties";
            if let Some(fields) = operations.pointer_mut(list) {
                fields["kind"] = text.clone();
            }
        }
    }
}

/// The departures from the files so far. Dropping this while it holds any fails the test.
#[derive(Clone, Default)]
pub(super) struct Violations(Arc<Mutex<Vec<String>>>);

impl Violations {
    pub fn checker(&self) -> impl Fn(&Call, &Action) + use<> {
        // Read here, so that a missing file fails the test and not a server's thread.
        LazyLock::force(&DOCUMENTS);
        let all = Arc::clone(&self.0);
        move |call, answer| {
            let named = |problem: String| format!("{} {}: {problem}", call.method, call.path);
            let problems = check(call, answer);
            all.lock().unwrap().extend(problems.into_iter().map(named));
        }
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Drop for Violations {
    fn drop(&mut self) {
        let mut all = self.0.lock().unwrap().clone();
        all.sort();
        all.dedup();
        if all.is_empty() {
            return;
        }
        let report = format!("OCM's OpenAPI files do not allow:\n  {}", all.join("\n  "));
        assert!(std::thread::panicking(), "{report}");
        eprintln!("{report}");
    }
}

fn check(call: &Call, answer: &Action) -> Vec<String> {
    if DOCUMENTS.is_empty() || call.path == "/token" {
        return Vec::new();
    }
    let found = DOCUMENTS
        .iter()
        .find_map(|document| Some((document, operation(document, call)?)));
    let Some((document, operation)) = found else {
        return vec!["there is no such operation".into()];
    };
    let mut check = Check {
        document,
        operation,
        problems: Vec::new(),
    };
    check.query(call);
    check.request_body(call);
    if let Action::Reply(status, text) = answer {
        check.answer(*status, text);
    }
    check.problems
}

/// Of the paths that fit, the one with the fewest variables.
fn operation<'a>(document: &'a Value, call: &Call) -> Option<&'a Value> {
    let given: Vec<&str> = call.path.split('/').collect();
    let fits = |template: &str| {
        template.split('/').count() == given.len()
            && template
                .split('/')
                .zip(&given)
                .all(|(part, given)| part == *given || (part.starts_with('{') && !given.is_empty()))
    };
    let paths = document["paths"]
        .as_object()?
        .iter()
        .filter(|(template, _)| fits(template));
    let (_, operations) = paths.min_by_key(|(template, _)| template.matches('{').count())?;
    operations.get(call.method.to_lowercase())
}

fn json_schema(message: &Value) -> &Value {
    &message["content"]["application/json"]["schema"]
}

/// The schema of one field of an object.
fn field<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"]
        .get(name)
        .or(schema.get("additionalProperties"))
}

struct Check<'a> {
    document: &'a Value,
    operation: &'a Value,
    problems: Vec<String>,
}

impl<'a> Check<'a> {
    fn resolve(&self, schema: &'a Value) -> &'a Value {
        match schema["$ref"].as_str() {
            Some(reference) => self.document.pointer(&reference[1..]).unwrap(),
            None => schema,
        }
    }

    fn query(&mut self, call: &Call) {
        for (name, text) in url::form_urlencoded::parse(call.query.as_bytes()) {
            let mut known = self.operation["parameters"]
                .as_array()
                .into_iter()
                .flatten();
            let Some(parameter) = known.find(|one| one["in"] == "query" && one["name"] == *name)
            else {
                self.problems
                    .push(format!("the query parameter {name} is unknown"));
                continue;
            };
            let value = match parameter["schema"]["type"].as_str() {
                Some("string") => json!(text),
                _ => text.parse().unwrap_or(json!(text)),
            };
            self.value(&value, &parameter["schema"], &format!("query.{name}"));
            if name == "search" {
                self.search(&text);
            }
        }
    }

    fn search(&mut self, expression: &str) {
        let Some(search) = Search::parse(expression) else {
            return self
                .problems
                .push(format!("the search is malformed: {expression}"));
        };
        let list = json_schema(&self.operation["responses"]["200"]);
        let item = self.resolve(&list["properties"]["items"]["items"]);
        for name in search.names() {
            let is_known = item["searchNames"][name].as_bool();
            if !is_known.unwrap_or_else(|| self.has_field(item, name)) {
                self.problems
                    .push(format!("the search name {name} is unknown"));
            }
        }
    }

    fn has_field(&self, mut schema: &'a Value, dotted: &str) -> bool {
        for name in dotted.split('.') {
            let Some(next) = field(schema, name) else {
                return false;
            };
            schema = self.resolve(next.get("items").unwrap_or(next));
        }
        true
    }

    fn request_body(&mut self, call: &Call) {
        if !call.body.is_empty() && !call.header("content-type").starts_with("application/json") {
            self.problems
                .push("the request's content type is not JSON".into());
        }
        self.body(&call.body, &self.operation["requestBody"], "request");
    }

    fn answer(&mut self, status: u16, text: &str) {
        let responses = &self.operation["responses"];
        match responses.get(status.to_string()) {
            Some(response) => self.body(text.as_bytes(), response, "answer"),
            None if status >= 400 => self.body(text.as_bytes(), &responses["default"], "answer"),
            None => self
                .problems
                .push(format!("the status {status} is unknown")),
        }
    }

    fn body(&mut self, bytes: &[u8], message: &'a Value, place: &str) {
        let schema = json_schema(message);
        match (serde_json::from_slice::<Value>(bytes), schema.is_null()) {
            (_, true) if bytes.is_empty() => {}
            (_, true) => self.problems.push(format!("the {place} must have no body")),
            (Ok(value), false) => self.value(&value, schema, place),
            (Err(_), false) => self.problems.push(format!("the {place} is not JSON")),
        }
    }

    /// Its problems name places and not values, since a value may be a password.
    fn value(&mut self, value: &Value, schema: &'a Value, place: &str) {
        let schema = self.resolve(schema);
        let implied = schema.get("properties").map(|_| "object");
        let Some(kind) = schema["type"].as_str().or(implied) else {
            return;
        };
        match (kind, value) {
            ("object", Value::Object(fields)) => {
                for (name, value) in fields {
                    match field(schema, name) {
                        Some(schema) => self.value(value, schema, &format!("{place}.{name}")),
                        None if implied.is_none() => {}
                        None => self.problems.push(format!("{place}.{name} is unknown")),
                    }
                }
            }
            ("array", Value::Array(items)) => {
                for item in items {
                    self.value(item, &schema["items"], &format!("{place}[]"));
                }
            }
            ("string", Value::String(text)) => {
                if schema["enum"]
                    .as_array()
                    .is_some_and(|allowed| !allowed.contains(value))
                {
                    self.problems
                        .push(format!("{place} is not one of {}", schema["enum"]));
                }
                if schema["format"] == "date-time" && text.parse::<jiff::Timestamp>().is_err() {
                    self.problems.push(format!("{place} is not a time"));
                }
            }
            ("integer", Value::Number(number)) if number.is_i64() => {}
            ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) => {}
            _ => self.problems.push(format!("{place} is not of type {kind}")),
        }
    }
}

//! What a `wait` is for. An object of any kind goes in, and a verdict comes out.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use super::json_path::JsonPath;
use super::rollout;
use crate::base::output::one_line;
use crate::base::retry::Verdict;
use crate::clients::k8s::Condition;

const FORMS: &str = "write condition=NAME, condition=NAME=STATUS, jsonpath={.PATH}=VALUE, rollout, create or delete";
const QUOTES: [char; 2] = ['\'', '"'];

#[derive(Clone, Debug)]
pub(crate) enum Awaited {
    Condition {
        name: String,
        status: String,
    },
    /// Without a value, any will do.
    Field {
        path: JsonPath,
        value: Option<String>,
    },
    Rollout,
    Creation,
    Deletion,
}

impl FromStr for Awaited {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (form, rest) = text.split_once('=').unwrap_or((text, ""));
        match (form.trim().to_lowercase().as_str(), rest.trim()) {
            ("rollout", "") => Ok(Self::Rollout),
            ("create", "") => Ok(Self::Creation),
            ("delete", "") => Ok(Self::Deletion),
            ("condition", rest) => parse_condition(rest),
            ("jsonpath", rest) => parse_field(rest),
            _ => Err(FORMS.into()),
        }
    }
}

fn parse_condition(text: &str) -> Result<Awaited, String> {
    let (name, status) = text.split_once('=').unwrap_or((text, "True"));
    let [name, status] = [name, status].map(|part| part.trim().trim_matches(QUOTES).to_owned());
    if name.is_empty() || status.is_empty() {
        return Err(FORMS.into());
    }
    Ok(Awaited::Condition { name, status })
}

/// Quotes that were meant for a shell come along when people paste from a script.
fn parse_field(text: &str) -> Result<Awaited, String> {
    let text = text.trim_start_matches(QUOTES);
    let (path, rest) = match text.strip_prefix('{') {
        Some(inside) => inside.split_once('}').ok_or(FORMS)?,
        None => text.split_at(text.rfind('=').unwrap_or(text.len())),
    };
    let rest = rest.trim_start_matches(QUOTES).trim();
    let value = match rest.strip_prefix('=') {
        Some(value) => Some(value.trim().trim_matches(QUOTES).to_owned()),
        None if rest.is_empty() => None,
        None => return Err(FORMS.into()),
    };
    let path = path.trim_end_matches(QUOTES).parse()?;
    Ok(Awaited::Field { path, value })
}

impl Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Condition { name, status } => write!(f, "has {name}={status}"),
            Self::Field {
                path,
                value: Some(value),
            } => write!(f, "has {path}={value}"),
            Self::Field { path, value: None } => write!(f, "has {path}"),
            Self::Rollout => f.write_str("has rolled out"),
            Self::Creation => f.write_str("exists"),
            Self::Deletion => f.write_str("is gone"),
        }
    }
}

impl Awaited {
    /// For an object that exists.
    pub(super) fn verdict(&self, kind: &str, object: &Value) -> Verdict {
        let verdict = match self {
            Self::Creation => return Verdict::Done,
            Self::Deletion => return Verdict::Pending("it still exists".into()),
            _ if is_stale(object["status"]["observedGeneration"].as_i64(), object) => {
                return stale();
            }
            Self::Rollout => rollout::verdict(kind, object),
            Self::Condition { name, status } => condition_verdict(name, status, object),
            Self::Field { path, value } => field_verdict(path, value.as_deref(), object),
        };
        let Verdict::Pending(mut why) = verdict else {
            return verdict;
        };
        if let Some(words) = own_words(object).filter(|words| !why.contains(words.as_str())) {
            why += &format!("; {words}");
        }
        if has_failed_for_good(kind, object) {
            return Verdict::Failed(why);
        }
        Verdict::Pending(why)
    }

    /// Whether pods that do not run are a reason to give up.
    pub(super) fn needs_pods(&self) -> bool {
        match self {
            Self::Condition { status, .. } => status.eq_ignore_ascii_case("True"),
            Self::Field { .. } | Self::Rollout => true,
            Self::Creation | Self::Deletion => false,
        }
    }
}

fn is_stale(observed: Option<i64>, object: &Value) -> bool {
    let generations = observed.zip(object["metadata"]["generation"].as_i64());
    generations.is_some_and(|(observed, current)| observed < current)
}

fn stale() -> Verdict {
    Verdict::Pending("its status is still that of an older spec".into())
}

/// Any kind may have a list of that name, so what is not a condition is passed over.
fn conditions(object: &Value) -> impl Iterator<Item = Condition> {
    let list = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    list.filter_map(|entry| {
        let mut entry = entry.as_object()?.clone();
        // Not every controller writes a time that parses.
        entry.remove("lastTransitionTime");
        Condition::deserialize(Value::Object(entry)).ok()
    })
}

fn condition_verdict(name: &str, status: &str, object: &Value) -> Verdict {
    let found = conditions(object).find(|condition| condition.name.eq_ignore_ascii_case(name));
    let Some(condition) = found else {
        return Verdict::Pending(format!("it has no condition {name} yet"));
    };
    if is_stale(condition.observed_generation, object) {
        return stale();
    }
    if condition.status.eq_ignore_ascii_case(status) {
        return Verdict::Done;
    }
    Verdict::Pending(condition.to_string())
}

fn field_verdict(path: &JsonPath, wanted: Option<&str>, object: &Value) -> Verdict {
    let values = path.values_in(object);
    if values.is_empty() {
        return Verdict::Pending(format!("it has no {path} yet"));
    }
    let Some(wanted) = wanted else {
        return Verdict::Done;
    };
    match values.iter().find(|value| value.trim() != wanted) {
        None => Verdict::Done,
        // A field outside the status may be a Secret's value, or a password in a spec.
        Some(_)
            if !path
                .to_string()
                .trim_start_matches(['$', '.'])
                .starts_with("status") =>
        {
            Verdict::Pending(format!("{path} has another value"))
        }
        Some(other) => Verdict::Pending(format!("{path} is {}", one_line(other, 200))),
    }
}

/// What the object itself says is wrong.
fn own_words(object: &Value) -> Option<String> {
    let is_complaint = |condition: &Condition| {
        let is_bad_news = ["Fail", "Degraded", "Error"]
            .iter()
            .any(|word| condition.name.contains(word));
        condition.message().is_some() && condition.is_true() == is_bad_news
    };
    let complaint = conditions(object).find(is_complaint);
    let message = object["status"]["message"].as_str().map(String::from);
    complaint.map(|condition| condition.to_string()).or(message)
}

fn has_failed_for_good(kind: &str, object: &Value) -> bool {
    match kind {
        "Job" => {
            conditions(object).any(|condition| condition.name == "Failed" && condition.is_true())
        }
        "Pod" => object["status"]["phase"] == "Failed",
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(awaited: &str, kind: &str, status: Value) -> Verdict {
        let object =
            json!({"metadata": {"generation": 2}, "data": {"key": "c2VjcmV0"}, "status": status});
        awaited.parse::<Awaited>().unwrap().verdict(kind, &object)
    }

    #[test]
    fn kubectls_spellings_are_understood() {
        let status = json!({"phase": "Up", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "noon"}]});
        for awaited in [
            "condition=Ready",
            "condition=ready=true",
            "jsonpath={.status.phase}=Up",
            "jsonpath='{.status.phase}'=Up",
            "jsonpath=.status.phase=Up",
            "jsonpath={.status.phase}",
            r#"jsonpath='{.status.conditions[?(@.type=="Ready")].status}=True'"#,
            "create",
        ] {
            assert_eq!(
                verdict(awaited, "Widget", status.clone()),
                Verdict::Done,
                "{awaited}"
            );
        }
        for broken in [
            "Ready",
            "condition=",
            "jsonpath={.a",
            "jsonpath={.a}b",
            "rollout=1",
        ] {
            assert!(broken.parse::<Awaited>().is_err(), "{broken}");
        }
    }

    #[test]
    fn the_status_of_an_older_spec_counts_for_nothing() {
        let old_condition =
            json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
        assert_eq!(verdict("condition=Ready", "Widget", old_condition), stale());
        let old_status = json!({"observedGeneration": 1, "phase": "Up"});
        assert_eq!(
            verdict("jsonpath={.status.phase}=Up", "Widget", old_status),
            stale()
        );
    }

    #[test]
    fn a_failed_job_ends_the_wait_in_its_own_words() {
        let status = json!({"conditions": [{"type": "Failed", "status": "True", "message": "too many tries"}]});
        let why = "it has no condition Complete yet; Failed=True: too many tries";
        assert_eq!(
            verdict("condition=Complete", "Job", status.clone()),
            Verdict::Failed(why.into())
        );
        assert_eq!(
            verdict("condition=Complete", "Widget", status.clone()),
            Verdict::Pending(why.into())
        );
        assert_eq!(verdict("condition=Failed", "Job", status), Verdict::Done);
    }

    #[test]
    fn a_value_outside_the_status_is_never_quoted() {
        let found = verdict("jsonpath={.data.key}=other", "Secret", json!({}));
        assert_eq!(
            found,
            Verdict::Pending(".data.key has another value".into())
        );
    }
}

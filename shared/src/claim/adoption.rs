//! What to do when claims of the wanted name already exist.

use serde_json::Value;

use super::model::{Claim, NAME_LIMIT, RETRY_OF, RUN_UID, SECRET_NAME, fit};
use super::verdict::dead_end;
use crate::json::Fields;
use crate::k8s::Object;

pub(super) enum Decision<'a> {
    Adopt(&'a Value),
    /// Make the attempt with this number.
    Create(u32),
    Refuse(String),
}

/// `family` holds the claim of the wanted name and its numbered retries.
pub(super) fn decide<'a>(wanted: &Value, family: &'a [Value]) -> Decision<'a> {
    if let Some(foreign) = family.iter().find(|claim| owners(claim) != owners(wanted)) {
        return Decision::Refuse(format!(
            "{} exists and belongs to {}; choose another name",
            foreign.name(),
            owner(foreign)
        ));
    }
    match family.iter().find(|claim| dead_end(claim).is_none()) {
        Some(live) if is_another_runs(live, wanted) => Decision::Refuse(format!(
            "{} exists and was made by the run {}; choose another name",
            live.name(),
            live.label(RUN_UID)
        )),
        Some(live) if is_same_request(live, &numbered(wanted, live.attempt())) => Decision::Adopt(live),
        Some(live) => Decision::Refuse(format!(
            "{} exists with a different spec, and belongs to {}; release it first, or choose another name",
            live.name(),
            owner(live)
        )),
        None => Decision::Create(family.iter().map(Claim::attempt).max().unwrap_or(0).saturating_add(1)),
    }
}

/// Claims without an owner tell their runs apart only by the label.
fn is_another_runs(stored: &Value, wanted: &Value) -> bool {
    let [theirs, ours] = [stored, wanted].map(|claim| claim.label(RUN_UID));
    !theirs.is_empty() && !ours.is_empty() && theirs != ours
}

/// The claim as attempt `number`: from the second on, its name and its Secret's end in the number.
pub(super) fn numbered(wanted: &Value, number: u32) -> Value {
    let mut claim = wanted.clone();
    if number > 1 {
        let suffix = format!("-{number}");
        for pointer in ["/metadata/name", SECRET_NAME] {
            if let Some(Value::String(name)) = claim.pointer_mut(pointer) {
                *name = fit(name, NAME_LIMIT - suffix.len()) + &suffix;
            }
        }
        claim["metadata"]["labels"][RETRY_OF] = fit(wanted.name(), NAME_LIMIT).into();
    }
    claim
}

/// Whether `stored` is what posting `request` would have made.
pub(super) fn is_same_request(stored: &Value, request: &Value) -> bool {
    // Crossplane adds fields beside ours, and another kind's schema may have defaults at any depth.
    let is_exact = !request.is_test_platform() || stored["spec"]["ciOperator"] == request["spec"]["ciOperator"];
    owners(stored) == owners(request) && contains(&stored["spec"], &request["spec"]) && is_exact
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, field)| contains(&whole[key], field)),
        (Value::Array(all), Value::Array(some)) => {
            all.len() == some.len() && all.iter().zip(some).all(|(a, b)| contains(a, b))
        }
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => whole == part || part.is_null(),
    }
}

fn owners(claim: &Value) -> Vec<&str> {
    claim.list("/metadata/ownerReferences").iter().map(|owner| owner.text("/uid")).collect()
}

fn owner(claim: &Value) -> String {
    match claim.list("/metadata/ownerReferences").first() {
        Some(owner) => format!("{} {} (uid {})", owner.text("/kind"), owner.text("/name"), owner.text("/uid")),
        None => "no run (it has no owner)".into(),
    }
}

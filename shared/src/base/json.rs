//! Kubernetes' ways with JSON's null.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// For a list or a map that Go writes as `null` when it is empty. Add `serde(default)` if it may also be absent.
pub(crate) fn null_as_empty<'de, D, T>(source: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

/// Removes null fields, as the API server does.
pub(crate) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

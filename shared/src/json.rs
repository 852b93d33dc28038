//! Reading a server's JSON, where any field may be missing, null or of another type.

use serde_json::Value;

pub(crate) trait Fields {
    /// The string at a JSON pointer, or "".
    fn text(&self, pointer: &str) -> &str;
    /// The array at a JSON pointer, or an empty one.
    fn list(&self, pointer: &str) -> &[Value];
    /// Whether there is a `true` at a JSON pointer.
    fn flag(&self, pointer: &str) -> bool;
}

impl Fields for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn flag(&self, pointer: &str) -> bool {
        self.pointer(pointer) == Some(&Value::Bool(true))
    }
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

//! The only file that knows serde_yaml.

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::document::{Scalars, Strict};

/// Parses the one document in `text`; empty documents around it do not count.
pub(super) fn parse(text: &str, scalars: Scalars, tree: Strict<'_>) -> Result<Value, String> {
    let mut only = None;
    for (index, document) in serde_yaml::Deserializer::from_str(text).enumerate() {
        let value = tree.deserialize(document).map_err(|error| error.to_string())?;
        if !value.is_null() && only.replace((index, value)).is_some() {
            return Err("it holds more than one document; give one".into());
        }
    }
    let Some((index, mut value)) = only else { return Ok(Value::Null) };
    if scalars == Scalars::AsTyped
        && let Some(document) = serde_yaml::Deserializer::from_str(text).nth(index)
    {
        value = AsTyped(&value).deserialize(document).map_err(|error| error.to_string())?;
    }
    apply_merge_keys(&mut value);
    Ok(value)
}

/// kubectl reads YAML 1.1, in which a bare `yes` is a boolean, and `0644` and `1_000` are numbers. serde_yaml does not
/// say whether a word was bare, but lends it from the source, where the quote before it shows.
pub(super) fn retyped_by_kubectl(source: &str, word: &str) -> Option<Value> {
    let before = source.get(..word.as_ptr().addr().checked_sub(source.as_ptr().addr())?)?;
    if before.ends_with(['"', '\'']) || before.trim_end().ends_with("!!str") {
        return None;
    }
    match word {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if word.starts_with('_') => None,
        _ => {
            let digits = word.replace('_', "");
            let radix = if digits.trim_start_matches(['+', '-']).starts_with('0') { 8 } else { 10 };
            i64::from_str_radix(&digits, radix).ok().map(Value::from)
        }
    }
}

/// Reads a document whose shape is known. serde_yaml gives a scalar's own text only when asked for a string.
struct AsTyped<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for AsTyped<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        match self.0 {
            Value::Object(_) => source.deserialize_map(self),
            Value::Array(_) => source.deserialize_seq(self),
            Value::Null => source.deserialize_str(self),
            _ => String::deserialize(source).map(Value::String),
        }
    }
}

impl<'de> Visitor<'de> for AsTyped<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the same document")
    }

    fn visit_str<E: de::Error>(self, null: &str) -> Result<Value, E> {
        if null.is_empty() {
            Err(E::custom("no value follows the key (write key: value, or \"\" for empty text)"))
        } else {
            Ok(Value::Null)
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let shapes = self.0.as_array().into_iter().flatten();
        shapes.filter_map(|shape| source.next_element_seed(AsTyped(shape)).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        for (key, shape) in self.0.as_object().into_iter().flatten() {
            source.next_key::<IgnoredAny>()?;
            fields.insert(key.clone(), source.next_value_seed(AsTyped(shape))?);
        }
        Ok(fields.into())
    }
}

/// `<<: *anchor`, as kubectl reads it.
fn apply_merge_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(apply_merge_keys),
        Value::Object(fields) => {
            fields.values_mut().for_each(apply_merge_keys);
            let sources = match fields.get("<<") {
                Some(Value::Array(sources)) => sources.clone(),
                Some(source @ Value::Object(_)) => vec![source.clone()],
                _ => return,
            };
            fields.shift_remove("<<");
            for (key, inherited) in sources.iter().filter_map(Value::as_object).flatten() {
                fields.entry(key).or_insert_with(|| inherited.clone());
            }
        }
        _ => {}
    }
}

//! Parses one JSON or YAML document into a tree that holds only the keys that the caller needs.
//!
//! These documents are written for opm, so they are read as leniently as opm reads them, unlike our own params.

use std::cell::Cell;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::base::input::{MIB, deserialize_yaml};

/// What the kept part may weigh once YAML aliases are expanded.
const WEIGHT_LIMIT: usize = 64 * MIB;
const NODE_WEIGHT: usize = 64;
/// The YAML parser takes quadratic time on nested brackets. Those in text count too, so this is generous.
const BRACKET_LIMIT: usize = 1000;
const MERGE_KEY: &str = "<<";

/// Gives the key under which a field is kept, at any depth, or `None` to leave it out.
pub(super) type Select = fn(&str) -> Option<String>;

pub(super) fn from_json(bytes: &[u8], select: Select) -> Result<Value, String> {
    let mut source = serde_json::Deserializer::from_slice(bytes);
    let weight = &Cell::new(0);
    let tree = Selection { select, weight }.deserialize(&mut source);
    tree.map_err(|fault| fault.to_string())
}

pub(super) fn from_yaml(bytes: &[u8], select: Select) -> Result<Value, String> {
    let mut depth = 0_usize;
    for byte in bytes {
        match byte {
            b'[' | b'{' if depth == BRACKET_LIMIT => {
                return Err(format!(
                    "brackets are nested deeper than the limit of {BRACKET_LIMIT}"
                ));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let weight = &Cell::new(0);
    deserialize_yaml(bytes, Selection { select, weight })
}

#[derive(Clone, Copy)]
struct Selection<'a> {
    select: Select,
    weight: &'a Cell<usize>,
}

impl Selection<'_> {
    fn add_weight<E: de::Error>(self, size: usize) -> Result<(), E> {
        self.weight.set(self.weight.get() + size);
        if self.weight.get() > WEIGHT_LIMIT {
            return Err(E::custom(format!(
                "it expands past the limit of {} MiB",
                WEIGHT_LIMIT / MIB
            )));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Selection<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        self.add_weight(NODE_WEIGHT)?;
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Selection<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("plain data")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.add_weight(text.len())?;
        Ok(text.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = source.next_key::<String>()? {
            if key == MERGE_KEY {
                inherit(&mut fields, source.next_value_seed(self)?);
            } else if let Some(key) = (self.select)(&key) {
                self.add_weight(key.len())?;
                fields.insert(key, source.next_value_seed(self)?);
            } else {
                source.next_value::<IgnoredAny>()?;
            }
        }
        Ok(fields.into())
    }
}

fn inherit(fields: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Array(sources) => sources
            .into_iter()
            .for_each(|source| inherit(fields, source)),
        Value::Object(source) => {
            for (key, value) in source {
                fields.entry(key).or_insert(value);
            }
        }
        _ => {}
    }
}

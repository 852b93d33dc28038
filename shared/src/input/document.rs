//! JSON or YAML, as people write it, into one tree. Errors give the place and never quote a value.

use std::cell::Cell;
use std::collections::HashMap;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::typing::{blank_trailing_commas, indent_with_spaces, refuse_broken_quotes, refuse_lookalikes};
use super::{MIB, yaml};
use crate::error::{Error, Result};

/// What a tree may weigh once YAML aliases are expanded.
const EXPANDED_LIMIT: usize = 16 * MIB;
const NODE_WEIGHT: usize = 64;

/// What becomes of a bare number or boolean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalars {
    /// What kubectl makes of it.
    Resolved,
    /// A string of the very characters that were typed, so `4.20` keeps its zero.
    AsTyped,
}

pub(crate) fn parse(text: &str, scalars: Scalars) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let json = blank_trailing_commas(text)?;
    // JSON goes first because YAML is not quite its superset: surrogate pairs and raw separators differ.
    let json_fault = match parse_json(&json, scalars) {
        Ok(value) => return Ok(value),
        Err(fault) => fault,
    };
    let is_braced = text.trim_start().starts_with('{');
    refuse_lookalikes(text, is_braced)?;
    let looks_like_json = text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    if looks_like_json {
        refuse_broken_quotes(text)?;
    }
    let (spaced, allowance) = (indent_with_spaces(text), Cell::new(EXPANDED_LIMIT));
    let tree = Strict { allowance: &allowance, yaml: (scalars == Scalars::Resolved).then_some(&spaced) };
    yaml::parse(&spaced, scalars, tree).map_err(|yaml_fault| {
        let hint = if text.lines().any(|line| line.trim_start_matches(' ').starts_with('\t')) && !is_braced {
            " (YAML is indented with spaces, and this mixes in tabs)"
        } else {
            ""
        };
        if looks_like_json {
            Error::input(format!("is not valid JSON: {json_fault}"))
        } else {
            Error::input(format!("is not valid JSON or YAML: {yaml_fault}{hint}"))
        }
    })
}

fn parse_json(text: &str, scalars: Scalars) -> serde_json::Result<Value> {
    let mut source = serde_json::Deserializer::from_str(text);
    let mut value = Strict { allowance: &Cell::new(EXPANDED_LIMIT), yaml: None }.deserialize(&mut source)?;
    source.end()?;
    if scalars == Scalars::AsTyped {
        restore_text(&mut value, serde_json::from_str(text)?)?;
    }
    Ok(value)
}

fn restore_text(value: &mut Value, raw: &RawValue) -> serde_json::Result<()> {
    match value {
        Value::Number(_) | Value::Bool(_) => *value = raw.get().into(),
        Value::Array(items) => {
            let raws: Vec<&RawValue> = serde_json::from_str(raw.get())?;
            items.iter_mut().zip(raws).try_for_each(|(item, raw)| restore_text(item, raw))?;
        }
        Value::Object(fields) => {
            for (key, raw) in serde_json::from_str::<HashMap<String, &RawValue>>(raw.get())? {
                fields.get_mut(&key).map_or(Ok(()), |field| restore_text(field, raw))?;
            }
        }
        Value::Null | Value::String(_) => {}
    }
    Ok(())
}

/// Builds a tree, refusing repeated keys and stopping when its allowance is spent.
#[derive(Clone, Copy)]
pub(super) struct Strict<'a> {
    allowance: &'a Cell<usize>,
    /// The source, when its bare words are to be typed as kubectl types them.
    yaml: Option<&'a str>,
}

impl Strict<'_> {
    fn spend<E: de::Error>(self, size: usize) -> std::result::Result<(), E> {
        let left = self.allowance.get().checked_sub(size);
        self.allowance.set(left.ok_or_else(|| E::custom("it expands past the limit of 16 MiB"))?);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> std::result::Result<Value, D::Error> {
        self.spend(NODE_WEIGHT)?;
        source.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $convert:expr),* $(,)?) => {$(
        fn $method<E: de::Error>(self, scalar: $type) -> std::result::Result<Value, E> {
            Ok($convert(scalar))
        }
    )*};
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("plain data")
    }

    scalars! {
        visit_bool(bool) => Value::from,
        visit_i64(i64) => Value::from,
        visit_u64(u64) => Value::from,
        visit_i128(i128) => |huge: i128| Value::from(huge as f64),
        visit_u128(u128) => |huge: u128| Value::from(huge as f64),
        visit_f64(f64) => |float: f64| if float.is_finite() { Value::from(float) } else { float.to_string().into() },
    }

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<Value, E> {
        self.spend(text.len()).map(|()| text.into())
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> std::result::Result<Value, E> {
        self.yaml.and_then(|source| yaml::retyped_by_kubectl(source, text)).map_or_else(|| self.visit_str(text), Ok)
    }

    fn visit_unit<E: de::Error>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, _: A) -> std::result::Result<Value, A::Error> {
        Err(de::Error::custom("a value that begins with ! needs quotes"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> std::result::Result<Value, A::Error> {
        std::iter::from_fn(|| source.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> std::result::Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = source.next_key::<String>()? {
            self.spend(key.len())?;
            if fields.contains_key(&key) {
                return Err(de::Error::custom(format!("the key {key:.80?} is given twice")));
            }
            fields.insert(key, source.next_value_seed(self)?);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_tree() {
        for text in [
            r#"{"a":{"v":4.20,"b":true,"e":"😀/"}}"#,
            "\u{feff}\t{\r\n\t\"a\": {\"v\": 4.20, \"b\": true, \"e\": \"\\ud83d\\ude00\\/\",},\r\n}",
            "a:\r\n  v: 4.20\r\n  b: true\r\n  e: 😀/\r\n",
            "a:\r  v: 4.20\r  b: true\r  e: 😀/\r",
            "---\na:\n\tv: 4.20\n\tb: true # yes\n\te: 😀/\n---\n",
            "{a: {v: 4.20, b: true, e: '😀/',}}",
            "a: {<<: {v: 4.20, b: false}, b: true, e: 😀/}",
        ] {
            let expected = json!({"a": {"v": "4.20", "b": "true", "e": "😀/"}});
            assert_eq!(parse(text, Scalars::AsTyped).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn bare_scalars_keep_their_text() {
        for typed in ["0X1F", "0x1F", "1_000", "007", "1e3", "+1", "True", ".inf", "1.10", &"9".repeat(30)] {
            assert_eq!(parse(&format!("a: {typed}"), Scalars::AsTyped).unwrap(), json!({"a": typed}));
        }
    }

    #[test]
    fn resolved_words_mean_what_they_mean_to_kubectl() {
        let text = "a: [yes, Off, n, 0644, -1_000, 089x, 'yes', \"0644\", !!str on, yes sir]\nb: |-\n  no\n";
        let expected =
            json!({"a": [true, false, false, 420, -1000, "089x", "yes", "0644", "on", "yes sir"], "b": "no"});
        assert_eq!(parse(text, Scalars::Resolved).unwrap(), expected);
    }

    #[test]
    fn lookalikes_inside_text_are_text() {
        let tree = parse("a: it’s “so”\nb: |\n  “c”: d\ne: '“f”'\n", Scalars::AsTyped).unwrap();
        assert_eq!(tree, json!({"a": "it’s “so”", "b": "“c”: d\n", "e": "“f”"}));
        let tree = parse("{a: https://b, c: \"// d\"}", Scalars::AsTyped).unwrap();
        assert_eq!(tree, json!({"a": "https://b", "c": "// d"}));
    }

    #[test]
    fn ambiguous_text_is_refused_with_the_cause() {
        let bomb = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
        for (text, cause) in [
            (r#"{"a": "1", "a": "2"}"#, "given twice at line 1"),
            ("a: 1\na: 2", "given twice"),
            ("{“a”: “b”}", "curly quote"),
            ("a:\n\u{a0}\u{a0}b: c", "U+00A0"),
            ("```json\n{}\n```", "code fence on line 1"),
            ("{\"a\": \"b\", // why: c\n}", "comment with slashes on line 1"),
            ("a: b\n// note: c", "comment with slashes on line 2"),
            ("{\n\"a\": \"- b: c\r\n  d: e\"}", "line end inside double quotes on line 2"),
            ("{a:b}", "no value follows"),
            ("a: !x", "needs quotes"),
            ("a: 1\n---\nb: 2", "more than one document"),
            ("a:\n  b: 1\n\tc: 2", "tabs"),
            ("{\"a\": \"b\"\n \"c\": \"d\"}", "line 2 column 2"),
            (&"[".repeat(200_000), "nested deeper"),
            (&bomb, "expands past"),
        ] {
            let message = parse(text, Scalars::AsTyped).unwrap_err().to_string();
            assert!(message.contains(cause), "{text:.40}: {message}");
        }
    }
}

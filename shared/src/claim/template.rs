//! Rendering a YAML template so that values are data.
//!
//! Quoting a value works only where it stands alone. So tera prints each value as a token that is harmless anywhere
//! in YAML, and the values go in after parsing, when the structure is settled.

use std::io::{self, Write};

use serde_json::{Map, Value};
use tera::{Context, Kwargs, State, Tera, TeraResult};

use crate::error::{Error, Result};
use crate::input::MIB;
use crate::input::document::{self, Scalars};

// Private-use characters around three digits per byte: no filter on a captured block changes them.
const TEXT: char = '\u{e000}';
const TREE: char = '\u{e001}';
const END: char = '\u{e002}';
const RENDERED_LIMIT: usize = 6 * MIB;

fn token(start: char, text: &str) -> String {
    let digits: String = text.bytes().map(|byte| format!("{byte:03}")).collect();
    format!("{start}{digits}{END}")
}

fn untoken(digits: &str) -> Option<String> {
    let bytes = digits.as_bytes().chunks(3).map(|byte| str::from_utf8(byte).ok()?.parse().ok());
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

/// `values` holds text, and objects that stand for a whole YAML value.
pub(super) fn render(template: &str, values: &Value) -> Result<Value> {
    if template.contains([TEXT, TREE, END]) {
        return Err(Error::input("holds one of the characters U+E000 to U+E002; pass them in a value instead"));
    }
    let mut context = Context::new();
    for (name, value) in values.as_object().into_iter().flatten() {
        match value {
            Value::Object(_) => {
                context.insert_value(name.clone(), tera::Value::safe_string(&token(TREE, &value.to_string())))
            }
            _ => context.insert(name.clone(), value),
        }
    }
    let mut tera = Tera::new();
    tera.set_escape_fn(|text, out| out.write_all(token(TEXT, text).as_bytes()));
    // The built-in filters of these names mark their output as safe, which would let it into the structure.
    for name in ["safe", "escape", "escape_html", "escape_xml", "newlines_to_br"] {
        tera.register_filter(name, move |_: &tera::Value, _: Kwargs, _: &State<'_>| -> TeraResult<String> {
            Err(tera::Error::message(format!("`{name}` is not available: values are always data")))
        });
    }
    let mut rendered = Bounded(Vec::new());
    tera.render_str_to(template, &context, true, &mut rendered).map_err(Error::input)?;
    let parsed = document::parse(&String::from_utf8_lossy(&rendered.0), Scalars::Resolved);
    fill(parsed.map_err(|error| error.about("once rendered"))?)
}

fn fill(value: Value) -> Result<Value> {
    match value {
        Value::String(text) => match text.strip_prefix(TREE).and_then(|rest| untoken(rest.strip_suffix(END)?)) {
            Some(tree) => serde_json::from_str(&tree).map_err(Error::input),
            None => fill_text(&text).map(Value::String),
        },
        Value::Array(items) => items.into_iter().map(fill).collect(),
        Value::Object(fields) => {
            let mut filled = Map::new();
            for (key, field) in fields {
                let key = fill_text(&key)?;
                if filled.insert(key.clone(), fill(field)?).is_some() {
                    return Err(Error::input(format!(
                        "the key {key:.80?} is given twice once the values are filled in"
                    )));
                }
            }
            Ok(filled.into())
        }
        scalar => Ok(scalar),
    }
}

fn fill_text(text: &str) -> Result<String> {
    let mut pieces = text.split(TEXT);
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let value = piece.split_once(END).and_then(|(digits, rest)| Some(untoken(digits)? + rest));
        filled += &value
            .ok_or_else(|| Error::input("a filter cut into a value in a captured block; filter the value itself"))?;
    }
    Ok(filled)
}

/// Stops a loop that would fill the memory.
struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > RENDERED_LIMIT {
            return Err(io::Error::other("the rendered claim is larger than the limit of 1024 KiB"));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

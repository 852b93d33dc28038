//! Rendering a YAML template so that values are data.
//!
//! Quoting a value works only where it stands alone. So tera prints each value as a token that is
//! harmless anywhere in YAML, and the values go in after parsing, when the structure is settled.

use std::io::{self, Write};

use serde_json::{Map, Value};
use tera::{Context, ErrorKind, Kwargs, State, Tera, TeraResult};

use crate::base::error::{Error, Result};
use crate::base::input::MIB;
use crate::base::input::document::{self, Scalars};

// Private-use characters around three digits per byte: no filter on a captured block changes them.
const TEXT: char = '\u{e000}';
const TREE: char = '\u{e001}';
const END: char = '\u{e002}';
/// Tokens make a claim several times as large as it will be.
const RENDERED_LIMIT: usize = 6 * MIB;
/// These built-in filters mark their output as safe, which would let it into the structure.
const UNESCAPED_FILTERS: [&str; 5] = [
    "safe",
    "escape",
    "escape_html",
    "escape_xml",
    "newlines_to_br",
];

fn token(start: char, text: &str) -> String {
    let digits: String = text.bytes().map(|byte| format!("{byte:03}")).collect();
    format!("{start}{digits}{END}")
}

fn untoken(digits: &str) -> Option<String> {
    let mut bytes = Vec::new();
    for number in digits.as_bytes().chunks(3) {
        bytes.push(str::from_utf8(number).ok()?.parse().ok()?);
    }
    String::from_utf8(bytes).ok()
}

/// `values` holds text, and objects that stand for a whole YAML value.
pub(super) fn render(template: &str, values: &Value) -> Result<Value> {
    if template.contains([TEXT, TREE, END]) {
        return Err(Error::input(
            "holds one of the characters U+E000 to U+E002; pass them in a value instead",
        ));
    }
    let mut rendered = Bounded(Vec::new());
    engine()
        .render_str_to(template, &context(values), true, &mut rendered)
        .map_err(|error| match error.kind() {
            // tera drops the message of the writer's error, and the limit is its only cause.
            ErrorKind::Io(_) => {
                Error::input("the rendered claim is larger than the limit of 1024 KiB")
            }
            _ => Error::input(error),
        })?;
    let parsed = document::parse(&String::from_utf8_lossy(&rendered.0), Scalars::Resolved);
    fill(parsed.map_err(|error| error.about("once rendered"))?)
}

fn context(values: &Value) -> Context {
    let mut context = Context::new();
    for (name, value) in values.as_object().into_iter().flatten() {
        if value.is_object() {
            let token = token(TREE, &value.to_string());
            context.insert_value(name.clone(), tera::Value::safe_string(&token));
        } else {
            context.insert(name.clone(), value);
        }
    }
    context
}

fn engine() -> Tera {
    let mut tera = Tera::new();
    tera.set_escape_fn(|text, out| out.write_all(token(TEXT, text).as_bytes()));
    for name in UNESCAPED_FILTERS {
        let refuse = move |_: &tera::Value, _: Kwargs, _: &State<'_>| -> TeraResult<String> {
            Err(tera::Error::message(format!(
                "`{name}` is not available: values are always data"
            )))
        };
        tera.register_filter(name, refuse);
    }
    tera
}

/// Puts the values in place of their tokens.
fn fill(value: Value) -> Result<Value> {
    match value {
        Value::String(text) => match tree_in(&text) {
            Some(tree) => serde_json::from_str(&tree).map_err(Error::input),
            None => fill_text(&text).map(Value::String),
        },
        Value::Array(items) => items.into_iter().map(fill).collect(),
        Value::Object(fields) => {
            let mut filled = Map::new();
            for (key, field) in fields {
                let key = fill_text(&key)?;
                if filled.contains_key(&key) {
                    return Err(Error::input(format!(
                        "the key {key:.80?} is given twice once the values are filled in"
                    )));
                }
                filled.insert(key, fill(field)?);
            }
            Ok(filled.into())
        }
        scalar => Ok(scalar),
    }
}

/// The JSON of an object, if `text` is nothing but its token.
fn tree_in(text: &str) -> Option<String> {
    untoken(text.strip_prefix(TREE)?.strip_suffix(END)?)
}

fn fill_text(text: &str) -> Result<String> {
    let damaged =
        || Error::input("a filter cut into a value in a captured block; filter the value itself");
    let mut pieces = text.split(TEXT);
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, rest) = piece.split_once(END).ok_or_else(damaged)?;
        filled += &untoken(digits).ok_or_else(damaged)?;
        filled += rest;
    }
    Ok(filled)
}

/// Stops a loop that would fill the memory.
struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > RENDERED_LIMIT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

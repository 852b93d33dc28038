//! YAML that every reader takes the same way. serde_yaml leaves `no` and `1_000` bare,
//! and kubectl retypes them.

use serde_json::{Map, Value};

/// YAML limits a key written the ordinary way to 1024 characters.
const LONG_KEY: usize = 1000;

pub(crate) fn to_string(value: &Value) -> String {
    let mut text = String::new();
    write(&mut text, value, 0);
    text
}

/// A Kubernetes object without `managedFields`, as kubectl prints it.
pub(crate) fn object(object: &Value) -> String {
    let mut object = object.clone();
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.shift_remove("managedFields");
    }
    to_string(&object)
}

/// The caller has already indented the first line.
fn write(text: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(fields) if !fields.is_empty() => write_fields(text, fields, indent),
        Value::Array(items) if !items.is_empty() => write_items(text, items, indent),
        Value::String(string) => *text += &format!("{}\n", scalar(string)),
        other => *text += &format!("{other}\n"),
    }
}

fn write_fields(text: &mut String, fields: &Map<String, Value>, indent: usize) {
    let margin = " ".repeat(indent);
    for (index, (key, field)) in fields.iter().enumerate() {
        if index > 0 {
            *text += &margin;
        }
        let key = scalar(key);
        if key.len() > LONG_KEY {
            *text += &format!("? {key}\n{margin}:");
        } else {
            *text += &format!("{key}:");
        }
        if needs_own_lines(field) {
            *text += &format!("\n{margin}  ");
        } else {
            *text += " ";
        }
        write(text, field, indent + 2);
    }
}

fn write_items(text: &mut String, items: &[Value], indent: usize) {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            *text += &" ".repeat(indent);
        }
        *text += "- ";
        write(text, item, indent + 2);
    }
}

fn needs_own_lines(value: &Value) -> bool {
    match value {
        Value::Object(fields) => !fields.is_empty(),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    }
}

fn scalar(string: &str) -> String {
    if is_safe_without_quotes(string) {
        return string.to_owned();
    }
    let mut quoted = String::new();
    for c in Value::from(string).to_string().chars() {
        if needs_escape_only_in_yaml(c) {
            quoted += &format!("\\u{:04x}", u32::from(c));
        } else {
            quoted.push(c);
        }
    }
    quoted
}

fn is_safe_without_quotes(string: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_keyword = KEYWORDS
        .iter()
        .any(|word| word.eq_ignore_ascii_case(string));
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let starts_with_letter = string.starts_with(|c: char| c.is_ascii_alphabetic());
    starts_with_letter && string.chars().all(is_harmless) && !is_keyword
}

/// JSON allows these raw; YAML refuses them or takes them for line ends.
fn needs_escape_only_in_yaml(c: char) -> bool {
    matches!(
        c,
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
    )
}

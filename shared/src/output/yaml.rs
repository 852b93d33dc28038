//! YAML that every reader takes the same way. serde_yaml leaves `no` and `1_000` bare, and kubectl retypes them.

use serde_json::Value;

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

/// The caller has already placed the first line.
fn write(text: &mut String, value: &Value, indent: usize) {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (index, (key, field)) in fields.iter().enumerate() {
                *text += if index == 0 { "" } else { &margin };
                let key = scalar(key);
                *text += &if key.len() > LONG_KEY { format!("? {key}\n{margin}:") } else { format!("{key}:") };
                *text += &if is_block(field) { format!("\n{margin}  ") } else { " ".to_owned() };
                write(text, field, indent + 2);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                *text += if index == 0 { "" } else { &margin };
                *text += "- ";
                write(text, item, indent + 2);
            }
        }
        Value::String(string) => *text += &(scalar(string) + "\n"),
        other => *text += &format!("{other}\n"),
    }
}

fn is_block(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty()) || value.as_array().is_some_and(|a| !a.is_empty())
}

fn scalar(string: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    if string.starts_with(|c: char| c.is_ascii_alphabetic())
        && string.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(string))
    {
        return string.to_owned();
    }
    let mut quoted = String::new();
    for c in Value::from(string).to_string().chars() {
        // JSON allows these raw; YAML refuses them or takes them for line ends.
        if matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') {
            quoted += &format!("\\u{:04x}", u32::from(c));
        } else {
            quoted.push(c);
        }
    }
    quoted
}

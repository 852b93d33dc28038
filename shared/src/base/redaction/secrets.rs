//! The values of a Kubernetes Secret that was printed as YAML or JSON, whatever their keys are called.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::around::{at, before, rest};
use super::syntax::{self, Quote, skip, skip_blanks, skip_space};
use super::{Rule, Span, encoded, pattern, prefixes, spans, values};

/// How far from the data the object's kind is looked for.
const REACH: usize = 64 * 1024;

/// The items of a list from the API server have no kind, but they have a type.
static SECRET_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(kind[\\"]* ?: *[\\"']*Secret\b|type[\\"]* ?: *[\\"']*(Opaque|kubernetes\.io/))"#)
});
/// An entry of a diff whose value may be base64.
static DIFF_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[-+ ] +"?[\w.-]+"?: "?([A-Za-z0-9+/]{6,}=*)"?,?\r?$"#));

pub(super) fn rules() -> [Rule; 2] {
    let printed = Rule {
        triggers: vec!["data:", "data\"", "data\\"],
        find: |text, trigger| prefixes::with_and_without(text, trigger, find),
    };
    let changed = Rule {
        triggers: vec!["\n@@ -"],
        find: |text, trigger| spans(values_in_hunk(text, trigger.start + 1)),
    };
    [printed, changed]
}

/// A diff shows only a few lines around a change, so `data:` or the kind may be missing.
fn values_in_hunk(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let behind = &text[start.saturating_sub(REACH)..start];
    let header = memmem::rfind(behind, b"\n+++ ").map_or(behind.len(), |found| found + 1);
    let file = behind[header..skip(behind, header, |byte| byte != b'\n')].to_ascii_lowercase();
    let mut is_secret = memmem::find(&file, b"secret").is_some();
    let mut found = Vec::new();
    let mut position = skip(text, start, |byte| byte != b'\n') + 1;
    while b"-+ ".contains(&at(text, position)) {
        let end = skip(text, position, |byte| byte != b'\n');
        let line = &text[position..end];
        let field = skip(line, 1, |byte| byte == b' ' || byte == b'"');
        is_secret |= SECRET_FIELD.is_match(&line[field..]);
        if let Some(value) = DIFF_ENTRY.captures(line).and_then(|entry| entry.get(1))
            && encoded::decode_text(&String::from_utf8_lossy(value.as_bytes())).is_some()
        {
            found.push(position + value.start()..position + value.end());
        }
        position = end + 1;
    }
    found.retain(|_| is_secret);
    found
}

fn find(text: &[u8], trigger: Range<usize>) -> Vec<Span> {
    let name_end = trigger.end - 1;
    let start = syntax::skip_back(text, name_end, |byte| byte.is_ascii_alphabetic());
    let start = syntax::after_escape(text, start);
    let quote = Quote::at(text, name_end);
    let colon = skip_blanks(text, name_end + quote.map_or(0, Quote::len));
    if !matches!(&text[start..name_end], b"data" | b"stringData") || at(text, colon) != b':' {
        return Vec::new();
    }
    let found = match before(text, start) {
        b'"' if quote.is_some() => json_values(text, start..colon + 1),
        _ => yaml_values(text, start..colon + 1),
    };
    let is_value = |range: &Range<usize>| !values::is_placeholder(&text[range.clone()]);
    spans(found.into_iter().flatten().filter(is_value))
}

fn json_values(text: &[u8], key: Range<usize>) -> Option<Vec<Range<usize>>> {
    let mut position = skip_space(text, key.end);
    if at(text, position) != b'{' {
        return None;
    }
    let string_after = |mark: usize| {
        let start = skip_space(text, mark + 1);
        let quote = Quote::at(text, start)?;
        let content = quote.content(text, start);
        let next = skip_space(text, content.end + quote.len());
        Some((content, next))
    };
    let mut found = Vec::new();
    while at(text, position) != b'}' {
        let (_, colon) = string_after(position)?;
        let (value, next) = string_after(colon)?;
        found.push(value);
        position = next;
    }
    let behind = (key.start.saturating_sub(REACH)..key.start - 1).rev();
    let ahead = position + 1..text.len().min(position + REACH);
    let is_secret = has_secret_field(text, ahead, b'{') || has_secret_field(text, behind, b'}');
    is_secret.then_some(found)
}

/// Walks to the edge of a JSON object. `inward` is the brace that leads into a nested one.
fn has_secret_field(text: &[u8], positions: impl Iterator<Item = usize>, inward: u8) -> bool {
    let mut depth = 0_usize;
    for position in positions {
        match text[position] {
            brace if brace == inward => depth += 1,
            b'{' | b'}' if depth == 0 => return false,
            b'{' | b'}' => depth -= 1,
            b'"' if depth == 0 && SECRET_FIELD.is_match(rest(text, position + 1)) => return true,
            _ => {}
        }
    }
    false
}

fn yaml_values(text: &[u8], key: Range<usize>) -> Option<Vec<Range<usize>>> {
    let column = syntax::indentation(text, key.start)?;
    let after_key = skip_blanks(text, key.end);
    let lines = syntax::indented_lines(text, after_key, column);
    let end = lines.last()?.end;
    let is_escaped = at(text, after_key) == b'\\';
    let behind = &text[key.start.saturating_sub(REACH)..key.start];
    let ahead = &text[end..text.len().min(end + REACH)];
    if !is_yaml_secret(behind, ahead, column, is_escaped) {
        return None;
    }
    let column_of = |line: &Range<usize>| syntax::indentation(text, line.start);
    let entry_column = column_of(lines.first()?);
    let mut found: Vec<Range<usize>> = Vec::new();
    for line in lines {
        if column_of(&line) == entry_column {
            let colon = skip(&text[..line.end], line.start, |byte| byte != b':');
            let start = skip_blanks(text, colon + 1).min(line.end);
            found.push(match Quote::at(text, start) {
                Some(_) => syntax::word(text, start),
                None if b"|>".contains(&at(text, start)) => line.end..line.end,
                None => start..line.end,
            });
        } else if let Some(value) = found.last_mut() {
            if value.start == value.end {
                value.start = line.start;
            }
            value.end = line.end;
        }
    }
    Some(found)
}

/// Looks at the other keys of the mapping, which are in the same column.
fn is_yaml_secret(behind: &[u8], ahead: &[u8], column: usize, is_escaped: bool) -> bool {
    let mut starts_behind = (0..=behind.len())
        .rev()
        .filter(|&position| starts_line(behind, position, is_escaped))
        .map(|position| &behind[position..]);
    let starts_item = starts_behind.next().is_some_and(|own| own.contains(&b'-'));
    for line in starts_behind.take_while(|_| !starts_item) {
        let indent = skip(line, 0, |byte| byte == b' ' || byte == b'-');
        if indent == column && SECRET_FIELD.is_match(&line[indent..]) {
            return true;
        }
        if leaves_mapping(line, column) {
            break;
        }
    }
    (1..ahead.len())
        .filter(|&position| starts_line(ahead, position, is_escaped))
        .map(|position| &ahead[position..])
        .take_while(|line| !leaves_mapping(line, column))
        .any(|line| skip_blanks(line, 0) == column && SECRET_FIELD.is_match(&line[column..]))
}

fn starts_line(text: &[u8], position: usize, is_escaped: bool) -> bool {
    syntax::is_line_start(text, position) || (is_escaped && before(text, position) == b'"')
}

fn leaves_mapping(line: &[u8], column: usize) -> bool {
    let indent = skip_blanks(line, 0);
    let is_empty = syntax::after_line_break(line, indent).is_some();
    line.starts_with(b"---") || (indent < column && !is_empty)
}

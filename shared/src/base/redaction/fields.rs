//! Values that stand apart from a credential's name: in a `value` field beside it, or nested under it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::{at, before, rest};
use super::keys::Key;
use super::scalars::scalar;
use super::stream::LOOK_BACK;
use super::syntax::{self, Quote, is_blank, skip, skip_back, skip_blanks};
use super::values::checked;
use super::{Span, pattern};

const QUOTE: &str = r#"(?:\\*(?:["']|&quot;|&#34;|&#x22;))"#;
/// What separates two fields in YAML, JSON, XML and Go's output.
const GAP: &str = r"(?:\s|,|\\+[rnt])";
const VALUE: &str = r"(?<name>(?:Parameter|Option|default)?Value|value|default)\b";

static NEXT_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let kind = format!(r"{QUOTE}?[tT]ype{QUOTE}? ?[:=] ?{QUOTE}?\w+{QUOTE}?{GAP}+");
    pattern(&format!("^{GAP}+(?:{kind})?{QUOTE}?{VALUE}"))
});
static INNER_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let other = format!(r"{QUOTE}?\w+{QUOTE}? *[:=] *{QUOTE}?[\w .-]*{QUOTE}?{GAP}+");
    pattern(&format!(r"^\{{{GAP}*(?:{other})*?{QUOTE}?{VALUE}"))
});
static ANY_FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(VALUE));
static ONLY_GAP: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{QUOTE}?{GAP}+{QUOTE}?$")));

/// `name: DB_PASSWORD`, with `value: …` after or before it.
pub(super) fn beside(text: &[u8], key: &Key) -> Vec<Span> {
    match find_field(&NEXT_FIELD, text, key.end()) {
        Some(name) => value_of(text, key, name),
        None => previous_field(text, key).unwrap_or_default(),
    }
}

/// The values in the object, YAML mapping or YAML list that starts at `start`.
pub(super) fn nested(text: &[u8], key: &Key, start: usize) -> Vec<Span> {
    if at(text, start) == b'{' {
        let field = find_field(&INNER_FIELD, text, start);
        return field.map_or_else(Vec::new, |name| value_of(text, key, name));
    }
    if syntax::after_line_break(text, start).is_none() || at(text, key.end()) != b':' {
        return Vec::new();
    }
    let Some(column) = syntax::indentation(text, key.range.start) else {
        return Vec::new();
    };
    if rest(text, syntax::skip_space(text, start)).starts_with(b"- ") {
        return yaml_items(text, key, start, column);
    }
    let lines = syntax::indented_lines(text, start, column);
    let column_of = |line: &Range<usize>| syntax::indentation(text, line.start);
    let own_column = lines.first().and_then(column_of);
    let mut spans = Vec::new();
    for line in lines.iter().filter(|line| column_of(line) == own_column) {
        let name = line.start..skip(text, line.start, |byte| byte.is_ascii_alphabetic());
        if matches!(&text[name.clone()], b"value" | b"default") {
            spans.extend(value_of(text, key, name));
        }
    }
    spans
}

fn find_field(field: &Regex, text: &[u8], from: usize) -> Option<Range<usize>> {
    let name = field.captures(rest(text, from))?.name("name")?;
    Some(from + name.start()..from + name.end())
}

/// The value of the field called `name`, which holds what `key` says.
fn value_of(text: &[u8], key: &Key, name: Range<usize>) -> Vec<Span> {
    let field = Key {
        quote: Quote::at(text, name.end),
        range: name,
        holds: key.holds,
    };
    let separator = skip_blanks(text, field.end());
    match at(text, separator) {
        b':' | b'=' => scalar(text, &field, separator),
        _ => Vec::new(),
    }
}

fn previous_field(text: &[u8], key: &Key) -> Option<Vec<Span>> {
    let label = label_start(text, key)?;
    let from = key.range.start.saturating_sub(LOOK_BACK);
    let name = ANY_FIELD.find_iter(text.get(from..label)?).last()?;
    let spans = value_of(text, key, from + name.start()..from + name.end());
    let between = text.get(spans.last()?.range.end..label)?;
    ONLY_GAP.is_match(between).then_some(spans)
}

/// Where the word `name` starts, if the key is the value of such a field.
fn label_start(text: &[u8], key: &Key) -> Option<usize> {
    let quote_length = key.quote.map_or(0, Quote::len);
    let after_separator = skip_back(text, key.range.start.checked_sub(quote_length)?, is_blank);
    if !b":=".contains(&before(text, after_separator)) {
        return None;
    }
    let end = skip_back(text, after_separator - 1, is_blank);
    let ends = [end, end.saturating_sub(quote_length)];
    ends.into_iter().find_map(|end| {
        let start = skip_back(text, end, |byte| byte.is_ascii_alphabetic());
        let labels: [&[u8]; 5] = [b"name", b"Name", b"key", b"Key", b"ParameterKey"];
        labels.contains(&&text[start..end]).then_some(start)
    })
}

/// A list's dashes may be in the column of its key.
fn yaml_items(text: &[u8], key: &Key, mut end: usize, column: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    while let Some(line) = syntax::after_line_break(text, end) {
        let dash = skip_blanks(text, line);
        if dash - line < column || !rest(text, dash).starts_with(b"- ") {
            break;
        }
        let start = skip_blanks(text, dash + 1);
        let item = if let Some(quote) = Quote::at(text, start) {
            let item = syntax::word(text, start);
            end = item.end + quote.len();
            item
        } else {
            end = syntax::line_end(text, start).min(text.len());
            let line = &text[start..end];
            if line.ends_with(b":") || line.windows(2).any(|pair| pair == b": ") {
                break;
            }
            start..end
        };
        spans.extend(checked(text, key, item));
    }
    spans
}

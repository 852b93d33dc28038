//! Where the value after a `:` or an `=` starts and ends.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::{at, before, rest};
use super::keys::{Holds, Key};
use super::syntax::{self, Quote, is_blank, skip, skip_back, skip_blanks};
use super::values::{self, checked};
use super::{Span, literals, markup, pattern};

static BLOCK_HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[|>][+\-\d]{0,2}$"));
/// A call or a lookup in source code.
static CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[A-Za-z_][A-Za-z_.]*(\(.*\)|\[.*\]|[(\[]\\*["'].*|\()$"#));

/// The value right after the separator, or the strings in a wrapper there.
pub(super) fn scalar(text: &[u8], key: &Key, separator: usize) -> Vec<Span> {
    let mut start = skip_blanks(text, separator + 1);
    let next = syntax::skip_space(text, start);
    // PHP breaks the line after its arrow.
    let wrapper = if text[separator] == b'>' { next } else { start };
    if let Some(spans) = literals::wrapped(text, key, wrapper) {
        return spans;
    }
    if key.quote.is_some() {
        if at(text, start) == b'[' {
            return Vec::new();
        }
        let is_next_key = |quote: Quote| {
            let end = quote.content(text, next).end + quote.len();
            at(text, skip_blanks(text, end)) == b':'
        };
        if next > start && Quote::at(text, next).is_some_and(|quote| !is_next_key(quote)) {
            start = next;
        }
    } else if rest(text, start).starts_with(b"b'") {
        start += 1;
    }
    let value = match Quote::at(text, start) {
        Some(quote) if key.quote == Some(quote) => checked(text, key, quote.content(text, start)),
        Some(_) => checked(text, key, syntax::word(text, start)),
        None if text[separator] == b':' => after_colon(text, key, separator, start),
        None => after_equals(text, key, separator, start),
    };
    value.into_iter().collect()
}

fn after_equals(text: &[u8], key: &Key, separator: usize, start: usize) -> Option<Span> {
    let is_spaced = is_blank(before(text, separator)) || text[separator] == b'>';
    if start > separator + 1 && is_blank(text[separator + 1]) && !is_spaced {
        return None;
    }
    let indent = skip_back(text, key.range.start, is_blank);
    let starts_line = syntax::is_line_start(text, indent);
    let takes_line = is_spaced && (starts_line || before(text, indent) == b'"');
    let is_after_entity = text[..key.range.start].ends_with(b"&amp;");
    let opener = if is_after_entity {
        b'&'
    } else {
        before(text, key.range.start)
    };
    let end = syntax::bare_end(text, start, |position| match text[position] {
        b'&' => matches!(opener, b'?' | b'&') || starts_pair(text, position + 1),
        b';' if markup::ends_entity(text, position) => false,
        b';' | b',' => !starts_line && (opener == b';' || starts_pair(text, position + 1)),
        b' ' | b'\t' => !takes_line || at(text, position + 1) == b'#',
        _ => false,
    });
    let range = start..syntax::without_closing_marks(text, start..end);
    let is_code = CODE.is_match(text.get(range.clone())?);
    checked(text, key, range).filter(|_| !(is_spaced && is_code))
}

/// Whether `name=` starts here.
fn starts_pair(text: &[u8], position: usize) -> bool {
    let end = skip(text, position, |byte| {
        byte.is_ascii_alphabetic() || b"_-".contains(&byte)
    });
    end > position + 1 && at(text, end) == b'='
}

fn after_colon(text: &[u8], key: &Key, separator: usize, start: usize) -> Option<Span> {
    let is_spaced = start > separator + 1;
    if let Some(quote) = key.quote {
        let digits = skip(text, start, |byte| b"0123456789.-+eE".contains(&byte));
        if at(text, start).is_ascii_digit() && syntax::ends_string(text, digits) {
            let number = checked(text, key, start..digits)?;
            return Some(Span {
                quote: Some(quote),
                ..number
            });
        }
        let literal = &rest(text, start)[..skip(text, start, |b| b.is_ascii_lowercase()) - start];
        if b"{[-".contains(&at(text, start)) || matches!(literal, b"true" | b"false" | b"null") {
            return None;
        }
    }
    // A path, an image's tag, a host's port or an ARN.
    if matches!(before(text, key.range.start), b'/' | b':' | b'@') && !is_spaced {
        return None;
    }
    let column = syntax::indentation(text, key.range.start).filter(|_| is_spaced);
    if !is_spaced && at(text, start) == b'[' {
        // Go prints a list of strings without quotes.
        let end = syntax::bare_end(text, start, |position| b"]:".contains(&text[position]));
        let is_list = at(text, end) == b']';
        return checked(text, key, start + 1..end).filter(|_| is_list);
    }
    // Behind a log's prefix, only the indentation shows that this is a field.
    let is_indented = is_spaced && text[..key.range.start].ends_with(b"  ");
    if column.is_none() && !is_indented && key.holds != Holds::Header {
        return in_running_text(text, key, start, is_spaced);
    }
    let quote_before = before(text, key.range.start);
    let end = syntax::bare_end(text, start, |position| {
        rest(text, position).starts_with(b" #") || (text[position], quote_before) == (b'\'', b'\'')
    });
    let end = start.max(skip_back(text, end.min(text.len()), is_blank));
    let value = text.get(start..end)?;
    if BLOCK_HEADER.is_match(value) {
        let lines = syntax::indented_lines(text, end, column?);
        return checked(text, key, lines.first()?.start..lines.last()?.end);
    }
    if key.holds == Holds::Password && matches!(value, [b'[', .., b']']) {
        return checked(text, key, start + 1..end - 1);
    }
    let is_collection = matches!(value, [b'{', .., b'}'] | [b'[', .., b']']);
    checked(text, key, start..end).filter(|_| !is_collection)
}

/// In "cannot get the token: connection refused", what follows the colon is more of the sentence.
fn in_running_text(text: &[u8], key: &Key, start: usize, is_spaced: bool) -> Option<Span> {
    let range = syntax::word(text, start);
    let value = text.get(range.clone())?;
    let goes_on = at(text, range.end) == b' ' && !is_blank(at(text, range.end + 1));
    let is_prose = values::is_word(value) && (key.holds != Holds::Password || goes_on && is_spaced);
    let is_structure = matches!(value, [b'{' | b'[' | b'&', ..]);
    if is_prose || is_structure {
        return None;
    }
    // Go prints a struct as `{Password:x,Port:5}`.
    let next_field = (range.start..range.end).find(|&position| {
        let name_end = skip(text, position + 1, |byte| byte.is_ascii_alphabetic());
        text[position] == b',' && name_end > position + 2 && at(text, name_end) == b':'
    });
    checked(text, key, range.start..next_field.unwrap_or(range.end))
}

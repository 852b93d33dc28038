//! Where XML ends a value. Signs that only look like markup, as in a password with `<` or `"`, end nothing.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::{at, before, rest};
use super::pattern;
use crate::base::input::KIB;

/// How far from a value the other half of the markup is looked for.
const REACH: usize = 64 * KIB;
pub(super) const CDATA_START: &[u8] = b"<![CDATA[";
pub(super) const CDATA_END: &[u8] = b"]]>";

static END_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^</[A-Za-z_][\w:.-]*>"));
static START_TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^<([A-Za-z_][\w:.-]*(\s+[\w:.-]+=["']|\s*/?>)|!\[CDATA\[|!--)"#));
/// A tag, up to the quote that opens one of its attributes.
static ATTRIBUTE_START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^<[\w:.-]+(\s+[\w:.-]+\s*=\s*("[^"]*"|'[^']*'))*\s+[\w:.-]+\s*=\s*$"#)
});
static LINE_BREAK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^&#(10|13|x0?[aAdD]);"));
static ENTITY_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"&(amp|lt|gt|quot|apos|#\d+|#x[[:xdigit:]]+)$"));

/// Whether the element, attribute, comment or CDATA section around the value at `start` closes at `position`.
pub(super) fn closes(text: &[u8], start: usize, position: usize) -> bool {
    let ahead = rest(text, position);
    let value = start..position;
    match ahead {
        [b'<', b'/', ..] => END_TAG.find(ahead).is_some_and(|tag| {
            let opening = [b"<", &ahead[2..tag.end() - 1]].concat();
            was_opened(text, value, &opening, tag.end())
        }),
        [b']', b']', b'>', ..] => was_opened(text, value, CDATA_START, CDATA_END.len()),
        [b'-', b'-', b'>', ..] => was_opened(text, value, b"<!--", b"-->".len()),
        [
            quote @ (b'"' | b'\''),
            b'>' | b'/' | b' ' | b'\t' | b'\r' | b'\n',
            ..,
        ] => is_in_attribute(text, value, *quote),
        _ => false,
    }
}

/// Like [`closes`], for a value without quotes. That also ends at a child element and at an escaped line break.
pub(super) fn ends_bare_value(text: &[u8], start: usize, position: usize) -> bool {
    match text[position] {
        b'&' => LINE_BREAK.is_match(&text[position..]),
        b'<' if at(text, position + 1) != b'/' => opens_child(text, start, position),
        b'<' | b']' | b'-' | b'"' | b'\'' => closes(text, start, position),
        _ => false,
    }
}

/// The part of a range that comes before any closing markup.
pub(super) fn clipped(text: &[u8], range: Range<usize>) -> Range<usize> {
    let end = range.clone().find(|&end| closes(text, range.start, end));
    range.start..end.unwrap_or(range.end)
}

/// Whether this is the semicolon of an entity such as `&amp;`.
pub(super) fn ends_entity(text: &[u8], position: usize) -> bool {
    at(text, position) == b';'
        && ENTITY_START.is_match(&text[position.saturating_sub(10)..position])
}

fn behind(text: &[u8], position: usize) -> &[u8] {
    &text[position.saturating_sub(REACH)..position]
}

fn contains(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::rfind(text, part).is_some()
}

/// The text from the last `<` up to this position.
fn last_tag(text: &[u8], position: usize) -> Option<&[u8]> {
    let behind = behind(text, position);
    Some(&behind[behind.iter().rposition(|&byte| byte == b'<')?..])
}

/// Whether the closing markup after `value` belongs to an `opening` before it.
fn was_opened(text: &[u8], value: Range<usize>, opening: &[u8], closing_length: usize) -> bool {
    if contains(behind(&text[value.start..], value.len()), opening) {
        return false;
    }
    // The start of a long element is out of reach, so what follows has to tell.
    let next = at(text, value.end + closing_length);
    let is_plausible = next == b'<' || next.is_ascii_whitespace();
    (value.start >= REACH && is_plausible) || contains(behind(text, value.start), opening)
}

fn is_in_attribute(text: &[u8], value: Range<usize>, quote: u8) -> bool {
    let behind = behind(text, value.end);
    let Some(distance) = behind.iter().rev().position(|&byte| byte == quote) else {
        return false;
    };
    let opening = value.end - distance - 1;
    opening < value.start
        && before(text, opening) == b'='
        && last_tag(text, opening).is_some_and(|tag| ATTRIBUTE_START.is_match(tag))
}

fn opens_child(text: &[u8], start: usize, position: usize) -> bool {
    let ahead = &text[position..text.len().min(position + REACH)];
    let Some(tag) = START_TAG.find(ahead).filter(|_| position > start) else {
        return false;
    };
    // A name in angle brackets, such as `<nil>`, is an element only if it is closed.
    let is_element = match tag.as_bytes() {
        [b'<', name @ .., b'>'] if !name.ends_with(b"/") => {
            contains(ahead, &[b"</", name, b">"].concat())
        }
        _ => true,
    };
    let is_tag = |tag| START_TAG.is_match(tag) || END_TAG.is_match(tag);
    is_element && last_tag(text, start).is_some_and(is_tag)
}

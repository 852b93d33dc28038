//! Quotes, words and lines, in plain text and in text that is escaped inside a JSON string.

use std::ops::Range;

use super::around::{at, before, rest};
use super::markup;

/// How far back a line's start is looked for.
const LONGEST_PREFIX: usize = 512;

pub(super) fn skip(text: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let mut position = from;
    while position < text.len() && wanted(text[position]) {
        position += 1;
    }
    position
}

pub(super) fn skip_back(text: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let mut position = from;
    while position > 0 && from - position < LONGEST_PREFIX && wanted(text[position - 1]) {
        position -= 1;
    }
    position
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'-')
}

pub(super) fn skip_blanks(text: &[u8], from: usize) -> usize {
    skip(text, from, is_blank)
}

/// Skips blanks and line ends, escaped ones too.
pub(super) fn skip_space(text: &[u8], mut from: usize) -> usize {
    loop {
        from = skip_blanks(text, from);
        match after_line_break(text, from) {
            Some(next) => from = next,
            None => return from,
        }
    }
}

/// The position after the line break that starts here, be it real or escaped.
pub(super) fn after_line_break(text: &[u8], position: usize) -> Option<usize> {
    let letter = skip(text, position, |byte| byte == b'\\');
    match (letter > position, text.get(letter)?) {
        (false, b'\n') | (true, b'n') => Some(letter + 1),
        (false, b'\r') | (true, b'r') => {
            let next = skip(text, letter + 1, |byte| byte == b'\\');
            let line_feed = if next > letter + 1 { b'n' } else { b'\n' };
            let is_pair = text.get(next) == Some(&line_feed);
            Some(if is_pair { next + 1 } else { letter + 1 })
        }
        _ => None,
    }
}

pub(super) fn is_line_start(text: &[u8], position: usize) -> bool {
    let behind = &text[..position];
    // The last is a byte order mark, or what UTF-16's is narrowed to.
    matches!(before(text, position), b'\n' | b'\r' | 0xBF | 0xFF) || behind.ends_with(b"\\n")
}

/// The column of a YAML key, if only indentation and list dashes come before it.
pub(super) fn indentation(text: &[u8], key: usize) -> Option<usize> {
    let start = skip_back(text, key, |byte| is_blank(byte) || byte == b'-');
    let starts_string = before(text, start) == b'"';
    (is_line_start(text, start) || starts_string).then_some(key - start)
}

/// Whether a string may be open here. If none is, quotes and backslashes are ordinary characters.
pub(super) fn may_be_in_string(text: &[u8], position: usize) -> bool {
    let start = skip_back(text, position, |byte| byte != b'\n' && byte != b'"');
    before(text, start) != b'\n'
}

pub(super) fn is_escaped(text: &[u8], position: usize) -> bool {
    (position - skip_back(text, position, |byte| byte == b'\\')) % 2 == 1
}

/// Where a word really starts, if its first letter belongs to an escape such as `\n`.
pub(super) fn after_escape(text: &[u8], start: usize) -> usize {
    let is_nested_escape = before(text, start) == b'\\' && b"nrt".contains(&at(text, start));
    start + usize::from(is_nested_escape || is_escaped(text, start))
}

/// Whether this is the middle of binary data, where a short pattern turns up by chance.
pub(super) fn is_in_noise(text: &[u8], position: usize) -> bool {
    let around = &text[position.saturating_sub(128)..text.len().min(position + 128)];
    let is_odd = |byte: &&u8| matches!(byte, 1..=7 | 14..=26 | 28..=31);
    around.iter().filter(is_odd).count() > 2
}

/// The range, grown so that replacing it cuts no escape in two.
pub(super) fn with_whole_escapes(text: &[u8], range: Range<usize>) -> Range<usize> {
    let unicode_escape_around = |position: usize| {
        let mut starts = position.saturating_sub(5)..position;
        starts.find(|&start| text[start..].starts_with(b"\\u") && !is_escaped(text, start))
    };
    let mut start = unicode_escape_around(range.start).unwrap_or(range.start);
    if b"\"'/".contains(&at(text, start)) || is_escaped(text, start) {
        start = skip_back(text, start, |byte| byte == b'\\');
    }
    let mut end = range.end;
    if let Some(escape) = unicode_escape_around(end) {
        let near = &text[..text.len().min(escape + 6)];
        end = skip(near, end.max(escape + 2), |byte| byte.is_ascii_hexdigit());
    } else if is_escaped(text, end) && b"\"\\/bfnrt".contains(&at(text, end)) {
        // The last backslash belongs to the character after it.
        end -= 1;
    }
    start..end
}

/// The two quotation marks, and how XML escapes them.
const MARKS: [&str; 8] = [
    "\"", "'", "&quot;", "&#34;", "&#x22;", "&apos;", "&#39;", "&#x27;",
];

/// A quotation mark, with the backslashes that escape it.
#[derive(Clone, Copy, Debug, derive_more::Display, PartialEq, Eq)]
#[display("{}{mark}", "\\".repeat(*backslashes))]
pub(super) struct Quote {
    mark: &'static str,
    backslashes: usize,
}

impl Quote {
    pub(super) fn at(text: &[u8], position: usize) -> Option<Self> {
        let end = skip(text, position, |byte| byte == b'\\');
        if !matches!(at(text, end), b'"' | b'\'' | b'&') {
            return None;
        }
        let is_here = |mark: &&str| text[end..].starts_with(mark.as_bytes());
        Some(Self {
            mark: MARKS.into_iter().find(is_here)?,
            backslashes: end - position,
        })
    }

    pub(super) fn len(self) -> usize {
        self.backslashes + self.mark.len()
    }

    /// How many strings it is nested in: 0, 1, 3 and 7 backslashes mean 0, 1, 2 and 3.
    fn depth(self) -> u32 {
        self.backslashes.trailing_ones()
    }

    /// The content of the string that this quote opens at `position`. It ends with its line at the latest.
    pub(super) fn content(self, text: &[u8], position: usize) -> Range<usize> {
        let start = position + self.len();
        let mut end = start;
        loop {
            end = skip(text, end, |byte| !b"\"'&\\\r\n".contains(&byte));
            if matches!(at(text, end), b'\r' | b'\n') {
                return start..end;
            }
            let Some(quote) = Self::at(text, end) else {
                end = skip(text, end + 1, |byte| byte == b'\\' && text[end] == b'\\');
                continue;
            };
            let next = end + quote.len();
            if quote.mark == "'" && self.mark == "'" && at(text, next) == b'\'' {
                end = next + 1;
                continue;
            }
            let is_own = quote.mark == self.mark && quote.depth() <= self.depth();
            let is_outer = self.mark != "\"" && quote.mark == "\"" && ends_string(text, next);
            if is_own || is_outer {
                return start..end;
            }
            end = next;
        }
    }
}

/// Whether the text after a quote is what follows a string in JSON.
pub(super) fn ends_string(text: &[u8], after_quote: usize) -> bool {
    let next = skip_blanks(text, after_quote);
    match at(text, next) {
        b'\r' | b'\n' | b'}' | b']' => true,
        b'\\' => after_line_break(text, next).is_some(),
        b',' | b':' => {
            let value = skip_blanks(text, next + 1);
            let words: [&[u8]; 3] = [b"true", b"false", b"null"];
            b"\"\\{[-0123456789\r\n".contains(&at(text, value))
                || (at(text, value) == b'&' && Quote::at(text, value).is_some())
                || words.iter().any(|word| rest(text, value).starts_with(word))
        }
        _ => false,
    }
}

/// Where an unquoted value ends: with its line, with the string or markup around it, or where `stops` says.
pub(super) fn bare_end(text: &[u8], start: usize, stops: impl Fn(usize) -> bool) -> usize {
    let ends_xml_string = |position| {
        text[position] == b'&'
            && Quote::at(text, position)
                .is_some_and(|quote| ends_string(text, position + quote.len()))
    };
    text_end(text, start, |position| {
        stops(position)
            || markup::ends_bare_value(text, start, position)
            || ends_xml_string(position)
    })
}

/// Like [`bare_end`], with markup taken for text.
fn text_end(text: &[u8], start: usize, stops: impl Fn(usize) -> bool) -> usize {
    let in_string = may_be_in_string(text, start);
    let mut end = start;
    while !matches!(at(text, end), 0..=8 | b'\n'..=0x1F) && !stops(end) {
        if !in_string || !matches!(text[end], b'"' | b'\\') {
            end += 1;
            continue;
        }
        let letter = skip(text, end, |byte| byte == b'\\');
        let is_end = match at(text, letter) {
            b'"' => is_blank(at(text, letter + 1)) || ends_string(text, letter + 1),
            other => b"nrt\r\n".contains(&other) || rest(text, letter).starts_with(b"u001b"),
        };
        if is_end {
            break;
        }
        end = letter + 1;
    }
    end
}

pub(super) fn line_end(text: &[u8], start: usize) -> usize {
    text_end(text, start, |_| false)
}

/// A shell word: the content of a quoted one, or else everything up to the next blank.
pub(super) fn word(text: &[u8], start: usize) -> Range<usize> {
    match Quote::at(text, start) {
        Some(quote) if ends_string(text, start + quote.len()) => start..start,
        Some(_) if markup::closes(text, start, start) => start..start,
        Some(quote) => quote.content(text, start),
        None => {
            let end = bare_end(text, start, |position| is_blank(text[position]));
            start..without_closing_marks(text, start..end)
        }
    }
}

/// The content of the string that starts here, if one does.
pub(super) fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    Quote::at(text, start).map(|_| word(text, start))
}

/// The end of a bare word, less the punctuation that belongs to the text around it.
pub(super) fn without_closing_marks(text: &[u8], word: Range<usize>) -> usize {
    let mut end = word.end;
    while end > word.start {
        let has = |opening: u8| text[word.start..end - 1].contains(&opening);
        let belongs_outside = match text[end - 1] {
            b',' | b'\\' => true,
            b';' => !markup::ends_entity(text, end - 1),
            b')' => !has(b'('),
            b']' => !has(b'['),
            b'}' => !has(b'{'),
            b'\'' => !has(b'\''),
            _ => false,
        };
        if !belongs_outside || word.end - end > 8 {
            break;
        }
        end -= 1;
    }
    if end > word.start && is_escaped(text, end) {
        end -= 1;
    }
    end
}

/// The lines after the one that ends at `end`, for as long as they are indented by more than `column`.
pub(super) fn indented_lines(text: &[u8], mut end: usize, column: usize) -> Vec<Range<usize>> {
    let is_escaped_text = at(text, end) == b'\\';
    let mut lines = Vec::new();
    while let Some(line) = after_line_break(text, end) {
        let start = skip_blanks(text, line);
        if after_line_break(text, start).is_some() {
            end = start;
            continue;
        }
        if start - line <= column {
            break;
        }
        end = if is_escaped_text {
            line_end(text, start)
        } else {
            skip(text, start, |byte| byte != b'\r' && byte != b'\n')
        };
        lines.push(start..end);
    }
    lines
}

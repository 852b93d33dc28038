//! Finds the known values in a window, also under escapes, and decides how much around each has to go.

use std::ops::Range;

use super::LONGEST;
use super::index::{Index, Spelling};
use crate::base::redaction::around::{at, before};
use crate::base::redaction::escapes::{self, MOST_LAYERS};
use crate::base::redaction::syntax::{self, Quote, skip, skip_back};
use crate::base::redaction::{Span, Window, encoded};

/// The longest value, with every byte escaped twice.
const REACH: usize = 8 * LONGEST;

pub(in crate::base::redaction) fn find(index: &Index, window: &Window, spans: &mut Vec<Span>) {
    let Window { text, focus, .. } = window;
    let searched = &text[focus.start..text.len().min(focus.end + REACH)];
    for found in places(index, searched, MOST_LAYERS) {
        let range = focus.start + found.start..focus.start + found.end;
        if range.start < focus.end
            && let Some(mut span) = span_for(text, range)
        {
            span.is_exact = true;
            spans.push(span);
        }
    }
}

pub(super) fn places(index: &Index, text: &[u8], layers: usize) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    index.find(text, &mut |range, spelling| {
        let range = match spelling {
            Spelling::Plain => range,
            Spelling::Base64 { shift, .. } => with_shared_digits(text, range, shift),
        };
        match found.last_mut() {
            // A value such as `aaaaaa` may match at every byte.
            Some(last) if last.start < range.end && range.start < last.end => {
                *last = last.start.min(range.start)..last.end.max(range.end);
            }
            _ => found.push(range),
        }
    });
    if layers > 0
        && let Some(view) = escapes::unescaped_lines(text, |byte| index.has_byte(byte))
    {
        let inner = places(index, &view.text, layers - 1);
        found.extend(inner.iter().map(|range| view.source_of(range)));
    }
    found
}

/// The digit on each side holds some of the value's bits. What is left of a last group goes too.
fn with_shared_digits(text: &[u8], range: Range<usize>, shift: u8) -> Range<usize> {
    let is_digit = |byte| encoded::is_digit(byte) || byte == b'-' || byte == b'_';
    let has_shared_start = shift > 0 && is_digit(before(text, range.start));
    let near = &text[..text.len().min(range.end + 4)];
    let digits_end = skip(near, range.end, is_digit);
    let end = match digits_end - range.end {
        4 => range.end + 1,
        _ => skip(near, digits_end, |byte| byte == b'='),
    };
    range.start - usize::from(has_shared_start)..end
}

fn span_for(text: &[u8], range: Range<usize>) -> Option<Span> {
    let range = syntax::with_whole_escapes(text, range);
    if !text[range.clone()].iter().all(u8::is_ascii_digit) {
        return Some(range.into());
    }
    // The same digits turn up by chance in times and sizes.
    let is_fraction = at(text, range.end) == b'.' && at(text, range.end + 1).is_ascii_digit();
    let follows_number = matches!(before(text, range.start), b'0'..=b'9' | b'.');
    if follows_number || is_fraction || at(text, range.end).is_ascii_digit() {
        return None;
    }
    let start = range.start - usize::from(before(text, range.start) == b'-');
    if !is_json_number(text, start) {
        return Some(range.into());
    }
    Some(Span {
        quote: Quote::at(b"\"", 0),
        ..(start..range.end).into()
    })
}

fn is_json_number(text: &[u8], start: usize) -> bool {
    let sign = skip_back(text, start, |byte| byte.is_ascii_whitespace());
    let follows_key = text[..sign].ends_with(b"\":") && !syntax::is_escaped(text, sign - 2);
    let line = skip_back(text, start, |byte| byte != b'\n');
    let is_quote =
        |position: &usize| text[*position] == b'"' && !syntax::is_escaped(text, *position);
    let is_in_string = (line..start).filter(is_quote).count() % 2 == 1;
    follows_key || (b"[,".contains(&before(text, sign)) && !is_in_string)
}

//! Lets a rule that reads several lines see them without what a log or a diff has put before each.
//!
//! No log format is known here. Whatever stands before a field is taken for a prefix, and the lines around it belong
//! together for as long as they start the same way, apart from their numbers.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::around::{at, before};
use super::syntax::{self, Quote, is_blank, is_name_byte, skip, skip_back};
use super::view::View;
use super::{Find, Span, keys, pattern};
use crate::base::input::KIB;

const LONGEST_PREFIX: usize = 512;
const FURTHEST_BACK: usize = 64 * KIB;
/// How many lines are read in each direction, besides those that are indented by more than the field.
const MOST_NEIGHBOURS: usize = 8;

/// What makes a credential's name the value of a field.
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[\\"]*([nN]ame|[kK]ey)[\\"]*: *[\\"']*$"#));
/// The start of a line that only a diff has. Its mark is the first thing in it.
static CHANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[ \t]*(@@ -|(\+[ -]*|-  [ -]*|-)[\\"]*\w[\w./-]*[\\"]*:( |$))"#));

/// What `find` finds at the trigger, in the text as it is and without its prefixes.
pub(super) fn with_and_without(text: &[u8], trigger: Range<usize>, find: Find) -> Vec<Span> {
    let mut spans = find(text, trigger.clone());
    let Some((field, line_break)) = field_that_ends_line(text, trigger.start) else {
        return spans;
    };
    let mut separators = vec![b"\n".as_slice()];
    // The lines may all be in one JSON string, or each in a string of its own.
    if let Some(backslashes) = line_break.iter().position(|&byte| byte != b'\\')
        && backslashes > 0
    {
        separators.push(&line_break[line_break.len() - backslashes - 1..]);
    }
    for separator in separators {
        let Some(view) = Block::around(text, field, separator).and_then(|block| block.view())
        else {
            continue;
        };
        let start = view.position_of(trigger.start);
        if view.text.get(start..start + trigger.len()) == Some(&text[trigger.clone()]) {
            for span in find(&view.text, start..start + trigger.len()) {
                spans.extend(line_by_line(text, &view, span.range));
            }
        }
    }
    spans
}

/// Where the field starts, and the line break after it, if the value of this name has to be on another line.
fn field_that_ends_line(text: &[u8], inside_name: usize) -> Option<(usize, &[u8])> {
    let near = &text[..text.len().min(inside_name + LONGEST_PREFIX)];
    let name_end = skip(near, inside_name, is_name_byte);
    let is_mark = |byte| {
        matches!(
            byte,
            b'"' | b'\'' | b'\\' | b':' | b',' | b' ' | b'|' | b'>' | b'-' | b'{' | b'['
        )
    };
    let line_end = skip_back(text, skip(near, name_end, is_mark), |byte| byte == b'\\');
    let next_line = syntax::after_line_break(text, line_end)?;

    let mut start = syntax::after_escape(text, skip_back(text, inside_name, is_name_byte));
    let name = str::from_utf8(text.get(start..name_end)?).ok()?;
    if !matches!(name, "data" | "stringData") && keys::holds(name).is_none() {
        return None;
    }
    let label_from = start.saturating_sub(24);
    if let Some(label) = LABEL.find(&text[label_from..start]) {
        start = label_from + label.start();
    } else if let Some(quote) = Quote::at(text, name_end) {
        start = start.checked_sub(quote.len())?;
    }
    Some((start, &text[line_end..next_line]))
}

/// Lines with the same prefix.
struct Block<'a> {
    text: &'a [u8],
    prefix: &'a [u8],
    /// How many backslashes a line break has in these lines. Outside a JSON string it has none.
    backslashes: usize,
    /// Each without its prefix.
    lines: Vec<Range<usize>>,
}

impl<'a> Block<'a> {
    fn around(text: &'a [u8], field: usize, separator: &[u8]) -> Option<Self> {
        let line_start = |end: usize, reach: usize| {
            let from = end.saturating_sub(reach);
            match memmem::rfind(&text[from..end], separator) {
                Some(found) => Some(from + found + separator.len()),
                None => (from == 0).then_some(0),
            }
        };
        let own_start = line_start(field, LONGEST_PREFIX)?;
        let prefix = prefix_of(&text[own_start..field]);
        let open_strings = prefix.iter().filter(|&&byte| byte == b'"').count() % 2;
        let mut block = Self {
            text,
            prefix,
            backslashes: open_strings.max(separator.len() - 1),
            lines: Vec::new(),
        };
        let own = block.line_at(own_start)?;

        let earlier = std::iter::successors(Some(own_start), |start| {
            let reach = FURTHEST_BACK.checked_sub(own_start - start)?;
            line_start(start.checked_sub(separator.len())?, reach)
        });
        let earlier = earlier.skip(1).map_while(|start| block.line_at(start));
        let later = std::iter::successors(Some(own.clone()), |line| {
            // A line that is a string of its own has a few more bytes after it.
            let near = text.get(line.end..text.len().min(line.end + LONGEST_PREFIX))?;
            block.line_at(line.end + memmem::find(near, separator)? + separator.len())
        });
        let mut lines = block.neighbours(earlier, &own);
        lines.reverse();
        lines.extend(block.neighbours(later, &own));
        block.lines = lines;
        Some(block)
    }

    /// The line that starts here without its prefix, if it has ours.
    fn line_at(&self, start: usize) -> Option<Range<usize>> {
        let is_digit = |byte: u8| byte.is_ascii_digit();
        let (mut own, mut other) = (0, start);
        while let Some(&byte) = self.prefix.get(own) {
            if is_digit(byte) && is_digit(at(self.text, other)) {
                own = skip(self.prefix, own, is_digit);
                other = skip(self.text, other, is_digit);
            } else if self.text.get(other) == Some(&byte) {
                (own, other) = (own + 1, other + 1);
            } else {
                return None;
            }
        }
        Some(other..self.line_end(other))
    }

    /// A line ends with a line break or with the string that it is in.
    fn line_end(&self, mut position: usize) -> usize {
        loop {
            position = skip(self.text, position, |byte| {
                !matches!(byte, b'\n' | b'\r' | b'"' | b'\\')
            });
            let letter = skip(self.text, position, |byte| byte == b'\\');
            let run = letter - position;
            // A quote inside the string has one backslash less than twice as many as a line break, or more.
            let is_end = match at(self.text, letter) {
                b'\n' | b'\r' => true,
                _ if self.backslashes == 0 => false,
                b'"' => !(run + 1).is_multiple_of(2 * self.backslashes),
                b'n' | b'r' => !run.is_multiple_of(2 * self.backslashes),
                _ => false,
            };
            if is_end {
                return position;
            }
            position = letter + 1;
        }
    }

    fn neighbours(
        &self,
        lines: impl Iterator<Item = Range<usize>>,
        own: &Range<usize>,
    ) -> Vec<Range<usize>> {
        let depth = |line: &Range<usize>| skip(self.text, line.start, is_indentation) - line.start;
        let mut count = 0;
        let near = lines.take_while(|line| {
            count += usize::from(depth(line) <= depth(own));
            count <= MOST_NEIGHBOURS
        });
        near.collect()
    }

    /// `None` if it would show nothing new.
    fn view(&self) -> Option<View> {
        let mut lines = self.lines.iter().map(|line| &self.text[line.clone()]);
        let change = lines.find(|line| CHANGE.is_match(line));
        let mark_column = change.map(|line| syntax::skip_blanks(line, 0));
        if self.lines.len() < 2 || (self.prefix.is_empty() && change.is_none()) {
            return None;
        }
        let mut view = View::default();
        for line in &self.lines {
            let mut start = line.start;
            let mark = mark_column.map(|column| line.start + column);
            if let Some(mark) = mark.filter(|&mark| mark < line.end) {
                start = skip(&self.text[..=mark], start, is_indentation);
            }
            view.copy(self.text, start..line.end);
            view.put(b"\n", line.end..line.end);
        }
        Some(view)
    }
}

/// A list's dash and a diff's mark count.
fn is_indentation(byte: u8) -> bool {
    is_blank(byte) || byte == b'-' || byte == b'+'
}

/// What comes before the indentation, with the blank that parts it from that.
fn prefix_of(before_field: &[u8]) -> &[u8] {
    let end = skip_back(before_field, before_field.len(), is_indentation);
    let has_blank = end > 0 && is_blank(at(before_field, end)) && before(before_field, end) != b'"';
    &before_field[..end + usize::from(has_blank)]
}

/// The prefixes between the lines of a value stay.
fn line_by_line(text: &[u8], view: &View, range: Range<usize>) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = range.start;
    while start < range.end {
        let end = skip(&view.text[..range.end], start, |byte| byte != b'\n');
        if end > start {
            spans.push(syntax::with_whole_escapes(text, view.source_of(&(start..end))).into());
        }
        start = syntax::skip_blanks(&view.text, end + 1);
    }
    spans
}

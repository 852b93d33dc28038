//! Takes out the escapes that colour a terminal, wherever they stand: also inside a name or a value.

use std::ops::Range;

use memchr::memchr_iter;

use super::Window;
use super::around::{at, before};
use super::syntax::{skip, skip_back};
use super::view::View;

/// The escape character as JSON, Go, a shell, XML and pytest write it.
const SPELLINGS: [&str; 10] = [
    r"\u001b", r"\u001B", r"\x1b", r"\x1B", r"\033", r"\e", "&#27;", "&#x1b;", "&#x1B;", "#x1B",
];
/// A credential that starts in the focus may have its first escape this far past it.
const MARGIN: usize = 4096;

/// The window's text without them. `None` if there are none near the focus.
pub(super) fn without_escapes(window: &Window) -> Option<View> {
    let Window { text, focus, .. } = window;
    let near = focus.start.saturating_sub(MARGIN)..text.len().min(focus.end + MARGIN);
    escapes(&text[near]).next()?;
    let mut view = View::default();
    view.text.reserve_exact(text.len());
    let mut copied = 0;
    for escape in escapes(text) {
        view.copy(text, copied..escape.start.max(copied));
        copied = escape.end;
    }
    view.copy(text, copied..text.len());
    Some(view)
}

fn escapes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr_iter(b'[', text).filter_map(|bracket| {
        let start = escape_character(text, bracket)?;
        let command = skip(text, bracket + 1, |byte| matches!(byte, b'0'..=b';' | b'?'));
        let is_known = matches!(at(text, command), b'm' | b'A'..=b'K' | b'h' | b'l');
        is_known.then_some(start..command + 1)
    })
}

/// Where the escape character starts, if one ends here.
fn escape_character(text: &[u8], end: usize) -> Option<usize> {
    match before(text, end) {
        0x1B => Some(end - 1),
        b'b' | b'B' | b'3' | b'e' | b';' => {
            let is_here = |spelling: &&str| text[..end].ends_with(spelling.as_bytes());
            let spelling = SPELLINGS.into_iter().find(is_here)?;
            Some(skip_back(text, end - spelling.len(), |byte| byte == b'\\'))
        }
        _ => None,
    }
}

//! Undoes the escapes of URLs, XML, JSON and other string literals.

use memchr::{memchr, memchr3, memrchr};

use super::around::{at, rest};
use super::syntax::skip;
use super::view::View;

/// How many times in a row text may have been escaped. Backslashes count once, however many there are.
pub(super) const MOST_LAYERS: usize = 3;
const ENTITIES: [(&str, char); 5] = [
    ("amp;", '&'),
    ("lt;", '<'),
    ("gt;", '>'),
    ("quot;", '"'),
    ("apos;", '\''),
];

enum Meaning {
    Byte(u8),
    Character(char),
    /// The backslashes before a character that stands for itself.
    Nothing,
}

/// The lines that have an escape for a wanted byte, with one layer of escapes undone. `None` if there are none.
///
/// A backslash that was meant as one is lost too. That does no harm, since a known value loses its own in the same way.
pub(super) fn unescaped_lines(text: &[u8], is_wanted: impl Fn(u8) -> bool) -> Option<View> {
    let mut view = View::default();
    let (mut copied, mut position, mut line_end) = (0, 0, 0);
    while let Some(distance) = memchr3(b'\\', b'%', b'&', &text[position..]) {
        let start = position + distance;
        let Some((meaning, end)) = escape_at(text, start) else {
            position = start + 1;
            continue;
        };
        if start >= line_end {
            let byte = match meaning {
                Meaning::Byte(byte) => byte,
                Meaning::Character(c) => c.encode_utf8(&mut [0; 4]).as_bytes()[0],
                Meaning::Nothing => at(text, end),
            };
            position = end;
            // These may be a part of an escape in the next layer.
            if is_wanted(byte) || matches!(byte, b'\\' | b'%' | b'&' | b'#' | b';') {
                view.copy(text, copied..line_end);
                let line_start = memrchr(b'\n', &text[line_end..start]);
                copied = line_end + line_start.map_or(0, |found| found + 1);
                line_end = memchr(b'\n', &text[end..]).map_or(text.len(), |found| end + found + 1);
                position = copied;
            }
            continue;
        }
        view.copy(text, copied..start);
        match meaning {
            Meaning::Byte(byte) => view.put(&[byte], start..end),
            Meaning::Character(c) => view.put(c.encode_utf8(&mut [0; 4]).as_bytes(), start..end),
            Meaning::Nothing => {}
        }
        (copied, position) = (end, end);
    }
    view.copy(text, copied..line_end);
    (line_end > 0).then_some(view)
}

/// What the escape that starts here means, and where it ends.
fn escape_at(text: &[u8], start: usize) -> Option<(Meaning, usize)> {
    match text[start] {
        b'%' => Some((Meaning::Byte(percent_at(text, start)?), start + 3)),
        b'&' => entity(text, start + 1),
        _ => Some(after_backslashes(text, start)),
    }
}

/// The byte for which a `%` and two digits stand.
pub(super) fn percent_at(text: &[u8], start: usize) -> Option<u8> {
    let code = number(text.get(start + 1..start + 3)?, 16)?;
    (text[start] == b'%').then_some(code as u8)
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0_u32, |sum, &digit| {
        let digit = char::from(digit).to_digit(radix)?;
        sum.checked_mul(radix)?.checked_add(digit)
    })
}

fn entity(text: &[u8], name: usize) -> Option<(Meaning, usize)> {
    let (digits, radix) = match rest(text, name) {
        [b'#', b'x' | b'X', ..] => (name + 2, 16),
        [b'#', ..] => (name + 1, 10),
        other => {
            let is_here = |(known, _): &(&str, char)| other.starts_with(known.as_bytes());
            let (known, character) = ENTITIES.into_iter().find(is_here)?;
            return Some((Meaning::Character(character), name + known.len()));
        }
    };
    let end = skip(text, digits, |byte| byte.is_ascii_hexdigit());
    let character = char::from_u32(number(&text[digits..end], radix)?)?;
    (at(text, end) == b';').then_some((Meaning::Character(character), end + 1))
}

fn after_backslashes(text: &[u8], start: usize) -> (Meaning, usize) {
    let letter = skip(text, start, |byte| byte == b'\\');
    let byte = |byte| Some((Meaning::Byte(byte), letter + 1));
    let escape = match at(text, letter) {
        b'n' => byte(b'\n'),
        b'r' => byte(b'\r'),
        b't' => byte(b'\t'),
        b'x' => (text.get(letter + 1..letter + 3))
            .and_then(|digits| number(digits, 16))
            .map(|code| (Meaning::Byte(code as u8), letter + 3)),
        b'u' => unicode(text, letter),
        _ => None,
    };
    escape.unwrap_or((Meaning::Nothing, letter))
}

/// A character outside the basic plane takes two escapes.
fn unicode(text: &[u8], letter: usize) -> Option<(Meaning, usize)> {
    let unit_after = |letter: usize| Some(number(text.get(letter + 1..letter + 5)?, 16)? as u16);
    let first = unit_after(letter)?;
    if let Some(character) = char::from_u32(first.into()) {
        return Some((Meaning::Character(character), letter + 5));
    }
    let next_letter = skip(text, letter + 5, |byte| byte == b'\\');
    if at(text, next_letter) != b'u' {
        return None;
    }
    let mut decoded = char::decode_utf16([first, unit_after(next_letter)?]);
    Some((Meaning::Character(decoded.next()?.ok()?), next_letter + 5))
}

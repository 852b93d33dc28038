//! Values that follow a credential's name: in variables, YAML, JSON, XML, headers, URLs and long flags.

use std::ops::Range;

use super::around::{at, before, rest};
use super::keys::{self, DIRECTIVES, Holds, Key};
use super::scalars::scalar;
use super::syntax::{self, Quote, is_name_byte, skip, skip_back, skip_blanks};
use super::values::{self, checked};
use super::{Rule, Span, fields, literals, markup, prefixes};

const LONGEST_NAME: usize = 100;
/// Commands that take a name and then its value.
const SETTERS: [&str; 4] = ["configure set ", "config set ", "setenv ", "ENV "];

pub(super) fn rule() -> Rule {
    Rule {
        triggers: keys::STEMS.into(),
        find: |text, stem| prefixes::with_and_without(text, stem, find),
    }
}

fn find(text: &[u8], stem: Range<usize>) -> Vec<Span> {
    key_around(text, stem).map_or_else(Vec::new, |key| values_of(text, &key))
}

fn key_around(text: &[u8], mut stem: Range<usize>) -> Option<Key> {
    let near = &text[..text.len().min(stem.end + LONGEST_NAME)];
    stem.end = skip(near, stem.end, is_name_byte);
    let mut start = skip_back(text, stem.start, is_name_byte);
    // By far the most common name, and never one for a credential.
    if &text[start..stem.end] == b"key" {
        return None;
    }
    if before(text, start) == b'\\' && b"nrt".contains(&text[start]) && start < stem.start {
        start += 1;
    }
    let quote = Quote::at(text, stem.end);
    // Most names are in running text. Seeing that nothing is assigned to them is the cheaper test.
    let next = skip_blanks(text, stem.end);
    let is_followed = quote.is_some() || b":=>,]-\\\r\n".contains(&at(text, next));
    if !is_followed && !takes_argument(text, start..stem.end) {
        return None;
    }
    let name = std::str::from_utf8(&text[start..stem.end]).ok()?;
    // The first is a test's verdict and the second the shell's folder.
    let is_ordinary = (name == "PASS" && at(text, next) == b':') || name == "PWD";
    if is_ordinary || before(text, start) == b'$' {
        return None;
    }
    let holds = keys::holds(name)?;
    if stem.len() < 6 && syntax::is_in_noise(text, start) {
        return None;
    }
    Some(Key {
        range: start..stem.end,
        holds,
        quote,
    })
}

/// Whether the value of this name is the next word, with no sign between them.
fn takes_argument(text: &[u8], name: Range<usize>) -> bool {
    let behind = &text[..name.start];
    // As Clojure prints a map.
    if matches!(behind, [.., b'{' | b' ', b':']) && Quote::at(text, name.end + 1).is_some() {
        return true;
    }
    let name = &text[name];
    let is_directive = |directive: &&str| name == directive.as_bytes();
    let is_setter = |setter: &&str| behind.ends_with(setter.as_bytes());
    name.starts_with(b"-") || DIRECTIVES.iter().any(is_directive) || SETTERS.iter().any(is_setter)
}

fn values_of(text: &[u8], key: &Key) -> Vec<Span> {
    let mut end = key.end();
    if at(text, end) == b']' {
        end += 1;
    }
    let separator = skip_blanks(text, end);
    let in_expansion = text[..key.range.start].ends_with(b"${");
    let value = match rest(text, separator) {
        [b':', b'-' | b'=', ..] if in_expansion => {
            let start = separator + 2;
            let end = syntax::bare_end(text, start, |position| b"}\"".contains(&text[position]));
            checked(text, key, start..end)
        }
        _ if in_expansion => None,
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] => return assigned(text, key, separator + 1),
        [b'-', b'>', ..] if key.quote.is_some() || key.holds == Holds::Password => {
            return assigned(text, key, separator + 1);
        }
        [b':' | b'=', ..] => return assigned(text, key, separator),
        [b'>', ..] if before(text, key.range.start) == b'<' => xml_text(text, key, separator + 1),
        _ if takes_argument(text, key.range.clone()) => flag_value(text, key),
        _ => match literals::paired(text, key).or_else(|| extracted(text, key)) {
            None => return fields::beside(text, key),
            found => found,
        },
    };
    value.into_iter().collect()
}

/// `oc extract --to=-` prints `# NAME`, and the value on the next line.
fn extracted(text: &[u8], key: &Key) -> Option<Span> {
    let line = text[..key.range.start].strip_suffix(b"# ")?.len();
    let start = syntax::after_line_break(text, key.range.end)?;
    let range = start..syntax::bare_end(text, start, |_| false);
    let value = text.get(range.clone())?;
    // Otherwise it is a comment, above a line of a script or a config file.
    let unpadded = &value[..skip_back(value, value.len(), |byte| byte == b'=')];
    let is_value = value.len() >= 6 && !unpadded.iter().any(|byte| b" \t=:([<".contains(byte));
    checked(text, key, range).filter(|_| is_value && syntax::is_line_start(text, line))
}

fn xml_text(text: &[u8], key: &Key, start: usize) -> Option<Span> {
    if rest(text, start).starts_with(markup::CDATA_START) {
        let start = start + markup::CDATA_START.len();
        let is_end = |position| rest(text, position).starts_with(markup::CDATA_END);
        return checked(text, key, start..syntax::bare_end(text, start, is_end));
    }
    let end = syntax::bare_end(text, start, |position| text[position] == b'<');
    let is_element = rest(text, end).starts_with(b"</");
    checked(text, key, start..end).filter(|_| is_element)
}

/// `--password VALUE`, on a command line or in a list of arguments.
fn flag_value(text: &[u8], key: &Key) -> Option<Span> {
    let range = super::command_lines::next_argument(text, key.range.end)?;
    let value = &text[range.clone()];
    // As in "pass --token to log in", or a flag's help.
    let is_prose = before(text, range.start) == b' '
        && values::is_word(value)
        && (value.len() < 6 || key.holds != Holds::Password);
    let is_next_flag = value.starts_with(b"-");
    checked(text, key, range).filter(|_| !is_prose && !is_next_flag)
}

fn assigned(text: &[u8], key: &Key, separator: usize) -> Vec<Span> {
    let nested = fields::nested(text, key, skip_blanks(text, separator + 1));
    if nested.is_empty() {
        return scalar(text, key, separator);
    }
    nested
}

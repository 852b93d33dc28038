//! Credentials that their own form gives away.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::{at, before, rest};
use super::syntax::{self, skip};
use super::{Rule, pattern, spans, values};

const LONGEST_URL_PASSWORD: usize = 4096;

static KEY_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-*"));
static KEY_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"-*END [A-Z0-9 ]{0,20}PRIVATE KEY"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{16}"));
/// A key of 16,384 bits, with a log's prefix on each line, is shorter.
const LONGEST_KEY: usize = 32 * 1024;

pub(super) fn rules() -> [Rule; 4] {
    [
        Rule {
            triggers: vec!["://", r":\/\/"],
            find: |text, trigger| spans(url_password(text, trigger.end)),
        },
        Rule {
            triggers: vec!["@tcp(", "@tcp4(", "@tcp6(", "@unix("],
            find: |text, trigger| spans(mysql_password(text, trigger.start)),
        },
        Rule {
            triggers: vec!["bearer "],
            find: |text, trigger| spans(bearer_token(text, trigger.end)),
        },
        Rule {
            triggers: vec!["begin "],
            find: |text, trigger| match KEY_START.find(&text[trigger.start..]) {
                Some(header) => spans(private_key(text, trigger.start + header.end())),
                None => Vec::new(),
            },
        },
    ]
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// People do not escape a password, so it may hold `@`, `/` or `#`.
fn url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    let user_end = skip(text, start, |byte| {
        byte.is_ascii_graphic() && !b":/\"'\\<>[,".contains(&byte)
    });
    if at(text, user_end) != b':' {
        let user = text[start..user_end].split(|&byte| byte == b'@').next()?;
        let is_token = user.len() >= 32 && user.iter().all(u8::is_ascii_alphanumeric);
        let end = start + user.len();
        return (is_token && at(text, end) == b'@').then_some(start..end);
    }
    let password = user_end + 1;
    let port_end = skip(text, password, |byte| byte.is_ascii_digit());
    if port_end > password && b"/?,;".contains(&at(text, port_end)) {
        return None;
    }
    let end = syntax::bare_end(text, password, |position| {
        syntax::is_blank(text[position])
            || position > password + LONGEST_URL_PASSWORD
            || rest(text, position).starts_with(b"://")
    });
    let first_at = skip(&text[..end], password, |byte| byte != b'@');
    // Only a dot or a port shows that the host has begun.
    let in_host = skip(&text[..end], first_at, |byte| !b".:,".contains(&byte));
    let host_end = skip(&text[..end], in_host, |byte| !b"/?,".contains(&byte));
    let last_at = password + text[password..host_end].iter().rposition(|&b| b == b'@')?;
    let is_digest = rest(text, last_at).starts_with(b"@sha256:");
    let value = &text[password..last_at];
    let is_chance = !value.iter().all(u8::is_ascii_graphic) && syntax::is_in_noise(text, start);
    (!is_digest && !is_chance && !values::is_placeholder(value)).then_some(password..last_at)
}

/// Go's MySQL driver takes `USER:PASSWORD@tcp(HOST)/DATABASE`.
fn mysql_password(text: &[u8], end: usize) -> Option<Range<usize>> {
    let word = syntax::skip_back(text, end, |byte| {
        !byte.is_ascii_whitespace() && byte != b'"'
    });
    let last_colon = (word..end).rfind(|&position| text[position] == b':')?;
    let user = (word..last_colon).rfind(|&position| b"'\\>/=".contains(&text[position]));
    let start = skip(text, user.unwrap_or(word), |byte| byte != b':') + 1;
    let password = &text[start..end];
    (!password.starts_with(b"//") && !values::is_placeholder(password)).then_some(start..end)
}

fn bearer_token(text: &[u8], start: usize) -> Option<Range<usize>> {
    let end = skip(text, start, |byte| {
        is_base64(byte) || b"_-.~".contains(&byte)
    });
    let token = &text[start..end];
    let has_digit = token.iter().any(u8::is_ascii_digit);
    let is_parameter = at(text, end) == b'"' && before(text, end) == b'=' && !has_digit;
    (token.len() >= 12 && (has_digit || token.len() >= 24) && !is_parameter).then_some(start..end)
}

/// The body of a PEM key. Its first and last lines stay, to show what was there.
fn private_key(text: &[u8], header_end: usize) -> Vec<Range<usize>> {
    let near = &text[..text.len().min(header_end + LONGEST_KEY)];
    let start = syntax::skip_space(near, header_end);
    let footer = KEY_END.find_at(near, start).map(|footer| footer.start());
    let mut end = start;
    let mut position = start;
    // Line by line, so that a key that was cut short is hidden too.
    while position < footer.unwrap_or(near.len()) {
        let mut line_end = skip(near, position, is_base64);
        while rest(near, line_end).starts_with(br"\/") {
            line_end = skip(near, line_end + 2, is_base64);
        }
        let is_short = line_end - position < 16;
        let next = syntax::skip_space(near, line_end);
        if line_end == position || (is_short && Some(next) != footer) {
            break;
        }
        end = line_end;
        position = next;
    }
    let mut ranges = Vec::new();
    ranges.push(start..end);
    // Something else is between the lines, such as a log's prefix, quotes or an encrypted key's headers.
    if let Some(footer) = footer {
        while let Some(line) = KEY_LINE.find_at(&near[..footer], position.min(footer)) {
            position = skip(near, line.end(), is_base64);
            let is_number = line.as_bytes().iter().all(u8::is_ascii_digit);
            if !is_number {
                ranges.push(syntax::after_escape(text, line.start())..position);
            }
        }
    }
    ranges
}

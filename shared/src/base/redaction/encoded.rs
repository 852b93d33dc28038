//! Base64 that decodes to text with a credential in it, such as a kubeconfig or a docker config.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;

use super::around::at;
use super::syntax::{self, skip};
use super::{Redactor, Span, Window};

const SHORTEST: usize = 24;
/// The line lengths of `openssl base64` and `base64`.
const WRAPPED_AT: [usize; 2] = [64, 76];
const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(super) fn is_digit(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'+' | b'/')
}

pub(super) fn find(window: &Window, redactor: &Redactor, spans: &mut Vec<Span>) {
    let text = window.text;
    let mut start = window.focus.start;
    while start < window.focus.end {
        let end = start + SHORTEST;
        if end > text.len() {
            return;
        }
        // From the back, since one other character rules out every start before it.
        let digits_from = start + syntax::skip_back(&text[start..end], SHORTEST, is_digit);
        if digits_from > start {
            start = digits_from;
            continue;
        }
        start = syntax::after_escape(text, start);
        let is_text = starts_as_text(&text[start..]);
        if !is_text {
            let end = skip(
                &text[..text.len().min(window.focus.end + 80)],
                start,
                is_digit,
            );
            // A line break may part a known value, whatever is around it.
            if redactor.known_values.is_none() || !WRAPPED_AT.contains(&(end - start)) {
                start = end + 1;
                continue;
            }
        }
        let (digits, end) = read_lines(text, start);
        let is_found = match is_text {
            true => holds_credential(&digits, window, redactor),
            false => {
                let is_wrapped = digits.len() < end - start;
                is_wrapped && holds_credential(&digits, window, &redactor.known_values_only())
            }
        };
        if is_found {
            spans.push((start..skip(text, end, |byte| byte == b'=')).into());
        }
        start = end;
    }
}

/// What a whole word of base64 stands for, if that is text.
pub(super) fn decode_text(base64: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()?;
    let is_printable = |c: char| c.is_ascii_graphic() || c.is_ascii_whitespace();
    (!text.is_empty() && text.chars().all(is_printable)).then_some(text)
}

fn starts_as_text(digits: &[u8]) -> bool {
    let mut decoded = [0; 15];
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    LENIENT.decode_slice(&digits[..20], &mut decoded).is_ok() && decoded.iter().all(is_text)
}

/// The digits from `start` on, across wrapped lines, and where they end.
fn read_lines(text: &[u8], mut start: usize) -> (Vec<u8>, usize) {
    let mut digits = Vec::new();
    loop {
        let end = skip(text, start, is_digit);
        digits.extend(&text[start..end]);
        let Some(line) = syntax::after_line_break(text, end) else {
            return (digits, end);
        };
        let next = syntax::skip_blanks(text, line);
        let next_end = skip(text, next, is_digit);
        let is_only_digits = next_end > next && b"=\r\n\\\"".contains(&at(text, next_end));
        if !WRAPPED_AT.contains(&(end - start)) || !is_only_digits {
            return (digits, end);
        }
        start = next;
    }
}

fn holds_credential(digits: &[u8], outer: &Window, redactor: &Redactor) -> bool {
    // A single digit left over encodes nothing.
    let usable = digits.len() - usize::from(digits.len() % 4 == 1);
    let Ok(decoded) = LENIENT.decode(&digits[..usable]) else {
        return false;
    };
    let Some(window) = outer.inner(&decoded) else {
        return false;
    };
    let is_kubeconfig = decoded.starts_with(b"apiVersion: v1\nclusters:")
        || decoded.starts_with(b"apiVersion: v1\nkind: Config\n");
    is_kubeconfig || !redactor.find(&window).is_empty()
}

//! Hides the credentials in text of any format, and keeps the rest byte for byte.
//!
//! Each rule is a function that finds the spans to hide. No rule hides a quote that ends a string or half of an
//! escape, so valid JSON stays valid, also when it is escaped inside other JSON. A span ends before the markup that
//! closes around it, so valid XML stays valid.

mod assignments;
mod command_lines;
mod encoded;
mod fields;
mod forms;
mod keys;
mod markup;
mod rules;
mod secrets;
mod stream;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::{Regex, RegexBuilder};

pub(crate) use keys::{is_credential, is_credential_key};
pub(crate) use stream::Piece;

use crate::base::error::{Error, Result};

/// What stands in place of a credential.
pub(crate) const HIDDEN: &str = "[hidden]";
/// Hiding every copy of anything shorter would shred ordinary words.
const SHORTEST_KNOWN_VALUE: usize = 6;

/// Finds and hides credentials. The default knows them by their form and by the names beside them.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    known_values: Option<AhoCorasick>,
    skips_rules: bool,
}

pub(crate) struct Redacted<T> {
    pub(crate) content: T,
    /// How many values were hidden. What was hidden already does not count.
    pub(crate) hidden: usize,
}

impl Redactor {
    /// Also hides these values wherever they stand: as they are, or escaped for JSON, for a URL or in base64.
    pub(crate) fn with_values(values: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut spellings = Vec::new();
        for value in values {
            let value = value.as_ref().trim();
            if value.len() >= SHORTEST_KNOWN_VALUE && !values::is_placeholder(value.as_bytes()) {
                spellings.extend(spellings_of(value));
            }
        }
        spellings.sort();
        spellings.dedup();
        let known_values = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(spellings)
            .map_err(|error| Error::failed(format!("too many values to hide: {error}")))?;
        Ok(Self {
            known_values: Some(known_values),
            skips_rules: false,
        })
    }

    /// For text that has been through the rules already. It hides only the known values, also inside base64.
    pub(crate) fn known_values_only(&self) -> Self {
        Self {
            skips_rules: true,
            ..self.clone()
        }
    }

    pub(crate) fn redact(&self, bytes: &[u8]) -> Redacted<Vec<u8>> {
        let mut content = Vec::with_capacity(bytes.len());
        // Neither a slice nor a vector can fail.
        let hidden = self.copy(bytes, &mut content).unwrap_or_default();
        Redacted { content, hidden }
    }

    pub(crate) fn redact_text(&self, text: &str) -> Redacted<String> {
        let Redacted { content, hidden } = self.redact(text.as_bytes());
        Redacted {
            content: String::from_utf8_lossy(&content).into_owned(),
            hidden,
        }
    }

    /// The spans that the rules find, in no order. They may overlap.
    fn find(&self, window: &Window) -> Vec<Span> {
        let mut spans = Vec::new();
        if !self.skips_rules {
            rules::apply(window, &mut spans);
        }
        encoded::find(window, self, &mut spans);
        self.find_known_values(window, &mut spans);
        spans.retain(|span| !span.range.is_empty() && !is_hidden(window.text, &span.range));
        spans
    }

    fn find_known_values(&self, window: &Window, spans: &mut Vec<Span>) {
        let Some(known_values) = &self.known_values else {
            return;
        };
        let text = window.text;
        let end = text
            .len()
            .min(window.focus.end + known_values.max_pattern_len());
        let input = aho_corasick::Input::new(text).span(window.focus.start..end);
        for found in known_values.find_iter(input) {
            let range = found.range();
            if range.start < window.focus.end && syntax::can_replace(text, &range) {
                spans.push(range.into());
            }
        }
    }
}

/// Whether the text holds a credential that its form or a name inside it gives away, such as a token, a private
/// key, a URL with a password or `password=…`.
pub(crate) fn looks_like_credential(text: &str) -> bool {
    !Redactor::default()
        .find(&Window::whole(text.as_bytes()))
        .is_empty()
}

/// The parts of the text that would be hidden for their form or for a name beside them.
pub(crate) fn credentials_in(text: &str) -> Vec<&str> {
    let spans = Redactor::default().find(&Window::whole(text.as_bytes()));
    let parts = spans.into_iter().filter_map(|span| text.get(span.range));
    parts.collect()
}

fn spellings_of(value: &str) -> [String; 5] {
    let escape = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    [
        value.to_owned(),
        escape(value),
        escape(&escape(value)),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        BASE64_STANDARD.encode(value),
    ]
}

fn is_hidden(text: &[u8], range: &Range<usize>) -> bool {
    let from = range.end.saturating_sub(HIDDEN.len());
    (from..=range.start).any(|start| text[start..].starts_with(HIDDEN.as_bytes()))
}

/// A piece of the input. A rule looks for what starts in `focus`, and may read the text around it.
struct Window<'a> {
    text: &'a [u8],
    focus: Range<usize>,
    /// How many times the text has been decoded from base64.
    depth: u8,
}

impl<'a> Window<'a> {
    fn whole(text: &'a [u8]) -> Self {
        Self {
            text,
            focus: 0..text.len(),
            depth: 0,
        }
    }
}

/// What to hide.
#[derive(Clone, Debug)]
struct Span {
    range: Range<usize>,
    /// The quote to put around [`HIDDEN`], where it replaces a number in JSON.
    quote: Option<syntax::Quote>,
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { range, quote: None }
    }
}

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("a valid pattern")
}

//! Hides the credentials in text of any format, and keeps the rest byte for byte.
//!
//! Each rule is a function that finds the spans to hide. No rule hides a quote that ends a string or half of an
//! escape, so valid JSON stays valid, also when it is escaped inside other JSON. A span ends before the markup that
//! closes around it, so valid XML stays valid.
//!
//! No rule knows about wrappings. `terminal`, `prefixes`, `percent` and `encoded` each take one off, and show the rules
//! what is inside.

mod around;
mod assignments;
mod binary;
mod command_lines;
mod encoded;
mod escapes;
mod fields;
mod forms;
mod keys;
mod known;
mod literals;
mod markup;
mod pages;
mod percent;
#[cfg(test)]
pub(crate) mod planted;
mod prefixes;
mod rules;
mod scalars;
mod secrets;
mod stream;
mod syntax;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod tokens;
mod triggers;
mod values;
mod view;

use std::ops::Range;
use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};

pub(crate) use keys::{is_credential_key, is_key_store, is_login_file};
pub(crate) use known::{GivenValues, KnownValues};
pub(crate) use stream::Piece;

/// What stands in place of a credential.
pub(crate) const HIDDEN: &str = "[hidden]";
/// A key in a kubeconfig in a Secret is encoded twice.
const DEEPEST: u8 = 3;

/// Finds and hides credentials. The default knows them by their form and by the names beside them.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    known_values: Option<Arc<known::Index>>,
    skips_rules: bool,
}

pub(crate) struct Redacted<T> {
    pub(crate) content: T,
    /// How many values were hidden. What was hidden already does not count.
    pub(crate) hidden: usize,
}

impl Redactor {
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
        let Some(view) = terminal::without_escapes(window) else {
            return self.find_in_plain_text(window);
        };
        let mut spans = self.find_in_plain_text(&Window {
            text: &view.text,
            focus: view.position_of(window.focus.start)..view.position_of(window.focus.end),
            depth: window.depth,
        });
        for span in &mut spans {
            span.range = view.source_of(&span.range);
        }
        spans
    }

    fn find_in_plain_text(&self, window: &Window) -> Vec<Span> {
        let mut spans = Vec::new();
        if !self.skips_rules {
            rules::apply(window, &mut spans);
            tokens::find_generated_passwords(window, &mut spans);
            percent::find(window, self, &mut spans);
        }
        encoded::find(window, self, &mut spans);
        if let Some(index) = &self.known_values {
            known::find(index, window, &mut spans);
        }
        spans.retain(|span| !span.range.is_empty() && !is_hidden(window.text, &span.range));
        spans
    }
}

/// Whether this whole value is a credential, going by its name. A reference such as `$(PASSWORD)`, a placeholder, a
/// path, `true` and the name of a Secret are not.
pub(crate) fn is_credential(name: &str, value: &str) -> bool {
    keys::holds(name).is_some_and(|holds| values::is_credential(holds, value.trim().as_bytes()))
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

fn is_hidden(text: &[u8], range: &Range<usize>) -> bool {
    let from = range.end.saturating_sub(HIDDEN.len());
    (from..=range.start).any(|start| text[start..].starts_with(HIDDEN.as_bytes()))
}

/// A piece of the input. A rule looks for what starts in `focus`, and may read the text around it.
struct Window<'a> {
    text: &'a [u8],
    focus: Range<usize>,
    /// How many times the text has been decoded.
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

    /// For what a part of this window decodes to. `None` if that is too deep.
    fn inner<'b>(&self, decoded: &'b [u8]) -> Option<Window<'b>> {
        (self.depth < DEEPEST).then(|| Window {
            depth: self.depth + 1,
            ..Window::whole(decoded)
        })
    }
}

/// What to hide.
#[derive(Clone, Debug)]
struct Span {
    range: Range<usize>,
    /// The quote to put around [`HIDDEN`], where it replaces a number in JSON.
    quote: Option<syntax::Quote>,
    /// It is a known value, so its end is certain.
    is_exact: bool,
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self {
            range,
            quote: None,
            is_exact: false,
        }
    }
}

/// Takes the text and the place of a trigger in it.
type Find = fn(&[u8], Range<usize>) -> Vec<Span>;

struct Rule {
    /// They match in any case, and inside other words too.
    triggers: Vec<&'static str>,
    find: Find,
}

fn spans(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Span> {
    ranges.into_iter().map(Span::from).collect()
}

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("a valid pattern")
}

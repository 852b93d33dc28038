//! What was typed into a web page, as Playwright describes it: `textbox "Password" [ref=e5]: VALUE`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::rest;
use super::syntax::{self, Quote};
use super::{Rule, keys, pattern, spans, values};

/// The box's states, and what comes before the text of a box that has a placeholder too.
static BEFORE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let next_item = r"(\r?\n|\\+n) *- ";
    pattern(&format!(
        r#"^( \[[\w=-]+\])*'?:( |{next_item}/placeholder: [^\n\\"]*{next_item}text: )"#
    ))
});

pub(super) fn rule() -> Rule {
    Rule {
        triggers: vec!["textbox "],
        find: |text, role| spans(typed_text(text, role.end)),
    }
}

fn typed_text(text: &[u8], label_start: usize) -> Option<Range<usize>> {
    let label = syntax::quoted(text, label_start)?;
    let holds = keys::holds(&String::from_utf8_lossy(&text[label.clone()]))?;
    let after_label = label.end + Quote::at(text, label.end)?.len();
    let start = after_label + BEFORE_TEXT.find(rest(text, after_label))?.end();
    let value = match Quote::at(text, start) {
        Some(_) => syntax::word(text, start),
        None => start..syntax::bare_end(text, start, |_| false),
    };
    values::is_credential(holds, text.get(value.clone())?).then_some(value)
}

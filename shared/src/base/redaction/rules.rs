//! Searches the text once for the words that set off any rule, and lets that rule look closer.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input};

use super::{Span, Window, assignments, command_lines, forms, markup, secrets};

pub(super) struct Rule {
    /// They match in any case, and inside other words too.
    pub(super) triggers: Vec<&'static str>,
    /// Takes the text and the place of a trigger in it.
    pub(super) find: fn(&[u8], Range<usize>) -> Vec<Span>,
}

struct Rules {
    rules: Vec<Rule>,
    triggers: AhoCorasick,
    /// For each trigger, the index of its rule.
    owners: Vec<usize>,
}

#[expect(clippy::expect_used, reason = "the triggers are constants")]
static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let mut rules = vec![assignments::rule(), secrets::rule()];
    rules.extend(forms::rules());
    rules.extend(command_lines::rules());
    let mut owners = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        owners.extend(rule.triggers.iter().map(|_| index));
    }
    let triggers = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(rules.iter().flat_map(|rule| &rule.triggers))
        .expect("valid triggers");
    Rules {
        rules,
        triggers,
        owners,
    }
});

pub(super) fn apply(window: &Window, spans: &mut Vec<Span>) {
    let Rules {
        rules,
        triggers,
        owners,
    } = &*RULES;
    let Window { text, focus, .. } = window;
    let end = text.len().min(focus.end + triggers.max_pattern_len());
    // A rule does not look again inside what it has hidden.
    let mut resume_at = vec![0; rules.len()];
    for trigger in triggers.find_overlapping_iter(Input::new(text).span(focus.start..end)) {
        let owner = owners[trigger.pattern()];
        if (resume_at[owner]..focus.end).contains(&trigger.start()) {
            for mut span in (rules[owner].find)(text, trigger.range()) {
                span.range = markup::clipped(text, span.range);
                resume_at[owner] = resume_at[owner].max(span.range.end);
                spans.push(span);
            }
        }
    }
}

pub(super) fn spans(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Span> {
    ranges.into_iter().map(Span::from).collect()
}

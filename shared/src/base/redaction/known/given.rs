//! Hides given values in a message. Unlike a `Redactor`, it does not judge whether they are credentials.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::search::places;
use super::{Index, LONGEST, SHORTEST};
use crate::base::redaction::HIDDEN;
use crate::base::redaction::escapes::MOST_LAYERS;

const LETTERS_IN_A_PART: usize = LONGEST / char::MAX.len_utf8();

pub(crate) struct GivenValues(Option<Index>);

impl GivenValues {
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a String>) -> Self {
        let mut parts = BTreeSet::new();
        for value in values {
            let letters = Vec::from_iter(value.chars());
            // A whole file is too long for the index. Its last part overlaps the one before, so that none is short.
            let last_part = letters.rchunks(LETTERS_IN_A_PART).take(1);
            for part in letters.chunks_exact(LETTERS_IN_A_PART).chain(last_part) {
                let part = String::from_iter(part);
                // As it is quoted on one line. The index then also knows that line with its escapes undone.
                parts.insert(part.escape_debug().to_string());
                parts.insert(part);
            }
        }
        parts.retain(|part| part.len() >= SHORTEST);
        let parts = parts.iter().map(|part| Arc::from(part.as_bytes()));
        Self(Index::of(parts.collect()))
    }

    /// Values that touch or overlap are hidden as one.
    pub(crate) fn hide_in(&self, text: &str) -> String {
        let Some(index) = &self.0 else {
            return text.to_owned();
        };
        let text = text.as_bytes();
        let mut found = places(index, text, MOST_LAYERS);
        found.sort_by_key(|range| range.start);
        let mut shown = Vec::new();
        let mut position = 0;
        for range in found {
            if shown.is_empty() || range.start > position {
                shown.extend(&text[position..range.start]);
                shown.extend(HIDDEN.as_bytes());
            }
            position = position.max(range.end);
        }
        shown.extend(&text[position..]);
        String::from_utf8_lossy(&shown).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_whole_however_a_server_quotes_it() {
        let file: String = (0..20_000).map(|line| format!("{line}\n")).collect();
        let (file, config) = (file.trim(), "user: a&b\nurl: /a%2Fb\\c\ntoken: d");
        let values = [
            "it's a \"p&ss~\"",
            "abcdefgh1234",
            "1234wxyzWXYZ",
            file,
            config,
            "pass\u{a0}word",
        ];
        let search = GivenValues::of(&values.map(String::from));
        for quoted in [
            r#"it's a "p&ss~""#,
            r#"it's a \"p\u0026ss~\""#,
            r#"it\'s a \\\"p&ss~\\\""#,
            "it%27s+a+%22p%26ss%7E%22",
            "it%27s%20a%20%22p%26ss~%22",
            "YWJjZGVmZ2gxMjM0",
            "abcdefgh1234wxyzWXYZ",
            &config.escape_debug().to_string(),
            r"user: a\u0026b\nurl: /a%2Fb\\c\ntoken: d",
            r"pass\u{a0}word",
            file,
            &file.replace('\n', "\\n"),
        ] {
            assert_eq!(search.hide_in(&format!("é: {quoted}.")), "é: [hidden].");
        }
        let half_a_pair = "%25 \\ud83d\nde00";
        assert_eq!(search.hide_in(half_a_pair), half_a_pair);
    }
}

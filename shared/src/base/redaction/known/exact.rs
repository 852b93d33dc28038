//! Hides given values in a message. Unlike a `Redactor`, it does not judge whether they are credentials.

use std::sync::Arc;

use super::search::places;
use super::{Index, LONGEST, SHORTEST};
use crate::base::redaction::HIDDEN;
use crate::base::redaction::escapes::MOST_LAYERS;

pub(crate) struct ExactValues(Option<Index>);

impl ExactValues {
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a String>) -> Self {
        let mut parts: Vec<Arc<[u8]>> = Vec::new();
        for value in values {
            let value = value.trim().as_bytes();
            // A whole file is too long for the index. Its last part overlaps the one before, so that none is short.
            parts.extend(value.chunks_exact(LONGEST).map(Arc::from));
            parts.extend(value.rchunks(LONGEST).take(1).map(Arc::from));
        }
        parts.retain(|part| part.len() >= SHORTEST);
        Self(Index::of(parts))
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
        let values = ["it's a \"p&ss~\"\n", "abcdefgh1234", "1234wxyzWXYZ", &file];
        let search = ExactValues::of(&values.map(String::from));
        for quoted in [
            r#"it's a "p&ss~""#,
            r#"it's a \"p\u0026ss~\""#,
            r#"it\'s a \\\"p&ss~\\\""#,
            "it%27s+a+%22p%26ss%7E%22",
            "it%27s%20a%20%22p%26ss~%22",
            "YWJjZGVmZ2gxMjM0",
            "abcdefgh1234wxyzWXYZ",
            file.trim(),
            &file.trim().replace('\n', "\\n"),
        ] {
            assert_eq!(search.hide_in(&format!("é: {quoted}.")), "é: [hidden].");
        }
    }
}

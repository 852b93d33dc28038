//! What people type or paste that neither JSON nor YAML reads as it was meant.

use crate::error::{Error, Result};

const DEPTH_LIMIT: usize = 100;
/// What a word processor or a chat puts in place of quotes and spaces.
const LOOKALIKES: [char; 6] = ['“', '”', '‘', '’', '\u{a0}', '\u{200b}'];

/// The characters outside double quotes, and each opening quote, with their offsets.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quoted, mut escaped) = (false, false);
    text.char_indices().filter(move |&(_, c)| {
        let outside = !quoted;
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        outside
    })
}

/// Also refuses deep nesting, on which the YAML parser takes quadratic time.
pub(super) fn blank_trailing_commas(text: &str) -> Result<String> {
    let mut json = text.to_owned();
    let (mut comma, mut depth) = (None, 0_usize);
    for (offset, c) in unquoted(text).filter(|(_, c)| !c.is_whitespace()) {
        if matches!(c, '{' | '[') {
            depth += 1;
            if depth > DEPTH_LIMIT {
                return Err(Error::input(format!("is nested deeper than the limit of {DEPTH_LIMIT} levels")));
            }
        } else if matches!(c, '}' | ']') {
            depth = depth.saturating_sub(1);
            if let Some(comma) = comma {
                json.replace_range(comma..=comma, " ");
            }
        }
        comma = (c == ',').then_some(offset);
    }
    Ok(json)
}

/// JSON forbids a line end inside quotes, and YAML would turn it into a space.
pub(super) fn refuse_broken_quotes(json: &str) -> Result<()> {
    let is_open = |line: &str| unquoted(&format!("{line}\n")).all(|(_, c)| !matches!(c, '\n' | '#' | '\''));
    match json.lines().position(is_open) {
        None => Ok(()),
        Some(index) => Err(Error::input(format!(
            "has a line end inside double quotes on line {}; close the quote, write the line end as \\n, or use YAML \
             with a | block",
            index + 1
        ))),
    }
}

/// YAML would take a curly quote, a no-break space or a `//` comment for part of a key or a value.
pub(super) fn refuse_lookalikes(text: &str, is_braced: bool) -> Result<()> {
    let mut block_indent = None;
    for (index, line) in text.lines().enumerate() {
        let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
        if line.trim().is_empty() || block_indent.is_some_and(|outer| indent > outer) {
            continue;
        }
        block_indent = opens_text_block(line).then_some(indent);
        if line[indent..].starts_with("```") {
            return Err(Error::input(format!("has a Markdown code fence on line {}; remove it", index + 1)));
        }
        let mut at_start = true;
        for (offset, c) in unquoted(line).take_while(|&(_, c)| !matches!(c, '#' | '\'')) {
            let (before, rest) = line.split_at(offset);
            let is_apart = offset == indent || (is_braced && before.ends_with([' ', '\t', ',', '"', '{']));
            if is_apart && (rest.starts_with("//") || rest.starts_with("/* ")) {
                return Err(Error::input(format!(
                    "has a comment with slashes on line {}; begin it with #, or put the value in double quotes",
                    index + 1
                )));
            }
            if at_start && LOOKALIKES.contains(&c) {
                return Err(Error::input(format!(
                    "has a curly quote or an invisible space (U+{:04X}) on line {}; type a plain quote or space, or \
                     put the value in double quotes",
                    u32::from(c),
                    index + 1
                )));
            }
            at_start = c == ':' || (is_braced && matches!(c, '{' | '[' | ',')) || (at_start && matches!(c, ' ' | '\t'));
        }
    }
    Ok(())
}

fn opens_text_block(line: &str) -> bool {
    line.trim_end().trim_end_matches(|c: char| matches!(c, '+' | '-' | '1'..='9')).ends_with(['|', '>'])
}

/// YAML forbids tabs, but a document indented with nothing else, and without text blocks, has only one reading.
pub(super) fn indent_with_spaces(text: &str) -> String {
    if text.lines().any(|line| line.starts_with(' ') || opens_text_block(line)) {
        return text.to_owned();
    }
    let spaced = |line: &str| {
        let content = line.trim_start_matches('\t');
        "  ".repeat(line.len() - content.len()) + content
    };
    text.split_inclusive(['\n', '\r']).map(spaced).collect()
}

//! The cells of a CSV file that are in a column with a credential's name.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::at;
use super::keys::{self, Holds};
use super::syntax::{skip, skip_blanks};
use super::{Span, pattern, values};

/// Names and nothing else. With a blank after the separator only one word may follow, or a sentence would do.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:"[\w .()/#-]*"|[\w#][\w .()/-]*| [\w-]+)?"#;
    pattern(&format!(r"^{name}(?:[,;\t]{name})+\r?\n"))
});

pub(super) struct Table {
    separator: u8,
    /// What each column holds.
    columns: Vec<Option<Holds>>,
    /// Where in the text the first row starts that has not been read.
    pub(super) next_row: usize,
}

impl Table {
    /// `None` unless the text starts with a header that names a credential, and then a row of the same width.
    pub(super) fn at_start_of(text: &[u8]) -> Option<Self> {
        let after_byte_order_mark = skip(text, 0, |byte| b"\xEF\xBB\xBF\xFF".contains(&byte));
        let header = HEADER.find(&text[after_byte_order_mark..])?.as_bytes();
        let mut table = Self {
            separator: *header.iter().find(|byte| b",;\t".contains(byte))?,
            columns: Vec::new(),
            next_row: after_byte_order_mark,
        };
        let mut columns = Vec::new();
        table.read_row(text, |_, cell| {
            let holds = keys::holds(&String::from_utf8_lossy(&text[cell]));
            columns.push(holds);
        });
        let first_row = table.next_row;
        let mut width = 0;
        table.read_row(text, |_, _| width += 1);
        let is_wanted = width == columns.len() && columns.iter().any(Option::is_some);
        is_wanted.then_some(Self {
            columns,
            next_row: first_row,
            ..table
        })
    }

    /// Reads on through the rows that start before `end`.
    pub(super) fn find(&mut self, text: &[u8], end: usize, spans: &mut Vec<Span>) {
        let columns = self.columns.clone();
        while self.next_row < end {
            self.read_row(text, |column, cell| {
                if let Some(&Some(holds)) = columns.get(column)
                    && values::is_credential(holds, &text[cell.clone()])
                {
                    spans.push(cell.into());
                }
            });
        }
    }

    /// Hands `take` the number and the content of each cell.
    fn read_row(&mut self, text: &[u8], mut take: impl FnMut(usize, Range<usize>)) {
        let is_content = |byte| byte != self.separator && byte != b'\r' && byte != b'\n';
        let mut position = self.next_row;
        let mut column = 0;
        loop {
            let start = skip(text, position, |byte| byte == b' ');
            let quoted = quoted_cell(text, start);
            let last_part = quoted.as_ref().map_or(start, |cell| cell.end);
            let end = skip(text, last_part, is_content);
            take(column, quoted.unwrap_or(start..end));
            if at(text, end) != self.separator {
                let after =
                    end + 1 + usize::from(at(text, end) == b'\r' && at(text, end + 1) == b'\n');
                self.next_row = after.min(text.len());
                return;
            }
            position = end + 1;
            column += 1;
        }
    }
}

/// Inside quotes, a cell may hold separators, line breaks and doubled quotes.
fn quoted_cell(text: &[u8], start: usize) -> Option<Range<usize>> {
    if at(text, start) != b'"' {
        return None;
    }
    let mut end = start + 1;
    loop {
        end += text.get(end..)?.iter().position(|&byte| byte == b'"')?;
        if at(text, end + 1) != b'"' {
            let is_closed = b",;\r\n".contains(&at(text, skip_blanks(text, end + 1)))
                || at(text, end + 1) == b'\t';
            return is_closed.then_some(start + 1..end);
        }
        end += 2;
    }
}

//! Columns of text for a person to read.

use super::one_line;

/// One long name must not push every other row's columns off the screen.
const WIDEST_COLUMN: usize = 60;
const LONGEST_CELL: usize = 2000;

pub(crate) fn render<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut lines = vec![headings.map(String::from)];
    lines.extend(rows.map(|row| row.map(|cell| one_line(&cell, LONGEST_CELL))));
    let mut widths = [0; N];
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = cell.chars().count().clamp(*width, WIDEST_COLUMN);
        }
    }
    let mut text = String::new();
    for line in &lines {
        let padded: Vec<String> = line
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        text += padded.join("  ").trim_end();
        text.push('\n');
    }
    text
}

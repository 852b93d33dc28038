//! Looking at a text around a position, which may lie outside it.

/// The byte at a position, or a line end past the end of the text.
pub(super) fn at(text: &[u8], position: usize) -> u8 {
    text.get(position).copied().unwrap_or(b'\n')
}

pub(super) fn before(text: &[u8], position: usize) -> u8 {
    position.checked_sub(1).map_or(b'\n', |last| at(text, last))
}

pub(super) fn rest(text: &[u8], position: usize) -> &[u8] {
    text.get(position..).unwrap_or_default()
}

//! Users' input, parsed into types at the edge.

pub(crate) mod document;
mod name;
mod span;
mod typing;
mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub(crate) use name::{Name, Namespace, Uid};
pub(crate) use span::Span;

use crate::error::{Error, Result};

pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: usize = 1024 * KIB;

/// A variable's value. Empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn read_file(path: &Path, limit: usize) -> Result<String> {
    let file = File::open(path).map_err(|error| Error::input(format!("cannot be read: {error}")));
    file.and_then(|file| read_text(file, limit)).map_err(|error| error.about(path.display()))
}

/// Reads UTF-8, or whatever a byte order mark announces.
pub(crate) fn read_text(source: impl Read, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    let read = source.take(limit as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::input(format!("cannot be read: {error}")))?;
    within(bytes.len(), limit)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(Error::input("is not UTF-8 text; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

pub(crate) fn within(size: usize, limit: usize) -> Result<()> {
    if size > limit { Err(Error::input(format!("is larger than the limit of {} KiB", limit / KIB))) } else { Ok(()) }
}

/// The names in a list typed with commas, spaces or line ends between them, or as JSON or YAML.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| ",[]\"'".contains(c) || c.is_whitespace()).filter(|item| !["", "-"].contains(item))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_is_the_same_however_it_is_typed() {
        for list in ["dns,kube-proxy", "dns, kube-proxy,", "- dns\r\n- 'kube-proxy'\n", r#"["dns", "kube-proxy"]"#] {
            assert_eq!(super::items(list).collect::<Vec<_>>(), ["dns", "kube-proxy"]);
        }
    }
}

//! A file with a Kubernetes list, written an object at a time.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::base::redaction::Redactor;

/// The JSON is closed properly however the gathering ends.
pub(super) struct ListFile {
    file: BufWriter<File>,
    is_empty: bool,
}

impl ListFile {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        file.write_all(br#"{"apiVersion": "v1", "kind": "List", "items": ["#)?;
        Ok(Self {
            file,
            is_empty: true,
        })
    }

    pub(super) fn add(&mut self, item: &[u8]) -> io::Result<()> {
        let separator = if self.is_empty { "\n" } else { ",\n" };
        self.is_empty = false;
        self.file.write_all(separator.as_bytes())?;
        self.file.write_all(item)
    }

    /// Reports a failure to write, which dropping the file cannot.
    pub(super) fn close(mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for ListFile {
    fn drop(&mut self) {
        let _ = self.file.write_all(b"\n]}\n");
    }
}

/// Passes a finished file through the redactor, and returns how many values that hid.
pub(super) fn redact(path: &Path, redactor: &Redactor) -> io::Result<usize> {
    let original = File::open(path)?;
    // The open file stays readable, and no name leads to its credentials any more.
    fs::remove_file(path)?;
    let mut file = BufWriter::new(File::create(path)?);
    let hidden = redactor.copy(original, &mut file)?;
    file.flush()?;
    Ok(hidden)
}

//! A container's log on its way to disk. It gets its name only once its credentials are hidden.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use tempfile::SpooledTempFile;

use super::logs::MOST_BYTES;
use crate::base::input::KIB;
use crate::base::output::folder_of;
use crate::base::redaction::Redactor;

/// A longer log waits in a file without a name.
const KEPT_IN_MEMORY: usize = 64 * KIB;

/// If it is dropped before [`Self::close`], the whole lines that have arrived are saved.
pub(super) struct LogFile<'a> {
    path: PathBuf,
    redactor: &'a Redactor,
    /// Counts the values that were hidden.
    hidden: &'a Cell<usize>,
    received: Option<SpooledTempFile>,
    length: usize,
    /// Where the last whole line ends. A line that was cut could end in a part of a credential, which no rule finds.
    whole_lines: usize,
}

impl<'a> LogFile<'a> {
    pub(super) fn create(
        path: PathBuf,
        redactor: &'a Redactor,
        hidden: &'a Cell<usize>,
    ) -> io::Result<Self> {
        let folder = folder_of(&path);
        fs::create_dir_all(folder)?;
        Ok(Self {
            received: Some(tempfile::spooled_tempfile_in(KEPT_IN_MEMORY, folder)),
            path,
            redactor,
            hidden,
            length: 0,
            whole_lines: 0,
        })
    }

    pub(super) fn add(&mut self, chunk: &[u8]) -> io::Result<()> {
        if let Some(received) = &mut self.received {
            received.write_all(chunk)?;
        }
        if let Some(line_end) = chunk.iter().rposition(|&byte| byte == b'\n') {
            self.whole_lines = self.length + line_end + 1;
        }
        self.length += chunk.len();
        Ok(())
    }

    pub(super) fn close(mut self) -> io::Result<()> {
        let was_cut_by_server = self.length >= MOST_BYTES;
        if was_cut_by_server {
            self.save(self.whole_lines)
        } else {
            self.save(self.length)
        }
    }

    fn save(&mut self, length: usize) -> io::Result<()> {
        let Some(mut received) = self.received.take() else {
            return Ok(());
        };
        received.rewind()?;
        let mut file = BufWriter::new(File::create(&self.path)?);
        let hidden = self
            .redactor
            .copy(received.take(length as u64), &mut file)?;
        self.hidden.update(|count| count + hidden);
        file.flush()
    }
}

impl Drop for LogFile<'_> {
    fn drop(&mut self) {
        let _ = self.save(self.whole_lines);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(chunks: &[&str], end: fn(LogFile)) -> (String, usize) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pod/main.log");
        let redactor = Redactor::with_values(["hunter2"]).unwrap();
        let hidden = Cell::new(0);
        let mut file = LogFile::create(path.clone(), &redactor, &hidden).unwrap();
        for chunk in chunks {
            file.add(chunk.as_bytes()).unwrap();
        }
        assert!(!path.exists());
        end(file);
        (fs::read_to_string(path).unwrap(), hidden.get())
    }

    #[test]
    fn a_credential_that_spans_two_chunks_is_hidden() {
        let log = saved(&["a hun", "ter2\nno line end"], |file| {
            file.close().unwrap()
        });
        assert_eq!(log, ("a [hidden]\nno line end".into(), 1));
    }

    #[test]
    fn a_log_that_is_cut_short_keeps_only_whole_lines() {
        let log = saved(&["started\n", "a hunte"], |file| drop(file));
        assert_eq!(log, ("started\n".into(), 0));
    }
}

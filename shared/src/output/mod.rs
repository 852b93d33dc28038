//! Everything that leaves the program: data, files, results and the log.

pub(crate) mod log;
pub(crate) mod redact;
pub(crate) mod results;
pub(crate) mod yaml;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Writes data to stdout. A reader that has gone away is no failure.
pub fn print(data: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(data).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(Path::new("stdout"), &error)),
        _ => Ok(()),
    }
}

/// Where a command's data goes.
#[derive(clap::Args)]
pub(crate) struct Out {
    /// Write to this file, with mode 0600, instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Out {
    pub(crate) fn file(&self) -> Option<&Path> {
        self.out.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.file().map_or(Ok(()), check_writable)
    }

    pub(crate) fn write(&self, data: &[u8]) -> Result<()> {
        self.file().map_or_else(|| print(data), |path| write_private(path, data))
    }
}

/// Replaces a file in one step, so that no reader sees half of it, and gives it mode 0600.
pub(crate) fn write_private(path: &Path, data: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        if is_special(path) {
            return fs::OpenOptions::new().append(true).open(path)?.write_all(data);
        }
        let target = followed(path);
        let mut file = tempfile::NamedTempFile::new_in(folder_of(&target))?;
        file.write_all(data)?;
        file.as_file().sync_all()?;
        file.persist(target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| cannot_write(path, &error))
}

/// Finds out, before anything is created, whether [`write_private`] would be allowed.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let probe = if path.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else if is_special(path) {
        Ok(())
    } else {
        tempfile::tempfile_in(folder_of(&followed(path))).map(drop)
    };
    probe.map_err(|error| Error::input(cannot_write(path, &error)))
}

/// A device, a pipe or a file that the shell has opened for us is written to, never replaced.
fn is_special(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|open| path.starts_with(open))
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Replacing a link would detach it from the file that it stands for.
pub(crate) fn followed(path: &Path) -> PathBuf {
    let not_yet_made = |_| fs::read_link(path).map(|target| folder_of(path).join(target));
    fs::canonicalize(path).or_else(not_yet_made).unwrap_or_else(|_| path.to_owned())
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::failed(format!("cannot write {}: {error}", path.display()))
}

/// One line of at most `limit` characters.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    // Before the cut, which could leave a part of a credential unrecognised.
    let line = redact::scrub(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        line
    } else {
        line.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Writes a file that holds no credential, and that another user's step may have to read.
pub(crate) fn write_report(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).map_err(|error| cannot_write(path, &error))
}

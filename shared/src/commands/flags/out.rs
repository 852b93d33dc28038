//! `--out`.

use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::output::{check_writable, print, write_private};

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
        match self.file() {
            Some(path) => check_writable(path),
            None => Ok(()),
        }
    }

    pub(crate) fn write(&self, data: &[u8]) -> Result<()> {
        write_to(self.file(), data)
    }

    /// As [`Self::write`], for a command with a time limit, since a pipe that nobody reads blocks for good. The write
    /// gets that limit afresh: an earlier stage may have used it up and still succeeded.
    pub(crate) async fn write_in_time(&self, data: Vec<u8>, cx: &Context) -> Result<()> {
        let cx = cx.restarted();
        let file = self.file().map(Path::to_owned);
        let reader = format!(
            "a reader of {}",
            file.as_deref().unwrap_or(Path::new("stdout")).display()
        );
        cx.run(cx.blocking(&reader, move || write_to(file.as_deref(), &data)))
            .await
    }
}

fn write_to(file: Option<&Path>, data: &[u8]) -> Result<()> {
    match file {
        Some(path) => write_private(path, data),
        None => print(data),
    }
}

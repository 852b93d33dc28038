//! The flags that give a new cluster its image mirrors.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::mirrors::{ContentSource, Mirrors};

#[derive(Clone, clap::Args)]
pub(crate) struct MirrorFlags {
    /// An ImageDigestMirrorSet or ImageContentSourcePolicy for the nodes of a hosted cluster to follow
    #[arg(long, value_name = "FILE")]
    mirrors: Option<PathBuf>,
    /// The same as text, for a Task's param
    #[arg(long, value_name = "YAML", conflicts_with = "mirrors")]
    mirrors_text: Option<String>,
}

impl MirrorFlags {
    /// It blocks, since the file may be a pipe.
    pub(crate) fn read(&self) -> Result<Vec<ContentSource>> {
        let mirrors = match (&self.mirrors, &self.mirrors_text) {
            (Some(path), _) => Mirrors::read_file(path),
            (None, Some(text)) => Mirrors::from_param(text),
            (None, None) => return Ok(Vec::new()),
        };
        mirrors
            .and_then(Mirrors::into_content_sources)
            .map_err(|error| error.about("the mirrors"))
    }
}

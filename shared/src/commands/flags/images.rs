//! The flags of commands that read images.

use std::path::PathBuf;

use super::registry::RegistryFlags;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::mirrors::Mirrors;
use crate::catalog::Images;

#[derive(clap::Args)]
pub(crate) struct ImageFlags {
    /// An ImageDigestMirrorSet, ImageContentSourcePolicy or ImageTagMirrorSet to follow when reading images
    #[arg(long, value_name = "FILE")]
    mirrors: Option<PathBuf>,
    /// The same as text, for a Task's param
    #[arg(long, value_name = "YAML", conflicts_with = "mirrors")]
    mirrors_text: Option<String>,
    #[command(flatten)]
    registry: RegistryFlags,
}

impl ImageFlags {
    pub(crate) async fn images(&self, cx: &Context) -> Result<Images> {
        let mirrors = match (self.mirrors.clone(), &self.mirrors_text) {
            (Some(path), _) => {
                cx.blocking("the mirrors", move || Mirrors::read_file(&path))
                    .await?
            }
            (None, Some(text)) => {
                Mirrors::from_param(text).map_err(|error| error.about("the mirrors"))?
            }
            (None, None) => Mirrors::default(),
        };
        Ok(Images {
            access: self.registry.access(),
            mirrors,
        })
    }
}

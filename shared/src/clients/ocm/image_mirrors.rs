//! A hosted cluster's image mirrors.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Ocm, clusters, segment};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::mirrors::ContentSource;

#[derive(Deserialize)]
struct ImageMirror {
    id: String,
    source: String,
    mirrors: Vec<String>,
}

impl Ocm {
    /// Gives each source exactly these mirrors, and leaves other sources alone. The cluster must be ready.
    /// It looks before it acts, so it can be repeated.
    pub(crate) async fn set_image_mirrors(
        &self,
        cluster_id: &str,
        sources: &[ContentSource],
        cx: &Context,
    ) -> Result<()> {
        let collection = format!("{}/image_mirrors", clusters::path(cluster_id));
        let listed: Vec<ImageMirror> = self.list(&collection, &[], cx).await?;
        for ContentSource { source, mirrors } in sources {
            let outcome = match listed.iter().find(|one| one.source == *source) {
                Some(existing) if existing.mirrors == *mirrors => continue,
                Some(existing) => {
                    let path = format!("{collection}/{}", segment(&existing.id));
                    let body = json!({"mirrors": mirrors});
                    self.change(Method::PATCH, &path, &[], Some(&body), cx)
                        .await
                }
                None => {
                    let body = json!({"kind": "ImageMirror", "type": "digest", "source": source, "mirrors": mirrors});
                    self.change(Method::POST, &collection, &[], Some(&body), cx)
                        .await
                }
            };
            outcome.map_err(|error| error.about(format!("the mirrors of {source}")))?;
        }
        Ok(())
    }
}

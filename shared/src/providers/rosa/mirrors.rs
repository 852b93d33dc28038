//! Giving a ready cluster its image mirrors.

use super::account::Account;
use super::refusals::Refusals;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::mirrors::ContentSource;
use crate::base::retry::retry;

pub(super) async fn set(
    account: &Account,
    cluster_id: &str,
    sources: &[ContentSource],
    cx: &Context,
) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    // A conflict, for one, is an earlier request of ours landing late, and the next look finds it.
    let mut refusals = Refusals::default();
    retry(account.polling(), async || {
        refusals.doubt(account.ocm.set_image_mirrors(cluster_id, sources, cx).await)
    })
    .await?;
    tracing::info!("OCM has the image mirrors; nodes that are already up get them later");
    Ok(())
}

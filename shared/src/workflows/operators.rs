//! Waiting for a new cluster's operators.

use serde::de::IgnoredAny;

use super::results::{CONSOLE_URL, Results};
use crate::base::context::Context;
use crate::base::error::{Kind, Result, none_if_404};
use crate::base::input::Span;
use crate::base::retry::with_backoff;
use crate::clients::k8s::Kube;
use crate::cluster::health::{self, Policy};

const OBSERVED_VERSION: &str = "observedVersion";
pub(crate) const RESULTS: [&str; 2] = [OBSERVED_VERSION, CONSOLE_URL];

#[derive(Clone, Copy)]
pub(crate) struct OperatorWait {
    pub(crate) stable_for: Span,
    pub(crate) timeout: Span,
    /// Whether a cluster that is not OpenShift, and so has no operators, passes.
    pub(crate) is_optional: bool,
}

impl OperatorWait {
    /// Waits under its own timeout, which takes the place of the deadline of `cx`.
    pub(crate) async fn run(
        &self,
        kubeconfig: &str,
        results: &Results,
        cx: &Context,
    ) -> Result<()> {
        let cx = &cx.with_timeout(self.timeout);
        // The provider made this kubeconfig, so a fault in it is not the user's input.
        let kube = Kube::from_kubeconfig(kubeconfig, cx)
            .await
            .map_err(|error| error.into_kind(Kind::Failed))?;
        if self.is_optional && !cx.run(is_openshift(&kube, cx)).await? {
            return Ok(());
        }
        let report =
            health::wait_until_stable(&kube, &Policy::default(), self.stable_for, cx).await;
        report.outcome?;
        write_cluster_results(&kube, results, cx).await
    }
}

async fn is_openshift(kube: &Kube, cx: &Context) -> Result<bool> {
    let asking = with_backoff(async || {
        kube.get::<IgnoredAny>("/apis/config.openshift.io/v1", cx)
            .await
    });
    Ok(none_if_404(asking.await)?.is_some())
}

/// Writes those of [`RESULTS`] that were asked for and that the cluster tells.
pub(crate) async fn write_cluster_results(
    kube: &Kube,
    results: &Results,
    cx: &Context,
) -> Result<()> {
    if results.wants(OBSERVED_VERSION)
        && let Some(version) = health::installed_version(kube, cx).await
    {
        results.set(OBSERVED_VERSION, &version)?;
    }
    if results.wants(CONSOLE_URL)
        && let Some(url) = health::console_url(kube, cx).await
    {
        results.set(CONSOLE_URL, &url)?;
    }
    Ok(())
}

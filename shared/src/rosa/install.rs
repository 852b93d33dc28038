//! Following an install. The cluster's state decides; its log is only shown.

use std::collections::HashSet;
use std::time::Duration;

use http::Method;
use serde_json::Value;
use tokio::time::timeout;

use super::cloud::Cloud;
use super::cluster::Cluster;
use crate::error::{Error, Result, found};
use crate::json::Fields;
use crate::output::one_line;
use crate::wait::{self, Pace, Verdict};

/// The log is read once for this many looks at the state.
const LOG_EVERY: u32 = 5;
/// For reads that only add detail to an outcome that is already known.
const GLANCE: Duration = Duration::from_secs(2);

fn verdict(status: &Value) -> Verdict {
    let detail = |fields: &[&str]| {
        let texts: Vec<&str> = fields.iter().map(|field| status.text(field)).filter(|text| !text.is_empty()).collect();
        if texts.is_empty() { String::new() } else { format!(": {}", texts.join(" ")) }
    };
    match status.text("/state") {
        "ready" => Verdict::Done,
        "error" => Verdict::Failed(format!(
            "the install failed{}",
            detail(&["/provision_error_code", "/provision_error_message", "/description"])
        )),
        "uninstalling" => Verdict::Failed("the cluster is being deleted".into()),
        "" => Verdict::Pending("the cluster has no state yet".into()),
        state => {
            Verdict::Pending(format!("the cluster is {state}{}", detail(&["/description", "/provision_error_message"])))
        }
    }
}

/// Returns the cluster as it is once ready, when it has its URLs.
pub(super) async fn until_ready(cloud: &Cloud, cluster: &Cluster) -> Result<Cluster> {
    let path = cluster.path();
    let (mut shown, mut status) = (HashSet::new(), Value::Null);
    let states = wait::retry(cloud.polling(), async || {
        let now = found(cloud.ocm.send(Method::GET, &format!("{path}/status"), &[], None).await)?;
        let now = now.ok_or_else(|| Error::failed("the cluster was deleted"))?;
        if let Verdict::Pending(reason) = verdict(&now)
            && verdict(&now) != verdict(&status)
        {
            tracing::info!("{}: {reason}", cluster.name);
        }
        status = now;
        verdict(&status).into_result()
    });
    let logs = async {
        let mut pace = Pace::every(cloud.poll_interval.0 * LOG_EVERY);
        loop {
            show_log(cloud, &path, &mut shown).await;
            tokio::time::sleep(pace.next_delay()).await;
        }
    };
    let outcome = tokio::select! { outcome = states => outcome, never = logs => never };
    let _ = timeout(GLANCE, show_log(cloud, &path, &mut shown)).await;
    if let Err(error) = outcome {
        return Err(if status["state"] == "error" { with_checks(cloud, &path, &status, error).await } else { error });
    }

    tracing::info!("Cluster {} is ready", cluster.name);
    wait::retry(cloud.polling(), async || {
        let ready = Cluster::parse(&cloud.ocm.get(&path, &[]).await?)?;
        if ready.api_url.is_empty() { Err(Error::pending("the cluster has no API URL yet")) } else { Ok(ready) }
    })
    .await
}

/// The log is a snapshot whose lines move and repeat, so each distinct line is shown once.
async fn show_log(cloud: &Cloud, path: &str, shown: &mut HashSet<String>) {
    let Ok(log) = cloud.ocm.send(Method::GET, &format!("{path}/logs/install"), &[("tail", "2000")], None).await else {
        return;
    };
    for line in log.text("/content").lines().map(str::trim).filter(|line| !line.is_empty()) {
        if shown.insert(line.to_owned()) {
            tracing::info!("  {line}");
        }
    }
}

async fn with_checks(cloud: &Cloud, path: &str, status: &Value, mut error: Error) -> Error {
    let checks = timeout(GLANCE, cloud.ocm.get(&format!("{path}/inflight_checks"), &[])).await;
    let checks = checks.ok().and_then(Result::ok).unwrap_or_default();
    for check in checks.list("/items").iter().filter(|check| check["state"] == "failed") {
        error = error.then(format!(
            "  failed check {}: {}",
            check.text("/name"),
            one_line(&check["details"].to_string(), 1000)
        ));
    }
    let operation =
        Some(status.text("/operation_id")).filter(|id| !id.is_empty()).map(|id| format!(", operation {id}"));
    error.then(format!("For Red Hat support: {path}{}", operation.unwrap_or_default()))
}

//! The cluster properties from which a sweep learns whether a cluster is still wanted: where its run
//! is, whether it is to outlive a failure, and its expiry. This is a stored format.

use super::account::Account;
use super::records::{self, EXPIRES_PROPERTY, OWNER_PROPERTY};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::Span;
use crate::base::retry::{Schedule, retry};
use crate::clients::ocm::{Cluster, Properties};
use crate::lease::{Expiry, Owner, Run, expiry_after};

const RUN_NAME_PROPERTY: &str = "cluster_steps_run_name";
const RUN_NAMESPACE_PROPERTY: &str = "cluster_steps_run_namespace";
const RUN_CLUSTER_PROPERTY: &str = "cluster_steps_run_cluster";
const KEPT_PROPERTY: &str = "cluster_steps_keep_on_failure";

const UPDATE_LIMIT: Span = Span::seconds(30);

/// What to record on a new cluster.
pub(super) fn properties(run: Option<&Run>, ttl: Option<Span>, is_kept: bool) -> Properties {
    let run = run.cloned().unwrap_or_default();
    let expiry = ttl.map(|ttl| expiry_after(ttl).to_string());
    let kept = is_kept.then(|| "true".to_owned());
    let mut properties = Properties::new();
    for (key, value) in [
        (RUN_NAME_PROPERTY, run.name),
        (RUN_NAMESPACE_PROPERTY, run.namespace),
        (RUN_CLUSTER_PROPERTY, run.kubernetes_cluster),
        (EXPIRES_PROPERTY, expiry),
        (KEPT_PROPERTY, kept),
    ] {
        if let Some(value) = value {
            properties.insert(key.into(), value);
        }
    }
    properties
}

/// With all that was recorded about a run.
pub(super) fn owner_of(cluster: &Cluster) -> Owner {
    let recorded = |key| cluster.property(key).map(String::from);
    match records::parse_owner(cluster.property(OWNER_PROPERTY)) {
        Owner::Run(run) => Owner::Run(Run {
            name: recorded(RUN_NAME_PROPERTY),
            namespace: recorded(RUN_NAMESPACE_PROPERTY),
            kubernetes_cluster: recorded(RUN_CLUSTER_PROPERTY),
            ..run
        }),
        other => other,
    }
}

/// Whether it was made or resumed with `--keep-on-failure`.
pub(super) fn is_kept_on_purpose(cluster: &Cluster) -> bool {
    cluster.property(KEPT_PROPERTY) == Some("true")
}

/// Adds to a resumed cluster what its first attempt did not record. The cluster is there and
/// wanted, so a failure is only a warning.
pub(super) async fn record_on_resume(
    account: &Account,
    cluster: &Cluster,
    wanted: Properties,
    cx: &Context,
) -> Result<()> {
    if merged(cluster, &wanted).is_none() {
        return Ok(());
    }
    // OCM replaces all properties at once, so each try starts from what is there by then.
    let update = retry(Schedule::backoff(), async || {
        let current = account.ocm.cluster(&cluster.id, cx).await?;
        match current.and_then(|current| merged(&current, &wanted)) {
            Some(all) => account.ocm.replace_properties(&cluster.id, &all, cx).await,
            None => Ok(()),
        }
    });
    if let Err(error) = cx.with_timeout(UPDATE_LIMIT).run(update).await {
        cx.check_signal()?;
        tracing::warn!(
            "cannot record how long {} is wanted, so a sweep may misjudge it: {error}",
            cluster.name
        );
    }
    Ok(())
}

/// All of the cluster's properties with those that are `wanted`, or `None` if nothing would change.
fn merged(cluster: &Cluster, wanted: &Properties) -> Option<Properties> {
    let recorded = cluster.properties.as_ref()?;
    let mut all = recorded.clone();
    for (key, value) in wanted {
        if key == EXPIRES_PROPERTY
            && let Ok(time) = value.parse()
            && Expiry::AtLeast(time)
                .replacing(records::expiry_of(cluster))
                .is_none()
        {
            continue;
        }
        all.insert(key.clone(), value.clone());
    }
    (all != *recorded).then_some(all)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn cluster(properties: Value) -> Cluster {
        from_value(json!({"id": "1", "name": "kx-1", "properties": properties})).unwrap()
    }

    #[test]
    fn a_resume_adds_to_the_record_and_never_shortens_it() {
        let recorded = cluster(json!({"theirs": "x", EXPIRES_PROPERTY: "2030-01-02T00:00:00Z"}));
        let after = |wanted: Value| merged(&recorded, &from_value(wanted).unwrap());
        assert_eq!(
            after(json!({EXPIRES_PROPERTY: "2030-01-01T00:00:00Z"})),
            None
        );
        let later = "2030-01-03T00:00:00Z";
        assert_eq!(
            json!(after(
                json!({EXPIRES_PROPERTY: later, KEPT_PROPERTY: "true"})
            )),
            json!({"theirs": "x", EXPIRES_PROPERTY: later, KEPT_PROPERTY: "true"})
        );
    }

    #[test]
    fn a_run_reads_back_with_its_place() {
        let recorded = cluster(json!({
            OWNER_PROPERTY: "uid-1",
            RUN_NAME_PROPERTY: "run",
            RUN_NAMESPACE_PROPERTY: "team",
            RUN_CLUSTER_PROPERTY: "mark",
            KEPT_PROPERTY: "true",
        }));
        let run = Run {
            uid: "uid-1".into(),
            name: Some("run".into()),
            namespace: Some("team".into()),
            kubernetes_cluster: Some("mark".into()),
        };
        assert_eq!(owner_of(&recorded), Owner::Run(run));
        assert!(is_kept_on_purpose(&recorded));
        assert!(!is_kept_on_purpose(&cluster(json!({}))));
    }
}

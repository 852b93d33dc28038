//! Recording until when a cluster is wanted, in a property of our own.

use jiff::Timestamp;

use super::account::Account;
use super::records::{self, EXPIRES_PROPERTY};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::retry::{Schedule, retry};
use crate::clients::ocm::{Cluster, Properties};
use crate::lease::Expiry;

/// OCM replaces all properties at once and cannot compare and swap. So we read, merge, write, and read again.
pub(super) async fn set(account: &Account, id: &str, expiry: Expiry, cx: &Context) -> Result<()> {
    let read = async || {
        let cluster = account.ocm.cluster(id, cx).await?;
        cluster.ok_or_else(|| Error::failed("the cluster no longer exists"))
    };
    retry(Schedule::backoff(), async || {
        let Some(properties) = properties_with(&read().await?, expiry)? else {
            return Ok(());
        };
        account.ocm.replace_properties(id, &properties, cx).await?;
        match properties_with(&read().await?, expiry)? {
            None => Ok(()),
            Some(_) => Err(Error::pending("OCM does not show the new expiry yet")),
        }
    })
    .await
}

/// All of the cluster's properties with the new expiry, or `None` if there is nothing to change.
fn properties_with(cluster: &Cluster, expiry: Expiry) -> Result<Option<Properties>> {
    let recorded = records::expiry_of(cluster);
    let wanted = expiry.replacing(recorded).map(in_whole_seconds);
    let Some(time) = wanted.filter(|_| wanted != recorded) else {
        return Ok(None);
    };
    // Every ROSA cluster has some, and writing ours alone would erase them.
    let Some(mut properties) = cluster.properties.clone() else {
        return Err(Error::transient("OCM left out the cluster's properties"));
    };
    properties.insert(EXPIRES_PROPERTY.into(), time.to_string());
    Ok(Some(properties))
}

fn in_whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cluster(properties: Value) -> Cluster {
        serde_json::from_value(json!({"id": "1", "name": "kx-1", "properties": properties}))
            .unwrap()
    }

    fn at(time: &str) -> Timestamp {
        format!("2030-01-01T{time}Z").parse().unwrap()
    }

    #[test]
    fn the_other_properties_are_kept() {
        let before = cluster(json!({"theirs": "x"}));
        let after = properties_with(&before, Expiry::Exactly(at("12:00:00.5"))).unwrap();
        assert_eq!(
            json!(after),
            json!({EXPIRES_PROPERTY: "2030-01-01T12:00:00Z", "theirs": "x"})
        );
        assert!(properties_with(&cluster(Value::Null), Expiry::Exactly(at("12:00:00"))).is_err());
    }

    #[test]
    fn nothing_is_written_when_the_record_will_do() {
        let recorded = cluster(json!({EXPIRES_PROPERTY: "2030-01-01T12:00:00Z"}));
        for (expiry, is_written) in [
            (Expiry::Exactly(at("12:00:00.5")), false),
            (Expiry::AtLeast(at("12:00:00.5")), false),
            (Expiry::AtLeast(at("11:00:00")), false),
            (Expiry::Exactly(at("11:00:00")), true),
        ] {
            let change = properties_with(&recorded, expiry).unwrap();
            assert_eq!(change.is_some(), is_written, "{expiry:?}");
        }
    }
}

//! What carries a cluster's id in AWS, and may outlive it.

use super::Removal;
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::retry::retry;
use crate::clients::aws::{self, Aws, Resource, ResourceKind, Subnet, Tags};
use crate::providers::rosa::records::{DeletionMarker, KUBERNETES_TAG_PREFIX, OPENSHIFT_ID_TAG};

/// A deleted load balancer takes a while to let go of its groups. This is two minutes at the usual poll interval.
const POLLS_WHILE_IN_USE: u32 = 40;

impl Removal<'_> {
    /// Removes the resources of these kinds, then the subnet tags, and last the deletion marker.
    pub(crate) async fn remove_resources(
        &mut self,
        id: &str,
        region: Option<&str>,
        kinds: &[ResourceKind],
        cx: &Context,
    ) {
        let subnet_tags = format!("any subnet tags of cluster {id}");
        let Some(aws) = self.note(&subnet_tags, self.account.aws_in(region)) else {
            return;
        };
        let earlier_leftovers = self.leftovers.len();
        let resources = self.resources_of(&aws, id, kinds, cx).await;
        self.delete_resources(&aws, resources, cx).await;

        let Some(subnets) = self.note(&subnet_tags, aws.subnets(&[], cx).await) else {
            return;
        };
        let key = format!("{KUBERNETES_TAG_PREFIX}{id}");
        let tagged = ids_with_tag(&subnets, &key);
        if !tagged.is_empty() {
            let untagged = aws.untag_subnets(&tagged, &key, cx).await;
            self.note_deletion(format!("subnet tag {key}"), untagged);
        }

        // The marker stays while trying again could help. Kept for a missing right, markers would fill the subnets.
        let mut failures = self.leftovers.iter().skip(earlier_leftovers);
        if failures.all(|failure| failure.kind == Kind::Denied) {
            let key = DeletionMarker::key_for(id);
            let untagged = aws
                .untag_subnets(&ids_with_tag(&subnets, &key), &key, cx)
                .await;
            self.note(format!("subnet tag {key}"), untagged);
        }
    }

    async fn resources_of(
        &mut self,
        aws: &Aws,
        id: &str,
        kinds: &[ResourceKind],
        cx: &Context,
    ) -> Vec<Resource> {
        let owned_key = format!("{KUBERNETES_TAG_PREFIX}{id}");
        let mut resources = Vec::new();
        for &kind in kinds {
            let listed = list_if_allowed(aws, kind, &[&owned_key, OPENSHIFT_ID_TAG], cx).await;
            let listed = self.note(format!("any {kind}s of cluster {id}"), listed);
            resources.extend(listed.unwrap_or_default());
        }
        resources.retain(|resource| belongs_to(id, &resource.tags));
        resources
    }

    async fn delete_resources(&mut self, aws: &Aws, mut waiting: Vec<Resource>, cx: &Context) {
        let limit = self.account.poll_interval.0 * POLLS_WHILE_IN_USE;
        let mut in_use = Vec::new();
        let _ = retry(self.account.polling().for_at_most(limit), async || {
            in_use.clear();
            for resource in std::mem::take(&mut waiting) {
                let what = format!("{} {}", resource.kind, resource.id);
                match aws.delete_resource(&resource, cx).await {
                    Err(error) if aws::is_in_use(&error) => {
                        in_use.push(error.about(what));
                        waiting.push(resource);
                    }
                    outcome => self.note_deletion(what, outcome),
                }
            }
            in_use
                .first()
                .map_or(Ok(()), |error| Err(Error::pending(error)))
        })
        .await;
        self.leftovers.extend(in_use);
    }
}

/// The policy of 0.1.0 allows only load balancers to be listed, so a refusal of another kind is just a warning.
pub(crate) async fn list_if_allowed(
    aws: &Aws,
    kind: ResourceKind,
    tag_keys: &[&str],
    cx: &Context,
) -> Result<Vec<Resource>> {
    match aws.resources(kind, tag_keys, cx).await {
        Err(refusal) if refusal.kind == Kind::Denied && kind != ResourceKind::LoadBalancer => {
            tracing::warn!(
                "not looking for {kind}s, which takes the right {}",
                kind.listing_right()
            );
            tracing::debug!("{refusal}");
            Ok(Vec::new())
        }
        outcome => outcome,
    }
}

/// By id alone, since names are reused. What is tagged `shared` rather than `owned` was only lent to the cluster.
fn belongs_to(cluster_id: &str, tags: &Tags) -> bool {
    match tags.get(&format!("{KUBERNETES_TAG_PREFIX}{cluster_id}")) {
        Some(relation) if relation == "owned" => true,
        _ => tags
            .get(OPENSHIFT_ID_TAG)
            .is_some_and(|id| id == cluster_id),
    }
}

fn ids_with_tag<'a>(subnets: &'a [Subnet], key: &str) -> Vec<&'a str> {
    subnets
        .iter()
        .filter(|subnet| subnet.tags.contains_key(key))
        .map(|subnet| subnet.id.as_str())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_id_ties_a_resource_to_a_cluster() {
        for (key, value, expected) in [
            ("kubernetes.io/cluster/2m1", "owned", true),
            ("api.openshift.com/id", "2m1", true),
            ("kubernetes.io/cluster/2m1", "shared", false),
            ("kubernetes.io/cluster/2m10", "owned", false),
            ("api.openshift.com/id", "2m10", false),
            ("api.openshift.com/name", "2m1", false),
        ] {
            let tags = Tags::from([(key.into(), value.into())]);
            assert_eq!(belongs_to("2m1", &tags), expected, "{key}={value}");
        }
    }
}

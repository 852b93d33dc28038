//! Which kinds of object are gathered, and the file of each.

use crate::base::input::Name;
use crate::clients::k8s::Resource;

/// An API group, and what is wanted of it.
pub(super) struct Group {
    pub(super) name: &'static str,
    /// `None` stands for every kind in the group.
    plurals: Option<&'static [&'static str]>,
}

const fn all_of(name: &'static str) -> Group {
    Group {
        name,
        plurals: None,
    }
}

const fn some_of(name: &'static str, plurals: &'static [&'static str]) -> Group {
    Group {
        name,
        plurals: Some(plurals),
    }
}

const CORE: &str = "";

/// The most useful come first. Secrets and OAuth tokens are in none of them.
pub(super) const WANTED: &[Group] = &[
    some_of(
        "config.openshift.io",
        &["clusteroperators", "clusterversions"],
    ),
    some_of(
        CORE,
        &[
            "nodes",
            "pods",
            "events",
            "namespaces",
            "services",
            "endpoints",
            "persistentvolumes",
            "persistentvolumeclaims",
            "configmaps",
        ],
    ),
    some_of(
        "apps",
        &["deployments", "daemonsets", "statefulsets", "replicasets"],
    ),
    some_of("batch", &["jobs", "cronjobs"]),
    some_of("route.openshift.io", &["routes"]),
    all_of("operators.coreos.com"),
    all_of("tekton.dev"),
    all_of("operator.tekton.dev"),
    all_of("triggers.tekton.dev"),
    all_of("pipelinesascode.tekton.dev"),
    some_of("apiregistration.k8s.io", &["apiservices"]),
    some_of("certificates.k8s.io", &["certificatesigningrequests"]),
    some_of(
        "rbac.authorization.k8s.io",
        &["roles", "rolebindings", "clusterrolebindings"],
    ),
    all_of("machine.openshift.io"),
    some_of("machineconfiguration.openshift.io", &["machineconfigpools"]),
    some_of(
        "argoproj.io",
        &["applications", "applicationsets", "appprojects", "argocds"],
    ),
    some_of(
        "appstudio.redhat.com",
        &[
            "applications",
            "components",
            "snapshots",
            "releases",
            "integrationtestscenarios",
        ],
    ),
    some_of("storage.k8s.io", &["storageclasses"]),
];

impl Group {
    /// Whether an API version, such as `apps/v1`, belongs to this group.
    pub(super) fn has_version(&self, api_version: &str) -> bool {
        match api_version.split_once('/') {
            Some((group, _)) => group == self.name,
            None => self.name == CORE,
        }
    }

    /// What is wanted out of the kinds that the cluster serves in this group.
    pub(super) fn select(&self, mut served: Vec<Resource>) -> Vec<Resource> {
        let Some(plurals) = self.plurals else {
            // The plural becomes a file's name, so it must not be a path.
            served.retain(|resource| resource.plural.parse::<Name>().is_ok());
            return served;
        };
        let find = |plural: &&str| served.iter().find(|resource| resource.plural == *plural);
        plurals.iter().filter_map(find).cloned().collect()
    }
}

/// The kinds that everyone knows go by their short names.
pub(super) fn file_name(resource: &Resource) -> String {
    match resource.group() {
        CORE | "apps" | "batch" | "config.openshift.io" => format!("{}.json", resource.plural),
        group => format!("{}.{group}.json", resource.plural),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(api_version: &str, served: &[&str]) -> Vec<String> {
        let group = WANTED.iter().find(|group| group.has_version(api_version));
        let resource = |plural: &&str| Resource::new(api_version, "Kind", plural, true);
        let selected = group.unwrap().select(served.iter().map(resource).collect());
        selected.iter().map(file_name).collect()
    }

    #[test]
    fn secrets_are_never_selected_and_the_most_useful_kind_comes_first() {
        assert_eq!(
            files("v1", &["configmaps", "secrets", "pods"]),
            ["pods.json", "configmaps.json"]
        );
    }

    #[test]
    fn a_server_cannot_choose_a_path_outside_the_folder() {
        assert_eq!(
            files("tekton.dev/v1", &["../../tasks", "tasks"]),
            ["tasks.tekton.dev.json"]
        );
    }
}

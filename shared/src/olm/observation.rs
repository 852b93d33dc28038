//! Everything that the watches show at one moment, and how its objects belong together.

use std::rc::Rc;

use super::goal::{CatalogName, Operator};
use super::objects::{
    CatalogSource, Csv, InstallPlan, Job, Object, OperatorGroup, PlanPhase, Subscription,
};
use super::pod::Pod;

#[derive(Default)]
pub(super) struct Observation {
    pub(super) catalogs: Vec<Rc<CatalogSource>>,
    pub(super) groups: Vec<Rc<OperatorGroup>>,
    pub(super) subscriptions: Vec<Rc<Subscription>>,
    pub(super) jobs: Vec<Rc<Job>>,
    pub(super) plans: Vec<Rc<InstallPlan>>,
    pub(super) csvs: Vec<Rc<Csv>>,
    pub(super) pods: Vec<Rc<Pod>>,
}

pub(super) fn inside<'a, T: Object>(objects: &'a [Rc<T>], namespace: &str) -> Vec<&'a T> {
    let objects = objects.iter().map(Rc::as_ref);
    objects.filter(|object| object.is_in(namespace)).collect()
}

fn named<'a, T: Object>(objects: &'a [Rc<T>], namespace: &str, name: &str) -> Option<&'a T> {
    let mut objects = inside(objects, namespace).into_iter();
    objects.find(|object| object.name() == name)
}

impl Observation {
    pub(super) fn catalog(&self, catalog: &CatalogName) -> Option<&CatalogSource> {
        named(&self.catalogs, &catalog.namespace, &catalog.name)
    }

    pub(super) fn is_ready(&self, catalog: &CatalogName) -> bool {
        self.catalog(catalog).is_some_and(CatalogSource::is_ready)
    }

    /// Newest first.
    fn live_pods(&self, namespace: &str, is_wanted: impl Fn(&Pod) -> bool) -> Vec<&Pod> {
        let mut pods = inside(&self.pods, namespace);
        pods.retain(|pod| pod.is_live() && is_wanted(pod));
        pods.sort_by_key(|pod| std::cmp::Reverse(pod.metadata.creation_timestamp));
        pods
    }

    pub(super) fn catalog_pods(&self, catalog: &CatalogName) -> Vec<&Pod> {
        self.live_pods(&catalog.namespace, |pod| pod.serves_catalog(&catalog.name))
    }

    /// OLM unpacks bundles beside their catalog, for every Subscription that uses it.
    pub(super) fn unpack_pods(&self, catalog: &CatalogName) -> Vec<&Pod> {
        self.live_pods(&catalog.namespace, Pod::unpacks_bundle)
    }

    /// The pods of a Deployment's latest revision, so that an upgrade is not blamed for the version before it.
    pub(super) fn deployment_pods(&self, namespace: &str, deployment: &str) -> Vec<&Pod> {
        let mut pods = self.live_pods(namespace, |pod| pod.belongs_to(deployment));
        let latest = pods.first().and_then(|pod| pod.revision());
        pods.retain(|pod| pod.revision() == latest);
        pods
    }

    pub(super) fn subscription(&self, operator: &Operator) -> Option<&Subscription> {
        let mut subscriptions = inside(&self.subscriptions, &operator.namespace).into_iter();
        subscriptions.find(|subscription| subscription.spec.package == operator.package)
    }

    /// Whether the Subscription has arrived at the wanted CSV, working or not.
    pub(super) fn is_installed(&self, operator: &Operator) -> bool {
        let installed = self
            .subscription(operator)
            .and_then(Subscription::installed_csv);
        installed == Some(&operator.csv) && self.csv(operator, &operator.csv).is_some()
    }

    /// The plan that the Subscription points to, which may be for a version before or after the wanted one.
    pub(super) fn latest_plan(&self, operator: &Operator) -> Option<&InstallPlan> {
        let name = self.subscription(operator)?.plan_name()?;
        named(&self.plans, &operator.namespace, name)
    }

    /// The plan that installs the wanted CSV.
    pub(super) fn plan(&self, operator: &Operator) -> Option<&InstallPlan> {
        let latest = self.latest_plan(operator);
        if latest.is_some_and(|plan| plan.installs(&operator.csv)) {
            return latest;
        }
        self.csv(operator, &operator.csv)?;
        let mut plans = inside(&self.plans, &operator.namespace);
        plans.retain(|plan| plan.spec.approved && plan.installs(&operator.csv));
        plans
            .into_iter()
            .max_by_key(|plan| plan.metadata().creation_timestamp)
    }

    pub(super) fn csv(&self, operator: &Operator, name: &str) -> Option<&Csv> {
        named(&self.csvs, &operator.namespace, name)
    }

    /// The wanted CSV and its dependencies, less those that have been replaced since their plan was completed.
    pub(super) fn needed_csvs<'a>(&'a self, operator: &'a Operator) -> Vec<&'a str> {
        let mut names = vec![operator.csv.as_str()];
        let Some(plan) = self.plan(operator) else {
            return names;
        };
        for name in &plan.spec.csvs {
            let is_replaced =
                plan.phase() == PlanPhase::Complete && self.csv(operator, name).is_none();
            if *name != operator.csv && !is_replaced {
                names.push(name);
            }
        }
        names
    }

    /// Those of [`Self::needed_csvs`] that exist.
    pub(super) fn present_csvs<'a>(&'a self, operator: &'a Operator) -> Vec<&'a Csv> {
        let names = self.needed_csvs(operator).into_iter();
        names.filter_map(|name| self.csv(operator, name)).collect()
    }

    pub(super) fn operator_pods<'a>(&'a self, operator: &'a Operator) -> Vec<&'a Pod> {
        let csvs = self.present_csvs(operator).into_iter();
        csvs.flat_map(Csv::deployments)
            .flat_map(|deployment| self.deployment_pods(&operator.namespace, deployment))
            .collect()
    }
}

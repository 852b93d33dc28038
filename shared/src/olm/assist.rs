//! The small changes that move an install along. Which of them are due is a function of what was observed and when.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::goal::{Goal, Operator, Server};
use super::objects::{Csv, Object, PlanPhase};
use super::observation::Observation;
use super::pod::Pod;

pub(super) const GRPC_PORT: u16 = 50051;
pub(super) const NUDGE_ANNOTATION: &str = "cluster-steps/nudge";

/// How long after a pod is ready its Service surely leads to it.
const SERVICE_DELAY: Duration = Duration::from_secs(1);
/// How long a working connection is left alone so that OLM is not disturbed.
const LONGEST_SHORTCUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Sets our catalog's address, which makes OLM dial at once. `None` leaves it to the catalog's Service.
    Dial(Option<String>),
    /// Has the cluster's opm serve the files in this folder of our catalog's image.
    Extract {
        folder: String,
    },
    /// Changes an annotation, which makes OLM look at the Subscription now rather than at its next poll.
    Nudge {
        subscription: String,
        mark: String,
    },
    Approve {
        plan: String,
    },
}

#[derive(Default)]
pub(super) struct Assistant {
    catalog_pod_ready_since: Option<Duration>,
}

impl Assistant {
    pub(super) fn actions(
        &mut self,
        goal: &Goal,
        seen: &Observation,
        now: Duration,
    ) -> Vec<Action> {
        let mut actions = Vec::new();
        actions.extend(extract(goal, seen));
        actions.extend(self.dial(goal, seen, now));
        if let Some(operator) = &goal.operator
            && !seen.is_installed(operator)
        {
            actions.extend(approve(operator, seen));
            actions.extend(nudge(operator, seen));
        }
        actions
    }

    /// A catalog's pod listens long before its probe lets the Service lead to it, and OLM redials ever more rarely.
    /// So OLM is given the pod's own address until the CSV has succeeded, or for [`LONGEST_SHORTCUT`].
    fn dial(&mut self, goal: &Goal, seen: &Observation, now: Duration) -> Option<Action> {
        if goal.server == Server::Existing {
            return None;
        }
        let lasting_address = goal.server.lasting_address();
        let catalog = seen.catalog(&goal.catalog)?;
        // An earlier change would conflict with OLM's write of the status. OLM would start over with a new pod,
        // whose address would be our next change, without end.
        if !catalog.is_set_up() {
            return None;
        }
        let pods = seen.catalog_pods(&goal.catalog);
        let ready_for = if pods.iter().any(|pod| pod.is_ready()) {
            now - *self.catalog_pod_ready_since.get_or_insert(now)
        } else {
            self.catalog_pod_ready_since = None;
            Duration::ZERO
        };
        if catalog.is_ready() && catalog.spec.address == lasting_address {
            return None;
        }

        let service_works = ready_for >= SERVICE_DELAY;
        // Each change of address drops OLM's connection, and spends some of the five requests a second that OLM allows
        // itself for all installs together.
        let operator = goal.operator.as_ref();
        let csv = operator.and_then(|operator| seen.csv(operator, &operator.csv));
        let is_olm_done = csv.is_some_and(Csv::has_succeeded);
        let needs_connection = catalog.is_ready() && !is_olm_done && ready_for < LONGEST_SHORTCUT;
        let address = if service_works && !needs_connection {
            lasting_address
        } else {
            pod_address(&pods).or(lasting_address)
        };
        (address != catalog.spec.address).then_some(Action::Dial(address))
    }
}

/// The address of the first of these pods that runs.
fn pod_address(pods: &[&Pod]) -> Option<String> {
    let ip: IpAddr = pods.iter().find_map(|pod| pod.running_ip()?.parse().ok())?;
    Some(SocketAddr::new(ip, GRPC_PORT).to_string())
}

fn extract(goal: &Goal, seen: &Observation) -> Option<Action> {
    let Server::Image { folder } = &goal.server else {
        return None;
    };
    let pods = seen.catalog_pods(&goal.catalog);
    let folder = folder.clone();
    pods.first()?
        .lacks_opm()
        .then_some(Action::Extract { folder })
}

/// Only plans up to the wanted version: OLM offers the next one as soon as this one is in.
fn approve(operator: &Operator, seen: &Observation) -> Option<Action> {
    let plan = seen.latest_plan(operator)?;
    let next = seen.subscription(operator)?.current_csv()?;
    let goes_too_far = operator.newer_csvs.iter().any(|csv| plan.installs(csv));
    let is_due = plan.phase() == PlanPhase::RequiresApproval
        && !plan.spec.approved
        && plan.installs(next)
        && !goes_too_far
        && seen.csv(operator, &operator.csv).is_none();
    is_due.then(|| Action::Approve {
        plan: plan.name().into(),
    })
}

/// OLM polls unpack Jobs only every five seconds, and does not notice at all that a broken catalog has gone.
fn nudge(operator: &Operator, seen: &Observation) -> Option<Action> {
    let subscription = seen.subscription(operator)?;
    let finished_jobs = Vec::from_iter(seen.jobs.iter().filter(|job| job.is_complete()));
    let may_be_unpacked = subscription.is_unpacking() && !finished_jobs.is_empty();
    let is_waiting = may_be_unpacked || subscription.resolution_failure().is_some();
    if !is_waiting || seen.plan(operator).is_some() {
        return None;
    }
    let mut news = DefaultHasher::new();
    for job in finished_jobs {
        job.metadata().uid.hash(&mut news);
    }
    for catalog in &seen.catalogs {
        (&catalog.metadata.uid, catalog.is_ready()).hash(&mut news);
    }
    let mark = format!("{:x}", news.finish());
    let is_new = subscription.metadata.annotation(NUDGE_ANNOTATION) != Some(&mark);
    is_new.then(|| Action::Nudge {
        subscription: subscription.name().into(),
        mark,
    })
}

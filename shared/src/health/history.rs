//! The stability window, as a pure function of what was seen and when.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Check;

pub(super) struct Entry {
    pub(super) check: Check,
    /// When the check last began to pass or to fail, from the start of the wait.
    pub(super) since: Duration,
}

#[derive(Default)]
pub(super) struct History {
    pub(super) entries: BTreeMap<String, Entry>,
    stable_since: Option<Duration>,
}

impl History {
    /// Takes the whole state of the cluster, and returns the checks that changed.
    pub(super) fn observe(&mut self, now: Duration, checks: Vec<Check>) -> Vec<Check> {
        let mut before = std::mem::take(&mut self.entries);
        let mut changed = Vec::new();
        let mut unbroken = true;
        for check in checks {
            let earlier = before.remove(&check.name);
            if earlier.as_ref().is_none_or(|earlier| earlier.check != check) {
                changed.push(check.clone());
            }
            let since = earlier.filter(|earlier| earlier.check.passes == check.passes).map(|earlier| earlier.since);
            unbroken &= since.is_some();
            self.entries.insert(check.name.clone(), Entry { check, since: since.unwrap_or(now) });
        }
        // An operator that vanishes is a change like any other.
        unbroken &= before.is_empty();
        let vanished = before.into_values().map(|entry| entry.check).filter(|check| check.is_operator);
        changed.extend(vanished.map(|check| Check { state: "gone".into(), message: String::new(), ..check }));
        let all_pass = !self.entries.is_empty() && self.failing().next().is_none();
        self.stable_since = all_pass.then(|| self.stable_since.filter(|_| unbroken).unwrap_or(now));
        changed
    }

    /// We cannot see the cluster, so nothing counts until the next observation.
    pub(super) fn lose_sight(&mut self) {
        self.stable_since = None;
    }

    /// When the cluster will have been stable for `window`, if nothing changes.
    pub(super) fn due(&self, window: Duration) -> Option<Duration> {
        self.stable_since.map(|since| since + window)
    }

    pub(super) fn failing(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().filter(|entry| !entry.check.passes)
    }

    /// Like "17/21 ready, waiting for dns, ingress".
    pub(super) fn summary(&self) -> String {
        let operators = || self.entries.values().filter(|entry| entry.check.is_operator);
        let count = format!("{}/{} ready", operators().filter(|entry| entry.check.passes).count(), operators().count());
        let waiting: Vec<&str> = self.failing().map(|entry| entry.check.name.as_str()).collect();
        match waiting.split_at_checked(6) {
            _ if waiting.is_empty() => count,
            Some((first, more @ [_, ..])) => {
                format!("{count}, waiting for {} and {} more", first.join(", "), more.len())
            }
            _ => format!("{count}, waiting for {}", waiting.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use rand::prelude::*;
    use serde_json::json;
    use tokio::time::{Instant, sleep_until};

    use super::super::Requirement;
    use super::super::rule::Policy;
    use super::*;
    use crate::k8s::Snapshot;

    /// An operator's Available, Progressing and Degraded by their first letters; "" is no status at all.
    type Cluster = BTreeMap<&'static str, &'static str>;
    /// `None` is a lost connection.
    type Story = Vec<(Duration, Option<Cluster>)>;

    fn story(random: &mut StdRng) -> Story {
        let (mut now, mut cluster) = (Duration::ZERO, Cluster::new());
        let mut next = |random: &mut StdRng| {
            let longest = *[2, 500, 20_000, 50_000].choose(random).unwrap();
            now += Duration::from_millis(random.random_range(1..longest));
            let name = *["dns", "ingress", "monitoring"].choose(random).unwrap();
            match random.random_range(0..20) {
                0 | 1 => return (now, None),
                2 => _ = cluster.remove(name),
                3..9 => {
                    cluster.insert(name, ["", "FFF", "TTF", "TFT", "UFF", "TUF", "TFU"].choose(random).unwrap());
                }
                _ => _ = cluster.insert(name, "TFF"),
            }
            (now, Some(cluster.clone()))
        };
        (0..random.random_range(1..25)).map(|_| next(random)).collect()
    }

    fn snapshot(cluster: &Cluster) -> Snapshot {
        let operator = |(name, letters): (&&str, &&str)| {
            let conditions = ["Available", "Progressing", "Degraded"].iter().zip(letters.chars()).map(|(kind, letter)| {
                json!({"type": kind, "status": match letter { 'T' => "True", 'F' => "False", _ => "Unknown" }})
            });
            let conditions: Vec<_> = conditions.collect();
            (name.to_string(), Rc::new(json!({"metadata": {"name": name}, "status": {"conditions": conditions}})))
        };
        cluster.iter().map(operator).collect()
    }

    /// The rule said another way: the first event after which, for a whole window, the same operators are seen well.
    fn expected(story: &Story, window: Duration, policy: &Policy) -> Option<Duration> {
        let well = |seen: &Option<Cluster>| {
            let counted: Vec<_> =
                seen.as_ref()?.iter().filter(|(name, _)| !policy.ignore.contains(&name.to_string())).collect();
            let is_well = |letters: &str| {
                letters == "TFF" || (policy.require == Requirement::Available && letters.starts_with('T'))
            };
            (!counted.is_empty() && counted.iter().all(|(_, letters)| is_well(letters)))
                .then(|| counted.iter().map(|(name, _)| **name).collect::<Vec<_>>())
        };
        story.iter().find_map(|(start, first)| {
            let mut inside = story.iter().filter(|(at, _)| (*start..=*start + window).contains(at));
            (well(first).is_some() && inside.all(|(_, seen)| well(seen) == well(first))).then_some(*start + window)
        })
    }

    #[tokio::test(start_paused = true)]
    async fn the_wait_ends_exactly_when_the_first_unbroken_window_does() {
        let mut endings = [0, 0];
        for seed in 0..2000 {
            let mut random = StdRng::seed_from_u64(seed);
            let story = story(&mut random);
            let window = Duration::from_secs(*[0, 1, 30].choose(&mut random).unwrap());
            let policy = Policy {
                ignore: random.random_bool(0.3).then(|| "monitoring".to_owned()).into_iter().collect(),
                require: *[Requirement::Healthy, Requirement::Available].choose(&mut random).unwrap(),
                ..Policy::default()
            };

            let (started, mut history) = (Instant::now(), History::default());
            for (at, seen) in &story {
                if history.due(window).is_some_and(|due| due < *at) {
                    break;
                }
                sleep_until(started + *at).await;
                match seen {
                    Some(seen) => drop(history.observe(
                        started.elapsed(),
                        policy.assess(&snapshot(seen), &Snapshot::new(), &Snapshot::new()),
                    )),
                    None => history.lose_sight(),
                }
            }
            assert_eq!(history.due(window), expected(&story, window, &policy), "seed {seed}: {story:?}");
            endings[usize::from(history.due(window).is_some())] += 1;
        }
        assert!(endings.iter().all(|&count| count > 100), "both endings must be common: {endings:?}");
    }
}

//! A channel's upgrade graph, and the rules that opm holds it to.

use std::collections::{HashMap, HashSet};

use super::model::Entry;
use crate::base::error::{Error, Result};
use crate::base::input::listed;

/// The one entry that no other replaces or skips. Versions play no part.
pub(super) fn head(entries: &[Entry]) -> Result<&Entry> {
    let mut by_name = HashMap::new();
    for entry in entries {
        if by_name.insert(&*entry.name, entry).is_some() {
            return Err(Error::input(format!("it lists {} twice", entry.name)));
        }
    }
    let skipped: HashSet<&str> = entries
        .iter()
        .flat_map(|entry| &entry.skips)
        .map(|name| &**name)
        .collect();
    let replaced: HashSet<&str> = entries
        .iter()
        .filter_map(|entry| entry.replaces.as_deref())
        .collect();
    let is_head =
        |entry: &&Entry| !skipped.contains(&*entry.name) && !replaced.contains(&*entry.name);
    let heads: Vec<&Entry> = entries.iter().filter(is_head).collect();
    let head = match heads[..] {
        [head] => head,
        [] if entries.is_empty() => return Err(Error::input("it has no entries")),
        [] => {
            return Err(Error::input(
                "it has no head: every entry is replaced or skipped",
            ));
        }
        _ => {
            return Err(Error::input(format!(
                "it has {} heads, {}; all but one must be named in another entry's replaces or skips",
                heads.len(),
                listed(heads.iter().map(|entry| &*entry.name))
            )));
        }
    };

    // Entries leave `by_name` as the chain of `replaces` reaches them.
    let mut reached = HashSet::new();
    let mut next = Some(&*head.name);
    while let Some(name) = next.filter(|name| !skipped.contains(name)) {
        if !reached.insert(name) {
            return Err(Error::input(format!(
                "its chain of replaces comes back to {name}"
            )));
        }
        next = by_name
            .remove(name)
            .and_then(|entry| entry.replaces.as_deref());
    }
    by_name.retain(|name, _| !skipped.contains(name));
    if !by_name.is_empty() {
        return Err(Error::input(format!(
            "no upgrade leads to its head {} from {}",
            head.name,
            listed(by_name.into_keys())
        )));
    }
    Ok(head)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is `NAME:REPLACES:SKIPS`.
    fn head_of(words: &str) -> String {
        let entry = |word: &str| {
            let mut parts = word.split(':').map(Box::<str>::from);
            Entry {
                name: parts.next().unwrap(),
                replaces: parts.next().filter(|name| !name.is_empty()),
                skips: parts.collect(),
            }
        };
        let entries: Vec<Entry> = words.split_whitespace().map(entry).collect();
        match head(&entries) {
            Ok(head) => head.name.to_string(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_head_is_found_by_the_graph_alone() {
        assert_eq!(head_of("v1:v9 v9:pruned"), "v1");
        assert_eq!(head_of("v1 v2 v3:v1:v2"), "v3");
    }

    #[test]
    fn a_graph_that_opm_refuses_is_refused() {
        for (words, fault) in [
            ("", "no entries"),
            ("a b", "2 heads, a, b"),
            ("a:b b:a", "no head"),
            ("a:b b:c c:b", "comes back to b"),
            ("a b:a c:b:b", "to its head c from a"),
            ("a a", "lists a twice"),
        ] {
            assert!(head_of(words).contains(fault), "{}", head_of(words));
        }
    }
}

//! What a person sees: lines in a CI log, a table on a terminal, and the closing timeline.

use std::time::Duration;

use console::style;

use super::Check;
use super::history::{Entry, History};
use crate::input::{self, Span};
use crate::output::{log, one_line};

/// Enough to know a message by. A timeout prints it whole.
const MESSAGE_WIDTH: usize = 90;
const NAME_WIDTH: usize = 24;
const BAR_WIDTH: usize = 26;

pub(super) fn show(history: &History, changed: &[Check], now: Duration, is_first: bool, window: Span) {
    let is_settling = history.failing().next().is_none();
    let status =
        if is_settling { format!("{}, must stay so for {window}", history.summary()) } else { history.summary() };
    if log::is_live() {
        log::set_table(table(history));
    } else {
        let at = Span::rounded(now);
        for check in changed.iter().filter(|check| !(is_first && check.state == "healthy")) {
            tracing::info!("[{at}] {}: {}", check.name, described(check, MESSAGE_WIDTH));
        }
        if is_first || (is_settling && !changed.is_empty()) {
            tracing::info!("[{at}] {status}");
        }
    }
    log::set_status(&status);
}

fn described(check: &Check, width: usize) -> String {
    if check.message.is_empty() {
        check.state.clone()
    } else {
        format!("{} - {}", check.state, one_line(&check.message, width))
    }
}

/// What is failing comes first, since a short window cuts the end off.
fn table(history: &History) -> Vec<String> {
    let mut entries: Vec<&Entry> = history.entries.values().collect();
    entries.sort_by_key(|entry| entry.check.passes);
    let is_coloured = input::variable("NO_COLOR").is_none();
    let row = |Entry { check, since }: &Entry| {
        let mark = if check.passes { style("✔").green() } else { style("✘").red() }.force_styling(is_coloured);
        let name = shortened(&check.name);
        format!("{mark} {name:NAME_WIDTH$} {:>6}  {}", Span::rounded(*since), described(check, 300))
    };
    [format!("  {:NAME_WIDTH$} {:>6}  STATE", "OPERATOR", "SINCE")]
        .into_iter()
        .chain(entries.into_iter().map(row))
        .collect()
}

/// Long operator names differ at their ends.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let tail = NAME_WIDTH / 2 + 1;
    if letters.len() <= NAME_WIDTH {
        return name.to_owned();
    }
    letters[..NAME_WIDTH - tail - 1].iter().chain(&['…']).chain(&letters[letters.len() - tail..]).collect()
}

/// When each check began to pass, slowest last.
pub(super) fn timeline(history: &History, elapsed: Duration) -> String {
    let first_look = history.entries.values().map(|entry| entry.since).min().unwrap_or_default();
    let end = |entry: &Entry| if entry.check.passes { entry.since } else { elapsed };
    let (prompt, mut slow): (Vec<&Entry>, Vec<&Entry>) =
        history.entries.values().partition(|entry| entry.check.passes && entry.since == first_look);
    slow.sort_by_key(|entry| end(entry));
    let longest = slow.last().map_or(elapsed, |entry| end(entry));
    let width = slow.iter().map(|entry| entry.check.name.len()).max().unwrap_or_default();
    let mut text = format!("Timeline: {} healthy at the first look", prompt.len());
    for entry in slow {
        let length = (end(entry).div_duration_f64(longest) * BAR_WIDTH as f64).ceil() as usize;
        let tenths = Span(Duration::from_millis(entry.since.as_millis() as u64 / 100 * 100));
        let shown = if longest.as_secs() < 60 { tenths } else { Span::rounded(entry.since) };
        let (fill, label) = if entry.check.passes { ("█", shown.to_string()) } else { ("░", "not yet".into()) };
        text += &format!("\n  {:width$} {:BAR_WIDTH$} {label}", entry.check.name, fill.repeat(length.min(BAR_WIDTH)));
    }
    text
}

/// Each failing check, for how long, and its whole message.
pub(super) fn failures(history: &History, elapsed: Duration) -> Vec<String> {
    let failure = |Entry { check, since }: &Entry| {
        let lines = check.message.lines().map(|line| format!("\n      {line}"));
        format!(
            "  {}: {} for {}{}",
            check.name,
            check.state,
            Span::rounded(elapsed.saturating_sub(*since)),
            lines.collect::<String>()
        )
    };
    history.failing().map(failure).collect()
}

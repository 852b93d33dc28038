//! Reading figures off the machine, and printing them.

use std::fs::read_to_string;
use std::time::Duration;

fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).ok()?;
    Some(
        text.lines()
            .find(|line| line.starts_with(name))?
            .split_once(':')?
            .1
            .trim()
            .into(),
    )
}

/// A field of a file in /proc, in MiB. `None` once the process is gone.
pub fn memory(file: &str, name: &str) -> Option<f64> {
    Some(
        field(&format!("/proc/{file}"), name)?
            .trim_end_matches(" kB")
            .parse::<f64>()
            .ok()?
            / 1024.0,
    )
}

pub fn children(pid: u32) -> Vec<String> {
    read_to_string(format!("/proc/{pid}/task/{pid}/children"))
        .unwrap()
        .split_whitespace()
        .map(String::from)
        .collect()
}

pub fn machine() -> String {
    let model = field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let (cores, gib) = (
        std::thread::available_parallelism().unwrap(),
        memory("meminfo", "MemTotal").unwrap() / 1024.0,
    );
    format!("{cores} cores of {model}, {gib:.0} GiB")
}

pub fn ms(span: Duration) -> f64 {
    span.as_secs_f64() * 1000.0
}

/// By nearest rank.
pub fn percentile(values: &[f64], percent: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

/// The medians of two contestants, 0 and 1, who take turns so that both meet the same noise.
pub fn duel(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> [f64; 2] {
    let all: Vec<[f64; 2]> = (0..rounds).map(|_| [0, 1].map(&mut measure)).collect();
    [0, 1].map(|side| percentile(&all.iter().map(|pair| pair[side]).collect::<Vec<_>>(), 50))
}

pub fn row(measure: &str, ours: &str, beside: &str, target: &str, is_met: bool) {
    println!(
        "| {measure} | {ours} | {beside} | {target} | {} |",
        if is_met { "met" } else { "**missed**" }
    );
}

/// A row whose target is a ratio to `kubectl wait`.
pub fn against_kubectl(measure: &str, [ours, theirs]: [f64; 2], unit: &str, most: f64) {
    let ratio = ours / theirs;
    let (ours, theirs) = (
        format!("{ours:.1} {unit} ({ratio:.2}×)"),
        format!("`kubectl wait` {theirs:.1} {unit}"),
    );
    row(
        measure,
        &ours,
        &theirs,
        &format!("at most {most:.2}×"),
        ratio <= most,
    );
}

//! Cluster names.

use crate::error::Result;
use crate::output::results::Results;

const RESULT: &str = "clusterName";

/// The options of `cluster-name`.
#[derive(clap::Args)]
pub struct NameOptions {
    #[command(flatten)]
    results: Results,
}

/// Makes up a name: `kx-` and ten hex digits.
pub fn fresh_name(options: &NameOptions) -> Result<String> {
    let name = format!("kx-{:010x}", rand::random_range(0..1_u64 << 40));
    options.results.prepare(&[RESULT])?;
    options.results.set(RESULT, &name).map(|()| name)
}

pub(super) fn parse(name: &str) -> std::result::Result<String, &'static str> {
    let is_valid = name.len() <= 54
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    is_valid
        .then(|| name.into())
        .ok_or("use up to 54 of a-z, 0-9 and '-', starting with a letter and not ending in '-', as in kx-1")
}

pub(super) fn parse_domain_prefix(prefix: &str) -> std::result::Result<String, &'static str> {
    if prefix.len() > 15 { Err("use at most 15 characters") } else { parse(prefix) }
}

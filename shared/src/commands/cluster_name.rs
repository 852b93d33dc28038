//! `cluster-name`: makes up a name for a ROSA cluster.

use super::results::Results;
use crate::base::error::Result;
use crate::providers::rosa::name;

const CLUSTER_NAME: &str = "clusterName";

/// The options of `cluster-name`.
#[derive(clap::Args)]
pub struct NameOptions {
    #[command(flatten)]
    results: Results,
}

/// Makes up a name: `kx-` and ten hex digits.
pub fn fresh_name(options: &NameOptions) -> Result<String> {
    let name = name::generate();
    options.results.prepare(&[CLUSTER_NAME])?;
    options.results.set(CLUSTER_NAME, &name)?;
    Ok(name)
}

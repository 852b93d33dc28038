//! One file for each command: flags in, a typed request out, results and stdout written.
//!
//! This is the only layer that knows clap or Tekton's results.

pub(crate) mod add_pull_secret;
pub(crate) mod cli;
pub(crate) mod cluster_name;
pub(crate) mod copy_secrets;
pub(crate) mod create_claim;
pub(crate) mod export_secret;
pub(crate) mod flags;
pub(crate) mod gather_cluster;
pub(crate) mod inspect_catalog;
pub(crate) mod install_operator;
pub(crate) mod push_artifacts;
pub(crate) mod release_claim;
pub(crate) mod render_claim;
pub(crate) mod results;
pub(crate) mod rosa_create;
pub(crate) mod rosa_delete;
pub(crate) mod rosa_sweep;
pub(crate) mod terminal;
pub(crate) mod wait_operators;
pub(crate) mod wait_ready;

//! The core of cluster-steps. Each binary parses one options struct from here and makes one call with it.
//!
//! The code is in private layers, each of which uses only those below it; see `docs/architecture.md`. The public
//! modules only give the commands their released paths.

#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod base;
mod catalog;
mod clients;
mod cluster;
mod commands;
mod lease;
mod olm;
mod providers;
mod publish;

pub use base::error::{Error, Result};
pub use base::output::print;
pub use commands::cli::run;

/// Clusters from a TestPlatformCluster claim, and claims of other kinds.
pub mod claim {
    pub use crate::commands::create_claim::{CreateOptions, create};
    pub use crate::commands::export_secret::{ExportOptions, export_secret};
    pub use crate::commands::release_claim::{ReleaseOptions, release};
    pub use crate::commands::render_claim::{RenderOptions, render};
    pub use crate::commands::wait_ready::{ReadyOptions, wait_ready};
}

/// Clusters from ROSA with hosted control planes.
pub mod rosa {
    pub use crate::commands::cluster_name::{NameOptions, fresh_name};
    pub use crate::commands::rosa_create::{CreateOptions, create};
    pub use crate::commands::rosa_delete::{DeleteOptions, delete};
    pub use crate::commands::rosa_sweep::{SweepOptions, sweep};
}

/// Knowing when an OpenShift cluster is usable.
pub mod health {
    pub use crate::commands::wait_operators::{WaitOptions, wait};
}

/// From a catalog image to an installed operator.
pub mod operators {
    pub use crate::commands::inspect_catalog::{InspectOptions, inspect};
    pub use crate::commands::install_operator::{InstallOptions, install};
}

/// Giving a new cluster Secrets and registry logins.
pub mod secrets {
    pub use crate::commands::add_pull_secret::{PullSecretOptions, add_pull_secret};
    pub use crate::commands::copy_secrets::{CopyOptions, copy};
}

/// What a failed run leaves for the person who debugs it.
pub mod artifacts {
    pub use crate::commands::gather_cluster::{GatherOptions, gather};
    pub use crate::commands::push_artifacts::{PushOptions, push};
}

/// The `cluster-steps` program, which holds every step as a subcommand.
pub mod terminal {
    pub use crate::commands::terminal::{Job, Subcommand, main};
}

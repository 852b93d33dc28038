//! Clusters from a TestPlatformCluster claim, and claims of other kinds.

mod adoption;
mod api;
mod create;
mod document;
mod goal;
mod model;
mod provider;
pub(crate) mod render;
mod variant;
mod wait;

#[cfg(test)]
mod fixtures;

pub(crate) use api::{Claims, Kind};
pub(crate) use create::Request;
pub(crate) use document::{Document, hide_file_values};
pub(crate) use goal::{Expectation, Goal};
pub(crate) use model::Claim;
pub(crate) use provider::{ClaimLease, ClaimProvider, forgive_retried_attempts, live_secrets};

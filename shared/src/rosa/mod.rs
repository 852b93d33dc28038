//! Clusters from ROSA with hosted control planes.

mod account_roles;
mod admin;
mod cloud;
mod cluster;
mod create;
mod credentials;
mod delete;
mod handover;
mod install;

mod name;
mod network;
mod oidc;
mod preflight;
mod provision;
mod records;
mod removal;
mod request;
mod sweep;
mod sweep_plan;
mod tags;
mod version;

pub use create::{CreateOptions, create};
pub use delete::{DeleteOptions, delete};
pub use name::{NameOptions, fresh_name};
pub use sweep::{SweepOptions, sweep};

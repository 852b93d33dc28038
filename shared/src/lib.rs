//! The core of cluster-steps. Each binary parses one options struct from here and makes one call with it.
//!
//! The subjects are the public modules. They stand on a private base, which never uses a subject.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod artifacts;
pub mod claim;
pub mod health;
pub mod rosa;
pub mod secrets;

mod aws;
mod cli;
mod error;
mod hold;
mod input;
mod json;
mod k8s;
mod oauth;
mod ocm;
mod output;
mod registry;
mod wait;
mod web;

pub use cli::run;
pub use error::{Error, Result};
pub use output::print;

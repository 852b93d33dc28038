//! A cluster is leased: someone holds it, until some time. This layer decides when a cluster is given back, and knows
//! no provider.
//!
//! - `policy.rs` is the table that says whether to give a cluster back.
//! - `engine.rs` drives a provider, asks the policy, and does what it says.
//! - `permission.rs` says who may release whose cluster.

mod aftermath;
mod engine;
mod expiry;
mod hints;
mod hold;
mod journal;
mod model;
mod near_names;
mod permission;
mod policy;
mod provider;
mod release;
mod sweep;

#[cfg(test)]
mod tests;

pub(crate) use engine::{Engine, USUAL_RELEASE_LIMIT};
pub(crate) use expiry::{Expiry, expiry_after};
pub(crate) use hints::{HintFlags, hint_flag};
pub(crate) use journal::Journal;
pub(crate) use model::{Lease, Owner, Run, Selector, State};
pub(crate) use near_names::near_names;
pub(crate) use permission::{Asker, Permission, may_release};
pub(crate) use policy::OnFailure;
pub(crate) use provider::{Leftovers, Provider};
pub(crate) use release::{ReleaseReport, ReleaseRequest};
pub(crate) use sweep::{RunState, SweepRules, SweepVerdict};

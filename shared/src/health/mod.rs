//! Knowing when an OpenShift cluster is usable.

mod command;
mod follow;
mod history;
mod report;
mod rule;
mod view;

pub(crate) use command::OperatorWait;
pub use command::{WaitOptions, wait};
pub(crate) use rule::{Check, Requirement, node_trouble};

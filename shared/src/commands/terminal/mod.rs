//! `cluster-steps`, the one command for a person at a terminal. It keeps no state: all that it shows is stored on the
//! claims and in OCM.

mod child;
mod extend;
mod front_page;
mod kubeconfig;
mod list;
mod providers;
mod release;
mod run;
mod status;
mod sweep;

pub use front_page::{Job, Subcommand, main};

//! The Kubernetes client. It reads kubeconfigs by kubectl's rules, and sets its own limits.

mod client;
mod collection;
mod config;
mod connection;
mod discovery;
mod follow;
pub(crate) mod kubeconfig;
pub(crate) mod kubeconfig_file;
pub(crate) mod login_line;
pub(crate) mod marked_context;
mod object;
pub(crate) mod pod_status;
pub(crate) mod runs;
pub(crate) mod secret;
mod selection;
mod sight;
mod watch;

pub(crate) use client::{Kube, List};
pub(crate) use collection::{Collection, Resource};
pub(crate) use config::KubeSource;
pub(crate) use follow::Follower;
pub(crate) use object::{Condition, Conditions, Metadata, authored_metadata, owner_reference};
pub(crate) use sight::{Sight, Update};
pub(crate) use watch::{Snapshot, Watch, WatchMode};

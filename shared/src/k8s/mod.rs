//! The Kubernetes client. It takes configuration, TLS and credentials from kube, and sets its own limits.

mod client;
mod config;
mod discovery;
pub(crate) mod kubeconfig;
mod object;
pub(crate) mod secret;
mod transport;
mod watch;

pub(crate) use client::Kube;
pub(crate) use config::KubeFlags;
pub(crate) use object::{Collection, Condition, Object, Resource, owner_reference};
pub(crate) use watch::{Snapshot, Vigil, Watch};

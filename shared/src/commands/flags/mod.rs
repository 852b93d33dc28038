//! Groups of flags that several commands take.

pub(crate) mod account;
pub(crate) mod claim_input;
pub(crate) mod claim_params;
mod claim_wait;
pub(crate) mod cluster_source;
pub(crate) mod evidence;
mod hold;
pub(crate) mod images;
mod kube;
mod mirrors;
pub(crate) mod operators;
mod out;
pub(crate) mod registry;
pub(crate) mod sweep;

pub(crate) use claim_wait::ClaimWait;
pub(crate) use hold::{AskingRun, Hold};
pub(crate) use kube::KubeFlags;
pub(crate) use operators::OperatorWait;
pub(crate) use out::Out;
pub(crate) use registry::LogUpload;

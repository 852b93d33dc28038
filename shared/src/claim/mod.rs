//! Clusters from a TestPlatformCluster claim, and claims of other kinds.

mod adoption;
mod create;
mod export;
mod handle;
mod model;
mod params;
mod ready;
mod release;
mod render;
mod shorthand;
mod source;
mod template;
mod verdict;

pub use create::{CreateOptions, create};
pub use export::{ExportOptions, export_secret};
pub use ready::{ReadyOptions, wait_ready};
pub(crate) use release::live_secrets;
pub use release::{ReleaseOptions, release};
pub use render::{RenderOptions, render};

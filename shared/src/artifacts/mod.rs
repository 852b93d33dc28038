//! What a failed run leaves for the person who debugs it.

mod dump;
mod gather;
mod layers;
mod push;
mod scan;
mod summary;

pub use gather::{GatherOptions, gather};
pub(crate) use push::LogUpload;
pub use push::{PushOptions, push};

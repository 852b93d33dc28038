//! Where clusters come from. Each implements `lease::Provider`, and none uses another.

pub(crate) mod claim;
pub(crate) mod rosa;

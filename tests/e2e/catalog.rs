//! `inspect-catalog`, against a real registry.

pub mod images;
mod opm;
mod registry;
mod scale;

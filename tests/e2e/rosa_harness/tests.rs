//! The simulated ROSA world refuses what it should, so that the tests which rely on it can fail.

mod aws;
mod ocm;

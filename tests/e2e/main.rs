//! Every test here runs the real binaries against the sandbox.

mod claim_tasks;
mod conformance;
mod copy;
mod create;
mod docs;
mod export;
mod faults;
mod gather;
mod harness;
mod image;
mod limits;
mod operators;
mod pipelines;
mod readme;
mod ready;
mod registry;
mod release;
mod render;
mod rosa_checks;
mod rosa_create;
mod rosa_delete;
mod rosa_harness;
mod rosa_tasks;
mod task_runner;
mod template;

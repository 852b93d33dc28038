//! Every test here runs the real binaries against the sandbox.

mod claim_tasks;
mod conformance;
mod create;
mod export;
mod harness;
mod operators;
mod ready;
mod release;
mod render;
mod task_runner;
mod template;

//! Ending a child process together with those that it started.
//!
//! A process group of its own would be simpler, but would stop a plugin that asks for a password
//! on the terminal.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Child;

/// Kills the child and its descendants when it is dropped, unless the child has been waited for.
pub(super) struct ProcessTree(pub(super) Child);

impl Drop for ProcessTree {
    fn drop(&mut self) {
        kill_tree(&self.0);
    }
}

/// Kills the child and its descendants, unless the child has been waited for.
pub(crate) fn kill_tree(child: &Child) {
    if let Some(id) = child.id()
        && let Some(pid) = Pid::from_raw(id.cast_signed())
    {
        kill_with_descendants(pid);
    }
}

fn kill_with_descendants(pid: Pid) {
    // While it is stopped, it starts no more children, and its children's ids stay theirs.
    let _ = kill_process(pid, Signal::STOP);
    for child in children_of(pid) {
        kill_with_descendants(child);
    }
    let _ = kill_process(pid, Signal::KILL);
}

fn children_of(parent: Pid) -> Vec<Pid> {
    let Ok(entries) = fs::read_dir("/proc") else {
        return Vec::new();
    };
    entries
        .filter_map(|entry| parse_pid(entry.ok()?.file_name().to_str()?))
        .filter(|&pid| parent_of(pid) == Some(parent))
        .collect()
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let status = fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parse_pid(parent.trim())
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

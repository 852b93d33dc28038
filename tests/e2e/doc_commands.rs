//! Every shell block of the manual runs against the sandbox, or has a mark that says why not.
//! CONTRIBUTING.md describes the marks.

mod blocks;
mod marks;
mod stage;

use std::sync::Mutex;

use blocks::Block;

use crate::docs::pages;
use crate::harness::read;

/// The blocks mostly wait, so more of them run at once than there are cores.
const BLOCKS_AT_ONCE: usize = 8;

fn all_blocks() -> Vec<Block> {
    let mut all = Vec::new();
    for page in pages() {
        let name = page.file_name().unwrap().to_string_lossy();
        all.extend(blocks::parse(&name, &read(&page)).unwrap());
    }
    all
}

#[test]
fn every_block_without_a_mark_runs_and_leaves_no_cluster() {
    let mut waiting = all_blocks();
    waiting.retain(|block| block.mark.is_none());
    assert!(waiting.len() >= 20, "only {} were found", waiting.len());
    // The blocks that make a ROSA cluster last longest, so they are taken first.
    waiting.sort_by_key(|block| block.script.contains("--machine-type"));

    let waiting = Mutex::new(waiting);
    let next = || waiting.lock().unwrap().pop();
    let problems = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..BLOCKS_AT_ONCE {
            scope.spawn(|| {
                while let Some(block) = next() {
                    if let Err(problem) = stage::run(&block) {
                        problems.lock().unwrap().push(format!("{block}: {problem}"));
                    }
                }
            });
        }
    });
    let problems = problems.into_inner().unwrap();
    assert!(problems.is_empty(), "{}", problems.join("\n\n"));
}

#[test]
fn marked_blocks_name_tests_targets_and_flags_that_exist() {
    let mut problems = Vec::new();
    for block in all_blocks().iter().filter(|block| block.mark.is_some()) {
        for problem in marks::problems(block) {
            problems.push(format!("{block}: {problem}"));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

fn block(script: &str) -> Block {
    let page = format!("```sh\n{script}\n```\n");
    blocks::parse("made-up.md", &page).unwrap().remove(0)
}

#[test]
fn a_block_that_fails_leaks_or_needs_a_mark_is_reported() {
    for (script, expected) in [
        ("render-claim --no-such-flag", "exited with 2"),
        ("cosign version", "exited with 127"),
        (
            "render-claim --name demo --workflow ipi-aws | create-claim",
            "leaves demo running",
        ),
        ("echo registry.invalid/team/a:1", "outside the sandbox"),
    ] {
        let problem = stage::run(&block(script)).unwrap_err();
        assert!(problem.contains(expected), "{script}: {problem}");
    }
    assert!(blocks::parse("made-up.md", "```\nfalse\n```\n").is_err());
}

#[test]
fn a_false_mark_is_reported() {
    let marked = block(
        "# Tested by `no_such_test`, `make bench` and `make lint`.
A=b cluster-steps run claim --workflow=a --work b -- make --jobs | wait-ready \\
  --timeout 1h --forever
make no-such-target",
    );
    assert_eq!(
        marks::problems(&marked),
        [
            "there is no test no_such_test",
            "CI does not run make bench",
            "cluster-steps run claim has no flag --work",
            "wait-ready has no flag --forever",
            "there is no make target no-such-target",
        ]
    );
    assert_eq!(
        marks::problems(&block("# Tested by hand.\ntrue")),
        ["the mark names nothing in backquotes"]
    );
}

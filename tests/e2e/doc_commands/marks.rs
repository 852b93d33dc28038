//! What can be checked of a block that is not run.

use sandbox::root;

use super::blocks::{Block, Mark};
use crate::docs::commands;
use crate::harness::{cmd, files_under, read};

pub fn problems(block: &Block) -> Vec<String> {
    let mut problems = Vec::new();
    if let Some(Mark::TestedBy(names)) = &block.mark {
        if names.is_empty() {
            problems.push("the mark names nothing in backquotes".into());
        }
        problems.extend(names.iter().filter_map(|name| tester_problem(name)));
    }
    let script = block.script.replace("\\\n", " ");
    for words in simple_commands(&script) {
        problems.extend(command_problems(&words));
    }
    problems
}

fn tester_problem(name: &str) -> Option<String> {
    if let Some(target) = name.strip_prefix("make ") {
        return (!is_run_by_ci(target)).then(|| format!("CI does not run {name}"));
    }
    let definition = format!("fn {name}() {{");
    let files = files_under(&root().join("tests/e2e"));
    let exists = files.iter().any(|file| read(file).contains(&definition));
    (!exists).then(|| format!("there is no test {name}"))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '-')
        .any(|found| found == word)
}

fn is_run_by_ci(target: &str) -> bool {
    let script = read(root().join(".ci/run"));
    let workflow = read(root().join(".github/workflows/ci.yaml"));
    let scripted = script.lines().filter_map(|line| line.strip_prefix("step "));
    let steps = workflow
        .lines()
        .filter_map(|line| Some(line.split_once("make ")?.1));
    scripted
        .chain(steps)
        .any(|targets| has_word(targets, target))
}

/// The words of each command, from its program up to a comment or a `--`.
fn simple_commands(script: &str) -> Vec<Vec<&str>> {
    let lines = script.lines().filter(|line| !line.starts_with('#'));
    let commands = lines.flat_map(|line| line.split(['|', ';', '&', '(', ')']));
    commands
        .map(|command| {
            command
                .split_whitespace()
                .skip_while(|word| word.contains('='))
                .take_while(|word| !["#", "--"].contains(word))
                .collect()
        })
        .collect()
}

fn command_problems(words: &[&str]) -> Vec<String> {
    let name_length = match words {
        ["make", target, ..] => return Vec::from_iter(target_problem(target)),
        ["cluster-steps", "run", _, ..] => 3,
        ["cluster-steps", _, ..] => 2,
        [program, ..] if commands().iter().any(|ours| ours == program) => 1,
        _ => return Vec::new(),
    };
    let (name, arguments) = words.split_at(name_length);
    let name = name.join(" ");
    let help = cmd(&format!("{name} --help")).run();
    if help.code != 0 {
        return vec![format!("there is no command {name}")];
    }
    arguments
        .iter()
        .filter(|word| word.starts_with('-'))
        .filter_map(|word| word.split('=').next())
        .filter(|flag| !has_word(&help.stdout, flag))
        .map(|flag| format!("{name} has no flag {flag}"))
        .collect()
}

fn target_problem(target: &str) -> Option<String> {
    let rules = read(root().join("Makefile")) + &read(root().join(".ci/release.mk"));
    let exists = rules.contains(&format!("\n{target}:"));
    (!exists).then(|| format!("there is no make target {target}"))
}

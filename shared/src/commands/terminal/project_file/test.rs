//! The key `test`: a command, or a map that has one.

use serde_json::Value;

use super::Source;
use crate::base::error::Result;

const KEYS: [&str; 4] = ["command", "image", "component", "junit"];
const FORMS: &str = "test must be a list of words, as in [make, e2e], or one line for the shell";

#[derive(Default)]
pub(crate) struct Test {
    pub(crate) command: Vec<String>,
    /// What a pipeline runs the command in.
    pub(crate) image: Option<String>,
    /// The Snapshot's component whose image takes the place of that.
    pub(crate) component: Option<String>,
    /// Where the command writes JUnit reports, as patterns.
    pub(crate) junit: Vec<String>,
}

impl Test {
    pub(super) fn parse(source: &Source, test: &Value) -> Result<Option<Self>> {
        let keys = match test {
            Value::Null => return Ok(None),
            Value::Object(keys) => keys,
            command => {
                let command = command_in(command).map_err(|why| source.fault(&["test"], why))?;
                return Ok(Some(Self {
                    command,
                    ..Self::default()
                }));
            }
        };
        source.check_keys(&["test"], keys, &KEYS)?;
        let fault = |key, what| source.fault(&["test", key], format!("the {key} of {what}"));
        let one = |key| match &test[key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.trim().to_owned())),
            _ => Err(fault(key, "test takes one value, not a list or a map")),
        };
        let junit = match &test["junit"] {
            Value::Null => Some(Vec::new()),
            Value::String(pattern) => Some(vec![pattern.trim().to_owned()]),
            list => words_in(list),
        };
        Ok(Some(Self {
            command: command_in(&test["command"])
                .map_err(|why| source.fault(&["test", "command"], why))?,
            image: one("image")?,
            component: one("component")?,
            junit: junit
                .ok_or_else(|| fault("junit", "test must be a path, or a list of paths"))?,
        }))
    }

    /// A script starts under `sh -e`, or under `bash -e` if its `#!` line names bash.
    pub(crate) fn words_for(script: &str) -> std::result::Result<Vec<String>, &'static str> {
        let first_line = script.lines().next().unwrap_or_default();
        let names = |shell| first_line.split([' ', '/']).any(|word| word == shell);
        let shell = if !first_line.starts_with("#!") || names("sh") {
            "sh"
        } else if names("bash") {
            "bash"
        } else {
            return Err(
                "a script must be for sh or bash; put any other into a file, and run it as in [python3, test.py]",
            );
        };
        Ok(vec![shell.into(), "-ec".into(), script.into()])
    }
}

fn command_in(value: &Value) -> std::result::Result<Vec<String>, &'static str> {
    match value {
        Value::String(script) if !script.trim().is_empty() => Test::words_for(script),
        list => words_in(list)
            .filter(|words| !words.is_empty())
            .ok_or(FORMS),
    }
}

fn words_in(list: &Value) -> Option<Vec<String>> {
    let words = list.as_array()?.iter();
    words.map(|word| word.as_str().map(String::from)).collect()
}

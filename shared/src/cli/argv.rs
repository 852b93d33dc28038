//! Makes Tekton's way of passing params look like a typed command line.
//!
//! A Task passes every flag every time, as `--flag=$(params.flag)`. So an empty value means "not given", a switch
//! takes `true` or `false`, and the line end that a YAML block leaves on a one-line value is not part of it.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};

use crate::error::{Error, Result};

pub(super) fn normalise(command: &Command, given: &[OsString]) -> Result<Vec<String>> {
    let not_text = |word: &OsString| Error::input(format!("argument {} is not UTF-8 text", word.display()));
    let words: Vec<&str> =
        given.iter().map(|word| word.to_str().ok_or_else(|| not_text(word))).collect::<Result<_>>()?;
    let mut words = words.into_iter().peekable();
    let mut kept: Vec<String> = words.next().map(String::from).into_iter().collect();
    let mut flags_ended = false;
    while let Some(word) = words.next() {
        flags_ended |= word == "--";
        let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let Some((arg, long)) = find(command, flag).filter(|_| !flags_ended) else {
            kept.extend(Some(word.trim()).filter(|word| !word.is_empty()).map(String::from));
            continue;
        };
        if matches!(arg.get_action(), ArgAction::SetTrue) {
            // Left alone, the word would be taken for a claim's name.
            let value = attached.or_else(|| words.next_if(|next| next.to_lowercase().parse::<bool>().is_ok()));
            let value = value.unwrap_or("true").trim();
            match value.to_lowercase().as_str() {
                "true" | "yes" => kept.push(format!("--{long}")),
                "false" | "no" | "" => {}
                // Refused by `check_switches`, unless `--lenient` excuses it first.
                _ => kept.push(format!("--{long}={value}")),
            }
            continue;
        }
        match attached.or_else(|| words.next_if(|next| find(command, next).is_none())) {
            None => kept.push(word.into()),
            Some(value) if value.trim().is_empty() => {}
            Some(value) => kept.push(format!("--{long}={}", tidy(arg, value))),
        }
    }
    Ok(kept)
}

fn find<'a>(command: &'a Command, word: &str) -> Option<(&'a Arg, &'a str)> {
    let flag = word.split('=').next()?;
    command.get_arguments().find_map(|arg| {
        let (long, aliases) = (arg.get_long()?, arg.get_all_aliases().unwrap_or_default());
        let named = flag.strip_prefix("--").is_some_and(|name| name == long || aliases.contains(&name))
            || arg.get_short().is_some_and(|s| flag == format!("-{s}"));
        named.then_some((arg, long))
    })
}

/// Refuses a switch that still has a value after `normalise`.
pub(super) fn check_switches(command: &Command, words: &[String]) -> Result<()> {
    for (flag, value) in words.iter().take_while(|word| *word != "--").filter_map(|word| word.split_once('=')) {
        if find(command, flag).is_some_and(|(arg, _)| matches!(arg.get_action(), ArgAction::SetTrue)) {
            return Err(Error::input(format!("{flag} was given {value:?}; use true or false")));
        }
    }
    Ok(())
}

/// White space matters in a YAML document and in a template's value, and nowhere else.
fn tidy<'a>(arg: &Arg, value: &'a str) -> &'a str {
    if arg.get_id() == "set" || value.trim().contains(['\n', '\r']) { value } else { value.trim() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalised(words: &[&str]) -> Result<String> {
        let command = Command::new("x")
            .arg(Arg::new("namespace").long("namespace").short('n'))
            .arg(Arg::new("keep").long("keep").action(ArgAction::SetTrue));
        let given: Vec<OsString> = ["x"].iter().chain(words).map(OsString::from).collect();
        let words = normalise(&command, &given)?;
        check_switches(&command, &words)?;
        Ok(words[1..].join("|"))
    }

    #[test]
    fn empty_values_are_not_given() {
        assert_eq!(normalised(&["--namespace=", "-n", "", "--keep=", "--keep=False", ""]).unwrap(), "");
    }

    #[test]
    fn values_lose_a_line_end_but_documents_keep_their_shape() {
        assert_eq!(normalised(&["-n", "a\r\n", "--keep=true\n"]).unwrap(), "--namespace=a|--keep");
        assert_eq!(normalised(&["-n", "---\n a: b\n"]).unwrap(), "--namespace=---\n a: b\n");
    }

    #[test]
    fn a_switch_takes_true_or_false_after_a_space_too() {
        assert_eq!(normalised(&["--keep", "true", "demo"]).unwrap(), "--keep|demo");
        assert_eq!(normalised(&["--keep", "False", "demo"]).unwrap(), "demo");
        assert_eq!(normalised(&["--keep", "demo"]).unwrap(), "--keep|demo");
    }

    #[test]
    fn a_switch_refuses_other_words() {
        assert!(normalised(&["--keep=maybe"]).unwrap_err().to_string().contains("true or false"));
    }
}

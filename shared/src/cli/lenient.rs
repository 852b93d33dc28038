//! `--lenient`: a step that stands between a cluster and its teardown must not stop at a mistyped param.

use std::ffi::OsString;

use clap::{Arg, Command};

use super::argv;

pub(super) fn flag() -> Arg {
    Arg::new("lenient").long("lenient").value_name("FLAGS").help(
        "Take the default, with a warning, for a bad value of these comma-separated flags; for Tasks that clean up",
    )
}

/// Splits the command line into the words to keep and the bad `--flag=value` words to leave out.
pub(super) fn sift(command: &Command, given: &[OsString]) -> (Vec<OsString>, Vec<OsString>) {
    let lists = given.iter().filter_map(|word| word.to_str()?.strip_prefix("--lenient="));
    let flags: Vec<&str> = lists.flat_map(|list| list.split(',')).collect();
    let is_excused = |word: &OsString| {
        let (long, _) = word.to_str()?.strip_prefix("--")?.split_once('=').filter(|(long, _)| flags.contains(long))?;
        let arg = command.get_arguments().find(|arg| arg.get_long() == Some(long))?;
        let alone = Arg::new("alone").long(long.to_owned()).action(arg.get_action().clone());
        let alone = Command::new("alone").arg(alone.value_parser(arg.get_value_parser().clone()));
        let words = argv::normalise(&alone, &["alone".into(), word.clone()]);
        Some(!words.is_ok_and(|words| alone.try_get_matches_from(words).is_ok()))
    };
    given.iter().cloned().partition(|word| is_excused(word) != Some(true))
}

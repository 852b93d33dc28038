//! `--lenient`: a step that stands between a cluster and its teardown must not stop at a mistyped param.

use clap::{Arg, Command};

pub(super) fn flag() -> Arg {
    Arg::new("lenient").long("lenient").value_name("FLAGS").help(
        "Take the default, with a warning, for a bad value of these comma-separated flags; for Tasks that clean up",
    )
}

/// Splits normalised words into those to keep and the bad `--flag=value` words to leave out.
pub(super) fn sift(command: &Command, words: &[String]) -> (Vec<String>, Vec<String>) {
    let lists = words.iter().filter_map(|word| word.strip_prefix("--lenient="));
    let flags: Vec<&str> = lists.flat_map(|list| list.split(',')).map(str::trim).collect();
    let is_excused = |word: &str| {
        let (long, _) = word.strip_prefix("--")?.split_once('=').filter(|(long, _)| flags.contains(long))?;
        let arg = command.get_arguments().find(|arg| arg.get_long() == Some(long))?;
        let alone = Arg::new("alone").long(long.to_owned()).action(arg.get_action().clone());
        let alone = Command::new("alone").arg(alone.value_parser(arg.get_value_parser().clone()));
        Some(alone.try_get_matches_from(["alone", word]).is_err())
    };
    words.iter().cloned().partition(|word| is_excused(word) != Some(true))
}

//! What every binary has in common: arguments, logging, signals and the exit code.

mod argv;
mod generate;
mod lenient;
pub(crate) mod signal;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, Parser};

use crate::error::{Error, Result};
use crate::input::Span;
use crate::output::{self, log, results};
use crate::wait;

const COMMON_OPTIONS: &str = "Common options";

/// Parses the command line into `A`, runs `job` on it, and turns the outcome into an exit code.
pub fn run<A: Parser>(job: impl AsyncFnOnce(A) -> Result<()>) -> ExitCode {
    let given: Vec<OsString> = std::env::args_os().collect();
    let outcome = parse_and_run(&given, job);
    log::close();
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    log::write(tracing::Level::ERROR, &error.to_string());
    results::record_failure(&given, &error);
    ExitCode::from(error.exit_code())
}

fn parse_and_run<A: Parser>(given: &[OsString], job: impl AsyncFnOnce(A) -> Result<()>) -> Result<()> {
    let mut command = with_common_flags(A::command());
    let (words, excused) = lenient::sift(&command, &argv::normalise(&command, given)?);
    // Known before parsing, so that a usage error is reported in the format asked for.
    log::init(words.iter().any(|word| word == "--log-format=json"));
    for word in excused {
        tracing::warn!("{word:?} is not a value that works, so the default applies; correct the param");
    }
    argv::check_switches(&command, &words)?;
    let matches = match command.try_get_matches_from_mut(&words) {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() => return output::print(help.to_string().as_bytes()),
        Err(usage) => return Err(usage_error(&usage)),
    };
    if let Some(format) = matches.get_one::<generate::Format>("generate") {
        return output::print(&generate::render(*format, command)?);
    }
    check_needs(&matches, &words)?;
    let args = A::from_arg_matches(&matches).map_err(|usage| usage_error(&usage))?;
    apply_request_timeout(&matches);
    // Fails only when a provider is already there.
    #[allow(deprecated, reason = "ring has no post-quantum algorithms, but keeps the build free of aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let cannot_start = |error: std::io::Error| Error::failed(format!("cannot start: {error}"));
    signal::listen().map_err(cannot_start)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
    let outcome = runtime.block_on(job(args));
    // A stuck DNS lookup must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn usage_error(usage: &clap::Error) -> Error {
    Error::input(usage.to_string().trim_start_matches("error: ").trim_end())
}

fn with_common_flags(command: Command) -> Command {
    let talks_to_servers = command.get_arguments().any(|arg| arg.get_id() == "timeout");
    let request_timeout = Arg::new("request-timeout")
        .long("request-timeout")
        .value_name("DURATION")
        .value_parser(Span::positive)
        .default_value("15s")
        .help("Give up on a single request after this long, and try it again");
    let log_format = Arg::new("log-format")
        .long("log-format")
        .value_name("FORMAT")
        .value_parser(["text", "json"])
        .default_value("text")
        .help("Format of the log on stderr");
    let needs = Arg::new("needs")
        .long("needs")
        .value_name("FLAGS")
        .help("Exit 2 unless one of these comma-separated flags has a value; for Tasks, whose params may be empty");
    let generate = Arg::new("generate")
        .long("generate")
        .value_name("WHAT")
        .value_parser(clap::value_parser!(generate::Format))
        .exclusive(true)
        .help("Print shell completions or the manual, and exit");
    command
        .version(env!("CARGO_PKG_VERSION"))
        .max_term_width(110)
        .next_help_heading(COMMON_OPTIONS)
        .args(talks_to_servers.then(|| [request_timeout, lenient::flag()]).into_iter().flatten())
        .args([log_format, needs, generate])
}

/// An empty param means "not given", and a command's fallback for that may be another cluster than the Task means.
fn check_needs(matches: &ArgMatches, words: &[String]) -> Result<()> {
    let Some(needs) = matches.get_one::<String>("needs") else { return Ok(()) };
    let flags: Vec<String> = needs.split(',').map(|flag| format!("--{flag}")).collect();
    if words.iter().filter_map(|word| word.split_once('=')).any(|(given, _)| flags.iter().any(|flag| flag == given)) {
        return Ok(());
    }
    Err(Error::input(format!("{} is empty; give its param a value", flags.join(" and "))))
}

fn apply_request_timeout(matches: &ArgMatches) {
    if let Ok(Some(limit)) = matches.try_get_one::<Span>("request-timeout") {
        wait::set_request_limit(limit.0);
    }
}

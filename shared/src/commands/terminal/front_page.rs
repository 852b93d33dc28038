//! The help of `cluster-steps`, and the way from its first word to a subcommand.

use std::path::Path;
use std::process::ExitCode;

use clap::{Command, CommandFactory, ValueEnum};

use super::{extend, kubeconfig, list, release, run, status, sweep};
use crate::base::error::{Error, Result};
use crate::base::output;
use crate::commands::cli::{self, generate};
use crate::lease::near_names;

const PROGRAM: &str = "cluster-steps";
const ABOUT: &str = "Get a throw-away OpenShift cluster, from OpenShift CI (a claim) or from ROSA, and give it back.";
const EXAMPLES: &str = "Examples:
  cluster-steps run claim --workflow ipi-aws --cluster-profile aws --ocp-version 4.20 -- make e2e
  cluster-steps run rosa --ocp-version 4.20 --machine-type m5.2xlarge --credentials credentials.json -- bash
  cluster-steps list

Each command has --help. `cluster-steps --generate bash` (or zsh, fish, man) prints completions or the manual.";

/// A heading of the front page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// Running a command on a new cluster.
    Run,
    /// Looking after the clusters that exist.
    Manage,
    /// The steps of a claim's life.
    Claim,
    /// The steps of a ROSA cluster's life.
    Rosa,
    /// The steps that work on any cluster.
    Use,
}

const HEADINGS: [(Job, &str); 5] = [
    (Job::Run, "Get a cluster for one command"),
    (Job::Manage, "Look after the clusters that you have"),
    (Job::Claim, "Pipeline steps for a claim"),
    (Job::Rosa, "Pipeline steps for ROSA"),
    (Job::Use, "Pipeline steps for any cluster"),
];

/// One line of the front page.
#[derive(Clone, Copy)]
pub struct Subcommand {
    job: Job,
    summary: &'static str,
    definition: fn() -> Command,
    main: fn() -> ExitCode,
}

impl Subcommand {
    /// `A` is the command line that `main` parses.
    pub fn new<A: CommandFactory>(job: Job, summary: &'static str, main: fn() -> ExitCode) -> Self {
        Self {
            job,
            summary,
            definition: A::command,
            main,
        }
    }

    fn name(&self) -> String {
        (self.definition)().get_name().to_owned()
    }
}

fn own_subcommands() -> [Subcommand; 8] {
    use Job::{Manage, Run};
    [
        Subcommand::new::<run::ClaimArgs>(
            Run,
            "Run a command or a shell on a cluster from OpenShift CI",
            || cli::run(run::on_claim),
        ),
        Subcommand::new::<run::RosaArgs>(Run, "Run a command or a shell on a ROSA cluster", || {
            cli::run(run::on_rosa)
        }),
        Subcommand::new::<list::Args>(
            Manage,
            "List the clusters, their owners and when they end",
            || cli::run(list::list),
        ),
        Subcommand::new::<status::Args>(
            Manage,
            "Say what a cluster waits for, and what to do next",
            || cli::run(status::status),
        ),
        Subcommand::new::<kubeconfig::Args>(Manage, "Write a cluster's kubeconfig", || {
            cli::run(kubeconfig::kubeconfig)
        }),
        Subcommand::new::<extend::Args>(Manage, "Change until when a cluster is wanted", || {
            cli::run(extend::extend)
        }),
        Subcommand::new::<release::Args>(Manage, "Give a cluster back", || {
            cli::run(release::release)
        }),
        Subcommand::new::<sweep::Args>(
            Manage,
            "Give back what has expired or outlived its run",
            || cli::run(sweep::sweep),
        ),
    ]
}

/// Runs the step that the program was started as, through a link of that name, or else the subcommand that its first
/// words name.
pub fn main(steps: &[Subcommand]) -> ExitCode {
    let words: Vec<String> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let (program, arguments) = words
        .split_first()
        .map_or(("", &[][..]), |(first, rest)| (first, rest));
    if let Some(step) = steps
        .iter()
        .find(|step| Path::new(program).ends_with(step.name()))
    {
        return (step.main)();
    }
    let all = [own_subcommands().as_slice(), steps].concat();
    let is_named = |subcommand: &&Subcommand| {
        let name: Vec<String> = subcommand.name().split(' ').map(String::from).collect();
        arguments.starts_with(&name)
    };
    if let Some(subcommand) = all.iter().find(is_named) {
        return (subcommand.main)();
    }
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match answer(&arguments, &all).and_then(|text| output::print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => cli::report(&error),
    }
}

/// What to print for a command line that names no subcommand.
fn answer(arguments: &[&str], all: &[Subcommand]) -> Result<Vec<u8>> {
    match arguments {
        ["-h" | "--help" | "help"] | ["run", "-h" | "--help"] | ["help", "run"] => {
            Ok(front_page(all).into_bytes())
        }
        ["-V" | "--version"] => {
            Ok(format!("{PROGRAM} {}\n", env!("CARGO_PKG_VERSION")).into_bytes())
        }
        ["help", name @ ..] => {
            let subcommand = all
                .iter()
                .find(|subcommand| subcommand.name() == name.join(" "));
            let subcommand = subcommand.ok_or_else(|| unknown(&name.join(" "), all))?;
            let mut command =
                full_definition(subcommand).bin_name(format!("{PROGRAM} {}", subcommand.name()));
            Ok(command.render_long_help().to_string().into_bytes())
        }
        ["--generate", format] => generated(format, all),
        [flag] if flag.starts_with("--generate=") => {
            generated(flag.trim_start_matches("--generate="), all)
        }
        ["run", ..] => Err(Error::input(
            "say where the cluster comes from: `cluster-steps run claim` or `cluster-steps run rosa`",
        )),
        [] => Err(Error::input(format!(
            "name a command\n\n{}",
            front_page(all).trim_end()
        ))),
        [name, ..] => Err(unknown(name, all)),
    }
}

fn unknown(name: &str, all: &[Subcommand]) -> Error {
    let names: Vec<String> = all.iter().map(Subcommand::name).collect();
    Error::input(format!(
        "{name:.80?} is not a command; `{PROGRAM} --help` lists them"
    ))
    .with_lines(near_names(name, names.iter().map(String::as_str)))
}

fn front_page(all: &[Subcommand]) -> String {
    let mut page = format!("{ABOUT}\n\nUsage: {PROGRAM} COMMAND [OPTIONS]\n");
    for (job, heading) in HEADINGS {
        page += &format!("\n{heading}:\n");
        for subcommand in all.iter().filter(|subcommand| subcommand.job == job) {
            page += &format!("  {:18}{}\n", subcommand.name(), subcommand.summary);
        }
    }
    format!("{page}\n{EXAMPLES}\n")
}

fn full_definition(subcommand: &Subcommand) -> Command {
    cli::with_common_flags((subcommand.definition)())
}

fn generated(format: &str, all: &[Subcommand]) -> Result<Vec<u8>> {
    let Ok(format) = generate::Format::from_str(format, false) else {
        return Err(Error::input(format!(
            "--generate was given {format:.40?}; use bash, zsh, fish or man"
        )));
    };
    if format == generate::Format::Markdown {
        let pages = own_subcommands().map(|own| {
            generate::markdown(full_definition(&own).name(format!("{PROGRAM} {}", own.name())))
        });
        return Ok(pages.join("\n").into_bytes());
    }
    let mut program = Command::new(PROGRAM)
        .about(ABOUT)
        .after_help(EXAMPLES)
        .version(env!("CARGO_PKG_VERSION"));
    let mut run = Command::new("run").about("Run a command on a new cluster");
    for subcommand in all {
        let command = full_definition(subcommand).about(subcommand.summary);
        match subcommand.name().strip_prefix("run ") {
            Some(provider) => run = run.subcommand(command.name(provider.to_owned())),
            None => program = program.subcommand(command),
        }
    }
    generate::render(format, program.subcommand(run))
}

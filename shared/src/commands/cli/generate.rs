//! Completions, man pages and the reference page, all from a binary's clap definition.

use clap::{Arg, Command, ValueEnum};
use clap_complete::Shell;

use crate::base::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Bash,
    Zsh,
    Fish,
    Man,
    Markdown,
}

pub(crate) fn render(format: Format, mut command: Command) -> Result<Vec<u8>> {
    let name = command.get_name().to_owned();
    let mut text = Vec::new();
    match format {
        Format::Bash => clap_complete::generate(Shell::Bash, &mut command, name, &mut text),
        Format::Zsh => clap_complete::generate(Shell::Zsh, &mut command, name, &mut text),
        Format::Fish => clap_complete::generate(Shell::Fish, &mut command, name, &mut text),
        Format::Man => clap_mangen::Man::new(command)
            .render(&mut text)
            .map_err(Error::failed)?,
        Format::Markdown => text = markdown(command).into_bytes(),
    }
    Ok(text)
}

pub(crate) fn markdown(mut command: Command) -> String {
    command.build();
    let about = command
        .get_long_about()
        .or(command.get_about())
        .map(ToString::to_string)
        .unwrap_or_default();
    let example = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let example: Vec<&str> = example
        .lines()
        .skip(1)
        .map(|line| line.strip_prefix("  ").unwrap_or(line))
        .collect();
    let is_own = |arg: &&Arg| {
        arg.get_help_heading() != Some(super::COMMON_OPTIONS)
            && !arg.is_hide_set()
            && !["help", "version"].contains(&arg.get_id().as_str())
    };
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    let table = if rows.is_empty() {
        rows
    } else {
        format!("\n| Option | Default | Meaning |\n|---|---|---|\n{rows}")
    };
    format!(
        "## {}\n\n{about}\n\n```sh\n{}\n```\n{table}",
        command.get_name(),
        example.join("\n")
    )
}

fn row(arg: &Arg) -> String {
    let mut meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let mut default = if arg.is_required_set() {
        "required".to_owned()
    } else {
        String::new()
    };
    if arg.get_action().takes_values() {
        let choices: Vec<String> = arg
            .get_possible_values()
            .iter()
            .map(|v| format!("`{}`", v.get_name()))
            .collect();
        if !choices.is_empty() {
            meaning = format!("{meaning}: {}", choices.join(", "));
        }
        default.extend(
            arg.get_default_values()
                .iter()
                .map(|value| format!("`{}`", value.display())),
        );
    }
    let short = arg
        .get_short()
        .map(|short| format!("-{short}, "))
        .unwrap_or_default();
    format!(
        "| `{short}{arg}` | {default} | {} |\n",
        meaning.replace('|', "\\|")
    )
}

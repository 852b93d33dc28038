//! The subcommands of `cluster-steps` for a person at a terminal.

mod doctor;
mod extend;
mod kubeconfig;
mod line;
mod list;
mod new_cluster;
mod new_kind_cluster;
pub(super) mod project;
pub(super) mod project_file;
pub(super) mod providers;
mod release;
mod row;
mod run;
mod scope;
mod setup_flags;
mod status;
mod sweep;
mod times;
mod up;
mod versions;
mod visit;
pub(super) mod which;

use super::cli::Subcommand;

pub(super) fn for_new_clusters() -> Vec<Subcommand> {
    vec![
        // These two parse a command line only to print their help.
        Subcommand::of(async |_: run::AnyArgs, _| Ok(()))
            .listed_as("Run a command or a shell on a new cluster"),
        Subcommand::of(async |_: up::AnyArgs, _| Ok(())).listed_as("Get a cluster that stays"),
        Subcommand::of(doctor::doctor).listed_as("Check what each provider needs"),
    ]
}

pub(super) fn for_existing_clusters() -> Vec<Subcommand> {
    vec![
        Subcommand::of(list::list).listed_as("List the clusters, their owners and when they end"),
        Subcommand::of(status::status)
            .listed_as("Say what a cluster waits for, and what to do next"),
        Subcommand::of(visit::shell).listed_as("Start a shell on a cluster"),
        Subcommand::of(visit::exec).listed_as("Run a command on a cluster"),
        Subcommand::of(visit::gather).listed_as("Save a cluster's objects and logs"),
        Subcommand::of(kubeconfig::kubeconfig).listed_as("Write a cluster's kubeconfig"),
        Subcommand::of(extend::extend).listed_as("Change until when a cluster is wanted"),
        Subcommand::of(release::release).listed_as("Give clusters back"),
        Subcommand::of(sweep::sweep).listed_as("Give back what has expired or outlived its run"),
    ]
}

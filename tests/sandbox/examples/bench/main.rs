//! `bench BINARIES [MEASURE...]`: our commands beside kubectl and oc, on one sandbox, as a Markdown table.

mod claims;
mod cluster;
mod figures;
mod list;
mod setup;

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use sandbox::api::Api;
use sandbox::operators::Guest;
use sandbox::process::{Run, scratch};
use sandbox::tool;

struct Bench {
    binaries: PathBuf,
    management: Api,
    guest: Guest,
    /// kubectl keeps discovery here between runs, which is its best case.
    cache: PathBuf,
}

impl Bench {
    /// A command line of ours, of kubectl or of oc, whose arguments hold no spaces.
    fn run(&self, kubeconfig: &Path, line: &str) -> Run {
        let (name, args) = line.split_once(' ').unwrap();
        let program = match name {
            "kubectl" => tool("programs/bin/kubectl"),
            "oc" => tool("oc/bin/oc"),
            _ => self.binaries.join(name),
        };
        Run::new(program)
            .words(args)
            .env("KUBECONFIG", kubeconfig)
            .env("KUBECACHEDIR", &self.cache)
    }
}

type Measure = fn(&Bench);

const MEASURES: [(&str, Measure); 9] = [
    ("wait", setup::wait),
    ("apply", setup::apply),
    ("ready-to-exit", claims::ready_to_exit),
    ("already-ready", claims::already_ready),
    ("operators", cluster::stable_to_exit),
    ("chains", claims::crowd),
    ("gather", cluster::gather),
    ("list", list::claims),
    ("list-rosa", list::rosa),
];

fn measure_named(name: &str) -> Measure {
    let known = MEASURES.iter().find(|(known, _)| *known == name);
    let names = MEASURES.map(|(name, _)| name).join(", ");
    let (_, measure) = known.unwrap_or_else(|| panic!("{name} is not one of {names}"));
    *measure
}

fn main() {
    let mut args = std::env::args().skip(1);
    let binaries = args.next().expect("usage: bench BINARIES [MEASURE...]");
    let chosen: Vec<Measure> = args.map(|name| measure_named(&name)).collect();
    let guest = thread::spawn(Guest::start);
    let bench = Bench {
        binaries: Path::new(&binaries).canonicalize().unwrap(),
        management: sandbox::claims::management_cluster(),
        guest: guest.join().unwrap(),
        cache: scratch(),
    };
    println!(
        "{}\n\n| Measure | Ours | Beside it | Target | |\n|---|---|---|---|---|",
        figures::machine()
    );
    if chosen.is_empty() {
        return measure_everything(&bench);
    }
    for measure in chosen {
        measure(&bench);
    }
}

/// The idle waits cost nothing once they have started, so their ten minutes pass during the other measures.
fn measure_everything(bench: &Bench) {
    thread::scope(|scope| {
        scope.spawn(|| claims::idle(bench));
        thread::sleep(Duration::from_secs(5));
        for (_, measure) in MEASURES {
            measure(bench);
        }
    });
}

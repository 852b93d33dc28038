//! Rendering a user's template under limits on time and memory.
//!
//! tera has no such limits, a thread cannot be stopped, and a failed allocation ends the process.
//! So the program starts itself a second time, as a worker, and the kernel limits that process.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, Output, Stdio};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::template;
use crate::base::error::{Error, Result};
use crate::base::process::own_program;

const WORKER_VARIABLE: &str = "CLUSTER_STEPS_TEMPLATE_WORKER";
const CPU_SECONDS: u64 = 2;
const MEMORY_MIB: u64 = 64;

#[derive(Serialize, Deserialize)]
struct Job {
    template: String,
    values: Value,
}

/// The rendered claim, or what is wrong with the template.
type Answer = std::result::Result<Value, String>;

/// To be called before anything else. It gives an exit code if this process was a worker.
pub(crate) fn serve_if_worker() -> Option<ExitCode> {
    std::env::var_os(WORKER_VARIABLE)?;
    match serve() {
        Ok(()) => Some(ExitCode::SUCCESS),
        Err(_) => Some(ExitCode::FAILURE),
    }
}

fn serve() -> io::Result<()> {
    lower_limit(Resource::Core, 0)?;
    lower_limit(Resource::Cpu, CPU_SECONDS)?;
    lower_limit(Resource::Data, MEMORY_MIB * 1024 * 1024)?;
    let job: Job = serde_json::from_reader(io::stdin().lock())?;
    let rendered = template::render(&job.template, &job.values);
    let answer: Answer = rendered.map_err(|error| error.to_string());
    let mut stdout = io::stdout().lock();
    serde_json::to_writer(&mut stdout, &answer)?;
    stdout.flush()
}

fn lower_limit(resource: Resource, limit: u64) -> io::Result<()> {
    let before = getrlimit(resource);
    let current = before.current.unwrap_or(u64::MAX).min(limit);
    let lowered = Rlimit {
        current: Some(current),
        maximum: Some(current),
    };
    Ok(setrlimit(resource, lowered)?)
}

/// As [`template::render`], but a template that runs on or swells is refused.
pub(super) fn render(template: &str, values: &Value) -> Result<Value> {
    // The program of the unit tests has no worker in it.
    if cfg!(test) {
        return template::render(template, values);
    }
    let job = Job {
        template: template.to_owned(),
        values: values.clone(),
    };
    let output = run_worker(&job).map_err(|error| {
        Error::failed("cannot start a process to render it in").caused_by(error)
    })?;
    if output.status.success() {
        let answer: Answer = serde_json::from_slice(&output.stdout).map_err(Error::input)?;
        return answer.map_err(Error::input);
    }
    Err(
        match output.status.signal().and_then(Signal::from_named_raw) {
            Some(Signal::KILL | Signal::XCPU) => Error::input(format!(
                "takes longer to render than the limit of {CPU_SECONDS} s; look for a loop or a \
             component that runs too often"
            )),
            Some(Signal::ABORT | Signal::SEGV) => Error::input(format!(
                "takes more memory to render than the limit of {MEMORY_MIB} MiB; look for a text or \
             a list that keeps growing"
            )),
            _ => Error::input(format!("cannot be rendered ({})", output.status)),
        },
    )
}

fn run_worker(job: &Job) -> io::Result<Output> {
    let mut worker = Command::new(own_program()?)
        .env(WORKER_VARIABLE, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut stdin) = worker.stdin.take() {
        // If the worker has ended early, its exit status says why.
        let _ = stdin.write_all(&serde_json::to_vec(job)?);
    }
    worker.wait_with_output()
}

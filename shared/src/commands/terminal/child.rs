//! The user's command, which gets our terminal and our signals.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{self as unix, Pid};
use tokio::process::{Child, Command};
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep_until, timeout};

use crate::base::error::{Error, Result};
use crate::base::signal::{Delivery, Signal, Signals};
use crate::base::{input, process};

/// How long the command has to end once we are told to stop. The release has to follow before we are killed.
const GRACE: Duration = Duration::from_secs(5);
/// Ctrl-C reaches both of us, and the command may have ended before we hear of it.
const SIGNAL_LAG: Duration = Duration::from_millis(250);

pub(super) struct UserCommand {
    program: String,
    arguments: Vec<String>,
}

pub(super) struct Ended {
    pub(super) exit_code: u8,
    /// The signal that ended it, if one did.
    pub(super) signal: Option<Signal>,
}

impl UserCommand {
    /// No words mean the user's shell. A mistyped program is refused now, and not after the install.
    pub(super) fn new(words: &[String]) -> Result<Self> {
        let (program, arguments) = match words.split_first() {
            Some((program, arguments)) => (program.clone(), arguments.to_vec()),
            None => (input::variable("SHELL").unwrap_or("sh".into()), Vec::new()),
        };
        if !can_run(&program) {
            return Err(Error::input(format!(
                "{program:.200?} is not a program that can be run; check PATH, and give a shell line as -- sh -c '…'"
            )));
        }
        Ok(Self { program, arguments })
    }

    pub(super) fn name(&self) -> &str {
        &self.program
    }

    /// It stays in our process group, so the terminal's keys reach it directly, and a shell can take the terminal.
    pub(super) async fn run(
        &self,
        variables: &[(&str, &Path)],
        signals: &Signals,
        deliveries: &mut broadcast::Receiver<Delivery>,
    ) -> Result<Ended> {
        let failure = |error| Error::failed(format!("cannot run {}: {error}", self.program));
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .envs(variables.iter().copied());
        let mut child = command.spawn().map_err(failure)?;

        let mut stop_signal = None;
        let mut saw_ctrl_c = false;
        let mut kill_at = None;
        let status = loop {
            tokio::select! {
                biased;
                Ok(delivery) = deliveries.recv() => {
                    if is_for_us_to_pass_on(delivery) {
                        pass_on(delivery.signal, &child);
                        if stop_signal.is_none() {
                            stop_signal = Some(delivery.signal);
                            kill_at = Some(Instant::now() + GRACE);
                            signals.start_countdown(delivery.signal);
                        }
                    } else {
                        saw_ctrl_c |= delivery.signal == Signal::Interrupt;
                    }
                }
                status = child.wait() => break Some(status.map_err(failure)?),
                () = sleep_until(kill_at.unwrap_or_else(Instant::now)), if kill_at.is_some() => {
                    process::kill_tree(&child);
                    // Unlike `wait`, this returns at once if we may not kill it, as under sudo.
                    let _ = child.kill().await;
                    break None;
                }
            }
        };
        // Left for later, the same Ctrl-C would count as a second one, which cuts the cleanup off.
        if stop_signal.is_none()
            && status.and_then(shell_code) == Some(Signal::Interrupt.exit_code())
            && let Ok(Ok(late)) = timeout(SIGNAL_LAG, deliveries.recv()).await
        {
            stop_signal = Some(late.signal);
        }
        Ok(ending(status, stop_signal, saw_ctrl_c))
    }
}

/// Ctrl-C has reached the command already, and it may mean no more than "stop this line" there.
fn is_for_us_to_pass_on(delivery: Delivery) -> bool {
    !(delivery.is_from_terminal && matches!(delivery.signal, Signal::Interrupt | Signal::Quit))
}

fn pass_on(signal: Signal, child: &Child) {
    let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    if let (Some(pid), Some(signal)) = (pid, unix::Signal::from_named_raw(signal.number().into())) {
        // It may have just ended.
        let _ = unix::kill_process(pid, signal);
    }
}

fn shell_code(status: ExitStatus) -> Option<u8> {
    let code = status.code().or(status.signal().map(|number| 128 + number));
    u8::try_from(code?).ok()
}

/// `status` is `None` when we had to kill the command.
fn ending(status: Option<ExitStatus>, stop_signal: Option<Signal>, saw_ctrl_c: bool) -> Ended {
    let code = status.and_then(shell_code);
    let exit_code = code.or(stop_signal.map(Signal::exit_code)).unwrap_or(1);
    // The code alone shows nothing: a shell's `exit` repeats that of a line that was interrupted long ago.
    let was_killed = status.is_some_and(|status| status.signal().is_some());
    let was_interrupted = exit_code == Signal::Interrupt.exit_code() && (was_killed || saw_ctrl_c);
    Ended {
        exit_code,
        signal: stop_signal.or(was_interrupted.then_some(Signal::Interrupt)),
    }
}

fn can_run(program: &str) -> bool {
    let is_executable = |path: &Path| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.contains('/') {
        return is_executable(Path::new(program));
    }
    let path = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    std::env::split_paths(&path).any(|folder| is_executable(&folder.join(program)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_is_the_commands_own_as_a_shell_shows_it() {
        let exited = |code: i32| Some(ExitStatus::from_raw(code << 8));
        let killed_by = |signal: i32| Some(ExitStatus::from_raw(signal));
        for (status, stop_signal, exit_code, signal) in [
            (exited(7), None, 7, None),
            (exited(130), None, 130, None),
            (killed_by(9), None, 137, None),
            (killed_by(2), None, 130, Some(Signal::Interrupt)),
            (
                exited(7),
                Some(Signal::Terminate),
                7,
                Some(Signal::Terminate),
            ),
            (None, Some(Signal::HangUp), 129, Some(Signal::HangUp)),
        ] {
            let ended = ending(status, stop_signal, false);
            assert_eq!((ended.exit_code, ended.signal), (exit_code, signal));
        }
        assert_eq!(
            ending(exited(130), None, true).signal,
            Some(Signal::Interrupt)
        );
        assert_eq!(ending(exited(1), None, true).signal, None);
    }
}

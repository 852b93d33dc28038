//! SIGTERM, SIGINT, SIGHUP and SIGQUIT. They end the program at once, unless it has asked for time to clean up.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use tokio::sync::{broadcast, watch};

/// However cleanup goes, the program is gone within the ten seconds that we promise.
const CLEANUP_LIMIT: Duration = Duration::from_millis(9500);
/// Linux's `SI_KERNEL`.
const SENT_BY_KERNEL: i32 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    HangUp = 1,
    Interrupt = 2,
    Quit = 3,
    Terminate = 15,
}

impl Signal {
    pub(crate) const ALL: [Self; 4] = [Self::HangUp, Self::Interrupt, Self::Quit, Self::Terminate];

    fn from_number(number: i32) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|signal| i32::from(signal.number()) == number)
    }

    pub(crate) fn number(self) -> u8 {
        self as u8
    }

    /// The exit code that shells use for it.
    pub(crate) fn exit_code(self) -> u8 {
        128 + self.number()
    }
}

impl Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HangUp => "SIGHUP",
            Self::Interrupt => "SIGINT",
            Self::Quit => "SIGQUIT",
            Self::Terminate => "SIGTERM",
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    pub(crate) signal: Signal,
    /// A key such as Ctrl-C, or the terminal's closing, rather than a `kill`.
    pub(crate) is_from_terminal: bool,
}

/// The signals of one program. Clones share their state.
#[derive(Clone)]
pub(crate) struct Signals {
    first: watch::Sender<Option<Signal>>,
    cleanups: Arc<AtomicUsize>,
    intercepted: broadcast::Sender<Delivery>,
    /// Ends the program.
    exit: fn(Signal),
}

/// While one exists, the first signal only cancels the work, and the program has ten seconds to end.
#[must_use]
pub(crate) struct CleanupGuard(Arc<AtomicUsize>);

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Signals {
    /// Signals that only [`Self::raise`] sets off.
    pub(crate) fn unconnected() -> Self {
        Self {
            first: watch::Sender::new(None),
            cleanups: Arc::default(),
            intercepted: broadcast::Sender::new(16),
            exit: |_| {},
        }
    }

    /// Listens on a thread of its own, so that a blocked read or write cannot keep a signal waiting.
    /// `exit` ends the program when it may not clean up, or has taken too long to.
    pub(crate) fn listen(exit: fn(Signal)) -> std::io::Result<Self> {
        // Shells ignore SIGINT in background jobs unasked, so only an ignored SIGHUP is taken as a wish.
        let wanted = Signal::ALL
            .into_iter()
            .filter(|&signal| signal != Signal::HangUp || !is_ignored(signal));
        let mut incoming =
            SignalsInfo::<WithRawSiginfo>::new(wanted.map(|signal| i32::from(signal.number())))?;
        let signals = Self {
            exit,
            ..Self::unconnected()
        };
        let shared = signals.clone();
        std::thread::Builder::new().spawn(move || {
            for info in &mut incoming {
                if let Some(signal) = Signal::from_number(info.si_signo) {
                    let is_from_terminal = info.si_code == SENT_BY_KERNEL;
                    shared.deliver(Delivery {
                        signal,
                        is_from_terminal,
                    });
                }
            }
        })?;
        Ok(signals)
    }

    fn deliver(&self, delivery: Delivery) {
        if self.intercepted.send(delivery).is_ok() {
            return;
        }
        let signal = delivery.signal;
        if let Some(first) = self.received() {
            // A closing terminal sends SIGHUP twice, through the kernel and through the shell. That is not impatience.
            if signal != Signal::HangUp {
                (self.exit)(first);
            }
            return;
        }
        // Read first, since a quick cleanup may be over a moment after the signal is raised.
        let may_clean_up = self.cleanups.load(Ordering::SeqCst) > 0;
        self.raise(signal);
        if !may_clean_up {
            (self.exit)(signal);
        }
        self.start_countdown(signal);
    }

    /// Ends the program within ten seconds from now. Whoever acts on an intercepted signal must call it.
    pub(crate) fn start_countdown(&self, signal: Signal) {
        let exit = self.exit;
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(CLEANUP_LIMIT);
            exit(signal);
        });
    }

    pub(crate) fn raise(&self, signal: Signal) {
        self.first.send_replace(Some(signal));
    }

    pub(crate) fn received(&self) -> Option<Signal> {
        *self.first.borrow()
    }

    /// Resolves once a signal has arrived, now or earlier.
    pub(crate) async fn wait(&self) -> Signal {
        let mut changes = self.first.subscribe();
        loop {
            if let Some(signal) = *changes.borrow_and_update() {
                return signal;
            }
            // It cannot fail, since `self` holds the sender.
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn allow_cleanup(&self) -> CleanupGuard {
        self.cleanups.fetch_add(1, Ordering::SeqCst);
        CleanupGuard(Arc::clone(&self.cleanups))
    }

    /// While the receiver exists, signals go to it and cancel nothing.
    pub(crate) fn intercept(&self) -> broadcast::Receiver<Delivery> {
        self.intercepted.subscribe()
    }
}

/// Whether our parent, such as nohup, set the signal to be ignored. Linux's status file tells without unsafe code.
fn is_ignored(signal: Signal) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|hex| u64::from_str_radix(hex.trim(), 16).ok());
    let bit = 1 << (signal.number() - 1);
    mask.is_some_and(|mask| mask & bit != 0)
}

//! SIGTERM and SIGINT. They end the program at once, unless it holds a [`Cleanup`].

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::error::{Error, Kind};
use crate::output::log;

/// However cleanup goes, the program is gone within the ten seconds that we promise.
const GRACE: Duration = Duration::from_millis(9500);

static RECEIVED: LazyLock<watch::Sender<Option<u8>>> = LazyLock::new(|| watch::Sender::new(None));
static CLEANUPS: AtomicUsize = AtomicUsize::new(0);

/// While one exists, the first signal is delivered through [`received`] and only a second one kills.
pub(crate) struct Cleanup(());

impl Cleanup {
    pub(crate) fn arm() -> Self {
        CLEANUPS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        CLEANUPS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Resolves once a signal has arrived, now or earlier.
pub(crate) async fn received() -> Error {
    let number = RECEIVED.subscribe().wait_for(Option::is_some).await.ok().and_then(|number| *number);
    interrupted(number.unwrap_or_default())
}

/// Fails if a signal has arrived.
pub(crate) fn check() -> Result<(), Error> {
    RECEIVED.borrow().map_or(Ok(()), |number| Err(interrupted(number)))
}

fn interrupted(number: u8) -> Error {
    Error::new(Kind::Interrupted(number), format!("interrupted by {}", if number == 2 { "SIGINT" } else { "SIGTERM" }))
}

/// Listens on a thread of its own, so that a blocked read or write cannot keep a signal waiting.
pub(super) fn listen() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut term, mut int) = {
        let _entered = runtime.enter();
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    let mut next = async move || -> u8 {
        tokio::select! { _ = term.recv() => 15, _ = int.recv() => 2 }
    };
    std::thread::Builder::new().spawn(move || {
        let error = runtime.block_on(async {
            let number = next().await;
            RECEIVED.send_replace(Some(number));
            if CLEANUPS.load(Ordering::SeqCst) > 0 {
                let _ = tokio::time::timeout(GRACE, next()).await;
            }
            interrupted(number)
        });
        // The last words go out from another thread, since stderr may be what is blocked.
        let message = error.to_string();
        let _ = std::thread::Builder::new().spawn(move || {
            log::close();
            log::write(tracing::Level::ERROR, &message);
        });
        std::thread::sleep(Duration::from_millis(50));
        std::process::exit(error.exit_code().into());
    })?;
    Ok(())
}

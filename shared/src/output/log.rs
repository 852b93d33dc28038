//! The log on stderr. In CI it is lines and a heartbeat; on a terminal, live progress stays below the lines.

use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::redact;
use crate::input::{self, MIB, Span};

const HEARTBEAT: Duration = Duration::from_secs(60);
const TRANSCRIPT_LIMIT: usize = 8 * MIB;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Lines,
    Json,
    Live,
}

struct Screen {
    mode: Mode,
    started: Instant,
    status: String,
    table: Vec<String>,
    drawn: usize,
    transcript: String,
}

static SCREEN: LazyLock<Mutex<Screen>> = LazyLock::new(|| {
    let (status, table, transcript) = Default::default();
    Mutex::new(Screen { mode: Mode::Lines, started: Instant::now(), status, table, drawn: 0, transcript })
});

fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Screen {
    /// Prints `text` in place of the live block, and draws the block again below it.
    fn draw(&mut self, text: &str) {
        let mut frame = if self.drawn > 0 { format!("\x1b[{}A\r\x1b[J{text}", self.drawn) } else { text.to_owned() };
        self.drawn = 0;
        if self.mode == Mode::Live && !self.status.is_empty() {
            let (rows, columns) = console::Term::stderr().size();
            let status = format!("[{}] {}", Span::rounded(self.started.elapsed()), self.status);
            // A block taller or wider than the window could not be erased again.
            for line in self.table.iter().take(usize::from(rows).saturating_sub(2)).chain([&status]) {
                frame += &console::truncate_str(line, usize::from(columns).saturating_sub(1), "…");
                frame.push('\n');
                self.drawn += 1;
            }
        }
        // A closed stderr must not stop a cleanup.
        let _ = std::io::stderr().write_all(frame.as_bytes());
    }
}

pub(crate) fn init(json: bool) {
    let is_terminal = std::io::stderr().is_terminal() && input::variable("TERM").is_none_or(|term| term != "dumb");
    screen().mode = match (json, is_terminal) {
        (true, _) => Mode::Json,
        (false, true) => Mode::Live,
        (false, false) => Mode::Lines,
    };
    let wanted = input::variable("RUST_LOG").and_then(|directives| directives.parse::<Targets>().ok());
    let wanted = wanted.unwrap_or_default();
    let wanted = if wanted.default_level().is_some() { wanted } else { wanted.with_default(Level::INFO) };
    // Libraries trace headers and bodies, so no level turns their logs on.
    let ours = filter_fn(move |event| {
        event.target().starts_with(env!("CARGO_CRATE_NAME")) && wanted.would_enable(event.target(), event.level())
    });
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Printer.with_filter(ours)));
}

struct Printer;

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| message += &format!("{value:?}"));
        write(*event.metadata().level(), &message);
    }
}

pub(crate) fn write(level: Level, message: &str) {
    let message = redact::scrub(message);
    let mut screen = screen();
    let level = level.as_str().to_lowercase();
    let text = match level.as_str() {
        "info" => format!("{message}\n"),
        "warn" => format!("warning: {message}\n"),
        _ => format!("{level}: {message}\n"),
    };
    if screen.transcript.len() < TRANSCRIPT_LIMIT {
        screen.transcript += &text;
    }
    if screen.mode == Mode::Json {
        let record = serde_json::json!({"time": jiff::Timestamp::now(), "level": level, "message": message});
        screen.draw(&format!("{record}\n"));
    } else {
        screen.draw(&text);
    }
}

/// Says what is being waited for. The heartbeat repeats it, and a timeout quotes it.
pub(crate) fn set_status(status: &str) {
    static TICKER: Once = Once::new();
    TICKER.call_once(|| drop(std::thread::Builder::new().spawn(tick)));
    let mut screen = screen();
    screen.status = super::one_line(status, 500);
    screen.draw("");
}

pub(crate) fn status() -> String {
    screen().status.clone()
}

/// Rows that a terminal shows above the status, most important first.
pub(crate) fn set_table(rows: Vec<String>) {
    screen().table = rows;
}

pub(crate) fn is_live() -> bool {
    screen().mode == Mode::Live
}

/// Ends live progress and the heartbeat until the next status.
pub(crate) fn close() {
    let mut screen = screen();
    screen.status.clear();
    screen.table.clear();
    screen.draw("");
}

/// Everything logged so far.
pub(crate) fn transcript() -> String {
    screen().transcript.clone()
}

fn tick() {
    loop {
        if is_live() {
            std::thread::sleep(Duration::from_secs(1));
            screen().draw("");
        } else {
            std::thread::sleep(HEARTBEAT);
            let (status, elapsed) = (status(), screen().started.elapsed());
            if !status.is_empty() {
                tracing::info!("[{}] {status}", Span::rounded(elapsed));
            }
        }
    }
}

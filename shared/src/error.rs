//! The one error type, and the exit code of each kind.

use std::fmt::{self, Display};

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Failed,
    Input,
    Denied,
    TimedOut,
    /// Holds the signal's number.
    Interrupted(u8),
    /// A fault that may pass, so the retry loop tries again.
    Transient,
    /// No fault: what is awaited has not happened yet.
    Pending,
}

/// Why a command failed. It displays as the cause, followed by what to do about it.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) kind: Kind,
    message: String,
    status: Option<u16>,
}

impl Error {
    pub(crate) fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), status: None }
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self::new(Kind::Input, message)
    }

    pub(crate) fn transient(message: impl Display) -> Self {
        Self::new(Kind::Transient, message)
    }

    pub(crate) fn pending(message: impl Display) -> Self {
        Self::new(Kind::Pending, message)
    }

    /// A server's refusal, classed by its HTTP status.
    pub(crate) fn http(status: u16, message: impl Display) -> Self {
        let kind = match status {
            401 | 403 => Kind::Denied,
            408 | 429 | 500.. => Kind::Transient,
            _ => Kind::Failed,
        };
        Self { status: Some(status), ..Self::new(kind, message) }
    }

    pub(crate) fn has_status(&self, status: u16) -> bool {
        self.status == Some(status)
    }

    /// Whether the request may have taken effect although it was not confirmed.
    pub(crate) fn is_unclear(&self) -> bool {
        self.kind == Kind::Transient && !self.has_status(429)
    }

    pub(crate) fn is_interrupt(&self) -> bool {
        matches!(self.kind, Kind::Interrupted(_))
    }

    pub(crate) fn into_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Takes a refusal of the request's content for the user's mistake.
    pub(crate) fn blame_input(self) -> Self {
        if matches!(self.status, Some(400 | 404 | 413 | 422)) { self.into_kind(Kind::Input) } else { self }
    }

    /// Says what was being worked on.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// Adds lines after the cause.
    pub(crate) fn then(self, detail: impl Display) -> Self {
        Self { message: format!("{}\n{detail}", self.message), ..self }
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::Failed | Kind::Transient | Kind::Pending => 1,
            Kind::Input => 2,
            Kind::Denied => 3,
            Kind::TimedOut => 124,
            Kind::Interrupted(signal) => 128 + signal,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns "404 Not Found" into `None`.
pub(crate) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.has_status(404) => Ok(None),
        other => other.map(Some),
    }
}

/// The innermost cause, which is the one that says "connection refused" rather than "client error".
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

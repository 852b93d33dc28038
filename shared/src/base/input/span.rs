//! Durations, written as Go writes them or as `sleep` takes them.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

const LONGEST: f64 = 365.0 * 86_400.0;
const EXAMPLES: &str = "write it like 90, 45s, 10m, 1.5h, 1h30m or 2d";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span(pub(crate) Duration);

impl Span {
    pub(crate) const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// For time limits: Tekton reads 0 as "none", `sleep` as "at once", and a step must never wait without end.
    pub(crate) fn positive(text: &str) -> Result<Self, String> {
        let span: Self = text.parse()?;
        if span.0.is_zero() {
            Err(format!("a time limit must be more than zero; {EXAMPLES}"))
        } else {
            Ok(span)
        }
    }

    /// For lifetimes, where `2` is more likely to mean two hours than two seconds.
    pub(crate) fn with_unit(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let span: Self = text
            .parse()
            .map_err(|fault: String| fault.replace("like 90, ", "like "))?;
        if span.0.is_zero() {
            return Err("it must be more than zero; write it like 45m or 2h".into());
        }
        if Self::lacks_unit(text) {
            return Err(format!(
                "it needs a unit; write {text}h for hours or {text}m for minutes"
            ));
        }
        Ok(span)
    }

    pub(crate) fn lacks_unit(text: &str) -> bool {
        text.trim().parse::<f64>().is_ok()
    }

    /// Rounded down to whole seconds, for showing elapsed time.
    pub(crate) fn rounded(duration: Duration) -> Self {
        Self(Duration::from_secs(duration.as_secs()))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_number = |c: char| c.is_ascii_digit() || c == '.';
        let text = text.trim();
        let mut rest = text;
        let mut seconds = 0.0;
        loop {
            let (number, tail) = rest.split_at(rest.find(|c| !is_number(c)).unwrap_or(rest.len()));
            let (unit, tail) = tail.split_at(tail.find(is_number).unwrap_or(tail.len()));
            let amount: f64 = number
                .parse()
                .map_err(|_| format!("it is not a duration; {EXAMPLES}"))?;
            seconds += amount
                * match unit.trim() {
                    "ns" => 1e-9,
                    "us" | "µs" | "μs" => 1e-6,
                    "ms" => 1e-3,
                    "s" => 1.0,
                    "m" => 60.0,
                    "h" => 3600.0,
                    "d" => 86_400.0,
                    "" if number == text => 1.0,
                    "" => return Err(format!("{number} has no unit; {EXAMPLES}")),
                    other => return Err(format!("{other:?} is not a unit; {EXAMPLES}")),
                };
            rest = tail;
            if rest.is_empty() {
                break;
            }
        }
        if seconds > LONGEST {
            return Err("it is longer than the limit of 365d".into());
        }
        Ok(Self(Duration::from_secs_f64(seconds)))
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.0.as_millis();
        let (hours, minutes, millis) = (millis / 3_600_000, millis / 60_000 % 60, millis % 60_000);
        let mut text = String::new();
        if hours > 0 {
            text += &format!("{hours}h");
        }
        if minutes > 0 {
            text += &format!("{minutes}m");
        }
        if millis > 0 || text.is_empty() {
            text += &format!("{}s", millis as f64 / 1000.0);
        }
        f.pad(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_and_sleep_durations() {
        for (text, shown) in [
            ("90", "1m30s"),
            ("1.5h", "1h30m"),
            ("1h0m0s", "1h"),
            ("2d", "48h"),
            ("1h 5m", "1h5m"),
            ("250ms", "0.25s"),
        ] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_lifetime_needs_a_unit() {
        assert!(Span::with_unit("4").unwrap_err().contains("write 4h"));
        assert!(
            Span::with_unit("0s")
                .unwrap_err()
                .contains("more than zero")
        );
        assert_eq!(Span::with_unit("4h"), Ok(Span::seconds(4 * 3600)));
    }

    #[test]
    fn names_each_way_of_mistyping() {
        for (text, cause) in [
            ("1h30", "30 has no unit"),
            ("2 hours", "\"hours\" is not a unit"),
            ("1,5h", "\",\" is not a unit"),
            ("-5m", "not a duration"),
            ("infinity", "not a duration"),
            ("99999999999999999999999d", "365d"),
            ("0s", "more than zero"),
        ] {
            assert!(Span::positive(text).unwrap_err().contains(cause), "{text}");
        }
    }
}

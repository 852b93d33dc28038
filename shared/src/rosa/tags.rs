//! The AWS tags of a cluster.

use crate::aws::Tags;

/// What a sweep looks for.
pub(super) const SWEEPABLE: &str = "konflux-ci";

pub(super) fn defaults(today: jiff::civil::Date) -> Tags {
    [(SWEEPABLE, "true".into()), ("creation-date", today.to_string()), ("cluster-type", "rosa-hcp".into())]
        .map(|(key, value)| (key.to_owned(), value))
        .into()
}

pub(super) fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.:/=+-@".contains(c)
}

/// `key:value` or `key value`, with commas or line ends between. The second form is for text that holds a colon.
pub(super) fn parse(list: &str) -> Result<Tags, String> {
    let mut tags = Tags::new();
    for pair in list.split([',', '\n', '\r']).map(str::trim).filter(|pair| !pair.is_empty()) {
        let words: Vec<&str> = pair.trim_start_matches("- ").split_whitespace().filter(|word| *word != ":").collect();
        let (key, value) = match words[..] {
            // Two colon pairs with a space between them are not a key and its value.
            [key, value] if !(key.trim_end_matches(':').contains(':') && value.contains(':')) => {
                (key.strip_suffix(':').unwrap_or(key), value)
            }
            [word] if word.matches(':').count() == 1 => word.split_once(':').unwrap_or_default(),
            _ => {
                return Err(format!(
                    "{pair:.80?} is not one key and one value; write key:value, or key value if either holds a colon"
                ));
            }
        };
        if !(1..=128).contains(&key.len())
            || !(1..=256).contains(&value.len())
            || !key.chars().chain(value.chars()).all(is_allowed)
        {
            return Err(format!(
                "{pair:.80?} needs a key of 1 to 128 and a value of 1 to 256 ASCII letters, digits and _.:/=+-@"
            ));
        }
        if key.to_lowercase().starts_with("aws:") {
            return Err(format!("the key {key} is reserved by AWS; choose one that does not begin with aws:"));
        }
        if tags.insert(key.into(), value.into()).is_some() {
            return Err(format!("the key {key} is given twice; keep one"));
        }
    }
    Ok(tags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_tags_as_people_type_them() {
        for typed in ["env:qe,team:a", "env qe, team a,", "- env:qe\n- team:a", "env: qe\r\nteam : a\n"] {
            assert_eq!(parse(typed).unwrap(), [("env".into(), "qe".into()), ("team".into(), "a".into())].into());
        }
        assert_eq!(parse("at 12:30").unwrap()["at"], "12:30");
    }

    #[test]
    fn refuses_what_is_unclear_or_forbidden() {
        for typed in ["a:12:30", "a", "a=b", "a:", "a b c", "a:é", "aws:x y", "a:1,a:2", "a:1 b:2"] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }
}

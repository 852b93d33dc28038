//! The AWS tags of a cluster.

use jiff::civil::Date;

use crate::clients::aws::Tags;
use crate::providers::rosa::records::{SWEEPABLE_TAG, is_allowed_in_tag};

pub(super) fn defaults(today: Date) -> Tags {
    Tags::from([
        (SWEEPABLE_TAG.into(), "true".into()),
        ("creation-date".into(), today.to_string()),
        ("cluster-type".into(), "rosa-hcp".into()),
    ])
}

/// `key:value` or `key value`, with commas or line ends between. The second form is for text that holds a colon.
pub(crate) fn parse(list: &str) -> Result<Tags, String> {
    let mut tags = Tags::new();
    let pairs: Vec<&str> = list
        .split([',', '\n', '\r'])
        .map(|pair| pair.trim().trim_start_matches("- "))
        .filter(|pair| !pair.is_empty())
        .collect();
    let has_colon_pair = pairs.iter().any(|pair| !pair.contains(char::is_whitespace));
    for pair in pairs {
        let words: Vec<&str> = pair
            .split_whitespace()
            .filter(|word| *word != ":")
            .collect();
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
            || !key.chars().chain(value.chars()).all(is_allowed_in_tag)
        {
            return Err(format!(
                "{pair:.80?} needs a key of 1 to 128 and a value of 1 to 256 ASCII letters, digits and _.:/=+-@"
            ));
        }
        if key.to_lowercase().starts_with("aws:") {
            return Err(format!(
                "the key {key} is reserved by AWS; choose one that does not begin with aws:"
            ));
        }
        // In `owner:Ann Lee`, was the colon or the space meant to end the key?
        if key.contains(':') && !pair.contains(&format!("{key}:")) && !pair.contains(" : ") {
            let doubt = format!(
                "a tag's value cannot hold a space; if the key is {key}, write \"{key}: {value}\""
            );
            if has_colon_pair {
                return Err(format!("{pair:?} is unclear: {doubt}"));
            }
            tracing::warn!(
                "taking {pair:?} for the key {key} with the value {value}, since {doubt}"
            );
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
        for typed in [
            "env:qe,team:a",
            "env qe, team a,",
            "- env:qe\n- team:a",
            "env: qe\r\nteam : a\n",
        ] {
            assert_eq!(
                parse(typed).unwrap(),
                [("env".into(), "qe".into()), ("team".into(), "a".into())].into()
            );
        }
        assert_eq!(parse("at 12:30").unwrap()["at"], "12:30");
        for typed in ["org:team qe", "env:qe,org:team: qe", "env qe,org:team qe"] {
            assert_eq!(parse(typed).unwrap()["org:team"], "qe", "{typed}");
        }
    }

    #[test]
    fn refuses_what_is_unclear_or_forbidden() {
        for typed in [
            "a:12:30",
            "a",
            "a=b",
            "a:",
            "a b c",
            "a:é",
            "aws:x y",
            "a:1,a:2",
            "a:1 b:2",
            "env:qe,owner:Ann Lee",
        ] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }
}

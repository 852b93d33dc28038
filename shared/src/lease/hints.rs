//! The commands that messages offer. Pasted into the same shell, each must reach the same cluster.

use std::fmt::Display;

/// What the user said about where the cluster is, each flag with a space before it.
#[derive(Default)]
pub(crate) struct HintFlags {
    /// For a subcommand of `cluster-steps`.
    pub(crate) for_terminal: String,
    /// Those that the provider's own release command lacks.
    pub(crate) for_release: String,
}

/// ` --name value` as a shell takes it, or nothing without a value.
pub(crate) fn hint_flag(name: &str, value: Option<impl Display>) -> String {
    let Some(value) = value.map(|value| value.to_string()) else {
        return String::new();
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/.-_:@".contains(c);
    if value.chars().all(is_plain) {
        return format!(" --{name} {value}");
    }
    format!(" --{name} '{}'", value.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_quoted_when_a_shell_would_change_it() {
        assert_eq!(hint_flag("context", None::<&str>), "");
        assert_eq!(hint_flag("context", Some("a/b:1")), " --context a/b:1");
        assert_eq!(
            hint_flag("context", Some("it's $x")),
            r" --context 'it'\''s $x'"
        );
    }
}

//! Cluster names.

/// `kx-` and ten hex digits.
pub(crate) fn generate() -> String {
    format!("kx-{:010x}", rand::random_range(0..1_u64 << 40))
}

pub(crate) fn parse(name: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_valid = name.len() <= 54
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(is_allowed);
    if !is_valid {
        return Err(
            "use up to 54 of a-z, 0-9 and '-', starting with a letter and not ending in '-', as in kx-1",
        );
    }
    Ok(name.into())
}

pub(crate) fn parse_domain_prefix(prefix: &str) -> Result<String, &'static str> {
    if prefix.len() > 15 {
        return Err("use at most 15 characters");
    }
    parse(prefix)
}

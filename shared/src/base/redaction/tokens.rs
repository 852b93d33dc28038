//! Tokens that start in a way of their own. The starts and lengths agree with gitleaks' rules where it has one.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memchr_iter;
use regex::bytes::Regex;

use super::around::{at, before};
use super::syntax::{self, skip};
use super::{Rule, Span, Window, pattern, spans};

/// How a token starts, and a pattern for at least what follows.
const TOKENS: &[(&str, &str)] = &[
    // OpenShift, and a JSON Web Token
    ("sha256~", r"[\w-]{43}"),
    ("eyJ", r"[\w-]{8,}\.[\w-]{8,}\.[\w.-]{8,}"),
    // Clouds
    ("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("ABSK", r"[A-Za-z0-9+/]{109,}"),
    ("AIza", r"[\w-]{35}"),
    ("ya29. GOCSPX-", r"[\w.-]{20,}"),
    ("LTAI", r"[A-Za-z0-9]{20}\b"),
    ("doo_v1_ dop_v1_ dor_v1_", r"[a-f0-9]{64}"),
    ("HRKU-AA fo1_", r"[\w-]{43}"),
    // GitHub and GitLab
    ("ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30}"),
    ("github_pat_", r"\w{40}"),
    (
        "glpat- glrt- gldt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941",
        r"[\w-]{20,}(\.[0-9a-z]{9}\b)?",
    ),
    // Slack
    (
        "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-1-",
        r"[\w-]{20}",
    ),
    (
        "hooks.slack.com/",
        r"(services|workflows|triggers)/[\w/]{20,}",
    ),
    // Stores of secrets and of infrastructure's state
    ("hvs. hvb. hvr. AGE-SECRET-KEY-1", r"[\w-]{24}"),
    ("ops_eyJ .atlasv1.", r"[\w+/=-]{60,}"),
    ("dp.pt. pul-", r"[A-Za-z0-9]{40}"),
    // Package registries
    ("npm_ hf_ api_org_ rubygems_ CLOJARS_", r"[A-Za-z0-9]{34}"),
    ("pypi-AgE dckr_pat_", r"[\w-]{20}"),
    ("AKCp cmVmd", r"[A-Za-z0-9]{59}"),
    // Monitoring
    ("glc_ eyJrIjoi sntrys_eyJ", r"[\w+/]{32,}=*"),
    ("glsa_ sntryu_", r"\w{41}"),
    ("dt0c01.", r"[A-Za-z0-9]{24}\.[A-Za-z0-9]{64}"),
    // Other services
    (
        "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_",
        r"[A-Za-z0-9]{16}",
    ),
    ("SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("sk-ant- sk-proj- sk-svcacct- sk-admin- pplx-", r"[\w-]{32}"),
    ("dapi shpat_ shpca_ shppa_ shpss_ xkeysib-", r"[a-f0-9]{32}"),
    (
        "PMAK- lin_api_ pscale_tkn_ pscale_pw_ pscale_oauth_",
        r"[\w-]{32}",
    ),
    // A password's hash
    ("$2a$ $2b$ $2y$", r"\d\d\$[\w./]{22,}"),
    ("$apr1$", r"[\w./]{1,8}\$[\w./]{22,}"),
    ("$5$ $6$", r"[\w./]{1,16}\$[\w./]{22,}"),
    ("{SHA} {SSHA}", r"[A-Za-z0-9+/]{27,}=*"),
];
const LONGEST_TOKEN: usize = 64 * 1024;
/// The length of a password such as `Ab1Cd-Ef2Gh-Ij3Kl-Mn4Op`.
const GENERATED_LENGTH: usize = 23;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let alternative = |(starts, rest): &(&str, &str)| {
        format!("(?:{}){rest}", regex::escape(starts).replace(' ', "|"))
    };
    let alternatives: Vec<_> = TOKENS.iter().map(alternative).collect();
    pattern(&format!("^(?:{})", alternatives.join("|")))
});

pub(super) fn rule() -> Rule {
    let starts = TOKENS.iter().flat_map(|(starts, _)| starts.split(' '));
    Rule {
        triggers: starts.collect(),
        find: |text, trigger| spans(token(text, trigger)),
    }
}

fn token(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let start = trigger.start;
    // Four letters turn up by chance in a certificate or a picture.
    let is_plain = trigger.len() > 3 && text[trigger].iter().all(u8::is_ascii_alphanumeric);
    if is_plain && !starts_word(text, start) {
        return None;
    }
    let found = TOKEN.find(&text[start..text.len().min(start + LONGEST_TOKEN)])?;
    let end = skip(text, start + found.end(), is_token_byte);
    Some(syntax::after_escape(text, start)..end)
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Whether no base64 runs up to here. A few letters may, such as those of an escape.
fn starts_word(text: &[u8], start: usize) -> bool {
    start - syntax::skip_back(text, start, super::encoded::is_digit) < 12
}

/// The passwords that OpenShift's installer and ROSA make for an administrator: four groups of five characters.
pub(super) fn find_generated_passwords(window: &Window, spans: &mut Vec<Span>) {
    let Window { text, focus, .. } = window;
    for dash in memchr_iter(b'-', &text[focus.clone()]).map(|found| focus.start + found) {
        if at(text, dash + 6) == b'-' && at(text, dash + 12) == b'-' && dash >= 5 {
            let range = dash - 5..dash - 5 + GENERATED_LENGTH;
            if is_generated_password(text, range.clone()) {
                spans.push(syntax::with_whole_escapes(text, range).into());
            }
        }
    }
}

fn is_generated_password(text: &[u8], range: Range<usize>) -> bool {
    let Some(password) = text.get(range.clone()) else {
        return false;
    };
    let groups = || password.split(|&byte| byte == b'-');
    let is_group = |group: &[u8]| group.len() == 5 && group.iter().all(u8::is_ascii_alphanumeric);
    // A name is in small letters, a product key in capitals, and a title has one capital to a word.
    let is_mixed = password.iter().any(u8::is_ascii_uppercase)
        && password.iter().any(u8::is_ascii_lowercase)
        && groups().any(|group| !group.iter().skip(1).all(u8::is_ascii_lowercase));
    let follows_escape = range.start > 1 && text[range.start - 2] == b'\\';
    let is_alone = (follows_escape || !is_token_byte(before(text, range.start)))
        && !is_token_byte(at(text, range.end));
    groups().all(is_group) && is_mixed && is_alone
}

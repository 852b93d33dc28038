//! The strings in whatever a language prints around a value: a list, a tuple, an option, a pointer or a type.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::around::{at, before, rest};
use super::keys::{self, Holds, Key};
use super::syntax::{self, Quote, skip, skip_back, skip_blanks, skip_space};
use super::values::checked;
use super::{Span, pattern};

/// A function is no wrapper: the string in `getenv("NAME")` is not the value.
static WRAPPERS: LazyLock<Regex> = LazyLock::new(|| {
    let wrappers = [
        // Go's `(*string)(0xc000)`, `(string) (len=7)` and Gomega's `<string>:`
        r"\((\[\]|\*)?\w+\)|\(len=\d+( cap=\d+)?\)|<\*?\w+( \| \w+)?>:",
        // `Some(`, `Optional[`, `[]string{`, `string(7) `, `(`
        r"[A-Z][a-z]\w*[(\[]|\[\]\*?\w+\{|string\(\d+\)|[(\[]",
    ];
    let space = r"(\s|\\+[rnt])*";
    pattern(&format!("^(({}){space})+[bur]?", wrappers.join("|")))
});
/// Go prints the data of a Secret so.
static BYTES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\[\](?:byte|uint8)\{|\[)((?:0x[[:xdigit:]]{1,2}|\d{1,3})(?:,? (?:0x[[:xdigit:]]{1,2}|\d{1,3})){3,})[\]}]",
    )
});
/// What a browser test calls after it has picked a field by its label.
static TYPING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[\] }]*\)\.(fill|type|pressSequentially|send_keys|sendKeys|setValue)\(")
});

/// The values inside the wrappers that start here. `None` if there is no string in a wrapper.
pub(super) fn wrapped(text: &[u8], key: &Key, start: usize) -> Option<Vec<Span>> {
    if !matches!(at(text, start), b'A'..=b'Z' | b'[' | b'(' | b'<' | b's') {
        return None;
    }
    if let Some(bytes) = BYTES
        .captures(&text[start..])
        .filter(|_| key.quote.is_none())
    {
        let numbers = bytes.get(1)?;
        return Some(vec![
            (start + numbers.start()..start + numbers.end()).into(),
        ]);
    }
    let first = start + WRAPPERS.find(&text[start..])?.end();
    let strings = strings_from(text, key, first);
    if let [_, password] = strings.as_slice()
        && before(text, first) == b'('
        && names_login(&text[key.range.clone()])
    {
        let key = Key {
            holds: Holds::Password,
            ..key.clone()
        };
        return Some(checked(text, &key, password.clone()).into_iter().collect());
    }
    let values = strings
        .iter()
        .filter(|string| !is_variable_name(&text[(*string).clone()]));
    let spans = values.filter_map(|string| checked(text, key, string.clone()));
    (!strings.is_empty()).then(|| spans.collect())
}

/// Whether a pair under this name is a user and a password.
fn names_login(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_lowercase();
    ["user", "auth", "cred"]
        .iter()
        .any(|word| name.contains(word))
}

fn is_variable_name(string: &[u8]) -> bool {
    let is_variable = |&byte: &u8| byte.is_ascii_uppercase() || byte == b'_';
    string.iter().all(is_variable) && keys::holds(&String::from_utf8_lossy(string)).is_some()
}

fn strings_from(text: &[u8], key: &Key, mut position: usize) -> Vec<Range<usize>> {
    let mut strings = Vec::new();
    while let Some(quote) = Quote::at(text, position) {
        // After a name without quotes, this quote may end the string that the name is in.
        let string = match key.quote == Some(quote) {
            true => quote.content(text, position),
            false => syntax::word(text, position),
        };
        if Quote::at(text, string.end) != Some(quote) || string.start == position {
            break;
        }
        let after = skip_blanks(text, string.end + quote.len());
        strings.push(string);
        if at(text, after) != b',' {
            break;
        }
        position = skip_space(text, after + 1);
        position += usize::from(b"bur".contains(&at(text, position)));
    }
    strings
}

/// The string that goes with a quoted name, as in `("password", "VALUE")` and `("Password").fill("VALUE")`.
pub(super) fn paired(text: &[u8], key: &Key) -> Option<Span> {
    let quote = key.quote?;
    if let Some(call) = TYPING.find(rest(text, key.end())) {
        return checked(text, key, syntax::quoted(text, key.end() + call.end())?);
    }
    if at(text, key.end()) != b',' {
        return None;
    }
    let name = skip_back(text, key.range.start, |byte| byte == b'#');
    let name_quote = name.checked_sub(quote.len())?;
    let bracket = before(
        text,
        skip_back(text, name_quote, |byte| b"bu".contains(&byte)),
    );
    let second = skip(text, key.end() + 1, |byte| b" bu".contains(&byte));
    if Quote::at(text, name_quote) != Some(quote) || Quote::at(text, second) != Some(quote) {
        return None;
    }
    let value = quote.content(text, second);
    // A schema's `["password", "user"]` is a list of names.
    let is_name = text[value.clone()]
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(byte));
    let is_pair = match (bracket, at(text, value.end + quote.len())) {
        (b'(', b')') => key.holds == Holds::Password || !is_name,
        (b'[', b']') | (b'{', b'}') => !is_name,
        _ => false,
    };
    checked(text, key, value).filter(|_| is_pair)
}

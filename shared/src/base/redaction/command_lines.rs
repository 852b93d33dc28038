//! Passwords that only the command before them gives away, as in `oc login -p VALUE`.

use std::ops::Range;

use super::around::{at, before, rest};
use super::keys::{self, Holds};
use super::stream::LOOK_BACK;
use super::syntax::{self, Quote, is_blank, skip_back, skip_blanks};
use super::{Rule, Span, spans, values};

/// A command is followed for this many arguments.
const MOST_ARGUMENTS: usize = 40;

const COMMANDS: &str = "login sshpass mysql mysqldump mysqladmin mariadb mongo mongosh redis-cli curl htpasswd \
    ldapsearch ldapadd ldapmodify rosa";

pub(super) fn rules() -> [Rule; 5] {
    let shell = Rule {
        triggers: COMMANDS.split(' ').collect(),
        find: |text, command| {
            let arguments = arguments(text, command.end);
            checked(text, passwords_of(text, &text[command], &arguments))
        },
    };
    let sql = Rule {
        triggers: vec!["identified by '", "password '"],
        find: |text, words| {
            // In lower case and alone, the word is more likely part of a message.
            let is_sql = &text[words.start + 1..words.end] != b"assword '"
                || text[..words.start].ends_with(b"with ");
            let password = is_sql.then(|| syntax::word(text, words.end - 1));
            checked(text, password)
        },
    };
    let piped = Rule {
        triggers: vec![
            "password-stdin",
            "token-stdin",
            "--with-token",
            "passwd --stdin",
        ],
        find: |text, flag| {
            let password = echoed(text, &flag).or_else(|| here_string(text, flag.end));
            checked(text, password)
        },
    };
    let login = Rule {
        triggers: vec!["-creds", "--auth-basic", "--users"],
        find: |text, flag| {
            let login = match at(text, flag.end) {
                b'=' => Some(syntax::word(text, flag.end + 1)),
                _ => next_argument(text, flag.end),
            };
            let password = login.and_then(|login| after_sign(text, login, b':'));
            checked(text, password)
        },
    };
    let secret = Rule {
        triggers: vec!["secret generic", "set data secret"],
        find: |text, command| checked(text, entries_of_secret(text, command.end)),
    };
    [shell, sql, piped, login, secret]
}

/// The second half of `USER:PASSWORD` or `KEY=VALUE`.
fn after_sign(text: &[u8], pair: Range<usize>, sign: u8) -> Option<Range<usize>> {
    let found = text[pair.clone()].iter().position(|&byte| byte == sign)?;
    Some(pair.start + found + 1..pair.end)
}

/// The values of `--from-literal=KEY=VALUE` and of `KEY=VALUE`, unless the key is one such as `username`.
fn entries_of_secret(text: &[u8], command_end: usize) -> Vec<Range<usize>> {
    let arguments = arguments(text, syntax::skip(text, command_end, is_in_object_name));
    let mut entries = values_of_flag(text, &arguments, "--from-literal");
    if at(text, command_end) != b' ' {
        let plain = arguments.into_iter();
        entries.extend(plain.filter(|argument| text[argument.start] != b'-'));
    }
    let value_of = |entry: Range<usize>| {
        let value = after_sign(text, entry.clone(), b'=')?;
        let key = String::from_utf8_lossy(&text[entry.start..value.start - 1]);
        let value = syntax::quoted(text, value.start).unwrap_or(value);
        (!keys::describes(&key)).then_some(value)
    };
    entries.into_iter().filter_map(value_of).collect()
}

fn is_in_object_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"/.-".contains(&byte)
}

fn checked(text: &[u8], passwords: impl IntoIterator<Item = Range<usize>>) -> Vec<Span> {
    let is_password =
        |range: &Range<usize>| values::is_credential(Holds::Password, &text[range.clone()]);
    spans(passwords.into_iter().filter(is_password))
}

/// The argument after the one that ends at `end`: in a shell, a JSON or YAML list, or `kubectl describe`.
pub(super) fn next_argument(text: &[u8], end: usize) -> Option<Range<usize>> {
    let quote = Quote::at(text, end);
    let after = end + quote.map_or(0, Quote::len);
    let mut start = skip_blanks(text, after);
    let next_line = syntax::skip_space(text, start);
    if quote.is_some() && at(text, start) == b',' {
        start = syntax::skip_space(text, start + 1);
        let opening = Quote::at(text, start).filter(|&opening| Some(opening) == quote)?;
        let item = opening.content(text, start);
        let is_key = at(text, skip_blanks(text, item.end + opening.len())) == b':';
        return (!is_key).then_some(item);
    } else if next_line > start && rest(text, next_line).starts_with(b"- ") {
        start = skip_blanks(text, next_line + 1);
    } else if next_line > start && is_in_column(text, after, next_line) {
        let line = next_line..syntax::bare_end(text, next_line, |_| false).min(text.len());
        return (!line.is_empty()).then_some(line);
    } else if start == after {
        return None;
    } else if let Some(continued) = after_continuation(text, start) {
        start = continued;
    }
    let word = syntax::word(text, start);
    let is_operator = matches!(text.get(word.clone())?, [] | b"&&" | b"||" | b"|" | b"#");
    (!is_operator).then_some(word)
}

/// Whether the word that ends at `end` is alone on an indented line, and `next` starts right below it.
fn is_in_column(text: &[u8], end: usize, next: usize) -> bool {
    let indent_of = |start: usize| {
        let line = skip_back(text, start, is_blank);
        (line < start && syntax::is_line_start(text, line)).then_some(start - line)
    };
    let word = skip_back(text, end, |byte| !byte.is_ascii_whitespace());
    indent_of(word).is_some_and(|indent| indent_of(next) == Some(indent))
}

/// What `echo` or `printf` pipes into the command that has this flag.
fn echoed(text: &[u8], flag: &Range<usize>) -> Option<Range<usize>> {
    let from = flag.start.saturating_sub(LOOK_BACK);
    let pipe = (from..flag.start).rfind(|&position| text[position] == b'|')?;
    let receiver = syntax::word(text, syntax::skip_space(text, pipe + 1));
    let has_flag = |argument: &Range<usize>| argument.end == flag.end;
    if !arguments(text, receiver.end).iter().any(has_flag) {
        return None;
    }
    let sender = &text[..pipe];
    let is_printer =
        |end: &usize| sender[..*end].ends_with(b"echo") || sender[..*end].ends_with(b"printf");
    let last = arguments(sender, (from..pipe).rfind(is_printer)?).pop()?;
    let after = last.end + Quote::at(text, last.end).map_or(0, Quote::len);
    (skip_blanks(text, after) == pipe).then_some(last)
}

/// The word after `<<<`.
fn here_string(text: &[u8], from: usize) -> Option<Range<usize>> {
    let arguments = arguments(text, from);
    let sign = arguments
        .iter()
        .find(|argument| rest(text, argument.start).starts_with(b"<<<"))?;
    let start = skip_blanks(text, sign.start + b"<<<".len());
    Some(syntax::word(text, start))
}

/// Where a command goes on after a backslash at the end of a line.
fn after_continuation(text: &[u8], position: usize) -> Option<usize> {
    // An escaped line end alone has 1, 2 or 4 backslashes. A continuation adds twice as many.
    let letter = syntax::skip(text, position, |byte| byte == b'\\');
    let is_escaped = at(text, letter).is_ascii_alphabetic();
    if letter == position || (is_escaped && (letter - position).is_power_of_two()) {
        return None;
    }
    let next_line = syntax::after_line_break(text, position + 1)?;
    Some(skip_blanks(text, next_line))
}

fn arguments(text: &[u8], command_end: usize) -> Vec<Range<usize>> {
    let first = next_argument(text, command_end);
    std::iter::successors(first, |last| next_argument(text, last.end))
        .take(MOST_ARGUMENTS)
        .collect()
}

fn passwords_of(text: &[u8], command: &[u8], arguments: &[Range<usize>]) -> Vec<Range<usize>> {
    let flag = |name: &str| values_of_flag(text, arguments, name);
    match command {
        b"curl" => ["-u", "--user", "-U", "--proxy-user"]
            .into_iter()
            .flat_map(flag)
            .filter_map(|login| after_sign(text, login, b':'))
            .collect(),
        b"htpasswd" => htpasswd_password(text, arguments).into_iter().collect(),
        b"rosa" => {
            let is_admin = |argument: &Range<usize>| &text[argument.clone()] == b"admin";
            let mut passwords = flag("-p");
            passwords.retain(|_| arguments.iter().any(is_admin));
            passwords
        }
        b"redis-cli" => flag("-a"),
        [b'l', b'd', ..] => flag("-w"),
        // With a blank after it, MySQL's -p asks for the password, and the next word is the database.
        [b'm', b'y' | b'a', ..] => {
            let mut passwords = flag("-p");
            passwords.retain(|password| before(text, password.start) != b' ');
            passwords
        }
        // A later -p belongs to ssh, and is a port.
        b"sshpass" => flag("-p").into_iter().take(1).collect(),
        _ => {
            let mut passwords = flag("-p");
            // A line of .netrc: machine HOST login USER password VALUE.
            if let [_, word, password, ..] = arguments
                && &text[word.clone()] == b"password"
                && !values::is_word(&text[password.clone()])
            {
                passwords.push(password.clone());
            }
            passwords
        }
    }
}

/// The values of a flag that is written `-p VALUE`, `-p=VALUE` or `-pVALUE`.
fn values_of_flag(text: &[u8], arguments: &[Range<usize>], flag: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let attached = argument.start + flag.len();
        match text[argument.clone()].strip_prefix(flag.as_bytes()) {
            Some([]) => found.extend(arguments.get(index + 1).cloned()),
            Some([b'=', ..]) => found.push(syntax::word(text, attached + 1)),
            Some(_) if flag.len() == 2 => found.push(syntax::word(text, attached)),
            _ => {}
        }
    }
    found
}

/// With -b, the password is the last argument.
fn htpasswd_password(text: &[u8], arguments: &[Range<usize>]) -> Option<Range<usize>> {
    let own: Vec<_> = arguments
        .iter()
        .take_while(|argument| !matches!(text[(*argument).clone()], [b'>', ..] | [b'2', b'>', ..]))
        .collect();
    let has_password = own.iter().any(|&argument| {
        matches!(&text[argument.clone()], [b'-', letters @ ..] if letters.len() < 6 && letters.contains(&b'b'))
    });
    own.last().copied().filter(|_| has_password).cloned()
}

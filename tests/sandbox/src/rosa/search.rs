//! OCM's `search` parameter: `=`, `!=`, `like`, `in`, `is null`, `not`, `and`, `or` and parentheses over dotted names.

use std::iter::Peekable;
use std::vec::IntoIter;

use serde_json::Value;

#[derive(PartialEq)]
enum Token {
    Word(String),
    Text(String),
}

type Tokens = Peekable<IntoIter<Token>>;

pub(super) enum Search {
    Any(Vec<Search>),
    All(Vec<Search>),
    Field {
        name: String,
        test: Test,
        is_negated: bool,
    },
}

pub(super) enum Test {
    OneOf(Vec<String>),
    Like(String),
    Null,
}

impl Search {
    /// `None` when the expression is malformed.
    pub fn parse(expression: &str) -> Option<Self> {
        if expression.is_empty() {
            return Some(Self::All(Vec::new()));
        }
        let mut tokens = tokens(expression)?;
        let search = any(&mut tokens)?;
        tokens.next().is_none().then_some(search)
    }

    /// As in SQL, a missing field passes no comparison, negated or not.
    pub fn matches(&self, item: &Value) -> bool {
        match self {
            Self::Any(parts) => parts.iter().any(|part| part.matches(item)),
            Self::All(parts) => parts.iter().all(|part| part.matches(item)),
            Self::Field {
                name,
                test,
                is_negated,
            } => {
                let values = values_at(item, name);
                match test {
                    Test::Null => values.is_empty() != *is_negated,
                    Test::OneOf(wanted) => values
                        .iter()
                        .any(|value| wanted.contains(value) != *is_negated),
                    Test::Like(pattern) => values
                        .iter()
                        .any(|value| is_like(value, pattern) != *is_negated),
                }
            }
        }
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Any(parts) | Self::All(parts) => parts.iter().flat_map(Self::names).collect(),
            Self::Field { name, .. } => vec![name],
        }
    }
}

/// A name that leads through a list has a value for each of its items.
fn values_at(item: &Value, name: &str) -> Vec<String> {
    match item {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(|one| values_at(one, name)).collect(),
        _ if !name.is_empty() => {
            let (first, rest) = name.split_once('.').unwrap_or((name, ""));
            values_at(&item[first], rest)
        }
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

fn tokens(expression: &str) -> Option<Tokens> {
    let is_in_name = |c: &char| c.is_alphanumeric() || "_.".contains(*c);
    let is_in_relation = |c: &char| "!<>=".contains(*c);
    let mut chars = expression.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(first) = chars.next() {
        if first == '\'' {
            let mut text = String::new();
            loop {
                let next = chars.next()?;
                if next == '\'' && chars.next_if_eq(&'\'').is_none() {
                    break;
                }
                text.push(next);
            }
            tokens.push(Token::Text(text));
        } else if !first.is_whitespace() {
            let continues = |c: &char| {
                (is_in_name(&first) && is_in_name(c))
                    || (is_in_relation(&first) && is_in_relation(c))
            };
            let mut word = String::from(first);
            word.extend(std::iter::from_fn(|| chars.next_if(continues)));
            tokens.push(Token::Word(word.to_lowercase()));
        }
    }
    Some(tokens.into_iter().peekable())
}

fn takes(tokens: &mut Tokens, word: &str) -> bool {
    tokens.next_if_eq(&Token::Word(word.into())).is_some()
}

fn separated<T>(
    tokens: &mut Tokens,
    separator: &str,
    part: fn(&mut Tokens) -> Option<T>,
) -> Option<Vec<T>> {
    let mut parts = vec![part(tokens)?];
    while takes(tokens, separator) {
        parts.push(part(tokens)?);
    }
    Some(parts)
}

fn any(tokens: &mut Tokens) -> Option<Search> {
    separated(tokens, "or", all).map(Search::Any)
}

fn all(tokens: &mut Tokens) -> Option<Search> {
    separated(tokens, "and", term).map(Search::All)
}

fn text(tokens: &mut Tokens) -> Option<String> {
    match tokens.next()? {
        Token::Text(text) => Some(text),
        Token::Word(_) => None,
    }
}

fn term(tokens: &mut Tokens) -> Option<Search> {
    if takes(tokens, "(") {
        return any(tokens).filter(|_| takes(tokens, ")"));
    }
    let Token::Word(name) = tokens.next()? else {
        return None;
    };
    let (test, is_negated) = if takes(tokens, "=") {
        (Test::OneOf(vec![text(tokens)?]), false)
    } else if takes(tokens, "!=") || takes(tokens, "<>") {
        (Test::OneOf(vec![text(tokens)?]), true)
    } else if takes(tokens, "is") {
        let is_negated = takes(tokens, "not");
        (takes(tokens, "null").then_some(Test::Null)?, is_negated)
    } else {
        let is_negated = takes(tokens, "not");
        (like_or_in(tokens)?, is_negated)
    };
    Some(Search::Field {
        name,
        test,
        is_negated,
    })
}

fn like_or_in(tokens: &mut Tokens) -> Option<Test> {
    if takes(tokens, "like") {
        return text(tokens).map(Test::Like);
    }
    if !(takes(tokens, "in") && takes(tokens, "(")) {
        return None;
    }
    let wanted = separated(tokens, ",", text)?;
    takes(tokens, ")").then_some(Test::OneOf(wanted))
}

/// `%` stands for any text, and `_` for any one character.
fn is_like(text: &str, pattern: &str) -> bool {
    let (mut letters, mut signs) = (text.chars(), pattern.chars());
    match (letters.next(), signs.next()) {
        (letter, Some('%')) => {
            is_like(text, signs.as_str())
                || (letter.is_some() && is_like(letters.as_str(), pattern))
        }
        (Some(letter), Some(sign)) => {
            (sign == '_' || sign == letter) && is_like(letters.as_str(), signs.as_str())
        }
        (letter, sign) => letter.is_none() && sign.is_none(),
    }
}

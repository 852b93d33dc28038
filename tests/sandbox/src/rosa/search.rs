//! OCM's `search` parameter: `=`, `like`, `and`, `or` and parentheses over dotted names.

use std::iter::Peekable;
use std::vec::IntoIter;

use serde_json::Value;

#[derive(PartialEq)]
enum Token {
    Word(String),
    Text(String),
}

type Tokens = Peekable<IntoIter<Token>>;

/// `None` when the expression is malformed.
pub(super) fn matches(expression: &str, item: &Value) -> Option<bool> {
    let mut tokens = tokens(expression)?;
    let outcome = if expression.is_empty() { true } else { any(&mut tokens, item)? };
    tokens.next().is_none().then_some(outcome)
}

fn tokens(expression: &str) -> Option<Tokens> {
    let escaped = expression.replace("''", "\0");
    let parts: Vec<&str> = escaped.split('\'').collect();
    let mut tokens = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 1 {
            tokens.push(Token::Text(part.replace('\0', "'")));
        } else {
            let spaced = part.to_lowercase().replace('(', " ( ").replace(')', " ) ");
            tokens.extend(spaced.split_whitespace().map(|word| Token::Word(word.into())));
        }
    }
    (parts.len() % 2 == 1).then(|| tokens.into_iter().peekable())
}

fn takes(tokens: &mut Tokens, word: &str) -> bool {
    tokens.next_if_eq(&Token::Word(word.into())).is_some()
}

fn any(tokens: &mut Tokens, item: &Value) -> Option<bool> {
    let first = all(tokens, item)?;
    Some(if takes(tokens, "or") { any(tokens, item)? || first } else { first })
}

fn all(tokens: &mut Tokens, item: &Value) -> Option<bool> {
    let first = term(tokens, item)?;
    Some(if takes(tokens, "and") { all(tokens, item)? && first } else { first })
}

fn term(tokens: &mut Tokens, item: &Value) -> Option<bool> {
    if takes(tokens, "(") {
        return any(tokens, item).filter(|_| takes(tokens, ")"));
    }
    let (Token::Word(name), Token::Word(relation), Token::Text(wanted)) =
        (tokens.next()?, tokens.next()?, tokens.next()?)
    else {
        return None;
    };
    let field = name.split('.').fold(item, |value, key| &value[key]);
    let field = field.as_str().map_or_else(|| field.to_string(), String::from);
    match relation.as_str() {
        "=" => Some(field == wanted),
        "like" => Some(is_like(&field, &wanted)),
        _ => None,
    }
}

fn is_like(text: &str, pattern: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('%') else { return text == pattern };
    text.strip_prefix(start).is_some_and(|rest| {
        (0..=rest.len()).any(|skipped| rest.get(skipped..).is_some_and(|end| is_like(end, pattern)))
    })
}

//! A cluster's htpasswd providers, their users, and the group `cluster-admins`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::ocm::{error, page};
use crate::pki::canary;
use crate::process::unique;
use crate::server::{Action, Call};

#[derive(Default)]
pub struct Users {
    /// The names in the group `cluster-admins`.
    pub admins: Vec<String>,
    providers: Vec<Provider>,
    /// By user name. A token outlives a change of password.
    tokens: HashMap<String, String>,
}

struct Provider {
    id: String,
    name: String,
    users: Vec<User>,
}

struct User {
    id: String,
    username: String,
    /// `None` when only a hash was given. Such a user cannot log in here.
    password: Option<String>,
}

fn no_content() -> Action {
    Action::Reply(204, String::new())
}

fn read_password(body: &Value) -> Result<Option<String>, Action> {
    if body["hashed_password"].is_string() {
        return Ok(None);
    }
    let password = body["password"].as_str().unwrap_or_default();
    let is_strong = password.len() >= 14
        && password.chars().all(|c| c.is_ascii_graphic())
        && password.contains(char::is_uppercase)
        && password.contains(char::is_lowercase)
        && password.contains(|c: char| !c.is_alphabetic());
    if !is_strong {
        return Err(error(400, "the password is too weak"));
    }
    Ok(Some(password.into()))
}

impl User {
    fn read(body: &Value) -> Result<Self, Action> {
        let username = body["username"].as_str().unwrap_or_default();
        if username.is_empty() || username.contains(['/', ':', '%']) {
            return Err(error(400, "the user name is not valid"));
        }
        Ok(Self {
            id: format!("user{}", unique()),
            username: username.into(),
            password: read_password(body)?,
        })
    }

    fn body(&self) -> Value {
        json!({"id": self.id, "username": self.username})
    }
}

impl Provider {
    fn read(name: &str, htpasswd: &Value) -> Result<Self, Action> {
        let Some(users) = htpasswd["users"]["items"].as_array() else {
            return Err(error(400, "the provider has no users"));
        };
        Ok(Self {
            id: format!("idp{}", unique()),
            name: name.into(),
            users: users.iter().map(User::read).collect::<Result<_, _>>()?,
        })
    }

    fn body(&self) -> Value {
        json!({"id": self.id, "name": self.name, "type": "HTPasswdIdentityProvider"})
    }

    /// `path` is what follows `htpasswd_users`.
    fn answer(&mut self, call: &Call, path: &[&str]) -> Result<Action, Action> {
        let index = self.users.iter().position(|user| path == [&user.id]);
        Ok(match (call.method.as_str(), path, index) {
            ("GET", [], _) => page(call, self.users.iter().map(User::body).collect()),
            ("POST", [], _) => {
                let user = User::read(&call.json())?;
                if self
                    .users
                    .iter()
                    .any(|known| known.username == user.username)
                {
                    return Err(error(409, "the user exists already"));
                }
                let body = user.body();
                self.users.push(user);
                Action::json(201, &body)
            }
            ("GET", _, Some(index)) => Action::json(200, &self.users[index].body()),
            ("PATCH", _, Some(index)) => {
                self.users[index].password = read_password(&call.json())?;
                Action::json(200, &self.users[index].body())
            }
            ("DELETE", _, Some(index)) => {
                self.users.remove(index);
                no_content()
            }
            _ => error(404, "no such user"),
        })
    }
}

impl Users {
    fn all(&self) -> impl Iterator<Item = &User> {
        self.providers.iter().flat_map(|provider| &provider.users)
    }

    pub fn names(&self) -> Vec<String> {
        self.all().map(|user| user.username.clone()).collect()
    }

    pub fn password(&self, username: &str) -> Option<&str> {
        self.all()
            .find(|user| user.username == username)?
            .password
            .as_deref()
    }

    pub(super) fn token(&mut self, username: &str) -> &str {
        let token = self.tokens.entry(username.into());
        token.or_insert_with(|| format!("sha256~{}abcde", canary()))
    }

    pub(super) fn is_admin(&self, authorization: &str) -> bool {
        let mut tokens = self.admins.iter().filter_map(|name| self.tokens.get(name));
        tokens.any(|token| authorization == format!("Bearer {token}"))
    }

    /// Makes admins of the users in the cluster's own request.
    pub(super) fn start_with(&mut self, htpasswd: &Value) {
        self.providers
            .extend(Provider::read("cluster-admin", htpasswd));
        self.admins = self.names();
    }

    /// `path` is what follows the cluster's id.
    pub(super) fn answer(&mut self, call: &Call, path: &[&str]) -> Action {
        match path {
            ["groups", "cluster-admins", "users", rest @ ..] => self.answer_group(call, rest),
            ["identity_providers", rest @ ..] => self
                .answer_providers(call, rest)
                .unwrap_or_else(|refusal| refusal),
            _ => error(404, "not found"),
        }
    }

    fn answer_group(&mut self, call: &Call, path: &[&str]) -> Action {
        let member = |name: &str| json!({"kind": "User", "id": name});
        let is_member = |name: &str| self.admins.iter().any(|admin| admin == name);
        match (call.method.as_str(), path) {
            ("GET", []) => page(call, self.admins.iter().map(|name| member(name)).collect()),
            ("POST", []) => match call.json()["id"].as_str() {
                None => error(400, "the user has no id"),
                Some(name) if is_member(name) => error(409, "it exists already"),
                Some(name) => {
                    self.admins.push(name.into());
                    Action::json(201, &member(name))
                }
            },
            ("GET", [name]) if is_member(name) => Action::json(200, &member(name)),
            ("DELETE", [name]) if is_member(name) => {
                self.admins.retain(|admin| admin != name);
                no_content()
            }
            _ => error(404, "not found"),
        }
    }

    fn answer_providers(&mut self, call: &Call, path: &[&str]) -> Result<Action, Action> {
        let index = self
            .providers
            .iter()
            .position(|provider| path.first() == Some(&&*provider.id));
        Ok(match (call.method.as_str(), path, index) {
            ("GET", [], _) => page(call, self.providers.iter().map(Provider::body).collect()),
            ("POST", [], _) => {
                let request = call.json();
                let name = request["name"].as_str().unwrap_or_default();
                if self.providers.iter().any(|known| known.name == name) {
                    return Err(error(409, "it exists already"));
                }
                let provider = Provider::read(name, &request["htpasswd"])?;
                let body = provider.body();
                self.providers.push(provider);
                Action::json(201, &body)
            }
            ("GET", [_], Some(index)) => Action::json(200, &self.providers[index].body()),
            ("DELETE", [_], Some(index)) => {
                self.providers.remove(index);
                no_content()
            }
            (_, [_, "htpasswd_users", rest @ ..], Some(index)) => {
                self.providers[index].answer(call, rest)?
            }
            _ => error(404, "no such identity provider"),
        })
    }
}

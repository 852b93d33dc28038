//! A front for the real registry that logs users in, fails and answers in the ways that other registries do.

use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::{LOGIN, Registry};
use crate::server::{Action, Call, Server};
use crate::{HTTP, RUNTIME};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Login {
    Anonymous,
    Basic,
    /// The token service takes a password, and answers with the token in this field.
    Token(&'static str),
    /// The token service takes only a refresh token.
    IdentityToken,
    /// There is no token service.
    RegistryToken,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    None,
    /// The token service answers its first request with this status.
    TokenService(u16),
    /// The request with this number gets this status.
    Request(usize, u16),
    /// The request with this number is carried out, and its answer is lost.
    LostReply(usize),
    /// A token is good for this many requests.
    TokenLapses(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    None,
    /// The body of every 404.
    NotFound(&'static str),
    /// A finished upload is answered with no `Location` and no digest.
    BareCreated,
    RelativeLocation,
    /// Every read is redirected within the host.
    RedirectsReads,
    /// Blobs are read from another host, which refuses a request that carries a login.
    BlobStorage,
    /// The challenge is in lower case, with blanks and without a scope.
    LooseChallenge,
}

#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    pub login: Login,
    pub fault: Fault,
    pub quirk: Quirk,
}

pub struct Front {
    pub host: String,
    pub server: Server,
}

struct State {
    behaviour: Behaviour,
    upstream: String,
    storage: String,
    requests: usize,
    token_requests: usize,
    /// How often each token has been used.
    tokens: Vec<usize>,
}

fn basic() -> String {
    format!("Basic {}", BASE64_STANDARD.encode(LOGIN))
}

fn pass() -> Action {
    Action::PassWith("authorization", basic())
}

impl Front {
    pub const USER: &str = "ci";
    /// Also the refresh token and the ready-made token.
    pub const PASSWORD: &str = "CANARY-registry-password";

    /// `registry` must use basic authentication.
    pub fn new(registry: &Registry, behaviour: Behaviour) -> Self {
        let upstream = format!("https://{}", registry.host);
        let storage = Server::proxy(&upstream);
        storage.on(|call| match call.header("authorization") {
            "" => pass(),
            _ => Action::Reply(400, "<Error>two ways to log in</Error>".into()),
        });
        let server = Server::proxy(&upstream);
        let state = Mutex::new(State {
            behaviour,
            upstream,
            storage: storage.url.replace("127.0.0.1", "localhost"),
            requests: 0,
            token_requests: 0,
            tokens: Vec::new(),
        });
        server.on(move |call| state.lock().unwrap().answer(call));
        Self {
            host: server.url.replace("https://", ""),
            server,
        }
    }
}

impl State {
    fn answer(&mut self, call: &Call) -> Action {
        if call.path == "/token" {
            return self.issue_token(call);
        }
        if !self.admits(call) {
            return Action::ReplyWith(401, ("www-authenticate", self.challenge(call)));
        }
        self.requests += 1;
        match self.behaviour.fault {
            Fault::Request(number, status) if number == self.requests => {
                Action::Reply(status, "<html>try later</html>".into())
            }
            Fault::LostReply(number) if number == self.requests => {
                self.forward(call);
                Action::HangUp
            }
            _ => self.with_quirk(call),
        }
    }

    fn issue_token(&mut self, call: &Call) -> Action {
        self.token_requests += 1;
        if let (Fault::TokenService(status), 1) = (self.behaviour.fault, self.token_requests) {
            return Action::Reply(status, "<html>try later</html>".into());
        }
        let is_refresh = call.method == "POST"
            && call.param("grant_type") == "refresh_token"
            && call.param("refresh_token") == Front::PASSWORD;
        let field = match self.behaviour.login {
            Login::Token(field) if call.header("authorization") == basic() => field,
            Login::IdentityToken if is_refresh => "access_token",
            Login::IdentityToken => return Action::json(400, &json!({"error": "invalid_grant"})),
            _ => return Action::json(401, &json!({"details": "wrong password"})),
        };
        assert_eq!(call.param("service"), "front");
        self.tokens.push(0);
        Action::json(
            200,
            &json!({field: format!("CANARY-{}", self.tokens.len() - 1)}),
        )
    }

    fn admits(&mut self, call: &Call) -> bool {
        let given = call.header("authorization");
        match self.behaviour.login {
            Login::Anonymous => true,
            Login::Basic => given == basic(),
            Login::RegistryToken => given == format!("Bearer {}", Front::PASSWORD),
            Login::Token(_) | Login::IdentityToken => {
                let number = given.strip_prefix("Bearer CANARY-");
                let Some(number) = number.and_then(|number| number.parse::<usize>().ok()) else {
                    return false;
                };
                self.tokens[number] += 1;
                !matches!(self.behaviour.fault, Fault::TokenLapses(uses) if self.tokens[number] > uses)
            }
        }
    }

    fn challenge(&self, call: &Call) -> String {
        let realm = format!("https://{}/token", call.header("host"));
        let repository = call.path.split('/').nth(2).unwrap_or_default();
        match (self.behaviour.login, self.behaviour.quirk) {
            (Login::Basic, Quirk::LooseChallenge) => "basic".into(),
            (Login::Basic, _) => r#"Basic realm="front""#.into(),
            (_, Quirk::LooseChallenge) => format!(r#"bearer service = front , realm="{realm}""#),
            _ => format!(
                r#"Bearer realm="{realm}",service="front",scope="repository:{repository}:pull""#
            ),
        }
    }

    fn with_quirk(&self, call: &Call) -> Action {
        let is_read = ["GET", "HEAD"].contains(&call.method.as_str());
        let redirect = |to: String| Action::ReplyWith(307, ("location", to));
        match self.behaviour.quirk {
            Quirk::NotFound(body) if is_read && self.forward(call).status() == 404 => {
                Action::Reply(404, body.into())
            }
            Quirk::BareCreated if call.method == "PUT" => {
                Action::Reply(self.forward(call).status().as_u16(), String::new())
            }
            Quirk::RelativeLocation if call.method == "POST" => {
                let started = self.forward(call);
                let location = started.headers()["location"].to_str().unwrap();
                let path = &location[location.find("/v2/").unwrap()..];
                Action::ReplyWith(202, ("location", path.into()))
            }
            Quirk::RedirectsReads if is_read && call.query.is_empty() => {
                redirect(format!("{}?moved=true", call.path))
            }
            Quirk::BlobStorage if is_read && call.path.contains("/blobs/") => {
                redirect(format!("{}{}", self.storage, call.path))
            }
            _ => pass(),
        }
    }

    fn forward(&self, call: &Call) -> reqwest::Response {
        let url = format!("{}{}?{}", self.upstream, call.path, call.query);
        let mut headers = call.headers.clone();
        headers.insert("authorization", basic().parse().unwrap());
        let request = HTTP.request(call.method.parse().unwrap(), url);
        let request = request.headers(headers).body(call.body.clone());
        RUNTIME.handle().block_on(request.send()).unwrap()
    }
}

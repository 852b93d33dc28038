//! A real registry, Debian's docker-registry, with TLS and authentication on.

mod front;

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

pub use self::front::{Behaviour, Fault, Front, Login, Quirk};
use crate::api::saved;
use crate::pki::{HOST, PKI};
use crate::process::{Daemon, Run, free_port, scratch};
use crate::server::{Action, Call, Server};
use crate::{HTTP, fetch, tool};

const LOGIN: &str = "ci:CANARY-registry-password";
const HTPASSWD: &str = "ci:$2b$04$sULg6jY67DlNwGqJi.HAsekYwGq3nmKW6wp6PI3.Y4CUdpb0UHTC2";

pub struct Registry {
    pub host: String,
    _daemon: Daemon,
}

/// Grants whatever scope a known user asks for.
fn issue_token(call: &Call) -> Action {
    if call.header("authorization") != format!("Basic {}", BASE64_STANDARD.encode(LOGIN)) {
        return Action::json(
            401,
            &json!({"errors": [{"code": "UNAUTHORIZED", "message": "wrong password"}]}),
        );
    }
    let repository = call
        .param("scope")
        .split(':')
        .nth(1)
        .unwrap_or_default()
        .to_owned();
    let header = json!({"alg": "ES256", "x5c": [BASE64_STANDARD.encode(PKI.certificate.der())]});
    let access = json!([{"type": "repository", "name": repository, "actions": ["pull", "push"]}]);
    let claims = json!({"iss": "sandbox", "aud": "sandbox", "exp": jiff::Timestamp::now().as_second() + 600, "access": access});
    let message = [header, claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let random = SystemRandom::new();
    let key = EcdsaKeyPair::from_pkcs8(
        &ECDSA_P256_SHA256_FIXED_SIGNING,
        &PKI.key.serialize_der(),
        &random,
    )
    .unwrap();
    let signature = BASE64_URL_SAFE_NO_PAD.encode(key.sign(&random, message.as_bytes()).unwrap());
    Action::json(200, &json!({"token": format!("{message}.{signature}")}))
}

impl Registry {
    pub fn with_basic_auth() -> Self {
        Self::start(&json!({"htpasswd": {"realm": "sandbox", "path": saved(HTPASSWD)}}))
    }

    pub fn with_bearer_auth() -> Self {
        let (realm, roots) = (Server::simulate(issue_token).url, PKI.folder.join("ca.crt"));
        Self::start(
            &json!({"token": {"realm": realm, "service": "sandbox", "issuer": "sandbox", "rootcertbundle": roots}}),
        )
    }

    fn start(auth: &Value) -> Self {
        let host = format!("{}:{}", *HOST, free_port());
        let tls = json!({"certificate": PKI.folder.join("server.crt"), "key": PKI.folder.join("server.key")});
        let storage = json!({"filesystem": {"rootdirectory": scratch()}});
        let config = json!({"version": "0.1", "storage": storage, "http": {"addr": host, "tls": tls}, "auth": auth});
        let args = [
            "serve".into(),
            saved(&config.to_string()).display().to_string(),
        ];
        let daemon = Daemon::start(&tool("registry/usr/bin/docker-registry"), &args);
        daemon.wait_until(|| fetch(HTTP.get(format!("https://{host}/v2/"))).0 == 401);
        Self {
            host,
            _daemon: daemon,
        }
    }

    pub fn docker_config(&self) -> String {
        json!({"auths": {&self.host: {"auth": BASE64_STANDARD.encode(LOGIN)}}}).to_string()
    }

    /// `line` holds no quoted arguments.
    pub fn oras(&self, line: &str) -> Run {
        Run::new(tool("programs/bin/oras"))
            .words(line)
            .arg("--registry-config")
            .arg(saved(&self.docker_config()))
    }

    /// The folder that `oras pull` makes of an artifact.
    pub fn pull(&self, reference: &str) -> PathBuf {
        let folder = scratch();
        self.oras(&format!("pull {reference}"))
            .inside(&folder)
            .run()
            .ok();
        folder
    }
}

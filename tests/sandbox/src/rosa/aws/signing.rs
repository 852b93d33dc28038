//! Signed requests, which are subject to their sender's policy.

use ring::{digest, hmac};

use super::{Account, Keys, MOTO, REGION, api};
use crate::{HTTP, fetch};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn hash(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

impl Account {
    /// Like `call`, but with these keys. Returns the status and the body.
    pub fn call_as(
        &self,
        keys: &Keys,
        service: &str,
        action: &str,
        params: &[(&str, &str)],
    ) -> (u16, String) {
        let (service, version) = api(service);
        let body = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", action), ("Version", version)])
            .extend_pairs(params)
            .finish();
        let time = jiff::Timestamp::now()
            .strftime("%Y%m%dT%H%M%SZ")
            .to_string();
        let host = MOTO.0.trim_start_matches("http://");
        let canonical = format!(
            "POST\n/\n\nhost:{host}\nx-amz-date:{time}\n\nhost;x-amz-date\n{}",
            hash(&body)
        );
        let scope = format!("{}/{REGION}/{service}/aws4_request", &time[..8]);
        let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(&canonical));
        let mut signature = format!("AWS4{}", keys.secret_key).into_bytes();
        for part in scope.split('/').chain([&*to_sign]) {
            let key = hmac::Key::new(hmac::HMAC_SHA256, &signature);
            signature = hmac::sign(&key, part.as_bytes()).as_ref().to_vec();
        }
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders=host;x-amz-date, Signature={}",
            keys.key_id,
            hex(&signature)
        );
        let mut request = HTTP
            .post(&MOTO.0)
            .header("authorization", authorization)
            .header("content-type", "application/x-www-form-urlencoded")
            .header("x-amz-date", time);
        if let Some(token) = &keys.session_token {
            request = request.header("x-amz-security-token", token);
        }
        fetch(request.body(body))
    }

    /// Exchanges a web identity's token for a session. Returns the status and the body.
    pub fn assume_unsigned(&self, role_arn: &str, token: &str) -> (u16, String) {
        fetch(HTTP.post(&MOTO.0).form(&[
            ("Action", "AssumeRoleWithWebIdentity"),
            ("Version", api("sts").1),
            ("RoleArn", role_arn),
            ("RoleSessionName", "sandbox"),
            ("WebIdentityToken", token),
        ]))
    }
}

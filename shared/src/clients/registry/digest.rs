//! The hash that names a blob or a manifest.

use std::str::FromStr;

use derive_more::Display;
use ring::digest::{self, SHA256, SHA512};
use serde::{Deserialize, Serialize};

/// Such as `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display)]
#[serde(try_from = "String")]
pub(crate) struct Digest(String);

impl Digest {
    /// Hashes with this digest's algorithm.
    pub(super) fn hasher(&self) -> Hasher {
        if !self.0.starts_with("sha512:") {
            return Hasher::default();
        }
        Hasher {
            algorithm: "sha512",
            state: digest::Context::new(&SHA512),
        }
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_hex = |hex: &str| hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        match text.split_once(':') {
            Some(("sha256", hex)) if hex.len() == 64 && is_hex(hex) => Ok(Self(text.into())),
            Some(("sha512", hex)) if hex.len() == 128 && is_hex(hex) => Ok(Self(text.into())),
            _ => Err("a digest is sha256: and 64 hexadecimal digits".into()),
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

pub(super) struct Hasher {
    algorithm: &'static str,
    state: digest::Context,
}

impl Default for Hasher {
    fn default() -> Self {
        Self {
            algorithm: "sha256",
            state: digest::Context::new(&SHA256),
        }
    }
}

impl Hasher {
    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.state.update(bytes);
    }

    pub(super) fn finish(self) -> Digest {
        let hex = hex::encode(self.state.finish());
        Digest(format!("{}:{hex}", self.algorithm))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_checked_before_it_goes_into_a_url() {
        let empty_object =
            "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";
        let mut hasher = Hasher::default();
        hasher.update(b"{}");
        assert_eq!(Ok(hasher.finish()), empty_object.parse());
        assert!(serde_json::from_str::<Digest>(r#""sha256:../../other""#).is_err());
    }
}

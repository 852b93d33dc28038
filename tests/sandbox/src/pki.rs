//! One throw-away certificate authority for every server in the sandbox.

use std::path::PathBuf;
use std::sync::LazyLock;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::process::scratch;

/// Where the servers that the product talks to listen. Pods need an address of this machine other than loopback.
pub static HOST: LazyLock<String> = LazyLock::new(|| std::env::var("TEKTON_TEST_HOST").unwrap_or("127.0.0.1".into()));

pub struct Pki {
    pub ca: String,
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
    /// Holds `ca.crt`, `server.crt`, `server.key` and `server.pub`.
    pub folder: PathBuf,
}

pub static PKI: LazyLock<Pki> = LazyLock::new(|| {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "sandbox authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let names = ["localhost".to_owned(), "127.0.0.1".to_owned(), HOST.clone()];
    let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
    let folder = scratch();
    for (name, pem) in [
        ("ca.crt", authority.pem()),
        ("server.crt", certificate.pem()),
        ("server.key", key.serialize_pem()),
        ("server.pub", key.public_key_pem()),
    ] {
        std::fs::write(folder.join(name), pem).unwrap();
    }
    Pki { ca: authority.pem(), certificate, key, folder }
});

/// A credential that no other process can guess, and that tests can recognise in a log.
pub fn canary() -> String {
    let bytes: [u8; 16] = ring::rand::generate(&ring::rand::SystemRandom::new()).unwrap().expose();
    format!("CANARY{:032x}", u128::from_le_bytes(bytes))
}

//! One throw-away certificate authority for every server in the sandbox.

use std::path::PathBuf;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, PublicKeyData, SigningKey,
};

use crate::process::scratch;

/// Where the servers that the product talks to listen. Pods need an address of this machine other than loopback.
pub static HOST: LazyLock<String> =
    LazyLock::new(|| std::env::var("TEKTON_TEST_HOST").unwrap_or("127.0.0.1".into()));

const AUTHORITY_NAME: &str = "sandbox authority";

pub struct Pki {
    pub ca: String,
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
    /// Holds `ca.crt`, `server.crt`, `server.key` and `server.pub`.
    pub folder: PathBuf,
    authority: CertifiedIssuer<'static, KeyPair>,
}

pub static PKI: LazyLock<Pki> = LazyLock::new(|| {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, AUTHORITY_NAME);
    let authority = CertifiedIssuer::self_signed(authority, new_key()).unwrap();
    let key = new_key();
    let names = ["localhost".to_owned(), "127.0.0.1".to_owned(), HOST.clone()];
    let certificate = CertificateParams::new(names)
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    let folder = scratch();
    for (name, pem) in [
        ("ca.crt", authority.pem()),
        ("server.crt", certificate.pem()),
        ("server.key", key.serialize_pem()),
        ("server.pub", key.public_key_pem()),
    ] {
        std::fs::write(folder.join(name), pem).unwrap();
    }
    Pki {
        ca: authority.pem(),
        certificate,
        key,
        folder,
        authority,
    }
});

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

/// A credential that no other process can guess, and that tests can recognise in a log.
pub fn canary() -> String {
    let bytes: [u8; 16] = ring::rand::generate(&ring::rand::SystemRandom::new())
        .unwrap()
        .expose();
    format!("CANARY{:032x}", u128::from_le_bytes(bytes))
}

/// A certificate that has yet to be signed. It starts as a good one for this machine.
pub struct Draft(CertificateParams);

/// A certificate, followed by any intermediate one, and its key, as PEM.
#[derive(Clone)]
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Draft {
    pub fn of(common_name: &str) -> Self {
        let mut params = CertificateParams::default();
        params
            .distinguished_name
            .push(DnType::CommonName, common_name);
        Self(params).for_names(&["localhost", "127.0.0.1"])
    }

    pub fn for_names(mut self, names: &[&str]) -> Self {
        let names: Vec<String> = names.iter().map(ToString::to_string).collect();
        self.0.subject_alt_names = CertificateParams::new(names).unwrap().subject_alt_names;
        self
    }

    pub fn authority(mut self) -> Self {
        self.0.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        self
    }

    pub fn for_clients_only(mut self) -> Self {
        self.0.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        self
    }

    pub fn valid_in(mut self, year: i32) -> Self {
        self.0.not_before = rcgen::date_time_ymd(year, 1, 1);
        self.0.not_after = rcgen::date_time_ymd(year, 12, 31);
        self
    }

    /// By the sandbox's authority.
    pub fn signed(self) -> Issued {
        self.issue(&PKI.authority).0
    }

    pub fn self_signed(self) -> Issued {
        let key = new_key();
        Issued {
            certificate: self.0.self_signed(&key).unwrap().pem(),
            key: key.serialize_pem(),
        }
    }

    /// By `parent`, which the sandbox's authority signs. Also gives the parent's certificate.
    pub fn signed_through(self, parent: Self) -> (Issued, String) {
        let (issued_parent, key) = parent.issue(&PKI.authority);
        let (mut issued, _) = self.issue(&Issuer::new(parent.0, key));
        issued.certificate += &issued_parent.certificate;
        (issued, issued_parent.certificate)
    }

    fn issue(&self, issuer: &Issuer<'_, KeyPair>) -> (Issued, KeyPair) {
        let key = new_key();
        let issued = Issued {
            certificate: self.0.signed_by(&key, issuer).unwrap().pem(),
            key: key.serialize_pem(),
        };
        (issued, key)
    }
}

/// An admin's client certificate of X.509 version 1, as `openssl x509 -req` makes it before 3.2.
/// rcgen writes only version 3, so this is put together by hand.
pub fn version_1_admin() -> Issued {
    const COMMON_NAME: u8 = 3;
    const ORGANIZATION: u8 = 10;
    const ECDSA_WITH_SHA256: [u8; 8] = [0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2];
    let sequence = |parts: &[Vec<u8>]| der(0x30, &parts.concat());
    let attribute = |id: u8, text: &str| {
        let pair = [der(0x06, &[0x55, 4, id]), der(0x0c, text.as_bytes())];
        der(0x31, &sequence(&pair))
    };
    let key = new_key();
    let serial_number = der(0x02, &[1]);
    let algorithm = sequence(&[der(0x06, &ECDSA_WITH_SHA256)]);
    let issuer = sequence(&[attribute(COMMON_NAME, AUTHORITY_NAME)]);
    let dates = sequence(&[der(0x17, b"200101000000Z"), der(0x17, b"491231000000Z")]);
    let subject = sequence(&[
        attribute(ORGANIZATION, "system:masters"),
        attribute(COMMON_NAME, "admin"),
    ]);
    let public_key = key.subject_public_key_info();
    let content = sequence(&[
        serial_number,
        algorithm.clone(),
        issuer,
        dates,
        subject,
        public_key,
    ]);
    let signature = PKI.authority.key().sign(&content).unwrap();
    let signature = der(0x03, &[vec![0], signature].concat());
    let encoded = BASE64_STANDARD.encode(sequence(&[content, algorithm, signature]));
    Issued {
        certificate: format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n"),
        key: key.serialize_pem(),
    }
}

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let header = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, short @ ..0x80] => vec![tag, short],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&header, content].concat()
}

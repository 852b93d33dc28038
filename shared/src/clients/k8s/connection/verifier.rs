//! Checking the server's certificate. Unlike rustls alone, and like kubectl, this takes one that
//! is itself among the trusted certificates.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use webpki::{EndEntityCert, KeyUsage};

#[derive(Debug)]
pub(super) struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    /// Those of the trusted certificates that may vouch for others.
    authorities: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub(super) fn new(
        trusted: Vec<CertificateDer<'static>>,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let now = UnixTime::now();
        let may_sign = |certificate: &&CertificateDer<'_>| {
            use webpki::Error::{CertExpired, RequiredEkuNotFoundContext, UnknownIssuer};
            !matches!(
                first_objection(certificate, now),
                CertExpired { .. } | RequiredEkuNotFoundContext(_) | UnknownIssuer
            )
        };
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(trusted.iter().filter(may_sign).cloned());
        Self {
            trusted,
            authorities,
            algorithms,
        }
    }
}

/// What webpki holds against a server's certificate when it trusts nobody. It checks the dates,
/// that the certificate is no authority's, its purpose and its issuer, in that order.
fn first_objection(certificate: &CertificateDer<'_>, now: UnixTime) -> webpki::Error {
    let parsed = match EndEntityCert::try_from(certificate) {
        Ok(parsed) => parsed,
        Err(error) => return error,
    };
    let path = parsed.verify_for_usage(&[], &[], &[], now, KeyUsage::server_auth(), None, None);
    path.err().unwrap_or(webpki::Error::UnknownIssuer)
}

/// A certificate that is trusted by itself needs no issuer, and may be an authority's, as those of
/// `openssl req -x509` are. Its dates and purpose still count.
fn check_pinned(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    match first_objection(certificate, now) {
        webpki::Error::UnknownIssuer => Ok(()),
        webpki::Error::CaUsedAsEndEntity if may_serve(certificate) => Ok(()),
        webpki::Error::CaUsedAsEndEntity | webpki::Error::RequiredEkuNotFoundContext(_) => {
            Err(CertificateError::InvalidPurpose)
        }
        webpki::Error::CertExpired { time, not_after } => {
            Err(CertificateError::ExpiredContext { time, not_after })
        }
        webpki::Error::CertNotValidYet { time, not_before } => {
            Err(CertificateError::NotValidYetContext { time, not_before })
        }
        _ => Err(CertificateError::BadEncoding),
    }
}

/// Whether a certificate lists no purposes, or serving among them. Looking for the encoded ids is
/// enough, because these bytes are the user's own and not a server's choice.
fn may_serve(certificate: &[u8]) -> bool {
    const PURPOSES: &[u8] = &[0x06, 0x03, 0x55, 0x1d, 0x25];
    const SERVING: &[u8] = &[0x06, 0x08, 0x2b, 0x06, 0x01, 0x05, 0x05, 0x07, 0x03, 0x01];
    let holds = |id: &[u8]| certificate.windows(id.len()).any(|bytes| bytes == id);
    !holds(PURPOSES) || holds(SERVING)
}

type Verified<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        if self.trusted.iter().any(|trusted| trusted == certificate) {
            check_pinned(certificate, now)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.authorities,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// For `insecure-skip-tls-verify` alone.
#[derive(Debug)]
pub(super) struct SkipChecks(pub(super) WebPkiSupportedAlgorithms);

impl ServerCertVerifier for SkipChecks {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Verified<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = self.0.supported_schemes();
        schemes.push(SignatureScheme::ECDSA_NISTP521_SHA512);
        schemes
    }
}

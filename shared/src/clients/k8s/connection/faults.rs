//! Telling a connection that may work later from one that cannot work as it is configured.

use std::error::Error as StdError;
use std::io;

use rustls::{AlertDescription, CertificateError};

use super::Target;
use crate::base::error::{Error, Kind, root_cause};
use crate::base::http::Reply;
use crate::clients::k8s::selection::Origin;

/// A certificate that was just issued may be this many seconds ahead of our clock.
const CLOCK_DIFFERENCE: u64 = 600;

const USE_HTTPS: &str = "The server speaks TLS; begin the kubeconfig's server with https://.";

/// Once a server has answered, the settings are known to be right, and any fault may pass.
pub(super) fn classify(target: &Target, fault: &kube::Error, has_had_answer: bool) -> Error {
    let error = if let Some(refusal) = find::<Error>(fault) {
        refusal.clone()
    } else if let Some(fault) = find::<rustls::Error>(fault) {
        tls_fault(fault, may_await_its_certificate(target))
    } else {
        other_fault(target, &root_cause(fault))
    };
    let server = &target.address.shown;
    let error = match &target.proxy {
        Some(proxy) => error.about(format!("cannot reach {server} through the proxy {proxy}")),
        None => error.about(format!("cannot reach {server}")),
    };
    // A proxy's status is not the server's: its 404 must never read as "that object is gone".
    let kind = if has_had_answer {
        Kind::Transient
    } else {
        error.kind
    };
    Error::new(kind, error)
}

/// A new cluster whose kubeconfig names no authority gets its public certificate some time after
/// it starts to answer.
fn may_await_its_certificate(target: &Target) -> bool {
    let selection = &target.selection;
    selection.origin == Origin::HandedOver && selection.cluster.certificate_authority_data.is_none()
}

fn other_fault(target: &Target, cause: &str) -> Error {
    if !target.address.uses_tls && cause.starts_with("invalid HTTP version") {
        return Error::input("it did not answer in plain HTTP").with_line(USE_HTTPS);
    }
    Error::transient(cause)
}

fn tls_fault(fault: &rustls::Error, may_await_certificate: bool) -> Error {
    use AlertDescription as Alert;
    match fault {
        rustls::Error::InvalidCertificate(fault) => {
            let error = certificate_fault(fault);
            if may_await_certificate {
                Error::transient(error.cause())
            } else {
                error
            }
        }
        rustls::Error::AlertReceived(
            alert @ (Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRequired
            | Alert::CertificateUnknown
            | Alert::UnknownCA),
        ) => Error::denied(format!("it wants another client certificate ({alert:?})")),
        rustls::Error::AlertReceived(Alert::HandshakeFailure | Alert::ProtocolVersion)
        | rustls::Error::PeerIncompatible(_) => Error::input(format!(
            "it has no TLS version, cipher or kind of key in common with us ({fault})"
        )),
        rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType) => {
            Error::input("it does not speak TLS").with_line("Check the URL's scheme and port.")
        }
        other => Error::transient(other),
    }
}

fn certificate_fault(fault: &CertificateError) -> Error {
    let cause = format!("invalid peer certificate: {fault}");
    match fault {
        CertificateError::NotValidYetContext { time, not_before }
            if not_before.as_secs() <= time.as_secs() + CLOCK_DIFFERENCE =>
        {
            Error::transient(cause)
        }
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            Error::input(format!("{cause} (no trusted authority has signed it)")).with_line(
                "Set the kubeconfig's certificate-authority to the one that signed it, and check \
                 that it has not expired.",
            )
        }
        CertificateError::NotValidForNameContext { .. } => Error::input(cause)
            .with_line("Use one of its names in the kubeconfig's server, or in tls-server-name."),
        CertificateError::Other(_) => Error::input(cause).with_line(
            "If it is self-signed or an authority's own, put that very certificate in the \
             kubeconfig's certificate-authority.",
        ),
        _ => Error::input(cause),
    }
}

/// The first error of this type among the causes. An I/O error does not list the one it wraps.
fn find<'a, T: StdError + 'static>(error: &'a (dyn StdError + 'static)) -> Option<&'a T> {
    if let Some(found) = error.downcast_ref() {
        return Some(found);
    }
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => find(wrapper.get_ref()?),
        None => find(error.source()?),
    }
}

pub(super) fn explain_refusal(target: &Target, refusal: Error, reply: &Reply) -> Error {
    if target.address.uses_tls {
        return refusal;
    }
    if reply.status == 400 && String::from_utf8_lossy(&reply.body).contains("HTTPS") {
        return refusal.into_kind(Kind::Input).with_line(USE_HTTPS);
    }
    if reply.status == 401 {
        return refusal
            .with_line("Credentials are sent only to a server that begins with https://.");
    }
    refusal
}

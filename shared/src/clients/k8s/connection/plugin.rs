//! Running a kubeconfig's credential plugin. kube would run it in a way that nothing can cancel.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kube::config::{Cluster, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use super::Target;
use super::tls::{Identity, Trust};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::document;
use crate::base::json::drop_nulls;
use crate::base::output::log;
use crate::base::process::output_of;

/// The entry of a cluster's `extensions` that is meant for the plugin.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

pub(super) struct Answer {
    pub(super) token: Option<String>,
    pub(super) identity: Option<Identity>,
    pub(super) expires: Option<Timestamp>,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: ExecStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Dropping this ends the plugin and whatever it has started.
pub(super) async fn run(
    exec: &ExecConfig,
    target: &Target,
    trust: &Trust,
    cx: &Context,
) -> Result<Answer> {
    let Some(program) = &exec.command else {
        return Err(Error::input("the kubeconfig's exec has no command"));
    };
    let cluster = exec
        .provide_cluster_info
        .then(|| cluster_info(&target.selection.cluster, trust));
    let command = command(program, exec, cluster)?;

    // Without this, a signal would end the program before it has ended the plugin.
    let _cleanup = cx.signals().allow_cleanup();
    let printed = log::keeping_status(async {
        log::set_quiet_status(&format!("waiting for the credential plugin {program}"));
        output_of(command, "credential plugin").await
    });
    let answer = printed.await.and_then(|printed| parse_answer(&printed));
    answer.map_err(|fault| {
        Error::denied(format!(
            "the kubeconfig's credential plugin {program} gave no usable credentials: {fault}"
        ))
        .with_lines(install_hint(exec, &fault))
    })
}

fn install_hint<'a>(exec: &'a ExecConfig, fault: &io::Error) -> Option<&'a str> {
    let hint = exec.install_hint.as_deref()?;
    (fault.kind() == io::ErrorKind::NotFound).then_some(hint.trim())
}

fn command(program: &str, exec: &ExecConfig, cluster: Option<Value>) -> Result<Command> {
    let has_terminal = io::stdin().is_terminal();
    let is_interactive = match exec.interactive_mode {
        Some(ExecInteractiveMode::Never) => false,
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            return Err(Error::input(format!(
                "the credential plugin {program} has interactiveMode: Always, but stdin is not a \
                 terminal"
            )));
        }
        _ => has_terminal,
    };
    let mut request = json!({
        "kind": "ExecCredential",
        "apiVersion": exec.api_version,
        "spec": {"cluster": cluster, "interactive": is_interactive},
    });
    drop_nulls(&mut request);

    let mut command = Command::new(program);
    command.args(exec.args.iter().flatten());
    for variable in exec.env.iter().flatten() {
        if let Some(name) = variable.get("name") {
            command.env(name, variable.get("value").map_or("", String::as_str));
        }
    }
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    if !is_interactive {
        command.stdin(Stdio::null());
    }
    Ok(command)
}

fn cluster_info(cluster: &Cluster, trust: &Trust) -> Value {
    let authorities = match trust {
        Trust::Only(pem) => Some(BASE64_STANDARD.encode(pem)),
        _ => None,
    };
    let mut extensions = cluster.extensions.iter().flatten();
    let extension = extensions.find(|named| named.name == EXTENSION);
    json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authorities,
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": extension.map(|named| &named.extension),
    })
}

/// The errors do not quote what was printed, since it may hold credentials.
fn parse_answer(printed: &[u8]) -> io::Result<Answer> {
    let documents = document::parse_like_kubectl(&String::from_utf8_lossy(printed));
    let first = documents.unwrap_or_default().into_iter().next();
    let Ok(ExecCredential { status }) = serde_json::from_value(first.unwrap_or_default()) else {
        return Err(io::Error::other("it did not print an ExecCredential"));
    };
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let token = given(status.token);
    let certificate = given(status.client_certificate_data);
    let identity = match (certificate, given(status.client_key_data)) {
        (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
        (None, None) if token.is_some() => None,
        _ => {
            return Err(io::Error::other(
                "it must print a token, or a certificate with its key",
            ));
        }
    };
    Ok(Answer {
        token,
        identity,
        expires: status.expiration_timestamp,
    })
}

//! Which claim a command is about: one that is named, in a file, or on stdin.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::Value;

use super::handle::Claims;
use super::model::{self, Claim, ENV};
use crate::error::{Error, Result};
use crate::input::document::{self, Scalars};
use crate::input::{self, MIB, Name, Namespace};
use crate::json::{self, Fields};
use crate::k8s::{KubeFlags, Object};
use crate::output::redact;
use crate::wait::{self, Pace};

const CLAIM_LIMIT: usize = 8 * MIB;

/// `NAME`, or `KIND/NAME` for a claim that is not a TestPlatformCluster.
#[derive(Clone)]
pub(super) struct Reference {
    kind: Option<String>,
    name: Name,
}

impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (kind, name) = text.split_once('/').map_or((None, text), |(kind, name)| (Some(kind.to_owned()), name));
        Ok(Self { kind, name: name.parse()? })
    }
}

#[derive(clap::Args)]
pub(super) struct Source {
    /// The claim's name, or KIND/NAME for another kind than TestPlatformCluster
    #[arg(value_name = "CLAIM", conflicts_with = "filename")]
    claim: Option<Reference>,
    /// Read the claim from this file instead of stdin
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,
}

impl Source {
    pub(super) fn is_given(&self) -> bool {
        self.claim.is_some() || self.filename.is_some()
    }

    pub(super) fn read(&self) -> Result<Subject> {
        match &self.claim {
            Some(reference) => Ok(Subject::Named(reference.clone())),
            None => read(self.filename.as_deref()).map(Subject::Document),
        }
    }
}

pub(super) enum Subject {
    Named(Reference),
    Document(Value),
}

impl Subject {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Named(reference) => &reference.name,
            Self::Document(claim) => claim.name(),
        }
    }

    /// Empty unless the claim came from the API server.
    pub(super) fn uid(&self) -> &str {
        match self {
            Self::Named(_) => "",
            Self::Document(claim) => claim.uid(),
        }
    }

    /// Finds the claim's kind and namespace. A TestPlatformCluster takes no request.
    pub(super) async fn locate(&self, flags: &KubeFlags) -> Result<Claims> {
        let kube = flags.connect().await?;
        let mut namespace = kube.namespace().to_owned();
        if let Self::Document(claim) = self
            && let own = claim.text("/metadata/namespace")
            && !own.is_empty()
        {
            if flags.namespace.is_some() && own != namespace {
                return Err(Error::input(format!("the claim is in namespace {own}, but --namespace says {namespace}")));
            }
            own.clone_into(&mut namespace);
        }
        let resource = wait::retry(Pace::backoff(), async || match self {
            Self::Named(Reference { kind: Some(kind), .. }) => kube.resource_named(kind).await,
            Self::Document(claim) if !claim.is_test_platform() => {
                kube.resource_of(claim.text("/apiVersion"), claim.text("/kind")).await
            }
            _ => Ok(model::test_platform_clusters()),
        });
        let resource = resource.await?;
        Ok(Claims { kube, resource, namespace })
    }
}

pub(super) fn read(file: Option<&Path>) -> Result<Value> {
    let (origin, text) = match file.filter(|path| *path != Path::new("-")) {
        Some(path) => (path.display().to_string(), input::read_file(path, CLAIM_LIMIT)?),
        None if std::io::stdin().is_terminal() => {
            return Err(Error::input("no claim was given; pipe one in, or see --help"));
        }
        None => {
            let text = input::read_text(std::io::stdin(), CLAIM_LIMIT).map_err(|error| error.about("stdin"))?;
            if text.trim().is_empty() {
                return Err(Error::input(
                    "no claim was given and stdin is empty: the previous command probably failed",
                ));
            }
            ("stdin".to_owned(), text)
        }
    };
    document::parse(&text, Scalars::Resolved).and_then(checked).map_err(|error| error.about(origin))
}

/// Makes sure of the parts that later code builds on.
pub(super) fn checked(mut claim: Value) -> Result<Value> {
    if let ("List", [only]) = (claim.text("/kind"), claim.list("/items")) {
        claim = only.clone();
    }
    json::drop_nulls(&mut claim);
    for field in ["/apiVersion", "/kind", "/metadata/name"] {
        if claim.text(field).is_empty() {
            return Err(Error::input(format!(
                "is not one claim: it needs text in {}; a number, y or n needs quotes",
                field[1..].replace('/', ".")
            )));
        }
    }
    claim.name().parse::<Name>().map_err(|fault| Error::input(format!("metadata.name: {fault}")))?;
    if let Some(namespace) = claim.pointer("/metadata/namespace").filter(|namespace| *namespace != "") {
        let text =
            namespace.as_str().ok_or_else(|| Error::input("metadata.namespace must be text; put it in quotes"))?;
        text.parse::<Namespace>().map_err(|fault| Error::input(format!("metadata.namespace: {fault}")))?;
    }
    if claim.pointer("/metadata/labels").is_some_and(|labels| !labels.is_object()) {
        return Err(Error::input("metadata.labels must be an object"));
    }
    // An admission webhook's refusal may quote them.
    let env = claim.pointer(ENV).unwrap_or_default();
    claim.file_keys().iter().filter_map(|key| env[key].as_str()).for_each(redact::hide);
    Ok(claim)
}

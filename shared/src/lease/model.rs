//! The words that both providers share.

use std::fmt::{self, Display};

use jiff::Timestamp;

/// One cluster, who holds it, and until when.
#[derive(Clone, Debug)]
pub(crate) struct Lease<Details> {
    pub(crate) name: String,
    /// The claim's UID or OCM's cluster id. Names are reused, and ids are not.
    pub(crate) id: String,
    pub(crate) owner: Owner,
    pub(crate) state: State,
    /// What the cluster is waiting for, or why it failed.
    pub(crate) reason: Option<String>,
    pub(crate) created: Option<Timestamp>,
    /// Until when it is wanted, if that was recorded.
    pub(crate) expires: Option<Timestamp>,
    /// When the provider ends it, whatever we record.
    pub(crate) provider_limit: Option<Timestamp>,
    /// What only its provider understands.
    pub(crate) details: Details,
}

impl<Details> Lease<Details> {
    /// The earlier of the recorded expiry and the provider's own limit.
    pub(crate) fn end(&self) -> Option<Timestamp> {
        [self.expires, self.provider_limit]
            .into_iter()
            .flatten()
            .min()
    }

    /// Whether the provider ends it more than a minute before its expiry.
    pub(crate) fn is_cut_short(&self) -> bool {
        match (self.provider_limit, self.expires) {
            (Some(limit), Some(expires)) => limit.duration_until(expires).as_secs() > 60,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Provisioning,
    Ready,
    Failed,
    /// Its release has been asked for.
    Releasing,
    /// The cluster is gone, and only its record is left.
    Released,
}

impl State {
    /// Whether it is usable, or may still become so.
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::Provisioning | Self::Ready)
    }

    /// Whether nobody has asked for its release yet.
    pub(crate) fn is_held(self) -> bool {
        !matches!(self, Self::Releasing | Self::Released)
    }
}

impl Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Provisioning => "provisioning",
            Self::Ready => "ready",
            Self::Failed => "failed",
            Self::Releasing => "releasing",
            Self::Released => "released",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Run(Run),
    /// An AWS or a Kubernetes identity.
    Person(String),
    Unknown,
}

impl Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => write!(f, "the run {}", run.uid),
            Self::Person(identity) => f.write_str(identity),
            Self::Unknown => f.write_str("an owner that was not recorded"),
        }
    }
}

/// A Tekton PipelineRun, or a TaskRun outside a Pipeline. Only the UID is always known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) uid: String,
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    /// Tells the Kubernetes cluster that it runs in from others.
    pub(crate) kubernetes_cluster: Option<String>,
}

impl Run {
    pub(crate) fn with_uid(uid: &str) -> Self {
        Self {
            uid: uid.into(),
            ..Self::default()
        }
    }
}

/// Which leases are meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    All,
    /// Every attempt of this name. A claim that failed is followed by `NAME-2`.
    Name(String),
    /// Of the attempts of this name, the one that is live, or else the last.
    CurrentAttempt(String),
    /// This very lease, and never a successor of the same name.
    Id {
        name: String,
        id: String,
    },
    /// What the run with this UID holds.
    Run(String),
}

impl Selector {
    pub(crate) fn of<Details>(lease: &Lease<Details>) -> Self {
        Self::Id {
            name: lease.name.clone(),
            id: lease.id.clone(),
        }
    }

    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::CurrentAttempt(name) | Self::Id { name, .. } => Some(name),
            Self::All | Self::Run(_) => None,
        }
    }
}

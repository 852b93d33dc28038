//! Where a command looks for clusters. A flag comes first, then the cluster that we are inside, then the project file,
//! and last whatever logins the user has.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::project::{FILE_NAME, Project};
use crate::base::error::{Error, Result};
use crate::base::input::Name;
use crate::commands::flags::ScopeFlags;
use crate::providers::{Logins, ProviderName, Setup};
use crate::workflows::surroundings::{self, Origin};
use crate::workflows::survey::{Place, Scope};

/// The flags of a command that is about one cluster.
#[derive(clap::Args)]
pub(super) struct OneCluster {
    /// The cluster's name, as `cluster-steps list` shows it; inside `run` or `shell`, that cluster unless given
    name: Option<Name>,
    #[command(flatten)]
    flags: ScopeFlags,
}

impl OneCluster {
    pub(super) fn resolve(&self) -> Result<(String, Scope)> {
        resolve(self.name.as_deref(), &self.flags)
    }

    /// For a command that a message offers, which needs no more flags than this one did.
    pub(super) fn typed_flags(&self) -> String {
        self.flags.typed().to_string()
    }
}

/// The cluster that is meant, and where to look for it.
pub(super) fn resolve(name: Option<&str>, flags: &ScopeFlags) -> Result<(String, Scope)> {
    let inside = surroundings::cluster_name();
    let Some(name) = name.or(inside.as_deref()) else {
        return Err(Error::input(
            "name a cluster; `cluster-steps list` shows what there is",
        ));
    };
    let scope = match surrounding_place(flags).filter(|_| inside.as_deref() == Some(name)) {
        Some(place) => Scope::only(place.provider, place.logins),
        None => everywhere(flags)?,
    };
    Ok((name.into(), scope))
}

pub(super) fn everywhere(flags: &ScopeFlags) -> Result<Scope> {
    let typed = flags.logins();
    let way_round = "To do without the project file, run this outside its folder.";
    let project = Project::find().map_err(|error| error.with_line(way_round))?;
    let mut places = Vec::from_iter(surrounding_place(flags));
    for cluster in project.iter().flat_map(|project| &project.clusters) {
        places.push(place_of(cluster.provider.name, &typed, &cluster.logins()));
    }
    for provider in ProviderName::ALL {
        if places.iter().any(|place| place.provider == provider) {
            continue;
        }
        let mut setup = provider.setup(&typed);
        if project.is_some() && setup == Setup::Perhaps {
            setup = Setup::Lacking(format!("{FILE_NAME} names none"));
        }
        places.push(Place {
            provider,
            logins: typed.clone(),
            is_named: false,
            setup,
        });
    }
    if let Some(provider) = flags.provider {
        places.retain(|place| place.provider == provider);
        places
            .iter_mut()
            .for_each(|place| place.setup = Setup::Done);
    }
    Ok(Scope::new(
        places,
        flags.provider.is_some() || project.is_some(),
    ))
}

/// Where the cluster that we are inside came from, unless `--provider` names another.
fn surrounding_place(flags: &ScopeFlags) -> Option<Place> {
    let origin = Origin::current()?;
    let provider = ProviderName::ALL
        .into_iter()
        .find(|provider| provider.as_str() == origin.provider)?;
    let place = place_of(provider, &flags.logins(), &origin.logins);
    flags
        .provider
        .is_none_or(|named| named == provider)
        .then_some(place)
}

/// `saved` fills in, by the flags' names, what was not typed.
pub(super) fn place_of(
    provider: ProviderName,
    typed: &Logins,
    saved: &BTreeMap<String, String>,
) -> Place {
    let mut logins = typed.clone();
    fill(&mut logins.kube.kubeconfig, saved.get("kubeconfig"));
    fill(&mut logins.kube.context, saved.get("context"));
    fill(&mut logins.kube.namespace, saved.get("namespace"));
    fill(&mut logins.claim_kind, saved.get("claim-kind"));
    fill(&mut logins.account.region, saved.get("region"));

    let mut setup = provider.setup(typed);
    if let (None, Some(path)) = (&typed.account.credentials_file, saved.get("credentials")) {
        // A project's file serves people who have never set its ROSA cluster up.
        setup = if std::path::Path::new(path).is_file() {
            Setup::Done
        } else {
            Setup::Lacking(format!("there is no file {path}"))
        };
        logins.account.credentials_file = Some(path.into());
    } else if matches!(setup, Setup::Lacking(_)) {
        setup = provider.setup(&logins);
    }
    Place {
        provider,
        logins,
        setup,
        is_named: true,
    }
}

fn fill<T: FromStr>(typed: &mut Option<T>, saved: Option<&String>) {
    if typed.is_none() {
        *typed = saved.and_then(|text| text.parse().ok());
    }
}

//! Both providers at once: opening those that have credentials, and finding a name among them.

use std::cell::OnceCell;
use std::rc::Rc;

use secrecy::{ExposeSecret, SecretString};

use crate::base::context::Context;
use crate::base::error::{Error, Result, combine};
use crate::base::input::{Name, Span};
use crate::clients::k8s::kubeconfig;
use crate::clients::k8s::secret::{self, Secret};
use crate::commands::flags::KubeFlags;
use crate::commands::flags::account::AccountFlags;
use crate::lease::{Lease, Provider, Selector, State, hint_flag, near_names};
use crate::providers::claim::{ClaimLease, ClaimProvider, Claims, Goal};
use crate::providers::rosa::{self, RemovalOptions, Rosa, RosaLease};

/// What the terminal's commands need of a provider, beyond what the engine does.
pub(super) trait TerminalProvider: Provider {
    /// As `--provider` takes it.
    const NAME: &'static str;

    fn kubeconfig_in(access: &Self::Access) -> Result<SecretString>;
    /// A kubeconfig for a ready cluster that disturbs nobody who is using it.
    async fn fetch_kubeconfig(
        &self,
        lease: &Lease<Self::Details>,
        cx: &Context,
    ) -> Result<SecretString>;
    /// Labels and addresses, as far as they are known.
    async fn urls(&self, lease: &Lease<Self::Details>, cx: &Context)
    -> Vec<(&'static str, String)>;
}

impl TerminalProvider for ClaimProvider {
    const NAME: &'static str = "claim";

    fn kubeconfig_in(secret: &Option<Rc<Secret>>) -> Result<SecretString> {
        let secret = secret
            .as_ref()
            .ok_or_else(|| Error::failed("the claim names no Secret"))?;
        Ok(secret.kubeconfig()?.into())
    }

    async fn fetch_kubeconfig(&self, lease: &ClaimLease, cx: &Context) -> Result<SecretString> {
        let name = lease
            .details
            .secret_name()
            .ok_or_else(|| Error::failed("the claim names no Secret"))?;
        let secret = secret::read(&self.claims.kube, &self.claims.namespace, name, cx).await?;
        Ok(secret.kubeconfig()?.into())
    }

    async fn urls(&self, lease: &ClaimLease, cx: &Context) -> Vec<(&'static str, String)> {
        let mut urls = Vec::new();
        if lease.state == State::Ready
            && let Ok(config) = self.fetch_kubeconfig(lease, cx).await
            && let Some(url) = kubeconfig::server(config.expose_secret())
        {
            urls.push(("API", url));
        }
        if let Some(url) = lease.details.job_url() {
            urls.push(("Job", url.into()));
        }
        urls
    }
}

impl TerminalProvider for Rosa {
    const NAME: &'static str = "rosa";

    fn kubeconfig_in(access: &rosa::Access) -> Result<SecretString> {
        Ok(access.kubeconfig.clone())
    }

    async fn fetch_kubeconfig(&self, lease: &RosaLease, cx: &Context) -> Result<SecretString> {
        Ok(self.guest_access(lease, cx).await?.kubeconfig)
    }

    async fn urls(&self, lease: &RosaLease, _: &Context) -> Vec<(&'static str, String)> {
        let urls = [
            ("API", lease.details.api_url()),
            ("Console", lease.details.console_url()),
        ];
        urls.into_iter()
            .filter_map(|(label, url)| Some((label, url?.to_owned())))
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ProviderName {
    Claim,
    Rosa,
}

#[derive(clap::Args)]
pub(super) struct ProviderFlags {
    /// Look at this provider only
    #[arg(long, value_name = "NAME")]
    provider: Option<ProviderName>,
    #[command(flatten)]
    account: AccountFlags,
    #[command(flatten)]
    pub(super) kube: KubeFlags,
    /// Known once the ROSA account has been opened.
    #[arg(skip)]
    account_hint_flags: OnceCell<String>,
}

/// A provider, and the leases that were selected from it.
pub(super) struct Looked<P: Provider> {
    pub(super) provider: P,
    pub(super) leases: Vec<Lease<P::Details>>,
}

/// What both providers have. One that was skipped or failed is `None`.
pub(super) struct Survey {
    pub(super) claims: Option<Looked<ClaimProvider>>,
    pub(super) rosa: Option<Looked<Rosa>>,
    pub(super) failures: Vec<Error>,
}

impl Survey {
    /// Fails if both providers were skipped, since finding nothing then shows nothing.
    pub(super) fn check_not_all_skipped(&self) -> Result<()> {
        if self.claims.is_none() && self.rosa.is_none() && self.failures.is_empty() {
            return Err(Error::input(
                "neither provider has credentials; pass --kubeconfig for claims or --credentials for ROSA",
            ));
        }
        Ok(())
    }
}

impl ProviderFlags {
    /// Asks both at once, so that one that is down does not use up the other's time.
    pub(super) async fn survey(&self, which: &Selector, cx: &Context) -> Survey {
        let (claims, rosa) = tokio::join!(
            cx.run(self.look_at_claims(which, cx)),
            cx.run(self.look_at_rosa(which, cx))
        );
        let mut failures = Vec::new();
        let claims = claims.unwrap_or_else(|error| {
            failures.push(error.about(ClaimProvider::NAME));
            None
        });
        let rosa = rosa.unwrap_or_else(|error| {
            failures.push(error.about(Rosa::NAME));
            None
        });
        Survey {
            claims,
            rosa,
            failures,
        }
    }

    /// The flags with which another command looks where the survey did.
    pub(super) fn hint_flags(&self) -> String {
        let provider = self.provider.map(|provider| match provider {
            ProviderName::Claim => ClaimProvider::NAME,
            ProviderName::Rosa => Rosa::NAME,
        });
        [
            hint_flag("provider", provider),
            self.kube.login_hint(),
            hint_flag("namespace", self.kube.namespace.as_ref()),
            self.account_hint_flags.get().cloned().unwrap_or_default(),
        ]
        .concat()
    }

    async fn look_at_claims(
        &self,
        which: &Selector,
        cx: &Context,
    ) -> Result<Option<Looked<ClaimProvider>>> {
        let is_optional = self.provider.is_none();
        if self.provider == Some(ProviderName::Rosa) {
            return Ok(None);
        }
        if is_optional && !self.kube.source().is_configured() {
            tracing::info!("Skipping claims: there is no kubeconfig");
            return Ok(None);
        }
        let provider = ClaimProvider::new(
            Claims::test_platform(self.kube.connect(cx).await?),
            Goal::default(),
        );
        match provider.find(which, cx).await {
            Err(error) if is_optional && error.has_status(404) => {
                tracing::info!(
                    "Skipping claims: {} does not serve them",
                    provider.claims.kube.server()
                );
                Ok(None)
            }
            leases => Ok(Some(Looked {
                provider,
                leases: leases?,
            })),
        }
    }

    async fn look_at_rosa(&self, which: &Selector, cx: &Context) -> Result<Option<Looked<Rosa>>> {
        if self.provider == Some(ProviderName::Claim) {
            return Ok(None);
        }
        if self.provider.is_none() && !self.account.is_configured() {
            tracing::info!(
                "Skipping ROSA: there is no --credentials file, and {}",
                rosa::missing_logins()
            );
            return Ok(None);
        }
        let account = self.account.open(cx).await?;
        self.account_hint_flags.get_or_init(|| account.hint_flags());
        let provider = Rosa::new(account, RemovalOptions::default());
        let leases = provider.find(which, cx).await?;
        Ok(Some(Looked { provider, leases }))
    }
}

/// The flags of a command that is about one cluster.
#[derive(clap::Args)]
pub(super) struct OneCluster {
    /// The cluster's name, as `cluster-steps list` shows it
    pub(super) name: Name,
    #[command(flatten)]
    pub(super) providers: ProviderFlags,
}

pub(super) const LOOKUP_TIMEOUT: Span = Span::seconds(30);

pub(super) enum Found {
    Claim(Box<ClaimProvider>, Box<ClaimLease>),
    Rosa(Box<Rosa>, Box<RosaLease>),
}

pub(super) enum Lookup {
    Found(Found),
    Absent(Box<Searched>),
}

/// The providers that were asked for a name, and do not have it.
pub(super) struct Searched {
    claims: Option<ClaimProvider>,
    pub(super) rosa: Option<Rosa>,
}

impl OneCluster {
    /// Fails if a provider does, since that one may have the name too.
    pub(super) async fn look_up(&self, cx: &Context) -> Result<Lookup> {
        let (lookup, failures) = self.look_up_partly(cx).await?;
        combine(failures)
            .map_err(|error| error.with_line("To use only the other provider, pass --provider."))?;
        Ok(lookup)
    }

    pub(super) async fn look_up_partly(&self, cx: &Context) -> Result<(Lookup, Vec<Error>)> {
        let name = &self.name;
        let which = Selector::CurrentAttempt(name.to_string());
        let survey = self.providers.survey(&which, cx).await;
        survey.check_not_all_skipped()?;
        let claims = survey
            .claims
            .map(|mut looked| (looked.provider, looked.leases.pop()));
        let rosa = survey
            .rosa
            .map(|mut looked| (looked.provider, looked.leases.pop()));
        let lookup = match (claims, rosa) {
            // A released claim is only a record, and stands in nobody's way.
            (Some((_, Some(claim))), Some((_, Some(_)))) if claim.state != State::Released => {
                return Err(Error::input(format!(
                    "{name} is both a claim and a ROSA cluster; choose with --provider claim or --provider rosa"
                )));
            }
            (_, Some((provider, Some(lease)))) => {
                Lookup::Found(Found::Rosa(provider.into(), lease.into()))
            }
            (Some((provider, Some(lease))), _) => {
                Lookup::Found(Found::Claim(provider.into(), lease.into()))
            }
            (claims, rosa) => Lookup::Absent(Box::new(Searched {
                claims: claims.map(|(provider, _)| provider),
                rosa: rosa.map(|(provider, _)| provider),
            })),
        };
        Ok((lookup, survey.failures))
    }

    pub(super) async fn find(&self, cx: &Context) -> Result<Found> {
        match self.look_up(cx).await? {
            Lookup::Found(found) => Ok(found),
            Lookup::Absent(searched) => {
                Err(Error::failed(self.no_such_cluster(&searched, cx).await))
            }
        }
    }

    pub(super) async fn no_such_cluster(&self, searched: &Searched, cx: &Context) -> String {
        let name = &self.name;
        let finding = match (&searched.claims, &searched.rosa) {
            (Some(_), Some(_)) => format!("there is no cluster called {name}"),
            (Some(_), None) => {
                format!("there is no claim called {name}, and ROSA was not looked at")
            }
            (None, _) => {
                format!("there is no ROSA cluster called {name}, and claims were not looked at")
            }
        };
        let cx = cx.with_timeout(LOOKUP_TIMEOUT);
        let (claims, clusters) = tokio::join!(
            held_names(searched.claims.as_ref(), &cx),
            held_names(searched.rosa.as_ref(), &cx)
        );
        let hint = near_names(name, claims.iter().chain(&clusters).map(String::as_str));
        let flags = self.providers.hint_flags();
        let hint =
            hint.unwrap_or_else(|| format!("`cluster-steps list{flags}` shows what there is."));
        format!("{finding}\n{hint}")
    }
}

/// They serve only a hint, so a failure gives none.
async fn held_names(provider: Option<&impl Provider>, cx: &Context) -> Vec<String> {
    let Some(provider) = provider else {
        return Vec::new();
    };
    let leases = cx
        .run(provider.find(&Selector::All, cx))
        .await
        .unwrap_or_default();
    let held = leases.into_iter().filter(|lease| lease.state.is_held());
    held.map(|lease| lease.name).collect()
}

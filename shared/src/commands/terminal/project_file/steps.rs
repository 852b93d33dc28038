//! The keys of each kind of setup step. They are defined as flags, from which the reader and the schema are made.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Command, Parser};
use glob::Pattern;

use crate::base::error::{Error, Result};
use crate::base::input::{self, Name, Namespace, Span};
use crate::catalog::ImageSource;
use crate::clients::registry::{Reference, RegistryAccess};
use crate::cluster::pull_secret::Until;
use crate::commands::cli;
use crate::commands::flags::images::ImageFlags;
use crate::commands::flags::install::InstallFlags;
use crate::setup::awaited::Awaited;
use crate::setup::{Action, Apply, ImageCheck, Origin, PullLogins, Step, Target, Wait};

pub(crate) const APPLY: &str = "apply";
pub(super) const FROM: &str = "from";

#[derive(Clone, Copy)]
pub(crate) struct StepKind {
    pub(crate) name: &'static str,
    /// The key that a bare value stands for.
    pub(crate) main_key: &'static str,
    pub(crate) definition: fn() -> Command,
    pub(super) build: fn(Given<'_>) -> Result<(Span, Action)>,
}

/// What a step is made from.
pub(super) struct Given<'a> {
    /// Its keys, as a command line.
    pub(super) words: Vec<String>,
    pub(super) origins: Vec<Origin>,
    pub(super) project: &'a Path,
    pub(super) access: &'a RegistryAccess,
}

impl Given<'_> {
    fn images(&self, flags: &ImageFlags) -> ImageSource {
        ImageSource {
            access: self.access.clone(),
            ..flags.source()
        }
    }
}

trait Keys: Parser {
    /// With the step's timeout.
    fn action(self, given: Given<'_>) -> Result<(Span, Action)>;
}

impl StepKind {
    fn of<K: Keys>(name: &'static str, main_key: &'static str) -> Self {
        Self {
            name,
            main_key,
            definition: K::command,
            build: |given| {
                let keys = cli::arguments_in::<K>(&given.words);
                keys.map_err(|usage| Error::input(usage.cause()))?
                    .action(given)
            },
        }
    }
}

pub(crate) fn all() -> [StepKind; 6] {
    [
        StepKind::of::<OperatorKeys>("operator", "image"),
        StepKind::of::<ApplyKeys>(APPLY, FROM),
        StepKind::of::<WaitKeys>("wait", "resource"),
        StepKind::of::<SecretsKeys>("secrets", "label-selector"),
        StepKind::of::<PullSecretKeys>("pull-secret", "pull-secret"),
        StepKind::of::<ImagesKeys>("images", "namespaces"),
    ]
}

/// The step that `--operator IMAGE` is short for.
pub(crate) fn operator_of_image(image: &Reference, access: &RegistryAccess) -> Result<Step> {
    let given = Given {
        words: vec!["operator".into(), format!("--image={image}")],
        origins: Vec::new(),
        project: Path::new("."),
        access,
    };
    let (timeout, action) = (StepKind::of::<OperatorKeys>("operator", "image").build)(given)?;
    Ok(Step {
        name: format!("the operator {image}"),
        place: "--operator".into(),
        timeout,
        action,
    })
}

/// Install an operator, as install-operator does
#[derive(Parser)]
struct OperatorKeys {
    /// A catalog image or a bundle image, whichever its labels say that it is
    #[arg(long, value_name = "IMAGE", conflicts_with_all = ["catalog", "bundle"])]
    image: Option<Reference>,
    /// The Snapshot's component to install, by its name or a pattern with *
    #[arg(long, value_name = "NAME")]
    component: Option<String>,
    /// Labels for the operator's namespace
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    namespace_labels: Vec<(String, String)>,
    /// Variables for the operator's containers, which its Subscription sets
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// Start only when the operators before it run
    #[arg(long)]
    after_previous: bool,
    #[command(flatten)]
    install: InstallFlags,
    #[command(flatten)]
    images: ImageFlags,
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write a map, as in {KEY: VALUE}")?;
    Ok((key.into(), value.into()))
}

fn label(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = pair(text)?;
    let is_word = |word: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let is_trimmed = word.trim_matches(['-', '_', '.']) == word;
        (1..=63).contains(&word.len()) && word.chars().all(is_allowed) && is_trimmed
    };
    let is_key = match key.split_once('/') {
        Some((prefix, name)) => prefix.parse::<Name>().is_ok() && is_word(name),
        None => is_word(&key),
    };
    if is_key && (value.is_empty() || is_word(&value)) {
        return Ok((key, value));
    }
    Err(
        "a label's name and value take up to 63 letters, digits, '-', '_' and '.', as in {example.com/team: shop}",
    )
}

impl Keys for OperatorKeys {
    fn action(self, given: Given<'_>) -> Result<(Span, Action)> {
        let mut order = self.install.order(given.images(&self.images))?;
        order.image = self.image;
        order.request.namespace_labels = BTreeMap::from_iter(self.namespace_labels);
        order.request.env = BTreeMap::from_iter(self.env);
        if self.component.is_none() && !order.names_a_source() {
            return Err(Error::input(
                "say what to install from: catalog, catalog-source, bundle or component",
            ));
        }
        let action = Action::Operator {
            order: Box::new(order),
            component: self.component,
            is_after_previous: self.after_previous,
        };
        Ok((self.install.timeout, action))
    }
}

/// Apply objects on the server's side, in any order
#[derive(Parser)]
struct ApplyKeys {
    /// Files, folders and inline objects
    #[arg(long = FROM, value_name = "PATH")]
    _from: Vec<String>,
    /// The package of an installed operator, whose CSV's examples are applied
    #[arg(long, value_name = "PACKAGE")]
    examples: Option<Name>,
    /// Only the examples of these kinds
    #[arg(long, value_name = "NAMES")]
    kinds: Option<String>,
    /// The namespace of the objects that name none; it is created if missing
    #[arg(long, value_name = "NAME")]
    namespace: Option<Namespace>,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
}

impl Keys for ApplyKeys {
    fn action(self, given: Given<'_>) -> Result<(Span, Action)> {
        if self.kinds.is_some() && self.examples.is_none() {
            return Err(Error::input(
                "kinds chooses among examples, so it needs the key examples",
            ));
        }
        let apply = Apply {
            origins: given.origins,
            project: given.project.into(),
            examples: self.examples,
            kinds: input::items(&self.kinds.unwrap_or_default())
                .map(String::from)
                .collect(),
            namespace: self.namespace,
        };
        Ok((self.timeout, Action::Apply(apply)))
    }
}

/// Wait for objects, which need not exist yet
#[derive(Parser)]
struct WaitKeys {
    /// KIND/NAME, or KIND for all of that kind; one, or a list
    #[arg(long, value_name = "KIND/NAME", required = true)]
    resource: Vec<Target>,
    /// condition=NAME[=STATUS], jsonpath={.PATH}[=VALUE], rollout, create or delete
    #[arg(long = "for", value_name = "WHAT")]
    awaited: Awaited,
    /// Of a KIND without a name, only the objects with these labels
    #[arg(long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Their namespace, if not the kubeconfig's
    #[arg(long, value_name = "NAME")]
    namespace: Option<Namespace>,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = Span::positive)]
    timeout: Span,
}

impl Keys for WaitKeys {
    fn action(self, _: Given<'_>) -> Result<(Span, Action)> {
        if self.selector.is_some() && self.resource.iter().any(|target| target.name.is_some()) {
            return Err(Error::input("give either a name or a selector, not both"));
        }
        let wait = Wait {
            targets: self.resource,
            selector: self.selector,
            namespace: self.namespace,
            awaited: self.awaited,
        };
        Ok((self.timeout, Action::Wait(wait)))
    }
}

/// Copy labelled Secrets onto the cluster, as copy-secrets does
#[derive(Parser)]
struct SecretsKeys {
    /// Which Secrets to copy
    #[arg(long, value_name = "SELECTOR")]
    label_selector: String,
    /// The namespace on the new cluster; it is created if missing
    #[arg(long, value_name = "NAME")]
    target_namespace: Namespace,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
}

impl Keys for SecretsKeys {
    fn action(self, _: Given<'_>) -> Result<(Span, Action)> {
        let action = Action::Secrets {
            selector: self.label_selector,
            namespace: self.target_namespace,
        };
        Ok((self.timeout, action))
    }
}

/// Give the nodes more registry logins, as add-pull-secret does
#[derive(Parser)]
struct PullSecretKeys {
    /// The Secret that has the logins, as a docker config
    #[arg(long, value_name = "NAME")]
    pull_secret: Option<Name>,
    /// A docker config file that has the logins, instead of a Secret
    #[arg(long, value_name = "FILE")]
    docker_config: Option<PathBuf>,
    /// Go on once the cluster has stored the logins, without waiting for its nodes
    #[arg(long)]
    no_wait: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = Span::positive)]
    timeout: Span,
}

impl Keys for PullSecretKeys {
    fn action(self, _: Given<'_>) -> Result<(Span, Action)> {
        let logins = match (self.pull_secret, self.docker_config) {
            (Some(name), None) => PullLogins::Secret(name),
            (None, Some(path)) => PullLogins::File(path),
            _ => {
                return Err(Error::input(
                    "it needs one of the keys pull-secret and docker-config",
                ));
            }
        };
        let until = if self.no_wait {
            Until::Stored
        } else {
            Until::OnTheNodes
        };
        Ok((self.timeout, Action::PullSecret { logins, until }))
    }
}

/// Fail unless the pods run the Snapshot's images
#[derive(Parser)]
struct ImagesKeys {
    /// The namespaces whose pods are checked
    #[arg(long, value_name = "NAME", required = true)]
    namespaces: Vec<Namespace>,
    /// Images that need not be the Snapshot's, as patterns with *
    #[arg(long, value_name = "PATTERN")]
    except: Vec<Pattern>,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    images: ImageFlags,
}

impl Keys for ImagesKeys {
    fn action(self, given: Given<'_>) -> Result<(Span, Action)> {
        let check = ImageCheck {
            source: given.images(&self.images),
            namespaces: self.namespaces,
            except: self.except,
        };
        Ok((self.timeout, Action::Images(check)))
    }
}

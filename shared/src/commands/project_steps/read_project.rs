//! `cluster-steps read-project`.

use std::path::PathBuf;

use clap::CommandFactory;
use serde_json::Value;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{Name, Span, Uid};
use crate::base::output::yaml;
use crate::catalog::snapshot;
use crate::clients::k8s::{KubeSource, owner_reference};
use crate::commands::cli;
use crate::commands::flags::Out;
use crate::commands::flags::claim_params::ClaimParams;
use crate::commands::flags::setup::SourceFlags;
use crate::commands::results::Results;
use crate::commands::terminal::project::{Project, ProjectCluster};
use crate::providers::ProviderName;
use crate::providers::claim::render::Identity;
use crate::setup::Plan;

const CLUSTER: &str = "cluster";
const TEST_IMAGE: &str = "testImage";
const EXAMPLE: &str = "Example:
  cluster-steps read-project --project cluster-steps.yaml --name demo | create-claim";

/// Check all of a project file for a pipeline, and print the claim for its cluster.
///
/// Results: cluster, testImage, failureCause.
#[derive(clap::Parser)]
#[command(name = "read-project", after_help = EXAMPLE)]
pub(crate) struct Args {
    /// The project file
    #[arg(long, value_name = "FILE")]
    project: PathBuf,
    /// Which of its clusters; otherwise the first whose provider is claim
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The OpenShift version, in place of the file's
    #[arg(long, value_name = "VERSION")]
    ocp_version: Option<String>,
    /// The name of the claim and of its Secret
    #[arg(long)]
    name: Name,
    /// The name of the PipelineRun that owns the claim
    #[arg(long, value_name = "NAME", requires = "owner_uid")]
    owner_name: Option<Name>,
    /// The UID of the PipelineRun that owns the claim
    #[arg(long, value_name = "UID", requires = "owner_name")]
    owner_uid: Option<Uid>,
    /// Give up on reading images and Secrets after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Span::positive)]
    timeout: Span,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    results: Results,
}

/// The keys of a cluster that describe its claim. The others, such as `gather`, are for a person's run.
#[derive(clap::Parser)]
#[command(name = "claim")]
struct ClaimKeys {
    #[command(flatten)]
    params: ClaimParams,
}

pub(crate) async fn read_project(options: Args, cx: Context) -> Result<()> {
    options.results.prepare(&[CLUSTER, TEST_IMAGE])?;
    let cx = cx.with_timeout(options.timeout);
    let project = Project::read(&options.project)?;
    let cluster = options.cluster_in(&project)?;
    let claim = options.claim_for(cluster)?;
    let test_image = options.test_image(&project)?;
    let steps = project
        .file
        .steps_for(Some(&cluster.name), &options.sources.access())?;
    Plan::new(
        steps,
        &options.sources.sources(Some(KubeSource::default())),
        &cx,
    )
    .await?;

    options.results.set(CLUSTER, &cluster.name)?;
    options.results.set(TEST_IMAGE, &test_image)?;
    options.out.sink().write(yaml::to_string(&claim).as_bytes())
}

impl Args {
    fn cluster_in<'a>(&self, project: &'a Project) -> Result<&'a ProjectCluster> {
        let is_claim = |cluster: &&ProjectCluster| cluster.provider.name == ProviderName::Claim;
        let claimed = match &self.cluster {
            Some(name) => Some(project.cluster(name)?).filter(is_claim),
            None => project.clusters.iter().find(is_claim),
        };
        claimed.ok_or_else(|| {
            Error::input(
                "this pipeline needs a cluster of the project file whose provider is claim",
            )
            .with_line(
                "For ROSA, put the Tasks prepare-cluster and run-tests after rosa-hcp-provision.",
            )
        })
    }

    fn claim_for(&self, cluster: &ProjectCluster) -> Result<Value> {
        let typed = Vec::from_iter(
            self.ocp_version
                .iter()
                .map(|version| format!("--ocp-version={version}")),
        );
        let flags = [cluster.flags_beside(&typed, &ClaimKeys::command())?, typed].concat();
        let mut versions = flags
            .iter()
            .filter_map(|flag| flag.strip_prefix("--ocp-version="));
        if let Some(list) = versions.find(|list| list.contains(',')) {
            return Err(Error::input(format!(
                "the cluster {} has the versions {list}, and a run tests one; choose it with the param ocp-version",
                cluster.name
            )));
        }
        let words = [vec!["claim".to_owned()], flags].concat();
        let keys: ClaimKeys = cli::arguments_in(&words)?;
        let owner = self.owner_name.as_ref().zip(self.owner_uid.as_ref());
        keys.params.render(&Identity {
            name: Some(self.name.clone()),
            namespace: None,
            owner: owner.map(|(name, uid)| owner_reference("PipelineRun", name, uid)),
        })
    }

    fn test_image(&self, project: &Project) -> Result<String> {
        let test = project.file.test.as_ref();
        let component = test.and_then(|test| test.component.as_deref());
        if let Some((component, snapshot)) = component.zip(self.sources.snapshot.as_deref()) {
            return snapshot::image(snapshot, Some(component))
                .map_err(|error| error.about("test: the Snapshot"));
        }
        test.and_then(|test| test.image.clone()).ok_or_else(|| {
            Error::input(format!(
                "{}: a pipeline needs the test's image, as in test: {{image: quay.io/team/tests:1, command: [make, e2e]}}",
                self.project.display()
            ))
        })
    }
}

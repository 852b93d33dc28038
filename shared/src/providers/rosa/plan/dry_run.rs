//! The readiness report: every check of a real run and a few more, with nothing created.

use serde_json::Value;

use super::report::Report;
use super::{
    Plan, asker, check_resumable, earlier_oidc, explain_refusal, is_about_operator_roles, ocm_role,
    own_cluster,
};
use crate::base::context::Context;
use crate::base::error::{Kind, Result};
use crate::base::retry::with_backoff;
use crate::lease::Terms;
use crate::providers::Placed;
use crate::providers::rosa::{Account, Rosa};

const PLACEHOLDER_CONFIG_ID: &str = "not-created-in-a-dry-run";

/// `show` gets the request's body, if one can be made, before OCM is asked to validate it.
pub(crate) async fn dry_run(
    placed: &Placed<Rosa>,
    terms: &Terms,
    show: impl FnOnce(&Value) -> Result<()>,
    cx: &Context,
) -> Result<()> {
    let (account, request) = (&placed.provider.account, &placed.request);
    let mut report = Report::default();
    let asker = report.check(asker(account, terms, cx).await);
    report.check(account.identity(cx).await);
    // Without both logins, every other check would fail for the same reason.
    let Some(asker) = asker.filter(|_| !report.has_problems()) else {
        return report.end_dry_run();
    };

    let existing = report
        .check(own_cluster(account, &request.name, &asker, cx).await)
        .flatten()
        .map(|lease| lease.details);
    if let Some(cluster) = &existing
        && !cluster.is_uninstalling()
    {
        report.check(check_resumable(account, cluster, request, cx).await);
    }
    if let Some(advice) = ocm_role::advice(account, cx).await {
        report.add_advice(advice);
    }
    let Some(plan) = Plan::check(account, request, terms.run.as_ref(), &mut report, cx).await
    else {
        return report.end_dry_run();
    };
    let shared_config_id = plan.shared_config_id.as_deref();
    if shared_config_id.is_none() {
        report.check(earlier_oidc(account, &plan, &request.name, cx).await);
    }
    if report.has_problems() {
        return report.end_dry_run();
    }

    let mut record = terms.new_record(asker, account.ocm.now());
    // So that two dry runs can be compared.
    record.made_by = Some("dry-run".into());
    let body = plan.body(
        request,
        &record,
        shared_config_id.unwrap_or(PLACEHOLDER_CONFIG_ID),
    );
    show(&body)?;
    if let Some(cluster) = existing {
        let state = cluster.state().map(ToString::to_string);
        tracing::info!(
            "Dry run: {} exists and is {}; a real run would carry on from there",
            cluster.name,
            state.as_deref().unwrap_or("new")
        );
    } else {
        report.check(validate(account, &plan, &body, cx).await);
    }
    report.end_dry_run()
}

async fn validate(account: &Account, plan: &Plan, body: &Value, cx: &Context) -> Result<()> {
    let validated = with_backoff(async || account.ocm.validate_cluster(body, cx).await);
    match validated.await {
        Ok(()) => tracing::info!("Dry run: OCM accepts the request"),
        Err(error)
            if plan.shared_config_id.is_none()
                && error.kind == Kind::Failed
                && is_about_operator_roles(&error) =>
        {
            tracing::warn!(
                "OCM got only as far as the OIDC config and the roles, which a dry run does not create: {error}"
            );
        }
        Err(error) => return Err(explain_refusal(error)),
    }
    Ok(())
}

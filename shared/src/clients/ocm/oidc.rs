//! OIDC configs: the issuers of the tokens with which a cluster's operators assume their roles.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Ocm, SERVER, segment};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::retry::with_backoff;

#[derive(Deserialize)]
pub(crate) struct OidcConfig {
    pub(crate) id: String,
    pub(crate) issuer_url: String,
}

#[derive(Deserialize)]
struct Thumbprint {
    thumbprint: String,
}

fn path(id: &str) -> String {
    format!("/oidc_configs/{}", segment(id))
}

impl Ocm {
    pub(crate) async fn oidc_configs(&self, cx: &Context) -> Result<Vec<OidcConfig>> {
        self.list("/oidc_configs", &[], cx).await
    }

    pub(crate) async fn oidc_config(&self, id: &str, cx: &Context) -> Result<Option<OidcConfig>> {
        none_if_404(self.get(&path(id), &[], cx).await)
    }

    pub(crate) async fn create_oidc_config(&self, cx: &Context) -> Result<OidcConfig> {
        let body = json!({"managed": true});
        let reply = self
            .send(Method::POST, "/oidc_configs", &[], Some(&body), cx)
            .await?;
        // Not a fault that may pass: each further attempt would leave another config behind.
        reply.json(SERVER).map_err(Error::failed)
    }

    /// Deleting one that does not exist is no error.
    pub(crate) async fn delete_oidc_config(&self, id: &str, cx: &Context) -> Result<()> {
        let deleted = self.change(Method::DELETE, &path(id), &[], None, cx).await;
        none_if_404(deleted).map(drop)
    }

    pub(crate) async fn oidc_thumbprint(&self, config_id: &str, cx: &Context) -> Result<String> {
        let question = json!({"oidc_config_id": config_id});
        let answer: Thumbprint = with_backoff(async || {
            self.post("/aws_inquiries/oidc_thumbprint", &[], &question, cx)
                .await
        })
        .await?;
        Ok(answer.thumbprint)
    }
}

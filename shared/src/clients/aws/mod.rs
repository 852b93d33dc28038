//! The AWS client: signed Query API calls. Keys come from the caller, so nothing here asks a metadata address.

mod ec2;
mod iam;
mod keys;
mod machines;
mod resources;
mod role;
mod role_deletion;
mod sts;
mod vpc;
mod xml;

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use url::{Url, form_urlencoded};

use self::xml::{Page, Part};
use crate::base::context::Context;
use crate::base::error::{Error, Result, none_if_404};
use crate::base::http;
use crate::base::retry::with_backoff;

pub(crate) use ec2::{RouteTable, Subnet};
pub(crate) use iam::OidcProvider;
pub(crate) use keys::{AwsLogin, KeySource, Keys, Profiles};
pub(crate) use machines::Machine;
pub(crate) use resources::{Resource, ResourceKind};
pub(crate) use role::{NewRole, Role};
pub(crate) use sts::Caller;
pub(crate) use xml::is_in_use;

pub(crate) type Tags = BTreeMap<String, String>;

#[derive(Clone, Copy)]
enum Service {
    Sts,
    Iam,
    Ec2,
    Elb,
    ClassicElb,
}

impl Service {
    /// As it appears in hosts and signatures.
    fn name(self) -> &'static str {
        match self {
            Self::Sts => "sts",
            Self::Iam => "iam",
            Self::Ec2 => "ec2",
            Self::Elb | Self::ClassicElb => "elasticloadbalancing",
        }
    }

    fn version(self) -> &'static str {
        match self {
            Self::Sts => "2011-06-15",
            Self::Iam => "2010-05-08",
            Self::Ec2 => "2016-11-15",
            Self::Elb => "2015-12-01",
            Self::ClassicElb => "2012-06-01",
        }
    }

    /// The parameter that asks for a further page.
    fn page_parameter(self) -> &'static str {
        match self {
            Self::Ec2 => "NextToken",
            _ => "Marker",
        }
    }
}

/// One action with its parameters.
#[derive(Clone)]
struct Call {
    service: Service,
    action: &'static str,
    params: Vec<(String, String)>,
}

impl Call {
    fn new(service: Service, action: &'static str) -> Self {
        Self {
            service,
            action,
            params: Vec::new(),
        }
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.params.push((name.into(), value.into()));
        self
    }

    /// Adds `PREFIX.1`, `PREFIX.2` and so on.
    fn with_list(mut self, prefix: &str, values: &[impl AsRef<str>]) -> Self {
        for (index, value) in values.iter().enumerate() {
            self = self.with(&format!("{prefix}.{}", index + 1), value.as_ref());
        }
        self
    }

    fn body(&self) -> String {
        form_urlencoded::Serializer::new(String::new())
            .append_pair("Action", self.action)
            .append_pair("Version", self.service.version())
            .extend_pairs(&self.params)
            .finish()
    }
}

#[derive(Clone)]
pub(crate) struct Aws {
    http: reqwest::Client,
    keys: Rc<KeySource>,
    endpoint: Option<Url>,
    region: String,
}

impl Aws {
    pub(crate) fn new(http: &reqwest::Client, keys: KeySource, region: &str) -> Result<Self> {
        Ok(Self {
            http: http.clone(),
            keys: Rc::new(keys),
            endpoint: http::endpoint("AWS_ENDPOINT_URL")?,
            region: checked_region(region)?,
        })
    }

    pub(crate) fn region(&self) -> &str {
        &self.region
    }

    pub(crate) fn in_region(&self, region: &str) -> Result<Self> {
        Ok(Self {
            region: checked_region(region)?,
            ..self.clone()
        })
    }

    fn url(&self, service: Service) -> String {
        match (&self.endpoint, service) {
            (Some(endpoint), _) => endpoint.to_string(),
            (None, Service::Iam) => "https://iam.amazonaws.com/".into(),
            (None, _) => format!("https://{}.{}.amazonaws.com/", service.name(), self.region),
        }
    }

    fn signing_region(&self, service: Service) -> &str {
        match service {
            Service::Iam => "us-east-1",
            _ => &self.region,
        }
    }

    /// Tries until the caller's deadline. Every action that we use is safe to repeat.
    async fn send<T: DeserializeOwned>(&self, call: &Call, part: Part, cx: &Context) -> Result<T> {
        let server = format!("AWS ({})", call.action);
        let url = self.url(call.service);
        let region = self.signing_region(call.service);
        let exchange = async || {
            let keys = self.keys.current(self, cx).await?;
            let request =
                keys.signed_post(&self.http, &url, call.service.name(), region, call.body())?;
            http::send(&server, request, cx).await
        };
        with_backoff(async || {
            let mut reply = exchange().await?;
            if self.keys.forget_if_expired(&reply).await {
                reply = exchange().await?;
            }
            if !reply.is_success() {
                return Err(xml::refusal(&server, &reply));
            }
            xml::parse(&server, call.action, part, &reply.body)
        })
        .await
    }

    /// For an action that returns something.
    async fn call<T: DeserializeOwned>(&self, call: &Call, cx: &Context) -> Result<T> {
        let part = match call.service {
            Service::Ec2 => Part::Whole,
            _ => Part::Result,
        };
        self.send(call, part, cx).await
    }

    /// For an action whose answer says only that it was done.
    async fn change(&self, call: &Call, cx: &Context) -> Result<()> {
        self.send::<xml::Done>(call, Part::Whole, cx)
            .await
            .map(drop)
    }

    /// Deleting what does not exist is no error.
    async fn delete(&self, call: &Call, cx: &Context) -> Result<()> {
        none_if_404(self.change(call, cx).await).map(drop)
    }

    /// The items of every page.
    async fn list<T: DeserializeOwned>(&self, call: &Call, cx: &Context) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let mut page_call = call.clone();
        loop {
            let mut page: Page<T> = self.call(&page_call, cx).await?;
            all.append(&mut page.entries);
            let Some(token) = page.next_token()? else {
                return Ok(all);
            };
            page_call = call.clone().with(call.service.page_parameter(), token);
        }
    }
}

/// The region becomes part of a host name.
fn checked_region(region: &str) -> Result<String> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if region.split('-').count() < 3 || !region.chars().all(is_allowed) {
        return Err(Error::input(format!(
            "{region:.40?} is not an AWS region; write it like us-east-1"
        )));
    }
    Ok(region.into())
}

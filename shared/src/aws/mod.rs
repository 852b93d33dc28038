//! The AWS client: signed Query API calls. Keys come from the caller, so nothing here asks a metadata address.

mod ec2;
mod iam;
mod xml;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
pub(crate) use ec2::{LoadBalancer, Subnet};
pub(crate) use iam::{Provider, Role};
use secrecy::{ExposeSecret, SecretString};
use url::{Url, form_urlencoded};
use xml::Node;

use crate::error::{Error, Result};
use crate::wait::{self, Pace};
use crate::web::{self, Reply};

const FORM: &str = "application/x-www-form-urlencoded; charset=utf-8";
/// After this a failing call makes way, so that a delete can go on to the next thing.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) type Tags = BTreeMap<String, String>;
type Params = Vec<(String, String)>;

pub(crate) struct Keys {
    pub(crate) id: String,
    pub(crate) secret: SecretString,
    pub(crate) session_token: Option<SecretString>,
}

#[derive(Clone, Copy)]
enum Service {
    Sts,
    Iam,
    Ec2,
    Elb,
}

impl Service {
    /// The name in hosts and signatures, the API version, and the names of the paging tokens in answer and request.
    fn facts(self) -> [&'static str; 4] {
        match self {
            Self::Sts => ["sts", "2011-06-15", "", ""],
            Self::Iam => ["iam", "2010-05-08", "Marker", "Marker"],
            Self::Ec2 => ["ec2", "2016-11-15", "nextToken", "NextToken"],
            Self::Elb => ["elasticloadbalancing", "2015-12-01", "NextMarker", "Marker"],
        }
    }
}

#[derive(Clone)]
pub(crate) struct Aws {
    http: reqwest::Client,
    credentials: Credentials,
    endpoint: Option<Url>,
    pub(crate) region: String,
}

fn params(pairs: &[(&str, &str)]) -> Params {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl Aws {
    pub(crate) fn new(http: &reqwest::Client, keys: &Keys, region: &str) -> Result<Self> {
        let token = keys.session_token.as_ref().map(|token| token.expose_secret().to_owned());
        let credentials = Credentials::new(&keys.id, keys.secret.expose_secret(), token, None, "cluster-steps");
        Self { http: http.clone(), credentials, endpoint: web::endpoint("AWS_ENDPOINT_URL")?, region: String::new() }
            .in_region(region)
    }

    /// The region becomes part of a host name, hence the check.
    pub(crate) fn in_region(&self, region: &str) -> Result<Self> {
        if region.split('-').count() < 3
            || !region.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        {
            return Err(Error::input(format!("{region:.40?} is not an AWS region; write it like us-east-1")));
        }
        Ok(Self { region: region.into(), ..self.clone() })
    }

    pub(crate) async fn caller_arn(&self) -> Result<String> {
        Ok(self.call(Service::Sts, "GetCallerIdentity", &[]).await?.text("GetCallerIdentityResult/Arn").into())
    }

    /// Every action that we use is safe to repeat.
    async fn call(&self, service: Service, action: &str, params: &[(String, String)]) -> Result<Node> {
        let [name, version, ..] = service.facts();
        let (host, region) = match service {
            Service::Iam => ("iam".to_owned(), "us-east-1"),
            _ => (format!("{name}.{}", self.region), self.region.as_str()),
        };
        let url = self.endpoint.as_ref().map_or_else(|| format!("https://{host}.amazonaws.com/"), Url::to_string);
        let mut form = form_urlencoded::Serializer::new(String::new());
        let body = form.append_pair("Action", action).append_pair("Version", version).extend_pairs(params).finish();
        let server = format!("AWS ({action})");
        wait::retry(Pace::backoff().for_at_most(PATIENCE), async || {
            let reply = web::send(&server, self.signed(name, region, &url, &body)?).await?;
            let answer = Node::parse(&reply.body);
            if !reply.is_success() {
                return Err(refusal(&server, reply, &answer.unwrap_or_default()));
            }
            let answer = answer.filter(|answer| answer.name == format!("{action}Response"));
            answer.ok_or_else(|| Error::transient(format!("{server} answered with something that is not its XML")))
        })
        .await
    }

    /// Every page's entries at `path`.
    async fn list(&self, service: Service, action: &str, params: Params, path: &str) -> Result<Vec<Node>> {
        let [_, _, next_name, resume_name] = service.facts();
        let (mut entries, mut resume) = (Vec::new(), Params::new());
        loop {
            let page = self.call(service, action, &[params.as_slice(), &resume].concat()).await?;
            let result = page.all(&format!("{action}Result")).first().copied().unwrap_or(&page);
            entries.extend(result.all(path).into_iter().cloned());
            match (result.text(next_name), result.text("IsTruncated")) {
                ("", "true") => {
                    return Err(Error::failed(format!("AWS's answer to {action} is incomplete; try again")));
                }
                ("", _) | (_, "false") => return Ok(entries),
                (next, _) => resume = vec![(resume_name.into(), next.into())],
            }
        }
    }

    fn signed(&self, service: &str, region: &str, url: &str, body: &str) -> Result<reqwest::RequestBuilder> {
        let unsignable = |_| Error::input("the AWS keys cannot sign a request; check them for stray characters");
        let identity = self.credentials.clone().into();
        let signer = SigningParams::builder().identity(&identity).region(region).name(service).time(SystemTime::now());
        let signer = signer.settings(SigningSettings::default()).build().map_err(Error::input)?.into();
        let request = SignableRequest::new(
            "POST",
            url,
            [("content-type", FORM)].into_iter(),
            SignableBody::Bytes(body.as_bytes()),
        );
        let (signature, _) = request.and_then(|request| sign(request, &signer)).map_err(unsignable)?.into_parts();
        let request = self.http.post(url).header("content-type", FORM).body(body.to_owned());
        Ok(signature.headers().fold(request, |request, (name, value)| request.header(name, value)))
    }
}

/// AWS answers 400 for most things, so its code decides.
fn refusal(server: &str, reply: Reply, answer: &Node) -> Error {
    let (code, message) = (answer.find("Code"), answer.find("Message"));
    let status = match code {
        "Throttling" | "ThrottlingException" | "RequestLimitExceeded" | "ConcurrentModification" => 429,
        "NoSuchEntity" | "LoadBalancerNotFound" | "InvalidSubnetID.NotFound" => 404,
        "EntityAlreadyExists" => 409,
        "AuthFailure" | "UnauthorizedOperation" | "AccessDenied" | "ExpiredToken" | "RequestExpired" => 403,
        // Only the codes above may mean "already gone" and "already there".
        _ if matches!(reply.status, 404 | 409) => 400,
        _ => reply.status,
    };
    Error::http(status, reply.refusal(server, format!("{code} {message}")))
}

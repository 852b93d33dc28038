//! An AWS account in moto, with the network and the user that a ROSA account has.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::catalog::{OPERATORS, role_name};
use crate::process::{Daemon, free_port, unique};
use crate::server::Server;
use crate::{HTTP, fetch, root, tool};

pub const REGION: &str = "us-east-1";
/// The zones of the three public subnets, then of the three private ones.
const ZONES: &str = "bacabc";

static MOTO: LazyLock<(String, Daemon)> = LazyLock::new(|| {
    let port = free_port();
    let launcher = [root().join("tests/sandbox/serve_aws.py").display().to_string(), port.to_string()];
    let args: Vec<String> = launcher.into_iter().chain(OPERATORS.iter().map(|one| one.policy.into())).collect();
    let (url, moto) = (format!("http://127.0.0.1:{port}"), Daemon::start(&tool("venv/bin/python"), &args));
    moto.wait_until(|| fetch(HTTP.get(format!("{url}/moto-api/"))).0 != 0);
    (url, moto)
});

#[derive(Clone)]
pub struct Account {
    pub id: String,
    /// What the product talks to.
    pub proxy: Server,
    pub key_id: String,
    pub secret_key: String,
    pub subnets: Vec<String>,
}

fn element(xml: &str, name: &str) -> String {
    xml.split(&format!("<{name}>")).nth(1).and_then(|rest| rest.split('<').next()).unwrap().into()
}

impl Account {
    /// Its user `ci` has the rights that we tell people are enough, and no others.
    pub fn new() -> Self {
        let (id, proxy) = (format!("0000{:08}", unique()), Server::proxy(&MOTO.0));
        let mut account = Self { id, proxy, key_id: String::new(), secret_key: String::new(), subnets: Vec::new() };
        account.call("iam", "CreateUser", &[("UserName", "ci")]);
        let key = account.call("iam", "CreateAccessKey", &[("UserName", "ci")]);
        (account.key_id, account.secret_key) = (element(&key, "AccessKeyId"), element(&key, "SecretAccessKey"));
        account.put_policy("least", &std::fs::read_to_string(root().join("tasks/aws-policy.json")).unwrap());
        account.subnets = account.lay_out_network();
        account
    }

    /// The private subnets have no table of their own, so the VPC's main one applies.
    fn lay_out_network(&self) -> Vec<String> {
        let make = |action: &str, params: &[(&str, &str)], id: &str| element(&self.call("ec2", action, params), id);
        let vpc = make("CreateVpc", &[("CidrBlock", "10.0.0.0/16")], "vpcId");
        let gateway = make("CreateInternetGateway", &[], "internetGatewayId");
        let table = make("CreateRouteTable", &[("VpcId", &vpc)], "routeTableId");
        let route = [("RouteTableId", &*table), ("DestinationCidrBlock", "0.0.0.0/0"), ("GatewayId", &gateway)];
        self.call("ec2", "CreateRoute", &route);
        let subnet = |(number, zone): (usize, char)| {
            let (range, zone) = (format!("10.0.{number}.0/24"), format!("{REGION}{zone}"));
            let id = make(
                "CreateSubnet",
                &[("VpcId", &vpc), ("CidrBlock", &range), ("AvailabilityZone", &zone)],
                "subnetId",
            );
            if number < 3 {
                self.call("ec2", "AssociateRouteTable", &[("RouteTableId", &table), ("SubnetId", &id)]);
            }
            id
        };
        ZONES.chars().enumerate().map(subnet).collect()
    }

    /// As the account's root, and past the proxy.
    #[track_caller]
    pub fn call(&self, service: &str, action: &str, params: &[(&str, &str)]) -> String {
        let version = match service {
            "iam" => "2010-05-08",
            "ec2" => "2016-11-15",
            _ => "2015-12-01",
        };
        let scope = format!("AWS4-HMAC-SHA256 Credential=root/20260101/{REGION}/{service}/aws4_request, Signature=0");
        let request = HTTP.post(&MOTO.0).header("authorization", scope).header("x-moto-account-id", &self.id);
        let (status, xml) = fetch(request.form(&[&[("Action", action), ("Version", version)], params].concat()));
        assert_eq!(status, 200, "{action}: {xml}");
        xml
    }

    /// `roles`, `providers`, `subnet_tags` and `balancers`.
    pub fn holdings(&self) -> Value {
        serde_json::from_str(&fetch(HTTP.get(format!("{}/holdings", MOTO.0)).header("x-moto-account-id", &self.id)).1)
            .unwrap()
    }

    fn put_policy(&self, name: &str, document: &str) {
        self.call("iam", "PutUserPolicy", &[("UserName", "ci"), ("PolicyName", name), ("PolicyDocument", document)]);
    }

    /// Takes one right from the user, and gives back any that was taken before.
    pub fn deny(&self, action: &str) {
        let statement = json!({"Effect": "Deny", "Action": action, "Resource": "*"});
        self.put_policy("denied", &json!({"Version": "2012-10-17", "Statement": [statement]}).to_string());
    }

    pub fn arn(&self, resource: &str) -> String {
        format!("arn:aws:iam::{}:{resource}", self.id)
    }

    fn add_role(&self, name: &str, path: &str, mut statement: Value, [first, second]: [(&str, &str); 2]) {
        (statement["Effect"], statement["Action"]) = ("Allow".into(), "sts:AssumeRole".into());
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        let role = [("RoleName", name), ("Path", path), ("AssumeRolePolicyDocument", &trust)];
        let tags = [
            ("Tags.member.1.Key", first.0),
            ("Tags.member.1.Value", first.1),
            ("Tags.member.2.Key", second.0),
            ("Tags.member.2.Value", second.1),
        ];
        self.call("iam", "CreateRole", &[role.as_slice(), &tags].concat());
    }

    /// What `rosa create account-roles --hosted-cp` makes.
    pub fn add_account_roles(&self, prefix: &str, path: &str, external_id: Option<&str>) {
        for (kind, role_type) in [("Installer", "installer"), ("Support", "support"), ("Worker", "instance_worker")] {
            let mut statement = json!({"Principal": {"AWS": self.arn("root")}});
            if let Some(id) = external_id {
                statement["Condition"] = json!({"StringEquals": {"sts:ExternalId": id}});
            }
            let tags = [("rosa_role_type", role_type), ("rosa_hcp_policies", "true")];
            self.add_role(&format!("{prefix}-HCP-ROSA-{kind}-Role"), path, statement, tags);
        }
    }

    pub fn add_provider(&self, issuer: &str) {
        let params = [("Url", &*format!("https://{issuer}")), ("ThumbprintList.member.1", &"0".repeat(40))];
        self.call("iam", "CreateOpenIDConnectProvider", &params);
    }

    /// What `rosa create operator-roles` makes.
    pub fn add_operator_roles(&self, prefix: &str, path: &str, issuer: &str) {
        for operator in &OPERATORS {
            let statement = json!({"Principal": {"Federated": self.arn(&format!("oidc-provider/{issuer}"))}});
            let tags = [("operator_namespace", operator.namespace), ("operator_name", operator.name)];
            self.add_role(&role_name(prefix, operator), path, statement, tags);
        }
    }

    /// What a cluster leaves behind at worst: a tag on every subnet, and a load balancer.
    pub fn add_footprint(&self, cluster_id: &str) {
        let key = format!("kubernetes.io/cluster/{cluster_id}");
        let names: Vec<String> = (1..=self.subnets.len()).map(|number| format!("ResourceId.{number}")).collect();
        let subnets = names.iter().zip(&self.subnets).map(|(name, id)| (name.as_str(), id.as_str()));
        self.call(
            "ec2",
            "CreateTags",
            &subnets.chain([("Tag.1.Key", &*key), ("Tag.1.Value", "shared")]).collect::<Vec<_>>(),
        );
        let balancer = [
            ("Name", cluster_id),
            ("Type", "network"),
            ("Subnets.member.1", &self.subnets[0]),
            ("Tags.member.1.Key", "api.openshift.com/id"),
            ("Tags.member.1.Value", cluster_id),
        ];
        self.call("elasticloadbalancing", "CreateLoadBalancer", &balancer);
    }
}

impl Default for Account {
    fn default() -> Self {
        Self::new()
    }
}

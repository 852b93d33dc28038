//! What `POST /clusters` refuses, in a dry run too. The rules are published; the wording is ours.

use std::time::Duration;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::aws::{PRIVATE_TAG, PUBLIC_TAG, Subnet, Survey};
use super::catalog;
use super::ocm::Ocm;

type Verdict = Result<(), String>;

fn require(is_so: bool, reason: impl Into<String>) -> Verdict {
    if is_so { Ok(()) } else { Err(reason.into()) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn default_ranges() -> Value {
    json!({"machine_cidr": "10.0.0.0/16", "pod_cidr": "10.128.0.0/14", "service_cidr": "172.30.0.0/16"})
}

/// The service chooses what the request leaves out.
pub(super) fn fill_in_defaults(body: &mut Value) {
    let mut network = default_ranges();
    network["host_prefix"] = 23.into();
    network["type"] = "OVNKubernetes".into();
    for (name, given) in body["network"].as_object().into_iter().flatten() {
        network[name] = given.clone();
    }
    body["network"] = network;
}

/// The version that the request names.
pub(super) fn version(body: &Value) -> Result<Value, String> {
    let (wanted, channel) = (&body["version"], &body["channel"]);
    let mut versions = catalog::versions().into_iter();
    let version = versions
        .find(|version| version["id"] == wanted["id"])
        .ok_or("no such version")?;
    require(
        version["hosted_control_plane_enabled"] == true,
        "the version is not for hosted control planes",
    )?;
    let group = &wanted["channel_group"];
    require(
        group.is_null() || channel.is_null(),
        "channel and channel_group exclude each other",
    )?;
    require(
        group.is_null() || *group == version["channel_group"],
        "the version is not in this channel group",
    )?;
    require(
        channel.is_null() || items(&version["available_channels"]).any(|known| known == channel),
        "the version is not in this channel",
    )?;
    Ok(version)
}

pub(super) fn check(body: &Value, account: &Survey, ocm: &Ocm) -> Verdict {
    check_name(&body["name"], 54)?;
    if let Some(prefix) = body.get("domain_prefix") {
        check_name(prefix, 15)?;
    }
    check_tags(&body["aws"]["tags"])?;
    check_keys(body)?;
    check_roles(&body["aws"]["sts"], account, ocm.role_spread)?;
    let subnets = find_subnets(body, account)?;
    check_exposure(body, &subnets, account)?;
    if ocm.checks_zones {
        check_zones(&body["nodes"], &subnets)?;
    }
    check_ranges(&body["network"], &subnets)
}

fn check_name(name: &Value, longest: usize) -> Verdict {
    let name = name.as_str().unwrap_or_default();
    let is_valid = name.len() <= longest
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    require(is_valid, format!("the name '{name}' is not valid"))
}

fn check_tags(tags: &Value) -> Verdict {
    let fits = |text: &str, longest: usize| {
        (1..=longest).contains(&text.len())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.:/=+-@".contains(c))
    };
    for (key, value) in tags.as_object().into_iter().flatten() {
        let is_valid = fits(key, 128)
            && !key.starts_with("aws:")
            && fits(value.as_str().unwrap_or_default(), 256);
        require(is_valid, format!("the tag '{key}' is not valid"))?;
    }
    Ok(())
}

fn check_keys(body: &Value) -> Verdict {
    let etcd_key = body["aws"]["etcd_encryption"]["kms_key_arn"].as_str();
    require(
        (body["etcd_encryption"] == true) == etcd_key.is_some(),
        "etcd encryption and its KMS key must be given together",
    )?;
    for key in [etcd_key, body["aws"]["kms_key_arn"].as_str()]
        .into_iter()
        .flatten()
    {
        let parts: Vec<&str> = key.split(':').collect();
        let is_valid =
            matches!(parts[..], ["arn", _, "kms", _, _, name] if name.starts_with("key/"));
        require(is_valid, format!("'{key}' is not the ARN of a KMS key"))?;
    }
    Ok(())
}

/// A missing operator role is no refusal: it keeps the cluster waiting.
fn check_roles(sts: &Value, account: &Survey, spread: Duration) -> Verdict {
    let age = |arn: &Value| account.role_ages.get(arn.as_str()?.rsplit('/').next()?);
    let refusal = |arn: &Value| format!("Failed to assume role {arn}: check its trust policy");
    let installer = &sts["role_arn"];
    require(age(installer).is_some(), refusal(installer))?;
    for role in items(&sts["operator_iam_roles"]) {
        let arn = &role["role_arn"];
        require(
            age(arn).is_none_or(|age| *age >= spread.as_secs_f64()),
            refusal(arn),
        )?;
    }
    Ok(())
}

fn find_subnets<'a>(body: &Value, account: &'a Survey) -> Result<Vec<&'a Subnet>, String> {
    let mut subnets: Vec<&Subnet> = Vec::new();
    for id in items(&body["aws"]["subnet_ids"]) {
        let subnet = account.subnets.iter().find(|subnet| *id == subnet.id);
        let subnet = subnet.ok_or(format!("the subnet {id} does not exist"))?;
        require(
            subnets.iter().all(|other| other.vpc == subnet.vpc),
            "the subnets are in several VPCs",
        )?;
        require(
            subnet
                .tags
                .get("red-hat-managed")
                .is_none_or(|value| value != "true"),
            format!("the subnet {id} is managed by Red Hat"),
        )?;
        subnets.push(subnet);
    }
    require(
        subnets.iter().any(|subnet| !subnet.is_public),
        "a private subnet is needed",
    )?;
    Ok(subnets)
}

fn check_exposure(body: &Value, subnets: &[&Subnet], account: &Survey) -> Verdict {
    let is_private = body["api"]["listening"] == "internal";
    require(
        is_private == (body["aws"]["private_link"] == true),
        "an internal API and private_link must be given together",
    )?;
    let has_public = subnets.iter().any(|subnet| subnet.is_public);
    if is_private && body["ingresses"]["items"][0]["listening"] == "internal" {
        require(
            !has_public,
            "a wholly private cluster cannot have a public subnet",
        )?;
    } else {
        require(has_public, "a public subnet is needed")?;
    }
    let tag = if is_private { PRIVATE_TAG } else { PUBLIC_TAG };
    let mut in_vpc = account
        .subnets
        .iter()
        .filter(|subnet| subnet.vpc == subnets[0].vpc);
    require(
        in_vpc.any(|subnet| subnet.tags.contains_key(tag)),
        format!("the VPC has no subnet with the tag {tag}"),
    )
}

/// Newer versions than any in the catalog allow several private subnets in a zone.
fn check_zones(nodes: &Value, subnets: &[&Subnet]) -> Verdict {
    let private: Vec<_> = subnets.iter().filter(|subnet| !subnet.is_public).collect();
    let listed = items(&nodes["availability_zones"]).filter_map(Value::as_str);
    for zone in listed.chain(subnets.iter().map(|subnet| &*subnet.zone)) {
        let count = private.iter().filter(|subnet| subnet.zone == zone).count();
        require(
            count == 1,
            format!("the zone {zone} needs one private subnet, and has {count}"),
        )?;
    }
    let replicas = nodes["compute"].as_u64().unwrap_or(2);
    require(
        (2..=500).contains(&replicas) && replicas.is_multiple_of(private.len() as u64),
        "the nodes must number 2 to 500, and be a multiple of the private subnets",
    )
}

fn check_ranges(network: &Value, subnets: &[&Subnet]) -> Verdict {
    let range = |name: &str| {
        let range = network[name]
            .as_str()
            .and_then(|text| text.parse::<Ipv4Net>().ok());
        range
            .filter(|range| *range == range.trunc())
            .ok_or(format!("{name} is not a network address"))
    };
    let (machine, pod, service) = (
        range("machine_cidr")?,
        range("pod_cidr")?,
        range("service_cidr")?,
    );
    for (one, other) in [(machine, pod), (machine, service), (pod, service)] {
        require(
            !one.contains(&other) && !other.contains(&one),
            format!("{one} and {other} overlap"),
        )?;
    }
    for subnet in subnets {
        let reason = format!(
            "the subnet {} is outside the machine CIDR {machine}",
            subnet.id
        );
        require(machine.contains(&subnet.cidr), reason)?;
    }
    require(
        matches!(network["host_prefix"].as_u64(), Some(23..=26)),
        "the host prefix must be 23 to 26",
    )
}

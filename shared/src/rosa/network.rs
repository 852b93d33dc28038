//! Checking the subnets, and the number of nodes against them.

use std::net::Ipv4Addr;

use crate::aws::{Aws, Subnet};
use crate::error::{Error, Result};

/// Returns the zones of the subnets, in order of first appearance.
pub(super) async fn check(aws: &Aws, ids: &[String], replicas: u16, machine_cidr: &str) -> Result<Vec<String>> {
    let found = aws.subnets(ids).await.map_err(Error::blame_input)?;
    let in_order = |id: &String| {
        let subnet = found.iter().find(|subnet| subnet.id == *id).cloned();
        subnet.ok_or_else(|| Error::input(format!("the subnet {id} does not exist in {}", aws.region)))
    };
    let subnets: Vec<Subnet> = ids.iter().map(in_order).collect::<Result<_>>()?;
    let vpc = subnets.first().map_or("", |subnet| &subnet.vpc);
    let mut zones = Vec::new();
    for subnet in &subnets {
        let unfit = |fault: String| Err(Error::input(format!("the subnet {} {fault}; choose another", subnet.id)));
        if subnet.vpc != vpc {
            return unfit(format!("is in {}, and the first one in {vpc}", subnet.vpc));
        }
        if subnet.tags.get("red-hat-managed").is_some_and(|value| value == "true") {
            return unfit("belongs to another cluster (it is tagged red-hat-managed)".into());
        }
        if subnet.zone.strip_prefix(&aws.region).is_none_or(|letter| letter.len() != 1) {
            return unfit(format!("is in {}, which is not an ordinary zone of {}", subnet.zone, aws.region));
        }
        if contains(machine_cidr, &subnet.cidr) == Some(false) {
            return unfit(format!("has the range {}, outside the machine range {machine_cidr}", subnet.cidr));
        }
        if !zones.contains(&subnet.zone) {
            zones.push(subnet.zone.clone());
        }
    }

    let public = aws.count_public(vpc, &subnets).await?;
    let private = subnets.len() - public;
    if public == 0 || private == 0 {
        return Err(Error::input(format!(
            "the subnets are {public} public and {private} private; give at least one of each"
        )));
    }
    let replicas = usize::from(replicas);
    if !replicas.is_multiple_of(private) {
        return Err(Error::input(format!(
            "--replicas {replicas} is not a multiple of the {private} private subnets; {} would work",
            replicas.next_multiple_of(private)
        )));
    }
    Ok(zones)
}

fn contains(outer: &str, inner: &str) -> Option<bool> {
    let parse = |cidr: &str| {
        let (address, bits) = cidr.split_once('/')?;
        Some((u64::from(address.parse::<Ipv4Addr>().ok()?.to_bits()), 32_u32.checked_sub(bits.parse().ok()?)?))
    };
    let ((outer, free_bits), (inner, _)) = (parse(outer)?, parse(inner)?);
    Some(outer >> free_bits == inner >> free_bits)
}

//! The flags that describe a new ROSA cluster's network.

use ipnet::Ipv4Net;

use crate::providers::rosa::{NetworkSpec, Reach};

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReachFlag {
    /// From the internet
    Public,
    /// Only from the VPC
    Private,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Network options")]
pub(super) struct NetworkFlags {
    /// The nodes' addresses; otherwise 10.0.0.0/16 if that holds the subnets, or else the VPC's range
    #[arg(long, value_name = "CIDR", value_parser = parse_range)]
    machine_cidr: Option<Ipv4Net>,
    /// The pods' addresses; otherwise 10.128.0.0/14, or a free range if that is taken
    #[arg(long, value_name = "CIDR", value_parser = parse_range)]
    pod_cidr: Option<Ipv4Net>,
    /// The services' addresses; otherwise 172.30.0.0/16, or a free range if that is taken
    #[arg(long, value_name = "CIDR", value_parser = parse_range)]
    service_cidr: Option<Ipv4Net>,
    /// The prefix length of each node's share of the pods' addresses, 23 to 26; otherwise OCM chooses
    #[arg(long, value_name = "N", value_parser = parse_host_prefix)]
    host_prefix: Option<u8>,
    /// Make the cluster reachable only from its VPC, where this command must then run
    #[arg(long)]
    private: bool,
    /// From where the console and the routes are reachable; otherwise as the API is
    #[arg(long, value_name = "REACH")]
    ingress: Option<ReachFlag>,
}

impl NetworkFlags {
    pub(super) fn spec(&self) -> NetworkSpec {
        NetworkSpec {
            machine_range: self.machine_cidr,
            pod_range: self.pod_cidr,
            service_range: self.service_cidr,
            host_prefix: self.host_prefix,
            api: if self.private {
                Reach::Private
            } else {
                Reach::Public
            },
            given_ingress: self.ingress.map(|flag| match flag {
                ReachFlag::Public => Reach::Public,
                ReachFlag::Private => Reach::Private,
            }),
        }
    }
}

fn parse_range(text: &str) -> Result<Ipv4Net, String> {
    let Ok(range) = text.parse::<Ipv4Net>() else {
        return Err("write an IPv4 range like 10.0.0.0/16".into());
    };
    if range != range.trunc() {
        return Err(format!(
            "a range starts at its first address; {} would work",
            range.trunc()
        ));
    }
    Ok(range)
}

fn parse_host_prefix(text: &str) -> Result<u8, &'static str> {
    match text.trim_start_matches('/').parse() {
        Ok(length @ 23..=26) => Ok(length),
        _ => Err("use a number from 23 to 26"),
    }
}

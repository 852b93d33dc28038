//! What OCM offers: versions, operators and their policies. The operators are those of terraform-provider-rhcs.

use serde_json::{Value, json};

pub struct Operator {
    pub request: &'static str,
    pub namespace: &'static str,
    pub name: &'static str,
    pub service_accounts: &'static str,
    pub policy: &'static str,
}

const fn operator(
    [request, namespace, name, service_accounts, policy]: [&'static str; 5],
) -> Operator {
    Operator {
        request,
        namespace,
        name,
        service_accounts,
        policy,
    }
}

#[rustfmt::skip]
pub const OPERATORS: [Operator; 8] = [
    operator(["capa_controller_manager", "kube-system", "capa-controller-manager", "capa-controller-manager", "ROSANodePoolManagementPolicy"]),
    operator(["control_plane_operator", "kube-system", "control-plane-operator", "control-plane-operator", "ROSAControlPlaneOperatorPolicy"]),
    operator(["kms_provider", "kube-system", "kms-provider", "kms-provider", "ROSAKMSProviderPolicy"]),
    operator(["kube_controller_manager", "kube-system", "kube-controller-manager", "kube-controller-manager", "ROSAKubeControllerPolicy"]),
    operator(["cloud_network_config_controller_cloud", "openshift-cloud-network-config-controller", "cloud-credentials", "cloud-network-config-controller", "ROSACloudNetworkConfigOperatorPolicy"]),
    operator(["cluster_csi_drivers_ebs_cloud", "openshift-cluster-csi-drivers", "ebs-cloud-credentials", "aws-ebs-csi-driver-operator aws-ebs-csi-driver-controller-sa", "ROSAAmazonEBSCSIDriverOperatorPolicy"]),
    operator(["image_registry_installer_cloud", "openshift-image-registry", "installer-cloud-credentials", "cluster-image-registry-operator registry", "ROSAImageRegistryOperatorPolicy"]),
    operator(["ingress_operator_cloud", "openshift-ingress-operator", "cloud-credentials", "ingress-operator", "ROSAIngressOperatorPolicy"]),
];

pub fn role_name(prefix: &str, operator: &Operator) -> String {
    format!(
        "{:.64}",
        format!("{prefix}-{}-{}", operator.namespace, operator.name)
    )
}

/// With one that no offered version is new enough for.
pub(super) fn credential_requests() -> Vec<Value> {
    let request = |one: &Operator| {
        let accounts: Vec<&str> = one.service_accounts.split(' ').collect();
        let operator = json!({"name": one.name, "namespace": one.namespace, "service_accounts": accounts, "min_version": ""});
        json!({"name": format!("{}_credentials", one.request), "operator": operator})
    };
    let future = json!({"name": "future", "operator": {"name": "future", "namespace": "future", "min_version": "4.100"}});
    OPERATORS.iter().map(request).chain([future]).collect()
}

pub(super) fn policies() -> Vec<Value> {
    let managed = |one: &Operator| {
        let arn = format!("arn:aws:iam::aws:policy/service-role/{}", one.policy);
        json!({"id": format!("openshift_hcp_{}_credentials_policy", one.request), "arn": arn, "type": "OperatorRole"})
    };
    let statement = json!({
        "Effect": "Allow",
        "Principal": {"Federated": "%{oidc_provider_arn}"},
        "Action": ["sts:AssumeRoleWithWebIdentity"],
        "Condition": {"StringEquals": {"%{issuer_url}:sub": ["%{service_accounts}"]}},
    });
    let details = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let trust =
        json!({"id": "operator_iam_role_policy", "details": details, "type": "OperatorRole"});
    OPERATORS.iter().map(managed).chain([trust]).collect()
}

/// More than one page, with the newest last. 4.19.16 is not for hosted control planes.
pub(super) fn versions() -> Vec<Value> {
    let version = |raw_id: String, channel: &str| {
        let suffix = if channel == "stable" {
            String::new()
        } else {
            format!("-{channel}")
        };
        json!({
            "id": format!("openshift-v{raw_id}{suffix}"),
            "channel_group": channel,
            "available_channels": [format!("{channel}-{}", &raw_id[..4])],
            "enabled": true,
            "rosa_enabled": true,
            "hosted_control_plane_enabled": raw_id != "4.19.16",
            "raw_id": raw_id,
        })
    };
    let minors = [(16, 49), (17, 41), (18, 26), (19, 16), (20, 0)].into_iter();
    let stable =
        minors.flat_map(|(minor, last)| (0..=last).map(move |patch| format!("4.{minor}.{patch}")));
    stable
        .map(|raw_id| version(raw_id, "stable"))
        .chain([version("4.21.0-ec.2".into(), "candidate")])
        .chain(["4.18.25", "4.18.26", "4.20.0"].map(|raw_id| version(raw_id.into(), "eus")))
        .collect()
}

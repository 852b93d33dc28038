"""Judges a request by IAM policies, with resource patterns and conditions.

moto alone takes every condition for true, and knows the resource of a request only when it is an existing role.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from moto.ec2.models import ec2_backends
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends
from moto.iam.models import iam_backends

REGION = "us-east-1"
EC2_KINDS = {"subnet": "subnet", "sg": "security-group", "vol": "volume"}

Params = Mapping[str, str]
# Condition keys, in lower case, and their values.
Context = dict[str, list[str]]


@dataclass
class Resource:
    arn: str
    tags: Mapping[str, str]


def tag_map(tags: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in tags}


def iam_resource(account: str, params: Params) -> Resource:
    iam, start = iam_backends[account]["aws"], f"arn:aws:iam::{account}"
    if name := params.get("InstanceProfileName"):
        return Resource(f"{start}:instance-profile/{name}", {})
    if name := params.get("RoleName"):
        for role in iam.roles.values():
            if role.name == name:
                return Resource(role.arn, tag_map(role.tags))
        return Resource(f"{start}:role{params.get('Path', '/')}{name}", {})
    if url := params.get("Url"):
        return Resource(f"{start}:oidc-provider/{url.removeprefix('https://')}", {})
    if arn := params.get("OpenIDConnectProviderArn"):
        provider = iam.open_id_providers.get(arn)
        return Resource(arn, tag_map(provider.tags.values()) if provider else {})
    return Resource("*", {})


def balancing_resource(account: str, params: Params) -> Resource:
    if name := params.get("LoadBalancerName"):
        classic = elb_backends[account][REGION].load_balancers.get(name)
        arn = f"arn:aws:elasticloadbalancing:{REGION}:{account}:loadbalancer/{name}"
        return Resource(arn, classic.tags if classic else {})
    arn = params.get("LoadBalancerArn") or params.get("TargetGroupArn") or "*"
    return Resource(arn, elbv2_backends[account][REGION].tagging_service.get_tag_dict_for_resource(arn))


def ec2_resource(account: str, id_: str) -> Resource:
    prefix = id_.partition("-")[0]
    arn = f"arn:aws:ec2:{REGION}:{account}:{EC2_KINDS.get(prefix, prefix)}/{id_}"
    return Resource(arn, ec2_backends[account][REGION].tags.get(id_, {}))


def resources(account: str, action: str, params: Params) -> list[Resource]:
    """What the request acts on. A resource that does not exist has no tags."""
    service, _, verb = action.partition(":")
    if service == "iam":
        return [iam_resource(account, params)]
    if verb.startswith("Describe"):
        return [Resource("*", {})]
    if service == "elasticloadbalancing":
        return [balancing_resource(account, params)]
    ids = [value for name, value in params.items() if re.fullmatch(r"ResourceId\.\d+|GroupId|VolumeId", name)]
    return [ec2_resource(account, id_) for id_ in ids] or [Resource("*", {})]


def context(account: str, action: str, params: Params, resource: Resource) -> Context:
    service = action.partition(":")[0]
    keys: Context = {"aws:RequestedRegion": [REGION], "aws:PrincipalAccount": [account]}
    for name, key in params.items():
        if match := re.fullmatch(r"(Tags\.member\.\d+|Tag\.\d+)\.Key", name):
            keys.setdefault("aws:TagKeys", []).append(key)
            keys[f"aws:RequestTag/{key}"] = [params.get(f"{match[1]}.Value", "")]
        elif name.startswith("TagKeys.member."):
            keys.setdefault("aws:TagKeys", []).append(key)
    for key, value in resource.tags.items():
        keys[f"aws:ResourceTag/{key}"] = keys[f"{service}:ResourceTag/{key}"] = [value]
    for name in ("PolicyArn", "PermissionsBoundary"):
        if name in params:
            keys[f"iam:{name}"] = [params[name]]
    return {key.lower(): values for key, values in keys.items()}


def listed(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [value]


def is_like(text: str, patterns: str | list[str]) -> bool:
    expressions = (re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".") for pattern in listed(patterns))
    return any(re.fullmatch(expression, text) for expression in expressions)


def holds(operator: str, wanted: list[str], actual: list[str]) -> bool:
    if operator == "Null":
        return (not actual) == (str(wanted[0]).lower() == "true")
    parts = re.fullmatch(r"(ForAllValues:|ForAnyValue:)?(String|Arn)(Not)?(Equals|Like)(IfExists)?", operator)
    if not parts:
        raise NotImplementedError(f"the sandbox does not know the condition operator {operator}")
    quantifier, kind, negation, relation, if_exists = parts.groups()
    if not actual:
        return bool(if_exists or quantifier == "ForAllValues:" or (negation and not quantifier))
    is_exact = (kind, relation) == ("String", "Equals")
    verdicts = [(value in wanted if is_exact else is_like(value, wanted)) != bool(negation) for value in actual]
    return all(verdicts) if quantifier == "ForAllValues:" else any(verdicts)


def applies(statement: Mapping[str, Any], action: str, resource: Resource, keys: Context) -> bool:
    conditions = statement.get("Condition", {})
    return (
        is_like(action, statement["Action"])
        and is_like(resource.arn, statement["Resource"])
        and all(
            holds(operator, listed(wanted), keys.get(key.lower(), []))
            for operator, tests in conditions.items()
            for key, wanted in tests.items()
        )
    )


def refused_action(statements: list[Mapping[str, Any]], account: str, action: str, params: Params) -> str | None:
    """The right that the request lacks, if any. Creating something with tags also takes the right to tag it."""
    needed = [action]
    if action.startswith("iam:Create") and "Tags.member.1.Key" in params:
        needed.append(action.replace("Create", "Tag"))
    for right in needed:
        for resource in resources(account, right, params):
            keys = context(account, right, params, resource)
            effects = {statement["Effect"] for statement in statements if applies(statement, right, resource, keys)}
            if effects != {"Allow"}:
                return right
    return None

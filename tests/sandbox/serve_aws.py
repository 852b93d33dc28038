"""Serves moto on loopback: serve_aws.py PORT MANAGED_POLICY...

A request that names its account in a header is the sandbox's own. Every other one has its signature and its user's
policy checked.
"""

import io
import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

import aws_rules
from aws_policy import REGION, tag_map
from moto import settings
from moto.core.utils import utcnow
from moto.ec2.models import ec2_backends
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends
from moto.iam import models as iam
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request, Response

MOTO = DomainDispatcherApplication(create_backend_app)
# moto is not safe for threads.
TURN = threading.Lock()


def offer_policies(names: list[str]) -> None:
    day = "2025-01-01T00:00:00+00:00"
    policy = {"Path": "/service-role/", "DefaultVersionId": "v1", "Document": {}, "CreateDate": day, "UpdateDate": day}
    vars(iam)["aws_managed_policies_data"] = json.dumps(dict.fromkeys(names, policy))
    os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"


def holdings(account: str, _: Any) -> dict[str, object]:
    """Everything that the product can create or delete."""
    identity, ec2, elb = (
        iam.iam_backends[account]["aws"],
        ec2_backends[account][REGION],
        elbv2_backends[account][REGION],
    )
    roles = {
        role.name: {
            "trust": json.loads(role.assume_role_policy_document),
            "policies": list(role.managed_policies),
            "inline_policies": list(role.policies),
            "instance_profiles": [one.name for one in identity.instance_profiles.values() if role in one.roles],
            "boundary": role.permissions_boundary_arn,
            "tags": tag_map(role.tags),
        }
        for role in identity.roles.values()
    }
    groups = [group.name for in_vpc in ec2.groups.values() for group in in_vpc.values()]
    return {
        "roles": roles,
        "providers": {arn: dict(provider.tags) for arn, provider in identity.open_id_providers.items()},
        "subnet_tags": {id_: tags for id_, tags in ec2.tags.items() if id_.startswith("subnet-") and tags},
        "balancers": sorted(balancer.name for balancer in elb.load_balancers.values()),
        "classic_balancers": sorted(elb_backends[account][REGION].load_balancers),
        "target_groups": sorted(group.name for group in elb.target_groups.values()),
        "security_groups": sorted(name for name in groups if name != "default"),
        "volumes": sorted(ec2.volumes),
    }


def survey(account: str, _: Any) -> dict[str, object]:
    """What OCM finds when it looks into the account."""
    ec2 = ec2_backends[account][REGION]
    public = {
        association.get("SubnetId")
        for table in ec2.route_tables.values()
        if any(route.gateway for route in table.routes)
        for association in table.associations
    }
    subnets = [
        {
            "id": subnet.id,
            "vpc": subnet.vpc_id,
            "zone": subnet.availability_zone,
            "cidr": subnet.cidr_block,
            "is_public": subnet.id in public,
            "tags": ec2.tags.get(subnet.id, {}),
        }
        for in_zone in ec2.subnets.values()
        for subnet in in_zone.values()
    ]
    roles = iam.iam_backends[account]["aws"].roles.values()
    ages = {role.name: (utcnow() - role.create_date).total_seconds() for role in roles}
    return {"subnets": subnets, "role_ages": ages}


def add_providers(account: str, issuers: list[str]) -> None:
    tags = [{"Key": "red-hat-managed", "Value": "true"}]
    for issuer in issuers:
        iam.iam_backends[account]["aws"].create_open_id_connect_provider(f"https://{issuer}", ["0" * 40], [], tags)


def configure(account: str, changes: dict[str, Any]) -> None:
    aws_rules.SETTINGS[account] |= changes


# The sandbox's own paths. Each takes and returns JSON.
CONTROLS: dict[str, Callable[[str, Any], object]] = {
    "/holdings": holdings,
    "/survey": survey,
    "/providers": add_providers,
    "/settings": configure,
}


def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    account = environ.get("HTTP_X_MOTO_ACCOUNT_ID")
    body = Request(environ).get_data()
    environ["wsgi.input"] = io.BytesIO(body)
    params = dict(parse_qsl(body.decode() or environ["QUERY_STRING"]))
    is_web_identity = params.get("Action") == "AssumeRoleWithWebIdentity"
    with TURN:
        if account and (control := CONTROLS.get(environ["PATH_INFO"])):
            answer = control(account, json.loads(body))
            start_response("200 OK", [])
            return [json.dumps(answer).encode()]
        if is_web_identity:
            try:
                aws_rules.check_web_identity(params)
            except aws_rules.Refusal as refusal:
                return Response(refusal.xml, refusal.code, mimetype="text/xml")(environ, start_response)
        settings.INITIAL_NO_AUTH_ACTION_COUNT = float("inf") if account or is_web_identity else 0
        return list(MOTO(environ, start_response))


if __name__ == "__main__":
    os.environ |= {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false", "AWS_EC2_METADATA_DISABLED": "true"}
    offer_policies(sys.argv[2:])
    aws_rules.install()
    # So that tests can recognise a secret key in a log.
    random_text = vars(iam)["random_alphanumeric"]
    vars(iam)["random_alphanumeric"] = lambda length: ("CANARY" + random_text(length))[:length]
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    run_simple("127.0.0.1", int(sys.argv[1]), serve, threaded=True)

"""Serves moto on loopback: serve_aws.py PORT MANAGED_POLICY...

A request that names its account in a header is the sandbox's own. Every other one has its signature and its user's
policy checked.
"""

import json
import logging
import os
import sys
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from moto import settings
from moto.ec2.models import ec2_backends
from moto.elbv2.models import elbv2_backends
from moto.iam import models as iam
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

REGION = "us-east-1"
MOTO = DomainDispatcherApplication(create_backend_app)
# moto is not safe for threads.
TURN = threading.Lock()


def offer_policies(names: list[str]) -> None:
    day = "2025-01-01T00:00:00+00:00"
    policy = {"Path": "/service-role/", "DefaultVersionId": "v1", "Document": {}, "CreateDate": day, "UpdateDate": day}
    vars(iam)["aws_managed_policies_data"] = json.dumps(dict.fromkeys(names, policy))
    os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"


def holdings(account: str) -> dict[str, object]:
    """Everything that the product can create or delete."""
    identity, ec2, elb = (
        iam.iam_backends[account]["aws"],
        ec2_backends[account][REGION],
        elbv2_backends[account][REGION],
    )
    roles = {
        role.name: {"trust": json.loads(role.assume_role_policy_document), "policies": list(role.managed_policies)}
        for role in identity.roles.values()
    }
    return {
        "roles": roles,
        "providers": {arn: dict(provider.tags) for arn, provider in identity.open_id_providers.items()},
        "subnet_tags": {id_: tags for id_, tags in ec2.tags.items() if id_.startswith("subnet-") and tags},
        "balancers": sorted(balancer.name for balancer in elb.load_balancers.values()),
    }


def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    account = environ.get("HTTP_X_MOTO_ACCOUNT_ID")
    with TURN:
        if account and environ["PATH_INFO"] == "/holdings":
            start_response("200 OK", [])
            return [json.dumps(holdings(account)).encode()]
        settings.INITIAL_NO_AUTH_ACTION_COUNT = float("inf") if account else 0
        return list(MOTO(environ, start_response))


if __name__ == "__main__":
    os.environ |= {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false", "AWS_EC2_METADATA_DISABLED": "true"}
    offer_policies(sys.argv[2:])
    # So that tests can recognise a secret key in a log.
    random_text = vars(iam)["random_alphanumeric"]
    vars(iam)["random_alphanumeric"] = lambda length: ("CANARY" + random_text(length))[:length]
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    run_simple("127.0.0.1", int(sys.argv[1]), serve, threaded=True)

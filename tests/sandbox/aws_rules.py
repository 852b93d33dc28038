"""Makes moto refuse what AWS refuses: requests outside a policy, expired sessions, and security groups in use."""

import datetime
import json
from collections import defaultdict
from typing import Any
from xml.sax.saxutils import escape

from aws_policy import REGION, Params, refused_action
from moto.core.utils import utcnow
from moto.elb.models import elb_backends
from moto.iam.access_control import IAMPolicy, IAMRequestBase
from moto.iam.models import iam_backends
from moto.sts.models import AssumedRole, STSBackend, sts_backends
from werkzeug.exceptions import HTTPException

# By account: `session_seconds` and `web_identity_token`.
SETTINGS: defaultdict[str, dict[str, Any]] = defaultdict(dict)


class Refusal(HTTPException):
    def __init__(self, service: str, status: int, code: str, message: str) -> None:
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        if service == "ec2":
            self.xml = f"<Response><Errors>{error}</Errors><RequestID>1</RequestID></Response>"
        else:
            self.xml = f"<ErrorResponse>{error}<RequestId>1</RequestId></ErrorResponse>"
        super().__init__(self.xml)
        self.code = status


def check_session(request: IAMRequestBase) -> None:
    key_id = request._access_key.create_credentials().access_key
    session = sts_backends[request.account_id]["aws"].get_assumed_role_from_access_key(key_id)
    if session and session.expiration < utcnow():
        if request._service == "ec2":
            raise Refusal("ec2", 400, "RequestExpired", "Request has expired.")
        raise Refusal(request._service, 403, "ExpiredToken", "The security token included in the request is expired")


def check_rights(request: IAMRequestBase, params: Params) -> None:
    refused: str | None
    if request._action == "sts:GetCallerIdentity":
        return
    if request._action == "sts:AssumeRole":
        arn = params["RoleArn"]
        is_trusted = request._is_assuming_role_operation(arn) and request._check_role_trust_relationship(arn)
        refused = None if is_trusted else request._action
    else:
        documents = (IAMPolicy(policy)._policy_json for policy in request._access_key.collect_policies())
        statements = [statement for document in documents for statement in document["Statement"]]
        refused = refused_action(statements, request.account_id, request._action, params)
    if refused:
        code = "UnauthorizedOperation" if request._service == "ec2" else "AccessDenied"
        message = f"User: {request._access_key.arn} is not authorized to perform: {refused}"
        raise Refusal(request._service, 403, code, message)


def check_group_is_unused(account: str, group_id: str | None) -> None:
    for balancer in elb_backends[account][REGION].load_balancers.values():
        if group_id in balancer.security_groups:
            raise Refusal("ec2", 400, "DependencyViolation", f"resource {group_id} has a dependent object")


def check_request(request: IAMRequestBase, _resource: str) -> None:
    data: dict[str, Any] = request._data
    params = {name: value[0] if isinstance(value, list) else value for name, value in data.items()}
    check_session(request)
    check_rights(request, params)
    if request._action == "ec2:DeleteSecurityGroup":
        check_group_is_unused(request.account_id, params.get("GroupId"))


def check_web_identity(params: Params) -> None:
    """This request is not signed, so its token is all that admits it."""
    arn = params.get("RoleArn", "")
    token = params.get("WebIdentityToken", "").strip()
    accounts = [account for account, settings in SETTINGS.items() if settings.get("web_identity_token") == token]
    if not accounts:
        raise Refusal("sts", 400, "InvalidIdentityToken", "The web identity token could not be validated")
    for role in iam_backends[accounts[0]]["aws"].roles.values():
        statements = json.loads(role.assume_role_policy_document)["Statement"]
        if role.arn == arn and any(one["Action"] == "sts:AssumeRoleWithWebIdentity" for one in statements):
            return
    raise Refusal("sts", 403, "AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity")


def install() -> None:
    assume_role = STSBackend.assume_role

    def start_session(backend: STSBackend, **request: Any) -> AssumedRole:
        session = assume_role(backend, **request)
        # So that tests can recognise it in a log.
        session.session_token = f"CANARY{session.session_token}"
        if seconds := SETTINGS[session.account_id].get("session_seconds"):
            session.expiration = utcnow() + datetime.timedelta(seconds=seconds)
        return session

    for owner, name, replacement in [
        (STSBackend, "assume_role", start_session),
        (IAMRequestBase, "check_action_permitted", check_request),
    ]:
        setattr(owner, name, replacement)

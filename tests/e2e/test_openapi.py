"""Holds the controller's real requests and answers to the OpenAPI document that it generates."""

import json
import re

import jsonschema
import pytest

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import PROJECT
from sandbox.showcase.site import Site
from sandbox.showcase.stories import NODES, Stories

DOCUMENT = json.loads((PROJECT / "docs/openapi.json").read_text())


def closed(part):
    """The document lets a reply gain keys. In these tests a key that it does not describe is an error."""
    if isinstance(part, list):
        return [closed(each) for each in part]
    if not isinstance(part, dict):
        return part
    copy = {key: closed(each) for key, each in part.items()}
    return {**copy, "additionalProperties": False} if "properties" in copy else copy


CLOSED = closed(DOCUMENT)


def validate(value, described):
    schema = {**described["content"]["application/json"]["schema"], "components": CLOSED["components"]}
    jsonschema.Draft202012Validator(schema).validate(value)


def call(fleet, method, route, body=None, *, name="1", query="", token=None, status=200):
    """Makes the call, and checks its body and its answer against the route's entry."""
    operation = CLOSED["paths"][route][method.lower()]
    got, answer = fleet.request(method, re.sub(r"\{\w+\}", str(name), route) + query, body, token)
    assert got == status, (route, answer)
    if status != 200:
        validate(answer, CLOSED["components"]["responses"]["Refusal"])
        return answer
    if isinstance(body, dict):
        validate(body, operation["requestBody"])
    if "application/json" in operation["responses"]["200"]["content"]:
        validate(answer, operation["responses"]["200"])
    return answer


def test_the_controller_serves_the_document_that_is_in_docs(served):
    assert served.get("openapi.json") == DOCUMENT


def test_every_view_of_a_busy_fleet_is_as_described(fleet):
    site = Site(fleet, NODES)
    site.start()
    stories = Stories(site)
    stories.set_the_scene()
    stories.validate_some()

    def settled():
        site.turn()
        return stories.is_settled()

    until(settled, "the scene to be set", timeout=120, every=0.1)
    node = stories.node(52).name  # it has a ticket
    # The scene saves no evidence.
    missing = {"/api/v1/exhibits/{id}": 404}
    for route, methods in DOCUMENT["paths"].items():
        if "get" in methods:
            query = f"?nodes={node}" if route == "/api/v1/burn-in" else ""
            name = node if "{node}" in route else 1
            call(fleet, "GET", route, name=name, query=query, status=missing.get(route, 200))

    wipe = next(each["repair"]["id"] for each in fleet.get("approvals") if each["loses_data"])
    call(fleet, "POST", "/api/v1/repairs/{id}/approve", {"expect": "reprovision"}, name=wipe)
    order, idle = {"action": "reprovision"}, stories.node(100).name
    refusal = call(fleet, "POST", "/api/v1/nodes/{node}/repair", order, name=idle, status=409)
    call(fleet, "POST", "/api/v1/nodes/{node}/repair", {**order, "confirm": refusal["confirm"]}, name=idle)
    released = call(fleet, "POST", "/api/v1/nodes/{node}/release", {"force": True, "reason": "a test"}, name=node)
    assert released["dismissed"]


def test_the_output_of_diagnose_and_replay_is_as_described(fleet, start):
    start()
    log = (faults.OUT_OF_BOUNDS + faults.OFF_THE_BUS).encode()
    assert call(fleet, "POST", "/api/v1/diagnose", log)["diagnoses"]
    harmless = (PROJECT / "tests/cases/sxid22013-nonfatal-at-boot.log").read_bytes()
    assert call(fleet, "POST", "/api/v1/diagnose", harmless)["ignored"]
    assert call(fleet, "POST", "/api/v1/evidence", log, query="?node=n1")["nodes"]
    replay = {"policy": "mode: automatic", "faults": "generated", "seeds": 1}
    assert call(fleet, "POST", "/api/v1/replays", replay)["policies"]


def test_commands_and_their_answers_are_as_described(served):
    mark = {"boot": "b", "position": 0}
    credential = "a-credential-of-this-test"
    enrolment = {"node": "n1", "credential": credential, "log_end": mark}
    call(served, "POST", "/api/v1/agent/enrol", enrolment, token=served.token("enrol"))
    batch = {"through": {**mark, "position": 1}, "signals": [{"signature": "gpu-notice", "line": 1, "last_line": 1}]}
    call(served, "POST", "/api/v1/agent/report", {"boot": "b", "batch": batch}, token=credential)

    call(served, "POST", "/api/v1/mutes", {"signature": "gpu-off-bus", "for": "1h"})
    pause = call(served, "POST", "/api/v1/suspensions", {"kind": "pause"})
    call(served, "POST", "/api/v1/suspensions/end", {"kind": "pause", "expect": [pause]})
    call(served, "POST", "/api/v1/inventory", b"node,rack\nn1,A\n")

    owner = call(served, "POST", "/api/v1/tokens", {"name": "ada", "role": "job", "for": "1d"})["secret"]
    call(served, "POST", "/api/v1/jobs/{id}/checkpoint", {"local": True}, token=owner)
    call(served, "POST", "/api/v1/tokens/{name}/revoke", {}, name="ada")

    detector = served.token("detector")
    request = {"id": "r1", "repair": "validate", "reason": "it is slow"}
    call(served, "POST", "/api/v1/nodes/{node}/requests", request, name="n1", token=detector)
    call(served, "POST", "/api/v1/alerts", {"alerts": [{"status": "firing", "fingerprint": "f"}]}, token=detector)


@pytest.mark.parametrize(
    ("method", "route", "body", "token", "status", "code"),
    [
        ("POST", "/api/v1/mutes", {"for": "1h"}, "admin", 400, "invalid"),
        ("GET", "/api/v1/nodes", None, None, 401, "unknown-token"),
        ("GET", "/api/v1/nodes", None, "job", 403, "forbidden"),
        ("GET", "/api/v1/nodes/{node}", None, "admin", 404, "not-found"),
        ("POST", "/api/v1/tokens", {"name": "admin", "role": "viewer"}, "admin", 409, "conflict"),
        ("POST", "/api/v1/jobs/{id}/checkpoint", {}, "job", 422, "forbidden"),
    ],
)
def test_a_refusal_has_its_code(served, method, route, body, token, status, code):
    assert call(served, method, route, body, token=served.token(token) if token else "", status=status)["code"] == code

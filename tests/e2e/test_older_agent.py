"""Fleets upgrade node by node, so this controller must work with an agent of the first release.

tests/formats/agent/1.jsonl has what that agent sent during one repair of a stand-in node. Beside each request are the
values of the answer that the agent reads.
"""

import json

from conftest import configuration

from sandbox.daemon import until
from sandbox.fleet import PROJECT

CREDENTIAL = "the-credential-of-the-fixture"


def includes(answer, wanted):
    """The agent skips the keys that it does not know."""
    if not isinstance(wanted, dict):
        return answer == wanted
    return isinstance(answer, dict) and all(key in answer and includes(answer[key], wanted[key]) for key in wanted)


def send_until_answered(fleet, path, body, answer):
    token = fleet.token("enrol") if path.endswith("/enrol") else CREDENTIAL

    def answered():
        status, given = fleet.request("POST", path, body.encode(), token)
        assert status in (200, 409), given
        return status == 200 and includes(given, answer)

    until(answered, f"the answer {answer}")


def test_an_agent_of_the_first_release_takes_its_node_through_a_repair(fleet):
    reboot = {"via": "agent", "timeout": "60s"}
    fleet.configure({**configuration(), "actions": {"reboot": reboot}, "agents": {"heartbeat": "1s"}})
    node = fleet.start().add_node("n1")
    for line in (PROJECT / "tests/formats/agent/1.jsonl").read_text().splitlines():
        send_until_answered(fleet, **json.loads(line))
    node.wait_until_said("Returned to service")
    assert [(each["action"], each["state"]) for each in fleet.get("repairs")] == [("reboot", "succeeded")]
    assert [each["name"] for each in fleet.json("evidence", "n1")] == ["kernel-log"]
    assert "NVIDIA H100 80GB HBM3" in json.dumps(node.health())

import hashlib
import hmac
import json

import pytest
from conftest import configuration

from sandbox import faults
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.proxy import Proxy
from sandbox.web import Reply, Web

AWKWARD = '", "x": {node} <!channel> & \\'
TOKEN = "the-trackers-own-token"


@pytest.fixture
def replies():
    """By the start of a path."""
    return {}


@pytest.fixture
def web(replies):
    def answer(request):
        return replies.get(request.path.split("/")[1], Reply(201, {"issue": {"key": "OPS/7"}}))

    with Web(answer) as running:
        yield running


def begin(fleet, targets, url="", **policy):
    for name, text in {"key": "signing key", "url": f"{url}/slack/T0/hidden", "token": TOKEN}.items():
        (fleet.folder / name).write_text(text + "\n")
    fleet.configure({**configuration(**policy), "agents": {"heartbeat": "300ms"}, "notify": targets})
    return fleet.start().add_node("n1").start()


def got(web, path, count=1):
    return until(
        lambda: (found := [each for each in web.requests if each.path.startswith(path)])[count - 1 :] and found, path
    )


def webhook(url, **more):
    return {"kind": "webhook", "url": f"{url}/hook", "secret": {"file": "key"}, **more}


def test_an_approval_goes_out_signed_and_outlasts_a_dead_receiver_and_a_crash(fleet, web, replies):
    replies["hook"] = Reply(503)
    node = begin(
        fleet, {"bus": webhook(web.url), "chat": {"kind": "slack", "url": {"file": "url"}}}, web.url, mode="approve"
    )
    node.log(faults.OFF_THE_BUS)
    assert "gpumend approve 1" in got(web, "/slack")[0].json()["text"]
    until(
        lambda: [each["problem"] for each in fleet.json("outbox", "--state", "pending")] == ["it answered 503"], "a try"
    )
    fleet.controller.kill()
    replies.clear()
    fleet.start()
    until(lambda: not fleet.json("outbox", "--state", "pending"), "the delivery")

    first, *_, last = got(web, "/hook", 2)
    signed = last.headers["gpumend-timestamp"].encode() + b"." + last.body
    assert last.headers["gpumend-signature"] == "sha256=" + hmac.new(b"signing key", signed, hashlib.sha256).hexdigest()
    assert first.headers["gpumend-delivery"] == last.headers["gpumend-delivery"]
    assert (last.json()["topic"], last.json()["repair"]["action"]) == ("approval", "reboot")
    assert len(got(web, "/slack")) == 1


def test_a_breaker_is_told_to_those_who_ask_for_breakers(fleet, web):
    node = begin(fleet, {"bus": webhook(web.url, topics=["breaker"])}, mode="approve")
    for each in (node, fleet.add_node("n2").start(), fleet.add_node("n3").start()):
        each.log(faults.OFF_THE_BUS)
    got(web, "/hook")
    assert {each["topic"] for each in fleet.json("outbox")} == {"breaker"}


def test_a_ticket_goes_to_the_tracker_as_text_and_either_side_can_close_it(fleet, web):
    tracker = {
        "kind": "tracker",
        "url": f"{web.url}/new",
        "headers": {"Authorization": {"file": "key"}},
        "body": {"fields": {"title": "{node}: {summary}", "priority": 2, "tags": ["gpumend-{ticket}"]}},
        "reference": "/issue/key",
        "close": {"url": web.url + "/close/{reference}", "method": "PUT", "body": {"as": "{state}"}},
        "token": {"file": "token"},
    }
    node = begin(fleet, {"jira": tracker, "chat": {"kind": "slack", "url": {"file": "url"}}}, web.url)
    fleet.json("repair", "n1", "ticket", "--reason", AWKWARD)
    opened = got(web, "/new")[0]
    fields = opened.json()["fields"]
    assert fields.pop("title").endswith(AWKWARD) and fields == {"priority": 2, "tags": ["gpumend-1"]}
    assert opened.headers["authorization"] == "signing key"
    assert "&lt;!channel&gt; &amp;" in got(web, "/slack")[0].json()["text"]

    for _ in range(2):
        assert fleet.request("POST", "/api/v1/tickets/1/closed", {"their": "own"}, TOKEN)[0] == 200
    node.wait_until_said("Returned to service")
    assert "tracker:jira" in {each["actor"] for each in node.history()}

    fleet.json("repair", "n1", "ticket")
    node.wait_for("awaiting-technician")
    fleet.json("release", "n1")
    assert [(each.method, each.path, each.json()) for each in got(web, "/close")] == [
        ("PUT", "/close/OPS%2F7", {"as": "cancelled"})
    ]


def test_a_message_that_can_never_be_taken_holds_up_no_other_and_no_secret_shows(fleet, web, replies):
    replies["slack"] = Reply(400, b"no such hook: /slack/T0/hidden")
    begin(fleet, {"chat": {"kind": "slack", "url": {"file": "url"}}}, web.url)
    fleet.json("repair", "n1", "ticket")
    # The page that says so is refused too, and so is the page about that one. There it ends.
    until(lambda: len(fleet.json("outbox", "--state", "failed")) == 3, "the failures")
    assert fleet.json("outbox", "--state", "pending") == []
    assert "Message 1 did not reach chat" in fleet.json("outbox")[1]["text"]
    replies.clear()
    fleet.json("done", "1")
    until(lambda: fleet.json("outbox", "--state", "sent"), "the next")
    assert "hidden" not in json.dumps(fleet.json("outbox"))
    fleet.json("resend", "1")
    until(lambda: len(fleet.json("outbox", "--state", "sent")) == 2, "the first")
    doctor = fleet.run("doctor", "--config", str(fleet.folder / "gpumend.yaml"))
    assert doctor.returncode == 0 and len(web.requests) == 5
    assert "hidden" not in json.dumps(fleet.json("outbox")) + fleet.controller.log.read_text() + doctor.stdout


def test_a_redirect_is_followed_only_on_the_same_server(fleet, web, replies):
    with Web(lambda _: Reply(204)) as other:
        replies["hook"] = Reply(307, headers={"Location": f"{other.url}/hidden"})
        begin(fleet, {"bus": webhook(web.url)})
        fleet.json("repair", "n1", "ticket")
        outbox = until(lambda: "answered 307" in (text := json.dumps(fleet.json("outbox"))) and text, "the refusal")
        assert f"another server, {other.url};" in outbox and "hidden" not in outbox
        replies.update(
            hook=Reply(308, headers={"Location": f"{web.url}/old/x"}),
            old=Reply(307, headers={"Location": "../new?a=1"}),
        )
        until(lambda: fleet.json("outbox", "--state", "sent"), "the delivery")
    moved = got(web, "/new?a=1")[0]
    assert (moved.method, moved.json()["topic"], other.requests) == ("POST", "ticket", [])
    assert "gpumend-signature" in moved.headers


def test_a_message_that_may_have_been_taken_is_not_sent_again(fleet, web, replies):
    replies["hook"] = Reply(303, headers={"Location": "/thanks"})
    begin(fleet, {"bus": webhook(web.url, topics=["ticket"])})
    fleet.json("repair", "n1", "ticket")
    assert "answered 303" in json.dumps(until(lambda: fleet.json("outbox", "--state", "failed"), "the failure"))
    assert got(web, "/hook") and "/thanks" not in [each.path for each in web.requests]


@pytest.mark.parametrize("given_as", ["address", "secret", "variable"])
def test_a_message_crosses_a_proxy_with_its_tls_verified(fleet, monkeypatch, given_as):
    login = None if given_as == "address" else "ops:p@ss"
    certificate = Certificate(fleet.folder / "far")
    with Web(lambda _: Reply(204), certificate) as web, Proxy(web.port, login) as proxy:
        address = proxy.address
        (fleet.folder / "proxy").write_text(f"http://ops:p%40ss@{address}/\n")
        settings = {"address": {"proxy": address}, "secret": {"proxy": {"file": "proxy"}}, "variable": {}}[given_as]
        if given_as == "variable":
            monkeypatch.setenv("HTTPS_PROXY", (fleet.folder / "proxy").read_text().strip())
        target = webhook(web.url, tls={"ca": str(certificate.file)}, **settings)
        begin(fleet, {"bus": target})
        fleet.json("repair", "n1", "ticket")
        until(lambda: fleet.json("outbox", "--state", "sent"), "the delivery")
    assert proxy.asked == [web.address] and "proxy-authorization" not in web.requests[0].headers

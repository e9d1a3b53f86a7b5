"""Who may do what: tokens, roles and enrolment."""

import signal
import stat

import pytest
from conftest import CREDENTIAL, configuration, enrol, report, write_inventory

from sandbox.daemon import until

PEOPLE = ["viewer", "technician", "operator", "admin"]


def test_tokens_are_private_and_last(served):
    token = served.token("admin")
    assert {stat.S_IMODE(path.stat().st_mode) for path in served.folder.glob("data/*.token")} == {0o600}
    assert served.controller.stop() == 0
    assert served.start().token("admin") == token
    assert token not in served.controller.log.read_text()


def test_every_route_takes_its_own_roles_and_no_other_and_is_in_the_openapi_file(fleet):
    (fleet.folder / "tracker.token").write_text("a-trackers-own-token")
    tracker = {"kind": "tracker", "url": f"{fleet.url}/nowhere", "body": {}, "token": {"file": "tracker.token"}}
    fleet.configure({**configuration(mode="approve"), "notify": {"desk": tracker}})
    assert enrol(fleet.start(), "n1") == 200
    tokens = {name: fleet.token(name) for name in [*PEOPLE, "detector", "job"]}
    tokens |= {"agent": fleet.token("enrol"), "node": CREDENTIAL, "tracker": "a-trackers-own-token"}
    described = fleet.get("openapi.json")
    assert {*described["components"]["securitySchemes"]} == {*tokens}
    may = {name: set() for name in tokens}
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            allowed = {name for each in operation.get("security", described["security"]) for name in each}
            allowed |= {higher for name in allowed & {*PEOPLE} for higher in PEOPLE[PEOPLE.index(name) :]}
            for name in allowed:
                may[name].add(f"{method.upper()} {path}")
            node = "nobody" if path.endswith("/remove") else "n1"  # which would end n1's credential
            target = path.replace("{node}", node).replace("{id}", "1").replace("{name}", "nobody")
            for name, token in {**tokens, "none": "", "wrong": "x" * 64}.items():
                status, answer = fleet.request(method.upper(), target, None, token)
                refusal = None if not allowed or name in allowed else 403 if name in tokens else 401
                assert (status if status in (401, 403) else None) == refusal, (method, path, name)
                assert status < 500
                assert status == 200 or "no such route" not in answer["error"]
    for name in PEOPLE:
        assert {*fleet.request("GET", "/api/v1/whoami", None, tokens[name])[1]["may"]} == may[name]


def test_a_named_token_signs_the_history_and_ends_when_it_is_revoked(served):
    made = served.run("tokens", "create", "ada", "--role", "operator", "--for", "30d")
    secret = made.stdout.strip()
    assert "Made the token ada, with the role operator, until " in made.stderr
    assert served.request("POST", "/api/v1/suspensions", {"kind": "pause"}, secret)[1]["actor"] == "ada"
    assert "there is a token named ada" in served.run("tokens", "create", "ada", "--role", "viewer").stderr

    served.json("tokens", "revoke", "ada", "--reason", "left")
    served.controller.kill()
    status, answer = served.start().request("GET", "/api/v1/nodes", None, secret)
    assert (status, answer["error"][:22]) == (401, "this token was revoked")
    assert [each["state"] for each in served.json("tokens") if each["name"] == "ada"] == ["revoked"]
    assert "Revoked the token ada: left" in served.run("history").stdout
    kept = [path.read_bytes() for path in [*served.folder.glob("data/gpumend.db*"), served.controller.log]]
    assert not any(secret.encode() in each for each in kept)


def test_flags_come_before_the_environment(served):
    (served.folder / "ada").write_text(served.run("tokens", "create", "ada", "--role", "viewer").stdout)
    assert served.json("whoami", "--token-file", str(served.folder / "ada"))["name"] == "ada"
    served.servers = "no address"
    assert served.run("whoami").returncode != 0
    assert served.json("whoami", "--server", served.url)["name"] == "admin"
    assert served.json("tokens", "--server", served.url, "create", "bob", "--role", "viewer")["name"] == "bob"


def test_a_token_expires(served):
    secret = served.json("tokens", "create", "brief", "--role", "viewer", "--for", "200ms")["secret"]
    until(lambda: "expired" in str(served.request("GET", "/api/v1/nodes", None, secret)[1]), "the token to expire")


@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        ("create a --role operater", 3, "did you mean 'operator'?"),
        ("create a --role node", 3, "is not known"),
        ("create a/b --role viewer", 3, "name: expected"),
        ("create gpumend --role viewer", 3, "the controller itself"),
        ("create a --role viewer --for 0", 3, "longer than 0"),
        ("revoke nobody", 1, "no valid token is named nobody"),
        ("revoke admin", 1, "the last admin's token"),
    ],
)
def test_a_wrong_wish_for_a_token_is_refused(served, words, code, reason):
    done = served.run("tokens", *words.split())
    assert (done.returncode, done.stdout) == (code, "")
    assert reason in done.stderr


def test_a_new_secret_in_the_admins_file_is_the_way_back_in(served):
    old = served.token("admin")
    (served.folder / "data/admin.token").write_text("a-secret-chosen-after-losing-the-first\n")
    served.controller.send(signal.SIGHUP)
    until(lambda: served.request("GET", "/api/v1/nodes")[0] == 200, "the reload")
    assert served.request("GET", "/api/v1/nodes", None, old)[0] == 401


def test_enrolment_can_be_repeated_but_takes_nothing_over(served):
    assert [enrol(served, "n1"), enrol(served, "n1")] == [200, 200]
    assert enrol(served, "n1", "another-credential-entirely") == 409
    assert enrol(served, "n2") == 409
    assert enrol(served, "n[1-4]", "another-credential-entirely") == 400


def test_a_persons_token_cannot_become_a_credential(served):
    assert enrol(served, "n1", served.token("viewer")) == 409


def test_only_a_node_that_the_inventory_knows_enrols(fleet):
    fleet.configure({**configuration(), "inventory": write_inventory(fleet, "node", "n1")})
    assert enrol(fleet.start(), "n2") == 404
    assert report(fleet, 1) == 401
    assert fleet.get("nodes") == []
    write_inventory(fleet, "node", "n1", "n2")
    fleet.json("reload")
    assert enrol(fleet, "n2") == 200

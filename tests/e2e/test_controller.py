import resource
import socket
import subprocess

import pytest
from conftest import configuration, enrol, report

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import BIN, site_action


def test_an_operator_approves_one_repair_and_rejects_another(fleet, start):
    n1 = start(mode="approve")
    n2 = fleet.add_node("n2").start()
    for node, fault in ((n1, faults.OFF_THE_BUS), (n2, faults.GSP_TIMEOUT)):
        node.log(fault)
        node.wait_for("cordoned")
    assert "a person to approve or reject repair 1" in fleet.run("nodes").stdout
    assert fleet.run("approve", "1").stdout == "Approved. 'gpumend why n1' shows how far it is.\n"
    assert fleet.json("reject", "2", "--reason", "wrong\x1b[2J").items() >= {"state": "cancelled"}.items()
    n1.wait_for("in-service")
    stale = fleet.run("approve", "1")
    assert (stale.returncode, stale.stderr) == (
        1,
        "gpumend: repair 1 has already ended (succeeded: the node passed validation)\n",
    )
    assert fleet.request("POST", "/api/v1/repairs/1/approve")[0] == 409
    assert n2.summary()["state"] == "cordoned"
    assert "\x1b" not in fleet.run("history", "n2").stdout

    fleet.json("release", "n2")
    n2.wait_for("in-service")
    assert n2.calls() == ["cordon", "release"]
    assert {entry["node"] for entry in fleet.json("history", "--serial", "1650000000079")} == {"n1"}


def test_observe_touches_nothing(start):
    node = start(mode="observe")
    (node.root / "before-status").write_text("touch looked\n")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Would cordon")
    assert node.calls() == []
    assert not (node.root / "looked").exists()


def test_a_mute_is_listed_obeyed_and_ended(fleet, start):
    node = start()
    fleet.json("mute", "gpu-off-bus", "--for", "2h")
    assert [each["signature"] for each in fleet.json("mutes")] == ["gpu-off-bus"]
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Muted by admin")
    assert node.calls() == []
    fleet.json("unmute", "gpu-off-bus")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")


def test_a_site_with_no_scheduler_still_repairs(fleet):
    fleet.configure({**configuration(), "scheduler": {"kind": "none"}})
    node = fleet.start().add_node("n1").start()
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    assert node.calls() == ["reboot"]


def test_a_hanging_script_fails_at_its_deadline_and_blocks_no_other_node(fleet):
    config = configuration()
    fleet.configure({**config, "scheduler": {**config["scheduler"], "timeout": "2s"}})
    fleet.start()
    n1, n2 = (fleet.add_node(name).start() for name in ("n1", "n2"))
    (n1.root / "before-status").write_text("sleep 30\n")
    n1.log(faults.OFF_THE_BUS)
    n2.log(faults.GSP_TIMEOUT)
    n2.wait_until_said("Returned to service")
    n1.wait_until_said("did not finish within 2s")
    assert n1.calls() == []


def test_a_gpu_reset_is_tried_first_where_it_is_configured(fleet):
    config = configuration()
    config["actions"]["gpu-reset"] = site_action("gpu-reset")
    fleet.configure(config)
    node = fleet.start().add_node("n1").start()
    node.log(faults.DOUBLE_BIT_ERROR)
    node.wait_until_said("Returned to service")
    assert node.calls() == ["cordon", "gpu-reset", "release"]


def test_a_wrong_configuration_starts_nothing(folder):
    (folder / "site.yaml").write_text("data: data\npolicy:\n  wait_for_idel: {deadline: 2h}\n")
    done = subprocess.run(
        [BIN / "gpumend", "serve", "--config", "site.yaml"], cwd=folder, capture_output=True, text=True, timeout=20
    )
    assert done.returncode == 3
    assert done.stderr == "gpumend: site.yaml:3: policy.wait_for_idel: unknown key; did you mean 'wait_for_idle'?\n"
    assert not (folder / "data").exists()


def test_a_second_controller_on_the_same_data_is_refused(served):
    done = subprocess.run(served.controller.command, capture_output=True, text=True, timeout=20)
    assert "is in use by another process" in done.stderr


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "reason"),
    [
        ("POST", "mutes", b"{", 400, "not valid JSON"),
        ("POST", "mutes", b'"\xff"', 400, "not valid JSON"),
        ("POST", "mutes", b"[" * 100_000, 400, "nested deeper"),
        ("POST", "mutes", b" " * 5_000_000, 413, "larger than"),
        ("POST", "mutes", {"signature": "gpu-off-bus"}, 400, "for: this key is required"),
        ("POST", "mutes", {"signature": "gpu-off-bus", "for": "soon"}, 400, "not a duration"),
        ("POST", "nodes/n1/release", {"forse": True}, 400, "did you mean 'force'"),
        ("POST", "suspensions", {"kind": "maintenance", "from": "9999-12-31T00:00:00Z", "for": "7d"}, 400, "years"),
        ("POST", "nodes/n1/release", None, 404, "no node named n1"),
        ("POST", "repairs/x/approve", None, 400, "not an id"),
        ("GET", "repairs?state=done", None, 400, "expected one of"),
        ("GET", "history?limit=0", None, 400, "limit"),
        ("GET", "history?nod=n1", None, 400, "did you mean 'node'"),
        ("GET", "nodes/" + "n" * 9000, None, 431, "header is larger"),
        ("GET", "nowhere", None, 404, "no such route"),
        ("DELETE", "nodes", None, 405, "only GET"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_a_4xx_with_a_reason(served, method, path, body, status, reason):
    answer = served.request(method, f"/api/v1/{path}", body)
    assert answer[0] == status
    assert reason in answer[1]["error"]
    assert served.get("nodes") == []


def test_rubbish_and_silence_on_the_port_harm_nobody_else(served):
    with (
        socket.create_connection(("127.0.0.1", served.port)) as silent,
        socket.create_connection(("127.0.0.1", served.port)) as noisy,
    ):
        silent.sendall(b"GET /api")
        noisy.sendall(b"\x16\x03\x01 not http\r\n\r\n")
        assert noisy.recv(100).startswith(b"HTTP/1.1 400")
        assert served.get("nodes") == []


def test_long_lists_come_whole(served):
    enrol(served, "n1")
    assert {report(served, position) for position in range(1, 1101)} == {200}
    assert len(served.json("history", "n1")) == 1101


def test_nothing_is_acknowledged_or_done_while_the_store_cannot_be_written(fleet):
    fleet.configure(configuration())
    fleet.controller.command = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", *fleet.controller.command]
    node = fleet.start().add_node("n1").start()
    enrol(fleet, "n2")
    pid = fleet.controller.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, before[1]))
    node.log(faults.OFF_THE_BUS)
    assert report(fleet, 1) == 503
    until(lambda: "503" in node.agent.log.read_text(), "the agent to be refused")
    assert [fleet.request("GET", path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
    assert node.calls() == []

    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
    until(lambda: fleet.request("GET", "/readyz")[0] == 200, "the store to recover")
    node.wait_until_said("Returned to service")

"""The controller as a server: TLS, its limits, its metrics, its log and its end."""

import contextlib
import hashlib
import http.client
import json
import re
import shutil
import signal
import socket
import ssl
import subprocess

import pytest
from conftest import configuration, enrol, report

from sandbox import faults
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.fleet import PROJECT


def talk(fleet, data):
    with socket.create_connection(("127.0.0.1", fleet.port), timeout=60) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read().decode()


def head(fleet, *lines, start="POST /api/v1/diagnose"):
    return "\r\n".join([f"{start} HTTP/1.1", f"Authorization: Bearer {fleet.token('admin')}", *lines, "", ""]).encode()


def pin_of(fleet):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", fleet.port)))).hexdigest()


def test_a_node_is_repaired_over_tls_and_a_renewed_certificate_is_taken_up(fleet, start):
    first, second = Certificate(fleet.folder / "first"), Certificate(fleet.folder / "second")
    fleet.use_tls(first)
    node = start()
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    assert "starts with https://" in talk(fleet, b"GET /healthz HTTP/1.1\r\n\r\n")
    assert fleet.request("POST", "/api/v1/diagnose", b"a line\n" * 500_000)[0] == 200

    shutil.copy(second.file, first.file)
    until(lambda: "The old certificate stays" in fleet.controller.log.read_text(), "half a renewal to be noticed")
    assert pin_of(fleet) == first.pin
    shutil.copy(second.key, first.key)
    assert pin_of(fleet) == second.pin
    assert fleet.json("nodes")[0]["name"] == "n1"


def test_a_slow_client_is_told_so_and_a_silent_one_is_dropped(served):
    with socket.create_connection(("127.0.0.1", served.port), timeout=60) as silent:
        assert talk(served, b"GET /api/v1/no").startswith("HTTP/1.1 408")
        assert silent.recv(1) == b""


def test_a_body_is_refused_before_it_is_sent(served):
    assert talk(served, b"POST /api/v1/mutes HTTP/1.1\r\nContent-Length: 900000\r\n\r\n").startswith("HTTP/1.1 401")
    assert talk(served, head(served, "Content-Length: 99000000")).startswith("HTTP/1.1 413")
    chunked = head(served, "Transfer-Encoding: chunked", start="POST /api/v1/mutes")
    assert talk(served, chunked + b"200000\r\n").startswith("HTTP/1.1 413")
    assert talk(served, chunked + b"1;" + b"x" * 20_000).startswith("HTTP/1.1 431")


def test_requests_may_be_chunked_or_sent_in_a_row(served):
    chunked = head(served, "Transfer-Encoding: chunked", "Expect: 100-continue") + b"2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
    answers = talk(
        served, chunked + head(served, start="GET /nothing") + b"HEAD / HTTP/1.1\r\nConnection: close\r\n\r\n"
    )
    assert re.findall(r"HTTP/1.1 (\d+)", answers) == ["100", "200", "404", "200"]
    assert answers.endswith("\r\n\r\n")


def test_a_token_that_is_too_fast_is_slowed_and_no_other(fleet):
    fleet.configure({**configuration(), "request_rate": 1})
    viewer = fleet.start().token("viewer")
    until(lambda: fleet.request("GET", "/api/v1/nodes", None, viewer)[0] == 429, "a refusal", every=0)
    assert fleet.get("nodes") == []
    assert [fleet.run("nodes", "--token-file", str(fleet.folder / "data/viewer.token")).returncode for _ in "ab"] == [
        0,
        0,
    ]


def test_strangers_cannot_take_all_the_connections(fleet):
    fleet.configure(configuration())
    fleet.controller.command = ["prlimit", "--nofile=100:100", *fleet.controller.command]
    known = fleet.start().connect()
    with contextlib.ExitStack() as crowd:
        crowd.callback(known.close)
        for _ in range(2):
            known.request("GET", "/api/v1/nodes", headers={"Authorization": f"Bearer {fleet.token('admin')}"})
            assert known.getresponse().read() == b"[]\n"
            for _ in range(120):
                crowd.enter_context(socket.create_connection(("127.0.0.1", fleet.port)))
            assert fleet.get("nodes") == []


def test_a_request_under_way_is_answered_before_the_controller_ends(served):
    with socket.create_connection(("127.0.0.1", served.port), timeout=60) as connection:
        body = b'{"kind": "pause"}'
        lines = (f"Content-Length: {len(body)}", "Expect: 100-continue")
        connection.sendall(head(served, *lines, start="POST /api/v1/suspensions"))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        served.controller.send(signal.SIGTERM)
        until(lambda: "stopping" in served.controller.log.read_text(), "it to begin stopping", every=0.005)
        connection.sendall(body)
        answer = http.client.HTTPResponse(connection)
        answer.begin()
    assert (answer.status, served.controller.process.wait(60)) == (200, 0)
    assert served.start().get("suspensions")[0]["kind"] == "pause"


def test_a_log_in_json_has_an_object_on_each_line(fleet):
    fleet.configure({**configuration(), "log_format": "json"})
    enrol(fleet.start(), "n1")
    report(fleet, 1, text='a "quote", a \\ and an \x1b[2J')
    lines = [json.loads(line) for line in fleet.controller.log.read_text().splitlines()]
    assert lines[-1].items() >= {"level": "info", "node": "n1", "kind": "signal", "actor": "agent"}.items()
    assert 'a "quote", a \\ and' in lines[-1]["message"]
    assert json.loads(fleet.run("serve", "--config", str(fleet.config)).stderr)["level"] == "error"


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_a_load_balancer_may_check_with_head(served, path):
    with contextlib.closing(served.connect()) as connection:
        connection.request("HEAD", path)
        assert connection.getresponse().status == 200


def promtool(*words, **more):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    done = subprocess.run(["promtool", *words], capture_output=True, text=True, **more)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_metrics_are_true_and_are_all_that_the_alerts_and_the_dashboard_use(fleet, start):
    fleet.use_tls(Certificate(fleet.folder / "own"))
    n1 = start(mode="approve")
    n2 = fleet.add_node("n2").start()
    fleet.json("tokens", "create", "brief", "--role", "viewer", "--for", "1h")
    for node in (n1, n2):
        node.log(faults.OFF_THE_BUS)
        node.wait_until_said("needs approval")
    fleet.json("approve", "1")
    n1.wait_until_said("Returned to service")
    text = fleet.request("GET", "/metrics", None, fleet.token("viewer"))[1]
    promtool("check", "metrics", input=text)
    assert {*text.splitlines()} >= {
        "gpumend_leader 1",
        'gpumend_nodes{state="in-service"} 1',
        'gpumend_nodes{state="cordoned"} 1',
        'gpumend_incidents{signature="gpu-off-bus"} 1',
        "gpumend_approvals_waiting 1",
        "gpumend_gpus_available 8",
        'gpumend_repairs_total{action="reboot",state="succeeded"} 1',
    }

    rules = (PROJECT / "deploy/prometheus/gpumend-rules.yaml").read_text()
    panels = json.loads((PROJECT / "deploy/grafana/gpumend.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    used = re.findall(r"\b(?:gpumend|process)_\w+", rules + " ".join(queries))
    assert {*used} <= {*re.findall(r"^\w+", text, re.MULTILINE)}
    as_rules = {"groups": [{"name": "a", "rules": [{"record": "a", "expr": query} for query in queries]}]}
    (fleet.folder / "queries.yaml").write_text(json.dumps(as_rules))
    promtool("check", "rules", "--lint=none", fleet.folder / "queries.yaml")


def test_the_alerts_pass_their_tests_and_each_has_a_runbook():
    promtool("test", "rules", PROJECT / "deploy/prometheus/gpumend-rules.test.yaml")
    headings = re.findall(r"^## (.*)", (PROJECT / "docs/runbooks.md").read_text(), re.MULTILINE)
    named = re.findall(r"runbook: ([\w-]+)", (PROJECT / "deploy/prometheus/gpumend-rules.yaml").read_text())
    assert {*named} <= {each.lower().replace(" ", "-") for each in headings}

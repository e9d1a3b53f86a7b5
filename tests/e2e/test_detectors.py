"""Requests by HTTP, and from a real Prometheus and Alertmanager with the shipped rules."""

import contextlib
import http.client
import json

import pytest
from conftest import configuration, outcomes

from sandbox.daemon import Daemon, free_port, until
from sandbox.fleet import PROJECT
from sandbox.web import Reply, Web

TOKEN = "a-detectors-own-token"
OTHER = "another-detectors-token"


@pytest.fixture
def node(fleet):
    (fleet.folder / "one.token").write_text(TOKEN + "\n")
    (fleet.folder / "other.token").write_text(OTHER)
    detectors = {"one": {"trust": "full", "token": {"file": "one.token"}}, "other": {"token": {"file": "other.token"}}}
    fleet.configure({**configuration(), "agents": {"heartbeat": "300ms"}, "detectors": detectors})
    return fleet.start().add_node("n1").start()


def test_a_call_is_served_once_and_its_result_can_be_read(fleet, node):
    path = "/api/v1/nodes/n1/requests"
    body = {"id": "a1", "repair": "reboot", "reason": "it\nhangs \x1b[31m"}
    assert fleet.request("POST", path, body, TOKEN)[1]["state"] == "accepted"
    node.wait_until_said("Returned to service")
    assert fleet.request("POST", path, body, TOKEN)[1]["state"] == "succeeded"
    assert outcomes(fleet) == ["reboot succeeded"] and node.said("it hangs ?[31m")

    assert fleet.request("GET", path, token=OTHER) == (200, [])
    assert fleet.request("POST", path, body, OTHER)[1]["outcome"] == "the detector is only observed"
    assert [each["detector"] for each in fleet.json("requests", "n1")] == ["one", "other"]
    assert fleet.request("POST", path, {**body, "repair": "ticket"}, TOKEN)[0] == 409
    assert fleet.request("POST", path, {**body, "repair": "port-disable"}, TOKEN)[0] == 400
    assert fleet.request("POST", path.replace("n1", "n9"), body, TOKEN)[0] == 404


def test_an_alert_that_is_of_no_use_spoils_no_other(fleet, node):
    labels = [
        {"node": "n9", "gpumend_repair": "reboot"},
        {"node": "n1"},
        {"instance": "n1.example:9400", "gpumend_repair": "ticket"},
    ]
    alerts = [{"status": "firing", "fingerprint": str(i), "labels": each} for i, each in enumerate(labels)]
    status, answer = fleet.request("POST", "/api/v1/alerts", {"alerts": alerts}, TOKEN)
    assert (status, answer["taken"], len(answer["skipped"])) == (200, 1, 2)
    node.wait_for("awaiting-technician")


@pytest.fixture
def manager(fleet, node):
    """The address of an Alertmanager that puts all alerts in one group."""
    folder = fleet.folder
    address = f"127.0.0.1:{free_port()}"
    hook = {
        "url": f"{fleet.url}/api/v1/alerts",
        "http_config": {"authorization": {"credentials_file": str(folder / "one.token")}},
    }
    route = {"receiver": "gpumend", "group_wait": "0s", "group_interval": "1s", "repeat_interval": "2s"}
    (folder / "am.yml").write_text(
        json.dumps({"route": route, "receivers": [{"name": "gpumend", "webhook_configs": [hook]}]})
    )
    command = (
        f"prometheus-alertmanager --config.file={folder}/am.yml --storage.path={folder}/am "
        f"--web.listen-address={address} --cluster.listen-address="
    )
    daemon = Daemon(command.split(), folder / "alertmanager.log")
    daemon.start()
    yield address
    daemon.kill()


def test_a_group_of_alerts_may_be_larger_than_other_requests(node, manager):
    def post(alerts):
        connection = http.client.HTTPConnection(manager, timeout=30)
        with contextlib.closing(connection), contextlib.suppress(ConnectionRefusedError):
            connection.request("POST", "/api/v2/alerts", json.dumps(alerts), {"Content-Type": "application/json"})
            return connection.getresponse().status == 200

    others = [{"labels": {"node": f"other{i}"}, "annotations": {"description": "x" * 2000}} for i in range(1000)]
    until(lambda: post(others), "Alertmanager")
    until(lambda: "skipped 1000 alerts" in node.fleet.controller.log.read_text(), "the whole group", timeout=20)
    assert post([{"labels": {"node": "n1", "gpumend_repair": "ticket"}}])
    node.wait_for("awaiting-technician")


def test_an_exporters_xid_is_repaired_and_the_node_returns_once_the_alert_resolves(fleet, node, manager):
    folder = fleet.folder
    metric = 'DCGM_FI_DEV_XID_ERRORS{{gpu="2",pci_bus_id="00000000:5D:00.0",Hostname="n1"}} {}\n'
    xid = [79]
    with Web(lambda _: Reply(200, metric.format(xid[0]).encode())) as exporter:
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(PROJECT / "deploy/prometheus/dcgm-rules.yaml")],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]},
            "scrape_configs": [{"job_name": "dcgm", "static_configs": [{"targets": [exporter.address]}]}],
        }
        (folder / "prom.yml").write_text(json.dumps(config))
        command = (
            f"prometheus --config.file={folder}/prom.yml --storage.tsdb.path={folder}/tsdb "
            f"--web.listen-address=127.0.0.1:{free_port()} --rules.alert.resend-delay=5s"
        )
        prometheus = Daemon(command.split(), folder / "prometheus.out")
        try:
            prometheus.start()
            until(lambda: "one to withdraw" in node.summary()["waiting_for"], "the repair")
            xid[0] = 0
            node.wait_until_said("Returned to service")
        finally:
            prometheus.kill()
    repair = fleet.json("repairs")[0]
    assert (repair["signature"], repair["component"]["pci"]) == ("gpu-off-bus", "0000:5d:00.0")
    assert outcomes(fleet) == ["reboot succeeded"] and node.said("GpuOffTheBus: GPU 2 logged Xid 79")

"""Repairs through the agent. Under --root it runs only the stand-in programs that these tests put there."""

import pytest
from conftest import configuration, outcomes

from sandbox import faults
from sandbox.daemon import until

REBOOT = ": >dev/kmsg; cat /proc/sys/kernel/random/uuid >id; mv id proc/sys/kernel/random/boot_id"
RESET = {"gpu-reset": {"stop": ["dcgm-exporter", "absent"], "wait": "30s"}}


def program(node, name, body=""):
    path = node.root / "usr/bin" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\ncd {node.root}\nprintf "%s\\n" "{name} $*" >>ran\n{body}\n')
    path.chmod(0o755)


def ran(node, *words):
    lines = (node.root / "ran").read_text().splitlines() if (node.root / "ran").exists() else []
    return [line for line in lines if any(word in line for word in words)]


def hold(node, minor):
    (node.root / "proc/driver/nvidia/gpus/0000:9b:00.0").mkdir(parents=True, exist_ok=True)
    (node.root / "proc/driver/nvidia/gpus/0000:9b:00.0/information").write_text("Model: x\nDevice Minor: \t 4\n")
    (node.root / f"proc/70{minor}/fd").mkdir(parents=True)
    (node.root / f"proc/70{minor}/comm").write_text("train.py\n")
    (node.root / f"proc/70{minor}/fd/3").symlink_to(f"/dev/nvidia{minor}")


@pytest.fixture
def begin(fleet):
    def begun(repairs, **more):
        actions = {each: {"via": "agent", "timeout": "60s"} for each in ("restart-service", "gpu-reset", "reboot")}
        fleet.configure({**configuration(), "actions": actions, "agents": {"heartbeat": "300ms"}})
        node = fleet.start().add_node("n1")
        node.configure({"repairs": repairs, "checks": {"gpus": {"mode": "off"}, "services": {"mode": "off"}}, **more})
        program(node, "logger")
        program(node, "systemctl", f'case "$*" in reboot) {REBOOT};; *absent) exit 3;; esac')
        program(node, "nvidia-smi", 'case "$1" in --query-gpu*) echo Enabled;; -q) echo its state;; esac')
        return node.start()

    return begun


def test_a_reboot_follows_its_evidence_and_a_line_in_the_hosts_log(fleet, begin):
    node = begin({"reboot": True}, evidence={"top": ["sh", "-c", r"seq 900000; printf 'busy\033[2J\377'; exit 4"]})
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    query, logged, reboot = ran(node, "logger", "reboot", "-q")
    assert (query, reboot) == ("nvidia-smi -q", "systemctl reboot")
    assert "repair 1: reboot, on the authority of the policy, because GPU 0000:5d:00.0 fell off" in logged
    saved = {
        each["name"]: fleet.run("evidence", "--id", str(each["id"])).stdout for each in fleet.json("evidence", "n1")
    }
    assert saved["kernel-log"] == faults.OFF_THE_BUS and saved["nvidia-smi"] == "its state\n"
    assert saved["top"].endswith("900000\nbusy?[2J?\ntop exited with 4\n")


def test_the_agent_does_only_what_its_own_configuration_allows(fleet, begin):
    node = begin(RESET)
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("the agent's configuration has no reboot under 'repairs'")
    assert ran(node, "systemctl") == []


def test_a_gpu_is_reset_once_its_own_clients_have_let_go(fleet, begin):
    node = begin(RESET)
    hold(node, 4)
    hold(node, 5)
    node.log(faults.GSP_TIMEOUT)
    until(lambda: ran(node, "is-active --quiet absent"), "the units to stop")
    assert ran(node, "--gpu-reset") == []
    (node.root / "proc/704/fd/3").unlink()
    node.wait_until_said("Returned to service")
    assert ran(node, "-mode=", "ctl stop", "ctl start", "--gpu-reset") == [
        "nvidia-smi --persistence-mode=0 --id=0000:9b:00.0",
        "systemctl stop dcgm-exporter",
        "nvidia-smi --gpu-reset --id=0000:9b:00.0",
        "systemctl start dcgm-exporter",
        "nvidia-smi --persistence-mode=1 --id=0000:9b:00.0",
    ]


def test_a_client_that_never_lets_go_is_named_and_the_ladder_climbs(fleet, begin):
    node = begin({"gpu-reset": {"stop": ["dcgm-exporter"], "wait": "0"}, "reboot": True})
    hold(node, 4)
    node.log(faults.GSP_TIMEOUT)
    node.wait_until_said("Returned to service")
    assert node.said("still held by train.py (704)") and ran(node, "start", "--gpu-reset") == [
        "systemctl start dcgm-exporter"
    ]
    assert outcomes(fleet) == ["gpu-reset failed", "reboot succeeded"]


def test_an_agent_that_dies_during_a_repair_does_not_run_it_again(fleet, begin):
    node = begin({"reboot": True})
    program(node, "systemctl", "sleep 3")
    node.log(faults.OFF_THE_BUS)
    until(lambda: ran(node, "systemctl reboot"), "the reboot")
    node.agent.kill()
    node.agent.start()
    node.wait_until_said("the agent restarted while it ran")
    assert len(ran(node, "systemctl reboot")) == 1


def test_what_a_killed_agent_had_stopped_for_a_reset_is_started_again(fleet, begin):
    node = begin(RESET)
    hold(node, 4)
    node.log(faults.GSP_TIMEOUT)
    until(lambda: ran(node, "is-active --quiet absent"), "the units to stop")
    node.agent.kill()
    node.agent.start()
    until(lambda: len(ran(node, "start dcgm-exporter", "-mode=1")) == 2, "both to be restored")


@pytest.mark.parametrize("unit", ["nvidia-fabricmanager.service", "other"])
def test_a_service_is_restarted_only_if_it_is_listed(fleet, begin, unit):
    node = begin({"restart-service": {"units": [unit]}})
    assert "no fault that names a service" in fleet.run("repair", "n1", "restart-service").stderr
    (fleet.folder / "token").write_text("a-detectors-own-token")
    config = (fleet.folder / "gpumend.yaml").read_text()
    (fleet.folder / "gpumend.yaml").write_text(
        '{"detectors": {"d": {"trust": "full", "token": {"file": "token"}}},' + config[1:]
    )
    fleet.json("reload")
    body = {"id": "1", "repair": "fabric-manager-down", "reason": "it exited"}
    assert fleet.request("POST", "/api/v1/nodes/n1/requests", body, "a-detectors-own-token")[0] == 200
    node.wait_until_said("does not let it restart" if unit == "other" else "The restart-service is done")
    assert ran(node, "ctl restart") == ([] if unit == "other" else ["systemctl restart nvidia-fabricmanager"])

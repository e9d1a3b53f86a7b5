import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import captured, configuration

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import BIN

MARKER = "NVRM: Xid (PCI:0000:0f:00): 31, pid=1, name=marker, Ch 00000001\n"


@pytest.mark.parametrize("name", ["xid13-storm.dmesg-decode-iso.log", "boot-no-xid.dmesg-decode-iso.log"])
def test_a_captured_log_with_no_hardware_fault_takes_no_node_out(fleet, start, name):
    lines = captured(name)
    node = start()
    node.log(lines + MARKER.encode())
    node.wait_until_said("marker")
    assert (node.summary()["state"], node.summary()["waiting_for"], node.calls()) == ("in-service", "", [])
    assert len(node.history()) < 12


def test_a_fault_inside_a_storm_is_found_and_the_spool_stays_small(fleet, start):
    node = start()
    fleet.controller.stop()
    node.log(faults.OUT_OF_BOUNDS * 100_000 + faults.OFF_THE_BUS + faults.OUT_OF_BOUNDS * 100_000)
    state = node.state_folder / "state.json"
    until(lambda: "gpu-off-bus" in state.read_text(), "the spool")
    assert state.stat().st_size < 10_000
    fleet.start()
    node.wait_until_said("Returned to service")


def test_what_was_logged_before_enrolment_never_starts_a_repair(fleet):
    fleet.configure(configuration())
    node = fleet.start().add_node("n1")
    node.log(faults.OFF_THE_BUS)
    node.start().wait_until_said("Is a fault from before enrolment still there?")
    node.agent.kill()
    node.agent.start()
    node.log(MARKER)
    node.wait_until_said("marker")
    assert (node.summary()["state"], node.calls()) == ("in-service", [])
    fleet.json("reject", "1")
    assert node.summary()["waiting_for"] == ""


def test_a_node_whose_repair_wiped_its_credential_rejoins(fleet, start):
    node = start()
    (node.root / "before-reboot").write_text("touch reached; while [ -e before-reboot ]; do sleep 0.02; done\n")
    node.log(faults.OFF_THE_BUS)
    until((node.root / "reached").exists, "the reboot")
    old = (node.state_folder / "credential").read_text().strip()
    node.agent.kill()
    shutil.rmtree(node.state_folder)
    boot = (node.root / "proc/sys/kernel/random/boot_id").read_text()
    (node.root / "before-reboot").unlink()
    until(lambda: (node.root / "proc/sys/kernel/random/boot_id").read_text() != boot, "the new boot")
    node.agent.start()
    node.wait_until_said("Returned to service")
    assert fleet.request("POST", "/api/v1/agent/report", {"boot": "x"}, old)[0] == 401


def test_a_lost_credential_otherwise_needs_a_person_and_replays_nothing(fleet, start):
    node = start(mode="approve")
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    fleet.json("release", "n1", "--force")
    node.wait_for("in-service")
    node.agent.kill()
    shutil.rmtree(node.state_folder)
    node.agent.start()
    until(lambda: "gpumend reenrol n1" in node.agent.log.read_text(), "the refusal")
    node.log(MARKER)
    fleet.json("reenrol", "n1")
    node.wait_until_said("marker")
    assert node.summary()["waiting_for"] == ""


def test_the_agent_enrols_again_with_a_controller_that_lost_its_store(fleet, start):
    node = start()
    fleet.controller.stop()
    shutil.rmtree(fleet.folder / "data")
    fleet.start()
    node.log(MARKER)
    until(lambda: node.summary().get("heard"), "the new enrolment")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")


def test_a_failing_check_climbs_the_ladder_to_a_ticket_and_a_passing_one_returns_the_node(fleet):
    fleet.configure(configuration(validation={"soak": "0", "checks": ["gpu-count"]}))
    node = fleet.start().add_node("n1")
    node.configure_checks({"gpu-count": ["sh", "-c", "test -e fixed || { echo 7 of 8; exit 2; }"]})
    node.start().log(faults.OFF_THE_BUS)
    node.wait_for("awaiting-technician")
    assert node.calls() == ["cordon", "reboot", "power-cycle"]
    [ticket] = fleet.json("tickets")
    assert "1650000000079" in ticket["instructions"]
    (node.root / "fixed").touch()
    fleet.json("done", str(ticket["id"]))
    node.wait_for("in-service")


def test_the_real_kernel_log_is_followed_from_the_start_of_the_boot(fleet):
    """Read only. The mode is observe, and the stand-in site is all that the controller could touch."""
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        pytest.skip(f"/dev/kmsg cannot be read: {error}")
    fleet.configure(configuration(mode="observe"))
    node = fleet.start().add_node("n1")
    for name in ("dev/kmsg", "proc/sys/kernel/random/boot_id"):
        (node.root / name).unlink()
        (node.root / name).symlink_to(f"/{name}")
    node.start()
    assert node.summary()["boot"] == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert node.agent.stop() == 0
    state = json.loads((node.state_folder / "state.json").read_text())
    assert state["cursor"]["position"] >= state["enrolled_at"]["position"] > 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--node=n1;reboot", "is not a node name"),
        ("--server=127.0.0.1", "is not a server's address"),
        ("--token-file=/no/such/file", "cannot open /no/such/file"),
        ("--root=/no/such/folder", "boot_id"),
        ("--config=/no/such/file", "cannot open /no/such/file"),
    ],
)
def test_a_wrong_option_stops_the_agent_with_the_reason(fleet, option, message):
    fleet.configure(configuration())
    node = fleet.start().add_node("n1")
    others = [each for each in node.agent.command[1:] if each.split("=")[0] != option.split("=")[0]]
    done = subprocess.run([BIN / "gpumend-agent", *others, option], capture_output=True, text=True, timeout=20)
    assert done.returncode == 3
    assert message in done.stderr

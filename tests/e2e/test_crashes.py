"""kill -9 at each stage of the loop loses nothing, and never reboots twice."""

import random
import time

import pytest

from sandbox import faults
from sandbox.daemon import until

POLICY = {"wait_for_idle": {"deadline": "500ms"}, "validation": {"soak": "500ms"}}


def assert_repaired_once(fleet, node):
    node.wait_until_said("Returned to service")
    assert node.calls().count("reboot") == 1
    assert "power-cycle" not in node.calls()
    assert not (node.root / "cordon").exists()
    assert [each["state"] for each in fleet.get("repairs")] == ["succeeded"]
    assert [entry["kind"] for entry in node.history()].count("signal") == 1


def kill_and_restart(fleet, node, victim, meanwhile=lambda: None):
    (fleet.controller if victim == "controller" else node.agent).kill()
    meanwhile()
    (fleet if victim == "controller" else node.agent).start()


@pytest.mark.parametrize("victim", ["controller", "agent"])
@pytest.mark.parametrize(
    "moment",
    [
        "before-status",
        *(f"{side}-{call}" for call in ("cordon", "evict", "reboot", "release") for side in ("before", "after")),
    ],
)
def test_a_kill_during_a_call(fleet, start, victim, moment):
    node = start(**POLICY)
    hook = node.root / moment
    hook.write_text(
        f"touch reached; for i in $(seq 1000); do [ -e {moment} ] || break; sleep 0.02; done; echo goes on\n"
    )
    node.run_job("1")
    node.log(faults.OFF_THE_BUS)
    until((node.root / "reached").exists, moment)
    kill_and_restart(fleet, node, victim, hook.unlink)
    assert_repaired_once(fleet, node)


@pytest.mark.parametrize("victim", ["controller", "agent"])
@pytest.mark.parametrize("moment", ["needs approval", "Waiting for job", "Validating", "Soaking"])
def test_a_kill_during_a_wait(fleet, start, victim, moment):
    node = start(mode="approve", wait_for_idle={"deadline": "1s"}, validation={"soak": "1s"})
    node.agent.stop()
    node.configure_checks({"slow": ["sleep", "0.5"]})
    node.agent.start()
    node.run_job("1")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    if moment == "needs approval":
        kill_and_restart(fleet, node, victim)
    fleet.json("approve", "1")
    if moment != "needs approval":
        node.wait_until_said(moment)
        kill_and_restart(fleet, node, victim)
    assert_repaired_once(fleet, node)


def test_an_approval_that_was_acknowledged_survives(fleet, start):
    node = start(mode="approve", settle="1s")
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    fleet.json("approve", "1")
    kill_and_restart(fleet, node, "controller")
    assert_repaired_once(fleet, node)


def test_a_fault_while_the_agent_is_dead_is_not_missed(fleet, start):
    node = start()
    kill_and_restart(fleet, node, "agent", lambda: node.log(faults.OFF_THE_BUS))
    assert_repaired_once(fleet, node)


def test_the_spool_outlives_the_agent_and_the_boot(fleet, start):
    node = start()
    fleet.controller.kill()
    node.log(faults.OFF_THE_BUS)
    until(lambda: "gpu-off-bus" in (node.state_folder / "state.json").read_text(), "the spool")
    kill_and_restart(fleet, node, "agent", node.reboot)
    fleet.start()
    node.wait_until_said("In an earlier boot: NVRM: Xid (PCI:0000:5d:00): 79")
    assert node.calls() == []


def test_kills_at_random_moments_count_every_line_once(fleet, start):
    node = start()
    chance = random.Random(1)
    parity = "NVRM: Xid (PCI:0000:5d:00): 74, NVLink: fatal error detected on link {}(0x10, 0x0, 0x0, 0x0, 0x0)\n"
    for index in range(24):
        node.log(parity.format(index // 2))
        time.sleep(chance.uniform(0, 0.004))
        kill_and_restart(fleet, node, chance.choice(["controller", "agent"]))
        time.sleep(0.1)
    node.log(faults.OUT_OF_BOUNDS)
    node.wait_until_said("gpu-application-fault")
    assert node.calls() == [], "a line counted twice would be a third on its link"
    node.log(parity.format(7))
    node.wait_until_said("nvlink-fatal")

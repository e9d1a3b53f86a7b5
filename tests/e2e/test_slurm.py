"""Real slurmctld and slurmd, real jobs and the real programs. Only the reboot itself is a stand-in."""

import time
from datetime import datetime

import pytest
from conftest import QUICK, captured, write_inventory

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import site_action
from sandbox.slurm import Slurm

WAIT = 4


@pytest.fixture
def slurm(folder):
    with Slurm(folder / "slurm", ["n1", "n2", "n3", "n4"]) as running:
        yield running


@pytest.fixture
def start(fleet, slurm):
    def started(scheduler=None, more=None, **policy):
        fleet.configure(
            {
                "scheduler": {"kind": "slurm", "conf": str(slurm.conf), **(scheduler or {})},
                "actions": {"reboot": {"via": "slurm"}},
                "policy": {**QUICK, **policy},
                **(more or {}),
            }
        )
        return fleet.start().add_node("n1").start()

    return started


def follow_reboot(slurm, node):
    until(slurm.reboots, "Slurm to run its RebootProgram")
    node.agent.stop()
    node.reboot()
    slurm.come_back(node.name)
    node.agent.start()


def time_of(node, text):
    return next(datetime.fromisoformat(entry["time"]).timestamp() for entry in node.history() if text in entry["text"])


# A firmware timeout may spare the job, which gets until the deadline. A memory error has ruined it already.
@pytest.mark.parametrize(
    ("fault", "wait", "signature"),
    [
        (lambda: faults.GSP_TIMEOUT, {"deadline": f"{WAIT}s", "grace": "0"}, "gpu-gsp-timeout"),
        (lambda: captured("xid119-gsp-timeout.dmesg-ctime.log"), {"deadline": f"{WAIT}s"}, "gpu-gsp-timeout"),
        (lambda: captured("xid48-63-94-ecc.dmesg-iso.log"), {"deadline": f"{WAIT}s"}, "gpu-ecc-uncorrectable"),
        (lambda: faults.DOUBLE_BIT_ERROR, {"deadline": "1h", "grace": f"{WAIT}s"}, "gpu-ecc-uncorrectable"),
    ],
    ids=["xid119", "captured-xid119", "captured-xid48", "xid48-grace"],
)
def test_a_busy_node_goes_through_the_whole_loop(fleet, slurm, start, fault, wait, signature):
    lines = fault()
    node = start(wait_for_idle=wait, validation={"soak": "1s"})
    job = slurm.submit("n1", "--requeue")
    bystander = slurm.submit("n2", "--requeue")

    written = time.time()
    node.log(lines)
    node.wait_for("draining")
    assert signature in slurm.reason("n1")
    until(lambda: slurm.job_state(job) != "RUNNING", "the job to be requeued")
    assert time.time() - written >= WAIT
    assert time_of(node, "Evicting") - time_of(node, "may run unattended") >= WAIT - 0.001
    assert "will be requeued" in (slurm.folder / f"slurm-{job}.out").read_text()

    follow_reboot(slurm, node)
    node.wait_for("in-service")
    until(lambda: slurm.node_state("n1") == "idle", "Slurm to take the node back")
    assert slurm.reboots() == ["n1"]
    assert [slurm.job_state(each) for each in (job, bystander)] == ["PENDING", "RUNNING"]
    assert [(each["action"], each["state"]) for each in fleet.json("repairs")] == [("reboot", "succeeded")]
    kinds = iter(entry["kind"] for entry in fleet.json("history", "n1"))
    assert all(
        kind in kinds for kind in ("signal", "diagnosis", "cordon", "drain", "action", "boot", "validation", "release")
    )

    slurm.run("scontrol", "update", f"jobid={job}", "starttime=now")
    until(lambda: slurm.job_state(job) == "RUNNING", "the job to run again on the repaired node")


def test_a_node_that_a_person_drained_stays_drained_with_their_reason(fleet, slurm, start):
    node = start()
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=fan rattles, see ticket 12")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    assert slurm.reboots() == []

    fleet.json("approve", "1")
    follow_reboot(slurm, node)
    node.wait_until_said("stays cordoned by someone else")
    assert slurm.node_state("n1").startswith("drained")
    assert slurm.reason("n1").removesuffix(" : reboot issued") == "fan rattles, see ticket 12"


def test_a_second_reboot_keeps_the_drains_reason_and_so_the_node_returns(fleet, slurm, start):
    node = start(validation={"soak": "1h"})

    def come_back():
        follow_reboot(slurm, node)
        until(lambda: "REBOOT" not in slurm.run("scontrol", "show", "node", "n1"), "Slurm to see the new boot")
        node.wait_for("validating")

    node.log(faults.OFF_THE_BUS)
    come_back()
    fleet.json("repair", "n1", "reboot")
    until(lambda: len(slurm.reboots()) == 2, "the second reboot")
    assert slurm.reason("n1").startswith("gpumend: gpu-off-bus")

    come_back()
    fleet.json("release", "n1", "--force")
    until(lambda: slurm.node_state("n1") == "idle", "Slurm to have the node back")


def test_a_drain_that_a_person_takes_over_during_the_repair_is_left_to_them(slurm, start):
    node = start()
    node.log(faults.OFF_THE_BUS)
    until(slurm.reboots, "the reboot")
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=keep out")
    follow_reboot(slurm, node)
    node.wait_until_said("stays cordoned by someone else")
    assert slurm.reason("n1") == "keep out"


def test_a_job_that_cannot_be_requeued_is_left_to_a_person(slurm, start):
    node = start(wait_for_idle={"deadline": "0"})
    job = slurm.submit("n1", "--no-requeue")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said(f"scancel {job}")
    assert (slurm.job_state(job), slurm.reboots()) == ("RUNNING", [])
    slurm.run("scancel", job)
    until(slurm.reboots, "the reboot")


def test_the_controller_killed_while_slurm_reboots_does_not_reboot_again(fleet, slurm, start):
    node = start()
    node.log(faults.OFF_THE_BUS)
    until(slurm.reboots, "the reboot")
    fleet.controller.kill()
    follow_reboot(slurm, node)
    fleet.start()
    node.wait_for("in-service")
    assert slurm.reboots() == ["n1"]
    assert slurm.node_state("n1").startswith("idle")


def test_a_node_that_slurm_does_not_know_is_reported_and_not_touched(fleet, slurm, start):
    start(more={"inventory": write_inventory(fleet, "node", "n9")})
    stranger = fleet.add_node("n9").start()
    stranger.log(faults.OFF_THE_BUS)
    stranger.wait_until_said("Node n9 not found")
    assert stranger.summary()["state"] == "in-service"


@pytest.mark.parametrize("faulty", ["n1", "host1"])
def test_a_hypervisor_that_slurm_does_not_know_is_cleared_with_its_guests(fleet, slurm, start, faulty):
    inventory = write_inventory(fleet, "node,hypervisor,gpus", "n1,host1,4", "n2,host1,4", "host1,-,0")
    start(more={"inventory": inventory, "actions": {}}, wait_for_idle={"deadline": "1s", "grace": "0"})
    for name in ("n2", "host1"):
        fleet.add_node(name).start()
    slurm.submit("n2", "--requeue")
    fleet.nodes[faulty].log(faults.OFF_THE_BUS)
    [ticket] = until(lambda: [each for each in fleet.get("tickets") if each["free_to_touch"]], "the host to be free")
    assert [slurm.node_state(name) for name in ("n1", "n2")] == ["drained", "drained"]
    assert "scheduler failed" not in str(fleet.get("history"))
    for node in fleet.nodes.values():
        node.reboot()
        node.wait_until_said("Started boot")
    fleet.json("done", str(ticket["id"]))
    for node in fleet.nodes.values():
        node.wait_for("in-service")


def test_a_job_is_asked_to_checkpoint_by_a_signal(slurm, start):
    node = start({"checkpoint_signal": "USR1"})
    job = slurm.submit("n1", script="trap 'touch saved' USR1; touch ready; for i in $(seq 180); do sleep 1; done")
    until((slurm.folder / "ready").exists, "the job to set its trap")
    node.log(faults.GSP_TIMEOUT)
    until((slurm.folder / "saved").exists, "the checkpoint")
    assert slurm.job_state(job) == "RUNNING"


def test_a_node_that_slurm_also_lost_is_power_cycled_and_returned(fleet, slurm):
    fleet.configure(
        {
            "scheduler": {"kind": "slurm", "conf": str(slurm.conf)},
            "agents": {"heartbeat": "500ms", "silence": "2s"},
            "actions": {"power-cycle": site_action("power-cycle")},
            "policy": QUICK,
        }
    )
    node = fleet.start().add_node("n1").start()
    node.agent.kill()
    node.wait_until_said("The agent is silent")
    assert node.calls() == []
    slurm.nodes["n1"].kill()
    until(lambda: slurm.reason("n1") != "none", "Slurm or gpumend to mark the node", timeout=120)
    until(lambda: node.calls() == ["power-cycle"], "the power cycle")
    slurm.come_back("n1")
    node.agent.start()
    node.wait_until_said("Returned to service")
    until(lambda: slurm.node_state("n1") == "idle", "Slurm to take the node back")

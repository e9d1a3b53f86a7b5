"""What every scheduler driver must do, tried on each real scheduler."""

import contextlib

import pytest
from conftest import QUICK, outcomes, write_inventory

from sandbox import faults, standin
from sandbox.daemon import until
from sandbox.fleet import SITE_SCHEDULER, site_action
from sandbox.slurm import Slurm


class Scripts:
    def __init__(self, node):
        self.node = node
        self.settings = SITE_SCHEDULER

    def reason(self):
        with contextlib.suppress(FileNotFoundError):
            return (self.node.root / "cordon").read_text()

    def cordon(self):
        standin.put(self.node.root / "cordon", "alice's")

    def uncordon(self):
        (self.node.root / "cordon").unlink()

    def run_job(self):
        self.node.run_job("7")

    def busy(self):
        return "7" in (self.node.root / "jobs.json").read_text()

    def end_job(self):
        self.node.end_jobs()

    def broken(self):
        return {**self.settings, "status": ["echo", "rubbish"]}


class OnSlurm:
    def __init__(self, slurm):
        self.slurm = slurm
        self.settings = {"kind": "slurm", "conf": str(slurm.conf)}

    def reason(self):
        return self.slurm.reason("n1") if "drain" in self.slurm.node_state("n1") else None

    def cordon(self):
        self.slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=alice's")

    def uncordon(self):
        self.slurm.run("scontrol", "update", "nodename=n1", "state=resume")

    def run_job(self):
        self.job = self.slurm.submit("n1", "--requeue")

    def busy(self):
        return self.slurm.job_state(self.job) == "RUNNING"

    def end_job(self):
        self.slurm.run("scancel", self.job)

    def broken(self):
        return {**self.settings, "scontrol": "echo"}


class OnKubernetes:
    def __init__(self, cluster):
        self.cluster = cluster
        self.settings = cluster.scheduler()

    def reason(self):
        node = self.cluster.node("n1")
        if node["spec"].get("unschedulable"):
            return node["metadata"].get("annotations", {}).get("gpumend.io/cordon", "alice's")

    def cordon(self):
        self.cluster.kubectl("cordon", "n1")

    def uncordon(self):
        self.cluster.kubectl("uncordon", "n1")

    def run_job(self):
        self.cluster.add_pod("train", "n1")

    def busy(self):
        return "train" in self.cluster.pods()

    def end_job(self):
        self.cluster.kubectl("delete", "pod", "train")

    def broken(self):
        wrong = self.cluster.write_kubeconfig(self.cluster.folder / "wrong", {"token": "wrong"})
        return {**self.settings, "kubeconfig": str(wrong)}


@pytest.fixture
def node(fleet):
    return fleet.add_node("n1")


@pytest.fixture(params=["command", "slurm", "kubernetes"])
def scheduler(request, folder, node):
    if request.param == "slurm":
        with Slurm(folder / "slurm", ["n1"]) as slurm:
            yield OnSlurm(slurm)
    else:
        yield Scripts(node) if request.param == "command" else OnKubernetes(request.getfixturevalue("cluster"))


def begin(node, settings, more=None, **policy):
    config = {"scheduler": settings, "actions": {"reboot": site_action("reboot")}, "agents": {"heartbeat": "300ms"}}
    node.fleet.configure({**config, **(more or {}), "policy": {**QUICK, **policy}})
    node.fleet.start()
    node.start().log(faults.OFF_THE_BUS)


def test_it_cordons_waits_for_the_job_repairs_and_releases(fleet, node, scheduler):
    scheduler.run_job()
    begin(node, scheduler.settings, wait_for_idle={"deadline": "never"})
    until(lambda: "to end" in node.summary()["waiting_for"], "the wait")
    assert scheduler.reason() == "gpumend: gpu-off-bus on 0000:5d:00.0 (incident 1)"
    assert scheduler.busy() and "reboot" not in node.calls()
    scheduler.end_job()
    node.wait_until_said("Returned to service")
    assert (scheduler.reason(), outcomes(fleet)) == (None, ["reboot succeeded"])


def test_it_evicts_when_the_wait_is_over(fleet, node, scheduler):
    scheduler.run_job()
    begin(node, scheduler.settings, wait_for_idle={"deadline": "1s"})
    node.wait_until_said("Returned to service")
    assert node.said("Evicting job") and not scheduler.busy()


def test_it_never_lifts_a_persons_cordon(fleet, node, scheduler):
    scheduler.cordon()
    begin(node, scheduler.settings)
    node.wait_until_said("someone else cordoned the node")
    fleet.json("approve", "1")
    node.wait_until_said("stays cordoned by someone else")
    assert scheduler.reason() == "alice's"


def test_a_persons_uncordon_stands_and_is_recorded(fleet, node, scheduler):
    begin(node, scheduler.settings, mode="approve")
    node.wait_until_said("needs approval")
    scheduler.uncordon()
    node.wait_until_said("That stands as an override")
    assert (scheduler.reason(), outcomes(fleet)) == (None, ["reboot cancelled"])


def test_a_failed_read_forbids_a_write_and_the_doctor_sees_it(fleet, node, scheduler):
    begin(node, scheduler.broken(), {"inventory": write_inventory(fleet, "node", "n1")})
    node.wait_until_said("A call to the scheduler failed")
    assert (scheduler.reason(), node.calls()) == (None, [])
    doctor = ("doctor", "--config", str(fleet.folder / "gpumend.yaml"))
    assert "FAILED scheduler: status of n1" in fleet.run(*doctor).stdout
    fleet.configure({"scheduler": scheduler.settings})
    assert (done := fleet.run(*doctor)).returncode == 0, done.stdout

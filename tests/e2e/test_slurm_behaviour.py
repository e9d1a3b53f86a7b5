"""What a real Slurm does by itself: power saving, reasons of its own, and jobs that are not one plain job."""

import shutil
import time

import pytest
from conftest import QUICK, outcomes

from sandbox import faults
from sandbox.daemon import until
from sandbox.slurm import Slurm


def script(path, text=""):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def slurm(folder, request):
    saves_power = {
        "SuspendProgram": script(folder / "suspend"),
        "ResumeProgram": script(folder / "resume"),
        "SuspendTime": 600,
        "SuspendTimeout": 1,
    }
    settings = {
        "plain": {"SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1"},
        "power saving": saves_power,
        "prolog": {"Prolog": script(folder / "prolog", "exit 2")},
    }[getattr(request, "param", "plain")]
    with Slurm(folder / "slurm", ["n1", "n2", "n3"], settings, ["n3"] if settings is saves_power else []) as running:
        yield running


def begin(fleet, slurm, reboots=False, **policy):
    fleet.configure(
        {
            "scheduler": {"kind": "slurm", "conf": str(slurm.conf)},
            "agents": {"heartbeat": "300ms", "silence": "3s", "absent": ["n*"]},
            "actions": {"reboot": {"via": "slurm"}} if reboots else {},
            "policy": {**QUICK, **policy},
        }
    )
    return fleet.start().add_node("n1").start()


def update(slurm, node, *settings):
    slurm.run("scontrol", "update", f"nodename={node}", *settings)


def state(slurm, node):
    return slurm.run("sinfo", "-h", "-n", node, "-O", "StateComplete:80")


def pages(node):
    return [each["text"] for each in node.history() if each["kind"] == "page"]


def doctor(fleet):
    return fleet.run("doctor", "--config", str(fleet.config))


@pytest.mark.parametrize("slurm", ["power saving"], indirect=True)
def test_power_saving_returns_no_faulty_node_and_a_new_instance_takes_a_sound_nodes_name(fleet, slurm):
    faulty = begin(fleet, slurm)
    sound = fleet.add_node("n2").start()
    cloud = fleet.add_node("n3").start()
    assert "SuspendExcStates=DRAIN" in doctor(fleet).stdout
    faulty.log(faults.OFF_THE_BUS)
    until(lambda: "gpumend: ticket 1" in slurm.run("sinfo", "-R"), "the ticket's number in the reason")
    paged = pages(faulty)
    cloud.log(faults.OFF_THE_BUS)
    cloud.wait_for("awaiting-technician")

    update(slurm, "n[1-3]", "state=power_down")
    until(lambda: "powering_down" in state(slurm, "n2"), "Slurm to power them down")
    faulty.agent.stop()
    sound.agent.stop()
    cloud.agent.stop()
    faulty.wait_until_said("Slurm's power saving may have lifted it")
    until(lambda: "drain" in state(slurm, "n1"), "the new drain")
    sound.wait_for("powered-down")
    assert [each["name"] for each in fleet.json("nodes")] == ["n1", "n3"]
    assert [each["name"] for each in fleet.json("nodes", "--all")] == ["n1", "n2", "n3"]

    until(lambda: "powered_down" in state(slurm, "n2"), "the power to be off")
    update(slurm, "n2", "state=power_up")
    shutil.rmtree(sound.state_folder)
    sound.reboot()
    sound.agent.start()
    sound.wait_until_said("A new machine has enrolled")
    assert (pages(faulty), pages(sound)) == (paged, [])
    # This release of Slurm hides a cloud node that is off.
    assert "not found" in slurm.run("scontrol", "show", "node", "n3", check=False)
    time.sleep(4)
    assert [each["state"] for each in fleet.json("tickets")] == ["open", "open"]


def test_the_reason_stays_true_and_gpumends_own_whatever_slurm_writes(fleet, slurm):
    node = begin(fleet, slurm, reboots=True, validation={"soak": "3s"})
    node.log(faults.OFF_THE_BUS)
    until(slurm.reboots, "the reboot")
    reason = slurm.reason("n1")
    assert reason.endswith(" : reboot issued")

    # The node comes back a GPU short, which Slurm sees for itself.
    gres = slurm.folder / "gres.conf"
    whole = gres.read_text()
    gres.write_text(whole.replace("[0-7]", "[0-6]"))
    slurm.come_back("n1")
    assert "invalid_reg" in state(slurm, "n1")
    node.reboot()
    until(lambda: "INVALID_REG" in node.summary()["waiting_for"], "the node to be held")
    # This is the request with which slurmstepd drains a node.
    update(slurm, "n1", "state=drain", "reason=Kill task failed")
    until(lambda: slurm.reason("n1") == reason.removesuffix(" : reboot issued"), "the reason to be put back")
    assert outcomes(fleet) == ["reboot running"]

    gres.write_text(whole)
    slurm.come_back("n1")
    until(lambda: slurm.node_state("n1") == "idle", "the node to return")
    assert outcomes(fleet) == ["reboot succeeded"]


def test_a_drain_that_slurm_made_first_is_lifted_after_an_approved_repair(fleet, slurm):
    node = begin(fleet, slurm, reboots=True, validation={"soak": "1s"})
    update(slurm, "n1", "state=drain", "reason=Kill task failed")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("the scheduler cordoned the node by itself ('Kill task failed'), perhaps over a person's")
    node.wait_until_said("needs approval")
    assert slurm.reason("n1") == "Kill task failed"
    assert fleet.run("approve", "1").returncode == 0
    until(slurm.reboots, "the reboot")
    assert slurm.reason("n1").startswith("gpumend: gpu-off-bus")
    slurm.come_back("n1")
    node.reboot()
    until(lambda: slurm.node_state("n1") == "idle", "the node to return")


@pytest.mark.parametrize("slurm", ["power saving"], indirect=True)
def test_a_drain_that_was_lifted_unseen_is_put_back_on_a_node_that_slurm_hides(fleet, slurm):
    begin(fleet, slurm)
    cloud = fleet.add_node("n3").start()
    cloud.log(faults.OFF_THE_BUS)
    until(lambda: "ticket 1" in slurm.reason("n3"), "the ticket")
    assert "'PrivateData=cloud'" in doctor(fleet).stdout
    fleet.controller.stop()
    cloud.agent.stop()
    slurm.nodes["n3"].stop()
    update(slurm, "n3", "state=power_down")
    until(lambda: "not found" in slurm.run("scontrol", "show", "node", "n3", check=False), "Slurm to hide it")

    def drains():
        return slurm.controller.log.read_text().count("n3 state set to DRAIN")

    before = drains()
    fleet.start()
    until(lambda: drains() > before, "the new drain")
    update(slurm, "n3", "state=power_up")
    assert "drain" in until(lambda: state(slurm, "n3"), "Slurm to show it")


@pytest.mark.parametrize("slurm", ["power saving"], indirect=True)
def test_doctor_goes_by_the_longest_suspend_time_of_a_nodes_partitions(fleet, slurm):
    begin(fleet, slurm)
    usual = slurm.conf.read_text()

    def findings(lines):
        slurm.conf.write_text(usual + lines)
        slurm.run("scontrol", "reconfigure")
        return doctor(fleet).stdout

    always_on = "PartitionName=owned Nodes=ALL Hidden=YES SuspendTime=INFINITE\n"
    burst = "PartitionName=burst Nodes=n1 SuspendTime=300\n"
    assert "it leaves the GPU nodes on" in findings(always_on + burst)
    assert "'SuspendExcParts=burst,gpu'" in findings("SuspendTime=INFINITE\n" + burst)


def test_a_node_that_a_person_marked_as_down_stays_out_through_its_reboot(fleet, slurm):
    node = begin(fleet, slurm, reboots=True)
    update(slurm, "n1", "state=down", "reason=bob: the PSU smells")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    assert fleet.run("approve", "1").returncode == 0
    until(lambda: "n1" in slurm.reboots(), "the reboot")
    slurm.come_back("n1")
    node.reboot()
    node.wait_until_said("waits for whoever cordoned it")
    assert "drain" in state(slurm, "n1")
    assert slurm.reason("n1").startswith("bob: the PSU smells")


def test_a_persons_resume_is_an_override_and_pages(fleet, slurm):
    node = begin(fleet, slurm)
    node.log(faults.OFF_THE_BUS)
    until(lambda: "ticket 1" in slurm.reason("n1"), "the ticket")
    update(slurm, "n1", "state=resume")
    node.wait_for("in-service")
    assert any("has not been repaired" in each and "Ticket 1 is cancelled" in each for each in pages(node))


def test_every_kind_of_job_is_counted_told_and_requeued(fleet, slurm):
    def submit(*options):
        return slurm.run("sbatch", "--parsable", "--mem=10", "--requeue", *options, "--wrap", "sleep 180")

    parts = "#SBATCH --mem=10 --gres=gpu:2 -w n1 --requeue\n#SBATCH hetjob\n#SBATCH --mem=10 --gres=gpu:3 -w n2"
    whole = slurm.run("sbatch", "--parsable", str(script(slurm.folder / "parts", f"{parts}\nsleep 180")))
    array = submit("--array=3-4", "--gres=gpu:1", "-w", "n1")
    by_task = submit("--ntasks=2", "--gpus-per-task=2", "-w", "n1")
    exclusive = submit("--exclusive", "-w", "n3")
    until(lambda: slurm.run("squeue", "-h", "-o", "%T").split() == ["RUNNING"] * 6, "the jobs to run")

    node = begin(fleet, slurm, reboots=True, mode="approve", wait_for_idle={"deadline": "1s", "grace": "1s"})
    other = fleet.add_node("n3").start()
    for each in (node, other):
        each.log(faults.OFF_THE_BUS)
        each.wait_until_said("needs approval")
    at_stake = {job["id"]: job["gpus"] for name in ("n1", "n3") for job in fleet.json("why", name)["jobs"]}
    assert at_stake == {whole: 5, f"{array}_3": 1, f"{array}_4": 1, by_task: 4, exclusive: 8}

    fleet.json("approve", "1")
    until(slurm.reboots, "the drain to end")
    assert slurm.run("squeue", "-h", "-t", "running", "-o", "%i") == exclusive
    for output in (whole, f"{array}_3", f"{array}_4"):
        assert (slurm.folder / f"slurm-{output}.out").read_text().count("will be requeued") == 1


def test_an_override_matches_a_partition_that_only_slurm_knows(fleet, slurm):
    slurm.run("scontrol", "create", "partitionname=serving", "nodes=n1")
    overrides = [{"match": {"partition": name}, "mode": "approve"} for name in ("serving", "sreving")]
    begin(fleet, slurm, overrides=overrides)
    fleet.add_node("n2").start()
    assert [fleet.json("why", name)["policy"] for name in ("n1", "n2")] == [
        "mode approve, for partition=serving",
        "mode automatic",
    ]
    assert "has the partition 'sreving'" in doctor(fleet).stdout


@pytest.mark.parametrize("slurm", ["prolog"], indirect=True)
def test_doctor_gives_the_line_that_keeps_a_prolog_from_holding_jobs(fleet, slurm):
    def reason_after_refusal(node):
        job = slurm.run("sbatch", "--parsable", "--mem=10", "-w", node, "--wrap", "true")
        until(lambda: "drain" in state(slurm, node) and slurm.job_state(job) == "PENDING", "the prolog to fail")
        return slurm.run("squeue", "-h", "-j", job, "-o", "%r")

    begin(fleet, slurm)
    assert "held" in reason_after_refusal("n2")
    (finding,) = [line for line in doctor(fleet).stdout.splitlines() if line.startswith("WARN")]
    slurm.conf.write_text(slurm.conf.read_text() + finding.split("'")[-2] + "\n")
    slurm.run("scontrol", "reconfigure")
    assert "held" not in reason_after_refusal("n3")
    assert "WARN" not in doctor(fleet).stdout

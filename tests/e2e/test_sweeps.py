"""Real MPI sweeps as jobs on a real Slurm. All ranks share this machine, so the tolerance is wide."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from conftest import QUICK
from test_diagnose import diagnose

from sandbox.daemon import until
from sandbox.fleet import BIN, PROJECT, SANITIZING
from sandbox.slurm import Slurm

# Under TSan a sweep of megabytes takes over ten times as long. The test of four ranks runs the sanitized probe.
TIMED_PROBE = (PROJECT / "build/bin" if SANITIZING else BIN) / "gpumend-probe"

# It really is slower: it is stopped for most of the time.
SLOWLY = """
import signal, subprocess, sys, time
probe = subprocess.Popen(sys.argv[1:], close_fds=False)
while probe.poll() is None:
    for how, pause in ((signal.SIGSTOP, 0.005), (signal.SIGCONT, 0.0002)):
        probe.send_signal(how)
        time.sleep(pause)
sys.exit(probe.returncode)
"""


@pytest.fixture
def slurm(folder):
    settings = {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}
    with Slurm(folder / "slurm", ["n1", "n2", "n3", "n4"], settings) as running:
        yield running


@pytest.fixture
def sweep(fleet, slurm):
    """A node runs the shell commands in the file of its name first, if there is one."""

    def start(**more):
        script = f'[ ! -e {fleet.folder}/$SLURMD_NODENAME ] || . {fleet.folder}/$SLURMD_NODENAME; exec "$@"'
        probe = [str(TIMED_PROBE), "sweep", "--json", "--library=mpi", "--min-size=2M", "--max-size=8M"]
        job = {"run": ["sh", "-c", script, "sh", *probe], "options": ["--mpi=pmi2"], "ranks_per_node": 1, "at_once": 1}
        fleet.configure(
            {
                "scheduler": {"kind": "slurm", "conf": str(slurm.conf)},
                "agents": {"heartbeat": "500ms"},
                "fabric": {
                    "every": "2s",
                    "sources": [{"file": str(PROJECT / "tests/samples/topology.conf")}],
                    "sweep": {**job, "every": "never", "tolerance": "60%", **more},
                },
                "policy": QUICK,
            }
        )
        fleet.start()
        until(lambda: fleet.get("fabric")["nodes"] == 4, "the scheduler's nodes")

    return start


def ended(fleet, test=1):
    return until(
        lambda: (found := fleet.get(f"fabric/tests/{test}"))["ended"] and found, "the test", timeout=240, every=0.5
    )


@pytest.mark.alone
def test_a_healthy_fabric_passes_and_its_sweeps_are_stored(fleet, sweep):
    sweep()
    done = fleet.run("fabric", "test")
    assert (done.returncode, done.stdout.splitlines()[0][:29]) == (0, "Test 1 of the fabric: passed,")
    fleet.controller.kill()
    fleet.start()
    first = fleet.json("fabric", "sweeps", "--test", "1")[0]
    assert (first["verdict"], first["result"]["ranks"], len(first["result"]["payloads"])) == ("pass", 2, 9)
    assert "all-to-all" in fleet.run("fabric", "sweep", "1").stdout
    until(lambda: "4 of 4 nodes, and 2 of 2 uplinks" in fleet.run("fabric").stdout, "the coverage")


@pytest.mark.alone
def test_a_rank_that_is_really_slowed_names_its_node_which_returns_through_a_sweep(fleet, slurm, sweep):
    (fleet.folder / "n3").write_text(f'exec {sys.executable} -c {shlex.quote(SLOWLY)} "$@"\n')
    sweep()
    node = fleet.add_node("n3")
    node.configure_checks({"wait": ["sh", "-c", f"while [ -e {fleet.folder}/n3 ]; do sleep 0.1; done"]})
    node.start()
    fleet.json("fabric", "test", "--no-wait")
    test = ended(fleet)
    assert [each["node"] for each in test["findings"]] == ["n3"], fleet.run("fabric", "sweeps").stdout
    until(lambda: slurm.reason("n3").startswith("gpumend: collective-slow"), "the drain")

    (fleet.folder / "n3").unlink()
    node.wait_until_said("Reserved for gpumend's own sweeps")
    assert "Nodes=n3" in slurm.run("scontrol", "show", "reservation")
    until(lambda: node.said("Returned to service"), "the sweep to pass", timeout=240)
    until(lambda: slurm.node_state("n3") == "idle", "the reservation to end")


def test_a_sweep_that_hangs_or_cannot_start_blames_nobody(fleet, slurm, sweep):
    (fleet.folder / "n2").write_text("exec sleep 100\n")
    (fleet.folder / "n4").write_text("exit 127\n")
    sweep(timeout="3s")
    fleet.json("fabric", "test", "--no-wait")
    test = ended(fleet)
    assert (test["state"], test["findings"]) == ("inconclusive", [])
    assert {"n2", "n4"} <= set(test["untested"])
    until(lambda: slurm.run("sinfo", "-h", "-t", "idle", "-o", "%D") == "4", "its jobs to be gone")


def test_a_leftover_reservation_of_its_own_is_found_and_anothers_is_not(fleet, slurm, sweep):
    for name in ("n1", "n2", "n3", "n4"):
        (fleet.folder / name).write_text("exit 127\n")
    for name, node in (("gpumend-n3", "n3"), ("training", "n4")):
        terms = ("starttime=now", "duration=infinite", "flags=flex", f"users={os.geteuid()}")
        slurm.run("scontrol", "create", "reservation", f"reservationname={name}", f"nodes={node}", *terms)
    sweep()
    other, own = fleet.add_node("n4").start(), fleet.add_node("n3").start()
    pages = until(lambda: [each["text"] for each in fleet.get("history") if "takes no jobs" in each["text"]], "a page")
    assert [text.split()[0] for text in pages] == [own.name], other.history()
    assert slurm.run("scontrol", "show", "reservation").count("ReservationName=") == 2


def test_real_work_preempts_a_sweep(fleet, slurm, sweep):
    slurm.run("scontrol", "create", "partitionname=urgent", "nodes=ALL", "prioritytier=9")
    for name in ("n1", "n2", "n3", "n4"):
        (fleet.folder / name).write_text("exec sleep 100\n")
    sweep(partition="gpu")
    fleet.json("fabric", "test", "--no-wait")
    until(lambda: "RUNNING" in slurm.run("squeue", "-h", "-o", "%T"), "the sweep")
    slurm.submit("n[1-4]", "--partition=urgent", "--nodes=4", "--exclusive")
    test = ended(fleet)
    assert (test["state"], test["findings"]) == ("inconclusive", [])
    assert {each["result"]["outcome"] for each in fleet.json("fabric", "sweeps")} == {"no-result"}


def test_a_failure_that_logs_do_not_explain_has_its_nodes_swept(fleet, sweep):
    sweep()
    fleet.add_node("n1").start()
    log = (PROJECT / "tests/cases/job-oom-then-watchdog-timeouts.log").read_text().splitlines()
    (fleet.folder / "job.out").write_text("\n".join(line for line in log if "Watchdog caught" in line))
    fleet.json("submit", "--job", "7", "--node", "n[1-2]", str(fleet.folder / "job.out"))
    assert until(lambda: fleet.json("fabric", "tests"), "a test")[0]["reason"].startswith("job 7 failed")


def test_four_ranks_of_one_job_and_diagnose_reads_their_report(slurm):
    probe = [BIN / "gpumend-probe", "sweep", "--json", "--library=mpi", "--min-size=1K", "--max-size=1K"]
    report = slurm.run("srun", "-N4", "--mpi=pmi2", *map(str, probe))
    assert json.loads(report)["hosts"] == ["n1", "n2", "n3", "n4"]
    assert diagnose(data=report.encode())["verdict"] == "healthy"
    assert diagnose(data=report.replace('"measured"', '"wrong-results"').encode())["verdict"] == "faulty"
    alone = subprocess.run(probe, capture_output=True, text=True)
    assert (alone.returncode, json.loads(alone.stdout)["outcome"]) == (3, "no-result")

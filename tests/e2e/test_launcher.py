"""The probe's launcher, with MPICH's real library, on loopback."""

import json
import os
import socket
import subprocess

import pytest

from sandbox.daemon import free_port, until
from sandbox.fleet import BIN

PROBE = str(BIN / "gpumend-probe")
SECRET = "the-secret-of-this-sweep"
SWEEP = [PROBE, "sweep", "--json", "--library=mpi", "--min-size=1K", "--max-size=1K", "--timeout=100"]


@pytest.fixture
def launch():
    """Starts one of two nodes."""
    port = free_port()
    started = []

    def node(index, command=SWEEP, ranks=1, timeout=60, **changes):
        env = {"NODES": 2, "INDEX": index, "RANKS_PER_NODE": ranks, "SECRET": SECRET, **changes}
        env |= {"LEADER": "127.0.0.1" if index else "", "ADDRESS": "127.0.0.1"}
        started.append(
            subprocess.Popen(
                [PROBE, "launch", f"--port={port}", f"--timeout={timeout}", "--", *command],
                env=os.environ | {f"GPUMEND_{name}": str(value) for name, value in env.items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    node.port = port
    yield node
    for each in started:
        each.kill()
        each.communicate()


def connection(port):
    try:
        return socket.create_connection(("127.0.0.1", port), timeout=30)
    except ConnectionRefusedError:
        return None


def report_of(leader):
    output, errors = leader.communicate(timeout=120)
    assert leader.returncode == 0, errors
    return json.loads(output[output.index('{"gpumend_sweep"') :])


def test_two_nodes_of_two_ranks_sweep_whichever_starts_first(launch):
    other = launch(1, ranks=2)
    report = report_of(launch(0, ranks=2))
    assert (report["outcome"], report["ranks"], other.wait(60)) == ("measured", 4, 0)


def test_callers_without_the_secret_get_nothing_and_do_not_spoil_the_sweep(launch):
    leader = launch(0)
    with until(lambda: connection(launch.port), "the port"):  # this one says nothing at all
        for said in ("cmd=init pmi_version=1 pmi_subversion=1\n", f"{SECRET}x 1\n", f"{SECRET} 0\n", " 1\n"):
            with connection(launch.port) as caller:
                caller.sendall(said.encode())
                assert caller.recv(100) == b""
        launch(1)
        assert report_of(leader)["outcome"] == "measured"


def test_a_node_of_another_sweep_cannot_join(launch):
    leader = launch(0, timeout=3)
    launch(1, command=["true"], SECRET="the-secret-of-another-sweep")
    output, errors = leader.communicate(timeout=60)
    assert (leader.returncode, output) == (3, "")
    assert "did not join" in errors


def test_the_port_closes_once_all_have_joined_and_a_dead_rank_ends_the_job(launch, folder):
    hold = ["sh", "-c", f"touch {folder}/up$PMI_RANK; until [ -e {folder}/end$PMI_RANK ]; do sleep 0.1; done"]
    leader = launch(0, command=["timeout", "--foreground", "60", *hold])
    launch(1, command=["timeout", "--foreground", "60", *hold])
    until((folder / "up0").exists, "the first rank")
    assert connection(launch.port) is None
    (folder / "end1").touch()
    assert leader.wait(60) == 3
    (folder / "end0").touch()
    assert "rank 1 ended before it had finished" in leader.communicate(timeout=60)[1]


@pytest.mark.parametrize(("name", "value"), [("SECRET", ""), ("SECRET", "short"), ("INDEX", 2), ("NODES", "two")])
def test_it_does_not_start_on_a_bad_setting(launch, name, value):
    leader = launch(0, **{name: value})
    assert f"GPUMEND_{name} must be" in leader.communicate(timeout=30)[1]
    assert leader.returncode == 3

"""A real scheduler takes every node away at once: Slurm powers them down, and Kubernetes deletes them.

usage: scripts/bench scale_down [SLURM_NODES [KUBERNETES_NODES]]
"""

import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox import load
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.fleet import Fleet
from sandbox.kubernetes import Kubernetes
from sandbox.slurm import Slurm
from sandbox.verdict import check

CONNECTIONS = 100
SLURM_LIST_EVERY = 60  # seconds
GRACE = 10  # seconds after the next list, or after the deletion's end


def nodes_in(fleet: Fleet) -> int:
    return int(fleet.get("fleet")["nodes"])


def enrol(fleet: Fleet, scheduler: object, nodes: int) -> None:
    fleet.use_tls(Certificate(fleet.folder / "own"))
    fleet.configure({"scheduler": scheduler, "request_rate": 1_000_000})
    fleet.start()
    until(lambda: nodes_in(fleet) >= nodes, "the nodes to be listed")
    with load.Load(fleet, nodes, CONNECTIONS) as agents:
        agents.enrol()
        agents.start(load.BEAT, nodes).result()


def pages_in(fleet: Fleet) -> int:
    return sum(entry["kind"] == "page" for entry in fleet.json("history"))


def judge(scheduler: str, took: float, most: float, pages: int) -> bool:
    return check(scheduler, f"{took:.1f} s and {pages} pages", f"{most:.0f} s and none", took <= most and pages == 0)


def node_reads(slurm: Slurm) -> int:
    return sum(map(int, re.findall(r"REQUEST_NODE_INFO\S* +\( *\d+\) count:(\d+)", slurm.run("sdiag"))))


def power_down_in_slurm(folder: Path, nodes: int) -> bool:
    """The nodes have no slurmd. Slurm takes them to be powering up, until they are powered down."""
    names = f"gpu[000000-{nodes - 1:06}]"
    settings: dict[str, object] = {
        "NodeName": f"{names} CPUs=8 Gres=gpu:8 State=CLOUD",
        "SuspendProgram": "/bin/true",
        "ResumeProgram": "/bin/true",
        "SuspendTime": 3600,
        "ResumeTimeout": 3600,
        "SuspendRate": 0,
        "ResumeRate": 0,
    }
    slurm = Slurm(folder / "slurm", [], settings)
    slurm.controller.start()
    try:
        until(lambda: "UP" in slurm.run("scontrol", "ping", check=False), "Slurm to start")
        slurm.run("scontrol", "update", f"nodename={names}", "state=power_up")
        until(lambda: slurm.run("sinfo", "-h", "-t", "powering_up", "-o", "%D") == str(nodes), "the power", every=1)
        with Fleet(folder) as fleet:
            enrol(fleet, {"kind": "slurm", "conf": str(slurm.conf)}, nodes)
            before = fleet.controller.cpu_seconds()
            time.sleep(SLURM_LIST_EVERY)
            idle = fleet.controller.cpu_seconds() - before

            slurm.run("scontrol", "update", f"nodename={names}", "state=power_down_force")
            until(lambda: not slurm.run("sinfo", "-h", "-t", "powering_up", "-o", "%N"), "the power to go", every=1)
            began = time.monotonic()
            slurm.run("sinfo", "--all", "--Node", "--Format=NodeList,PartitionName,StateComplete")
            bare = time.monotonic() - began
            before, reads = fleet.controller.cpu_seconds(), node_reads(slurm)
            until(lambda: nodes_in(fleet) == 0, "the nodes to leave", 600, every=1)
            took = time.monotonic() - began
            cpu, reads = fleet.controller.cpu_seconds() - before, node_reads(slurm) - reads
            pages = pages_in(fleet)
    finally:
        slurm.controller.kill()
    print(
        f"Slurm, {nodes:,} nodes: {idle:.2f} s of CPU in a quiet minute. All were seen powered down after {took:.0f} s,"
        f" for {cpu:.2f} s of CPU and {reads} reads of Slurm's nodes. A bare sinfo of them takes {bare:.2f} s"
    )
    return judge("Slurm", took, SLURM_LIST_EVERY + GRACE, pages)


def delete_in_kubernetes(folder: Path, nodes: int) -> bool:
    names = [load.name_of(number) for number in range(nodes)]
    with Kubernetes(folder / "cluster") as cluster, Fleet(folder) as fleet, ThreadPoolExecutor(4) as pool:

        def delete_all() -> None:
            cluster.must("DELETE", "/api/v1/nodes")

        list(pool.map(cluster.add_node, names))
        began = time.monotonic()
        delete_all()
        bare = time.monotonic() - began

        list(pool.map(cluster.add_node, names))
        enrol(fleet, cluster.scheduler(), nodes)
        unmarked = "/api/v1/nodes?labelSelector=!gpumend.io/state"
        until(lambda: not cluster.must("GET", unmarked)["items"], "the Nodes to show their state", 300, every=2)
        began, before = time.monotonic(), fleet.controller.cpu_seconds()
        delete_all()
        until(lambda: nodes_in(fleet) == 0, "the nodes to leave", 600, every=0.2)
        took, cpu = time.monotonic() - began, fleet.controller.cpu_seconds() - before
        pages = pages_in(fleet)
    print(
        f"Kubernetes, {nodes:,} Nodes: all were seen deleted after {took:.1f} s, for {cpu:.2f} s of CPU."
        f" With no gpumend, the deletion takes {bare:.1f} s"
    )
    return judge("Kubernetes", took, bare + GRACE, pages)


def main() -> int:
    given = [int(each) for each in sys.argv[1:]]
    in_slurm, in_kubernetes = given + [10_000, 1000][len(given) :]
    load.build()
    met = True
    for measure, nodes in ((power_down_in_slurm, in_slurm), (delete_in_kubernetes, in_kubernetes)):
        with tempfile.TemporaryDirectory(prefix="gpumend-", dir="/var/tmp") as folder:
            met = measure(Path(folder), nodes) and met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

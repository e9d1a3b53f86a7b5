"""Times a fault from its kernel line being written to Slurm draining the node, beside the bare sequence.

The bare sequence is the least that any careful tool must do: one `scontrol show node`, two fsyncs and one
`scontrol update`. Both clocks stop when slurmctld logs the drain. The two kinds of sample alternate.

usage: scripts/bench cordon_latency [--samples N]
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import Queue

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import Fleet, Node
from sandbox.slurm import Slurm

NAMES = ["n1", "n2", "n3", "n4"]
TARGET = 2.0
# Agents space out reports that come faster than two a second, taking them for a storm.
PAUSE = 0.08


def watch_drains(pipe: Path, drains: "Queue[float]") -> None:
    with pipe.open("rb", buffering=0) as log:
        while chunk := log.read(65536):
            if b"state set to DRAIN" in chunk:
                drains.put(time.perf_counter())


class Bench:
    def __init__(self, slurm: Slurm, fleet: Fleet, drains: "Queue[float]") -> None:
        self.slurm = slurm
        self.fleet = fleet
        self.drains = drains
        self.journal = os.open(fleet.folder / "journal", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.scontrol = shutil.which("scontrol") or "scontrol"

    def spawn(self, *arguments: str) -> None:
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        os.waitpid(os.posix_spawn(self.scontrol, ["scontrol", *arguments], self.slurm.env, file_actions=quiet), 0)

    def timed(self, cause: Callable[[], None]) -> float:
        time.sleep(PAUSE)
        start = time.perf_counter()
        cause()
        return 1000 * (self.drains.get(timeout=30) - start)

    def bare(self, node: Node) -> float:
        def sequence() -> None:
            self.spawn("show", "node", node.name)
            for _ in range(2):
                os.write(self.journal, b"x" * 512)
                os.fsync(self.journal)
            self.spawn("update", f"nodename={node.name}", "state=drain", "reason=bare")

        elapsed = self.timed(sequence)
        self.spawn("update", f"nodename={node.name}", "state=resume")
        return elapsed

    def gpumend(self, node: Node) -> float:
        elapsed = self.timed(lambda: node.log(faults.OFF_THE_BUS))
        node.wait_for("cordoned")
        self.fleet.request("POST", f"/api/v1/nodes/{node.name}/release", {"force": True})
        node.wait_for("in-service")
        return elapsed


def measure(folder: Path, samples: int) -> tuple[list[float], list[float]]:
    slurm = Slurm(folder / "slurm", NAMES)
    drains: Queue[float] = Queue()
    os.mkfifo(slurm.controller.log)
    threading.Thread(target=watch_drains, args=(slurm.controller.log, drains), daemon=True).start()
    bare, real = [], []
    with slurm, Fleet(folder) as fleet:
        fleet.configure(
            {
                "scheduler": {"kind": "slurm", "conf": str(slurm.conf)},
                "actions": {"reboot": {"via": "slurm"}},
                # Every node fails in turn here, which must not be taken for an outage.
                "policy": {"breaker": {"min_nodes": len(NAMES) + 1}},
            }
        )
        fleet.start()
        nodes = [fleet.add_node(name).start() for name in NAMES]
        bench = Bench(slurm, fleet, drains)
        for index in range(samples):
            node = nodes[index % len(nodes)]
            bare.append(bench.bare(node))
            real.append(bench.gpumend(node))
        until(drains.empty, "no stray drains", timeout=1)
    return bare, real


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench cordon_latency")
    # A node's reports may change its incident 100 times at once, and there are four nodes.
    parser.add_argument("--samples", type=int, default=300, help="under 400")
    # Under build/, because fsync costs nothing where /tmp is in memory.
    with tempfile.TemporaryDirectory(dir="build") as folder:
        results = measure(Path(folder).resolve(), parser.parse_args().samples)

    print(f"{len(results[0])} samples each, in ms   p50     p90     p99     max")
    p99 = []
    for name, times in zip(("bare sequence", "gpumend"), results, strict=True):
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        p99.append(cuts[98])
        print(f"{name:<22}" + "".join(f"{each:8.1f}" for each in (cuts[49], cuts[89], cuts[98], max(times))))
    ratio = p99[1] / p99[0]
    print(f"p99 ratio {ratio:.2f}; the target is at most {TARGET}: {'met' if ratio <= TARGET else 'MISSED'}")
    return 0 if ratio <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())

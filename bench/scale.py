"""A fleet of simulated 8-GPU nodes against a real controller on one core, over TLS, on either store.

The controller has the first core. The load generator and PostgreSQL share the second.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox import load
from sandbox.certificates import Certificate
from sandbox.fleet import Fleet
from sandbox.load import BEAT, Load
from sandbox.postgres import Postgres
from sandbox.verdict import check

HEARTBEAT = 15
FULL_REPORT_EVERY = 600 // HEARTBEAT
MOST_CONNECTIONS = 10_000
BURST = 1000
EVENTS = 20_000
HISTORY = 1_000_000


@dataclass
class Figures:
    cores: float = 0
    bare_cores: float = 0
    p99: float = 0
    peak_mib: float = 0
    connection_kib: float = 0
    event_us: float = 0
    later_event_us: float = 0
    burst: float = 0
    restart: float = 0


class Bench:
    def __init__(self, fleet: Fleet, nodes: int, store: Any) -> None:
        self.fleet = fleet
        self.nodes = nodes
        self.events = 0
        rows = (f"{load.name_of(n)},H{n // 5000},R{n // 8},{n % 8},leaf{n // 32},h100" for n in range(nodes))
        (fleet.folder / "fleet.csv").write_text("\n".join(["node,hall,rack,slot,switch,model", *rows]))
        fleet.use_tls(Certificate(fleet.folder / "own"))
        fleet.configure(
            {"store": store, "inventory": "fleet.csv", "request_rate": 1_000_000, "policy": {"mode": "approve"}}
        )
        fleet.controller.command = ["taskset", "-c", "0", *fleet.controller.command]
        fleet.start()

    def proc(self, name: str) -> str:
        assert self.fleet.controller.process is not None
        return Path(f"/proc/{self.fleet.controller.process.pid}/{name}").read_text()

    def mib(self, key: str) -> float:
        return int(re.findall(rf"{key}:\s+(\d+)", self.proc("status"))[0]) / 1024

    def cpu_seconds(self, work: Callable[[], object]) -> float:
        before = self.fleet.controller.cpu_seconds()
        work()
        return self.fleet.controller.cpu_seconds() - before

    def reboots(self, agents: Load, count: int) -> float:
        """Microseconds for each. A new boot rewrites the node's record, and adds an entry to the history."""
        self.events += 1
        body = dict(BEAT, boot=f"{self.events}-{{round}}")
        return 1e6 * self.cpu_seconds(agents.start(body, count).result) / count

    def steady(self, figures: Figures, agents: Load, full: Any) -> None:
        bare = agents.start(None, self.nodes // 3, seconds=HEARTBEAT / 3, path="/healthz")
        figures.bare_cores = self.cpu_seconds(bare.result) / (HEARTBEAT / 3)
        agents.start(BEAT, 2 * self.nodes, seconds=2 * HEARTBEAT, other=(FULL_REPORT_EVERY, full))
        figures.cores = self.cpu_seconds(lambda: setattr(figures, "p99", agents.result()["p99"])) / (2 * HEARTBEAT)

    def burst(self, figures: Figures, agents: Load) -> None:
        """Amid the heartbeats. The controller is killed at the last answer, and must still know of every fault."""
        with Load(self.fleet, self.nodes, BURST) as faulty:
            fault = load.fault_report()
            agents.start(BEAT, self.nodes, seconds=HEARTBEAT)
            figures.burst = faulty.start(fault, BURST, step=self.nodes // BURST).result()["most"]
            figures.peak_mib = self.mib("VmHWM")
            agents.process.kill()
            self.fleet.controller.kill()

    def restart(self, figures: Figures, lease: float) -> None:
        time.sleep(lease)
        began = time.monotonic()
        self.fleet.start()
        figures.restart = time.monotonic() - began
        figures.peak_mib = max(figures.peak_mib, self.mib("VmHWM"))
        if (known := len(self.fleet.get("fleet")["incidents"])) != BURST:
            raise RuntimeError(f"{known} of {BURST} faults were durable")


def measure(nodes: int, kind: str, full: Any, grow: bool) -> Figures:
    figures = Figures()
    with contextlib.ExitStack() as stack:
        # Not under /tmp, where fsync may cost nothing.
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))) for _ in range(2)]
        store = {"kind": kind}
        if kind == "postgres":
            store["url"] = stack.enter_context(Postgres(folders[0], "max_wal_size=1GB")).url()
        bench = Bench(stack.enter_context(Fleet(folders[1])), nodes, store)
        with Load(bench.fleet, nodes, 200) as few:
            few.enrol(boot="first")  # no boot comes twice
            few.start({**full, "boot": "first"}, nodes).result()
            figures.event_us = bench.reboots(few, EVENTS)
            if grow:
                bench.reboots(few, HISTORY)
                figures.later_event_us = bench.reboots(few, EVENTS)
            few.start(BEAT, nodes).result()
        before, connections = bench.mib("VmRSS"), min(nodes, MOST_CONNECTIONS)
        with Load(bench.fleet, nodes, connections) as agents:
            figures.connection_kib = 1024 * (bench.mib("VmRSS") - before) / connections
            bench.steady(figures, agents, full)
            bench.burst(figures, agents)
        bench.restart(figures, lease=5 if kind == "postgres" else 0)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench scale", description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 10_000, 100_000], help="each at least 1000")
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--no-history", action="store_true", help="do not grow the largest fleet's by a million rows")
    options = parser.parse_args()
    load.build()
    full = load.full_report()
    os.sched_setaffinity(0, {1})
    met = []
    for kind in options.stores:
        runs = []
        for nodes in sorted(options.nodes):
            runs.append(measure(nodes, kind, full, nodes == max(options.nodes) and not options.no_history))
            print(
                f"{kind}, {nodes:,} nodes:",
                ", ".join(f"{key} {value:.3g}" for key, value in vars(runs[-1]).items()),
                flush=True,
            )
        last = runs[-1]
        costs = [each.event_us for each in runs] + ([] if options.no_history else [last.later_event_us])
        met += [
            check("Cores", f"{last.cores:.2f}; {last.bare_cores:.2f} for bare requests", "1", last.cores <= 1),
            check("Peak memory", f"{last.peak_mib:.0f} MiB", "1,024 MiB", last.peak_mib <= 1024),
            check("A burst of 1,000 faults", f"{last.burst:.2f} s", "1 s", last.burst <= 1),
            check("A restart", f"{last.restart:.1f} s", "5 s", last.restart <= 5),
            check(
                "An event's cost",
                ", ".join(f"{each:.0f}" for each in costs) + " us",
                "flat: 1.5 times",
                max(costs) <= 1.5 * costs[0],
            ),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Measures what the agent costs a node: memory and CPU when idle, memory in a storm, and the time of its hook.

The node has eight GPUs behind the stand-in for NVML, eight ports, 200 PCIe devices and 32 DIMMs, and every check runs
at its usual pace. The hook's baseline is starting /bin/true in the same way.

usage: scripts/bench agent [--idle SECONDS]
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sandbox import faults, hardware
from sandbox.daemon import until
from sandbox.fleet import BIN, PROJECT, Fleet, Node

MEBIBYTES, CORE_PERCENT, HOOK_MS = 16, 0.1, 10
STORM_LINES = 1_000_000


def resident(pid: int) -> float:
    """In MiB."""
    found = re.search(r"^Rss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
    return int(found[1]) / 1024 if found else 0


def cpu_seconds(pid: int) -> float:
    """Of all its threads, exactly, and of the children that it has reaped, in clock ticks."""
    children = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    return time.clock_gettime((~pid << 3) | 2) + sum(map(int, children)) / os.sysconf("SC_CLK_TCK")


def nvml_child(root: Path) -> float:
    """Its size in the middle of its work, where the stand-in holds it still."""
    hardware.set_gpu_fault(root, "hang")
    with subprocess.Popen(
        [BIN / "gpumend-agent", "nvml", root / "usr/lib/libnvidia-ml.so.1"], stdout=subprocess.PIPE
    ) as child:
        time.sleep(0.5)
        size = resident(child.pid)
        child.kill()
    hardware.set_gpu_fault(root, "")
    return size


def milliseconds(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    started = time.perf_counter()
    os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    return 1000 * (time.perf_counter() - started)


def storm(node: Node, pid: int, mark: int) -> float:
    """The most that the agent holds while it reads the lines."""
    most = 0.0

    def read() -> bool:
        nonlocal most
        most = max(most, resident(pid))
        return node.said(f"mark{mark}")

    last = f"NVRM: Xid (PCI:0000:0{mark}:00): 31, pid=1, name=mark{mark}, Ch 00000001\n"
    node.log(faults.OUT_OF_BOUNDS * STORM_LINES + last)
    until(read, "the storm to be read")
    return max(most, resident(pid))


def measure(node: Node, idle: float) -> bool:
    child = nvml_child(node.root)
    node.start()
    until(lambda: [each["outcome"] for each in node.health()["checks"]].count("pass") >= 5, "the checks")
    assert node.agent.process is not None
    pid = node.agent.process.pid

    time.sleep(5)
    before, most = cpu_seconds(pid), 0.0
    for _ in range(int(idle)):
        time.sleep(1)
        most = max(most, resident(pid))
    share = 100 * (cpu_seconds(pid) - before) / int(idle)
    print(f"Idle for {idle:.0f} s: {most:.1f} MiB, and {child:.1f} in the NVML child while it runs")
    print(f"  together {most + child:.1f} MiB (target {MEBIBYTES}), and {share:.3f}% of a core (target {CORE_PERCENT})")

    hook = [str(BIN / "gpumend-agent"), "hook", "--root", str(node.root), "prolog"]
    pairs = [(milliseconds(hook), milliseconds(["/bin/true"])) for _ in range(1000)]
    hooks, bare = (statistics.quantiles(each, n=100) for each in zip(*pairs, strict=True))
    print(f"Hook: {hooks[49]:.1f} ms at p50 and {hooks[98]:.1f} at p99 (target {HOOK_MS})")
    print(f"  /bin/true: {bare[49]:.1f} and {bare[98]:.1f}")

    peaks = [storm(node, pid, mark) for mark in (1, 2, 3)]
    print(f"Three storms of {STORM_LINES:,} Xids: at most " + ", ".join(f"{each:.1f}" for each in peaks) + " MiB")
    flat = max(peaks) - most < 1
    return most + child <= MEBIBYTES and share <= CORE_PERCENT and hooks[98] <= HOOK_MS and flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idle", type=float, default=240, help="a multiple of 120, the slowest check's pace")
    options = parser.parse_args()
    subprocess.run([PROJECT / "scripts/build", "--tests"], check=True, stdout=subprocess.DEVNULL)  # the stand-in
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name, Fleet(Path(name)) as fleet:
        fleet.configure({})
        node = fleet.start().add_node("n1")
        for add in (hardware.add_gpus, hardware.add_ports):
            add(node.root)
        hardware.add_host(node.root)
        met = measure(node, options.idle)
    print("Every target is met." if met else "A target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

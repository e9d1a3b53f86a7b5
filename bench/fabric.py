"""Measures how well and how fast simulated faults are located, beside plain bisection.

A topology is what ibnetdiscover prints, a topology.conf, or a CSV file with a row for each host: its name, and then
its switches from the top down. The reference captures are used if they are beside the checkout.

usage: scripts/bench fabric [--seeds N] [TOPOLOGY]...
"""

import argparse
import csv
import itertools
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from sandbox.fleet import PROJECT

CORPUS = PROJECT.parent / "shared/corpus"
CAPTURES = [CORPUS / "infiniband/ibnetdiscover-ndr-fabric.txt", CORPUS / "topology/alibaba-lingjun-hosts.csv"]


def as_topology_conf(table: Path, folder: Path) -> Path:
    """A switch's name is taken to be unique only under its parent."""
    children: dict[tuple[str, str], set[str]] = defaultdict(set)
    for host, *switches in list(csv.reader(table.read_text().splitlines()))[1:]:
        names = ["-".join(switches[: depth + 1]) for depth in range(len(switches))]
        for parent, child in itertools.pairwise(names):
            children[parent, "Switches"].add(child)
        children[names[-1], "Nodes"].add(host)
    made = folder / table.name
    made.write_text(
        "".join(f"SwitchName={name} {key}={','.join(sorted(below))}\n" for (name, key), below in children.items())
    )
    return made


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("topologies", type=Path, nargs="*", default=[each for each in CAPTURES if each.exists()])
    options = parser.parse_args()
    subprocess.run(
        ["cmake", "--build", PROJECT / "build", "--target", "bench-fabric"], check=True, stdout=subprocess.DEVNULL
    )
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name:
        files = [as_topology_conf(each, Path(name)) if each.suffix == ".csv" else each for each in options.topologies]
        return subprocess.run([PROJECT / "build/bench-fabric", str(options.seeds), *files], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())

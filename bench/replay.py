"""How long `gpumend replay` takes for one policy and one seed, with the program's start, on one core."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from sandbox.fleet import BIN
from sandbox.verdict import check

POLICIES = ("oracle", "recommended", "manual", "always-ticket", "wipe-first", "fixed-ladder", "reboot-twice")
# At Llama 3's rates, this many nodes have about as many faults in a year as InfiniteHBD's 400 had.
LIKE_INFINITEHBD = "423"


def slowest(source: list[str], seeds: int) -> tuple[float, str]:
    """Each policy's median over the seeds. The oracle's is the baseline: the same faults, and the fewest repairs."""
    medians = {}
    for policy in POLICIES:
        times = []
        for seed in range(1, seeds + 1):
            command = [str(BIN / "gpumend"), "replay", "--json", "--seeds", "1", "--first", str(seed), *source]
            started = time.perf_counter()
            report = json.loads(subprocess.run([*command, "--only", policy], stdout=subprocess.PIPE, check=True).stdout)
            times.append(time.perf_counter() - started)
            if report["policies"][0]["faults_unrepaired"]:
                sys.exit(f"{policy} did not finish")
        medians[policy] = statistics.median(times)
        print(f"  {policy:16}{report['faults']:6} faults {medians[policy]:7.2f} s", flush=True)
    name = max(medians, key=lambda each: medians[each])
    return medians[name], f"{medians[name]:.2f} s for {name}; oracle {medians['oracle']:.2f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=Path, help="in place of a generated year")
    parser.add_argument("--world", type=Path, help="for that trace")
    options = parser.parse_args()
    source = [str(options.trace)] if options.trace else ["--generate", LIKE_INFINITEHBD]
    if options.world:
        source += ["--world", str(options.world)]
    small, small_figure = slowest(source, 5)
    large, large_figure = slowest(["--generate", "12500"], 1)
    results = [
        check("The trace" if options.trace else "A generated year", small_figure, "1 s", small < 1),
        check("A year of 12,500 nodes", large_figure, "60 s", large < 60),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

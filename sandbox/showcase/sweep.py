"""Prints what `gpumend-probe sweep --json` might on these nodes. The file slow/NODE names a rail at half speed.

usage: sweep.py NODE,NODE
"""

import json
import random
import sys
from pathlib import Path

# Made up, to clear the floors of the profile h100 as healthy hardware would.
PEAK_GBYTES = 445
RAIL_GBYTES = 48
LATENCY_US = 60


def report(nodes: list[str]) -> dict[str, object]:
    slow = {int(path.read_text()) for node in nodes if (path := Path("slow", node)).exists()}
    peak = PEAK_GBYTES * random.gauss(1, 0.012) * (0.55 if slow else 1)
    payloads = []
    for size in (2**power for power in (10, 14, 17, 20, 22, 24, 26, 27, 28, 29, 30, 31)):
        took = LATENCY_US + size / peak / 1e3
        payloads.append({"collective": "all-reduce", "bytes": size, "p50_us": took, "bus_gbytes": size / took / 1e3})
    rails = [
        {
            "ports": [{"host": node, "adapter": f"mlx5_{rail}"} for node in nodes],
            "bus_gbytes": RAIL_GBYTES * random.gauss(1, 0.012) * (0.5 if rail in slow else 1),
        }
        for rail in range(8)
    ]
    head = {"gpumend_sweep": 1, "outcome": "measured", "library": "simulated", "ranks": 8 * len(nodes)}
    return {**head, "payloads": payloads, "rails": rails}


if __name__ == "__main__":
    print(json.dumps(report(sys.argv[1].split(","))))

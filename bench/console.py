"""How soon the console's fleet view is usable in Chromium: from the address, with nothing cached, to the drawn map."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from sandbox.daemon import until
from sandbox.fleet import PROJECT, Fleet
from sandbox.showcase.site import Site
from sandbox.showcase.stories import NODES, OFF_THE_BUS
from sandbox.verdict import check

ONE_FAULTY_IN = 97


def measure(nodes: int, runs: int) -> float:
    with tempfile.TemporaryDirectory(prefix="gpumend-") as folder, Fleet(Path(folder)) as fleet:
        site = Site(fleet, nodes, racks_per_hall=200)
        # One Python process cannot play so many agents at their usual pace.
        site.start(heartbeat="10m", silence="1h", with_health=False)
        faulty = site.machines[::ONE_FAULTY_IN]
        for machine in faulty:
            machine.fall_ill(OFF_THE_BUS)
            machine.due = 0
        site.turn()
        until(lambda: len(fleet.get("approvals")) == len(faulty), "the approvals", every=0.5)
        address = f"{fleet.url}/#/fleet?token={fleet.token('operator')}"
        command = ["node", str(PROJECT / "web/tests/timing.js"), address, site.machines[-2].name, str(runs)]
        times = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout)
    loads = [float(each["load"]) for each in times]
    search = statistics.median(each["search"] for each in times)
    print(
        f"{nodes:,} nodes, {len(faulty)} faulty: usable after {statistics.median(loads):.0f} ms "
        f"(from {min(loads):.0f} to {max(loads):.0f}); a search takes {search:.0f} ms"
    )
    return statistics.median(loads)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=12_500)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    baseline = measure(NODES, options.runs)
    large = measure(options.nodes, options.runs)
    figure = f"{large:.0f} ms; {baseline:.0f} ms for {NODES} nodes"
    return 0 if check(f"Fleet view of {options.nodes:,} nodes", figure, "1,000 ms", large <= 1000) else 1


if __name__ == "__main__":
    sys.exit(main())

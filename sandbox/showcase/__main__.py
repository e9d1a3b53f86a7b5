"""Sets the scene for the console's tests, prints where it is as JSON, and runs until its input ends.

Each line of input is answered with "done": `stop` or `start` for the controller, or `log NODE KERNEL_LINE`.
"""

import json
import select
import sys
import tempfile
from pathlib import Path

from sandbox.daemon import until
from sandbox.fleet import Fleet
from sandbox.showcase.machine import Ailment
from sandbox.showcase.site import Site
from sandbox.showcase.stories import NODES, Stories


def obey(site: Site, verb: str, node: str = "", line: str = "") -> None:
    if verb == "stop":
        site.fleet.controller.stop()
    elif verb == "start":
        site.fleet.start()
    else:
        site.named[node].fall_ill(Ailment(line + "\n", "reboot"))


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="gpumend-") as folder, Fleet(Path(folder)) as fleet:
        site = Site(fleet, NODES)
        site.start()
        stories = Stories(site)
        stories.set_the_scene()
        stories.validate_some()

        def settled() -> bool:
            site.turn()
            return stories.is_settled()

        until(settled, "the scene to be set", timeout=120, every=0.1)
        tokens = {role: fleet.token(role) for role in ("viewer", "technician", "operator", "admin", "enrol")}
        print(json.dumps({"url": fleet.url, "tokens": tokens}), flush=True)
        while True:
            site.turn()
            if not select.select([sys.stdin], [], [], 0.1)[0]:
                continue
            if not (line := sys.stdin.readline().strip()):
                return
            obey(site, *line.split(" ", 2))
            print("done", flush=True)


if __name__ == "__main__":
    main()

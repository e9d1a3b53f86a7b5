"""How soon a standby leads, after each way that a leader can fail. A clean stop is the baseline."""

import argparse
import contextlib
import signal
import sys
import tempfile
import time
from pathlib import Path

from sandbox import load
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.fleet import Fleet
from sandbox.postgres import Postgres
from sandbox.verdict import check
from sandbox.wire import Wire

MISHAPS = {"stopped": signal.SIGTERM, "killed": signal.SIGKILL, "paused": signal.SIGSTOP, "cut off": None}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench failover", description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    load.build()
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))) for _ in range(2)]
        server = stack.enter_context(Postgres(folders[0], "max_wal_size=1GB"))
        pair = [stack.enter_context(Fleet(folders[1], suffix)) for suffix in ("", "-2")]
        wires = {each: stack.enter_context(Wire(server.port)) for each in pair}
        certificate = Certificate(folders[1] / "own")
        for each in pair:
            each.use_tls(certificate)
            store = {"kind": "postgres", "url": server.url(port=wires[each].port)}
            each.configure({"store": store, "request_rate": 1_000_000})
            each.start()
        with load.Load(pair[0], options.nodes, 200) as agents:
            agents.enrol()
            agents.start(load.full_report(), options.nodes).result()

        def take_over(how: signal.Signals | None) -> float:
            leader, standby = pair
            began = time.monotonic()
            if how is None:
                wires[leader].state = "silent"
            else:
                leader.controller.send(how)
            until(lambda: bool(standby.request("GET", "/readyz")[1].get("leader")), "the standby to lead")
            took = time.monotonic() - began
            leader.controller.kill()
            wires[leader].state = "whole"
            leader.start()
            pair.reverse()
            return took

        met = []
        for name, how in MISHAPS.items():
            times = [take_over(how) for _ in range(options.runs)]
            met.append(
                check(f"The leader is {name}", f"{min(times):.1f} to {max(times):.1f} s", "10 s", max(times) <= 10)
            )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

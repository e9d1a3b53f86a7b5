"""From 1,000 faults at once to the last cordon on a real API server, beside a bare read and patch of each Node."""

import http.client
import json
import ssl
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox import load
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.fleet import Fleet
from sandbox.kubernetes import Kubernetes

NODES = 1000
AT_ONCE = 16  # as the controller
NAMES = [load.name_of(number) for number in range(NODES)]
HEADERS = {"Authorization": "Bearer admin-token", "Content-Type": "application/merge-patch+json"}


def connect(cluster: Kubernetes) -> http.client.HTTPSConnection:
    context = ssl.create_default_context(cafile=cluster.authority)
    return http.client.HTTPSConnection("127.0.0.1", cluster.port, timeout=300, context=context)


def set_all(cluster: Kubernetes, unschedulable: bool) -> None:
    def work(first: int) -> None:
        connection = connect(cluster)
        for name in NAMES[first::AT_ONCE]:
            for method, body in (("GET", None), ("PATCH", json.dumps({"spec": {"unschedulable": unschedulable}}))):
                connection.request(method, f"/api/v1/nodes/{name}", body, HEADERS)
                connection.getresponse().read()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(work, range(AT_ONCE)))


def seconds_to_cordon(cluster: Kubernetes, cause: Callable[[], object]) -> float:
    watch = connect(cluster)
    watch.request("GET", "/api/v1/nodes?watch=1&fieldSelector=spec.unschedulable%3Dtrue", None, HEADERS)
    events = watch.getresponse()
    thread = threading.Thread(target=cause)
    began = time.monotonic()
    thread.start()
    cordoned = 0
    while cordoned < NODES:
        cordoned += events.readline().startswith(b'{"type":"ADDED"')
    took = time.monotonic() - began
    thread.join()
    watch.close()
    return took


def main() -> int:
    load.build()
    with (
        tempfile.TemporaryDirectory(prefix="gpumend-", dir="/var/tmp") as folder,
        Kubernetes(Path(folder) / "cluster") as cluster,
        Fleet(Path(folder)) as fleet,
    ):
        for name in NAMES:
            cluster.add_node(name)
        bare = seconds_to_cordon(cluster, lambda: set_all(cluster, True))
        set_all(cluster, False)
        fleet.use_tls(Certificate(fleet.folder / "own"))
        # By default, both the budget and a breaker would stop long before.
        policy = {"limits": {"out_of_service": "100%"}, "breaker": {"min_nodes": NODES + 1}}
        fleet.configure({"scheduler": cluster.scheduler(), "policy": policy})
        fleet.start()
        until(lambda: int(fleet.get("fleet")["nodes"]) == NODES, "the Nodes to be listed")
        with load.Load(fleet, NODES, NODES) as agents:
            agents.enrol()
            unmarked = "/api/v1/nodes?labelSelector=!gpumend.io/state"
            until(lambda: not cluster.must("GET", unmarked)["items"], "the Nodes to show their state", 100, every=2)
            fault = load.fault_report()
            real = seconds_to_cordon(cluster, lambda: agents.start(fault, NODES).result())
    print(f"{NODES:,} cordons: gpumend {real:.1f} s, bare requests {bare:.1f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())

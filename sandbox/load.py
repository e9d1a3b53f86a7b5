"""Many simulated agents on real TLS connections, through bench/load.cpp."""

import json
import re
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from sandbox import faults, hardware
from sandbox.daemon import until
from sandbox.fleet import PROJECT, Fleet
from sandbox.showcase.machine import signal_in
from sandbox.web import Reply, Web

REPORT = "/api/v1/agent/report"
CREDENTIAL = "the-credential-of-node-{n}"
BEAT = {"boot": "b", "caught_up": True}


def name_of(number: int) -> str:
    return f"gpu{number:06}"


def build() -> None:
    subprocess.run([PROJECT / "scripts/build", "--tests"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", PROJECT / "build", "-t", "bench-load"], check=True, stdout=subprocess.DEVNULL)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def full_report() -> Any:
    """What a real agent sends every ten minutes, from a stand-in node with 8 GPUs, 8 ports and 32 DIMMs."""
    answers = {"/api/v1/agent/enrol": {"boot": "b", "position": 0}, REPORT: {"heartbeat_ms": 200}}
    with (
        tempfile.TemporaryDirectory(prefix="gpumend-") as folder,
        Web(lambda request: Reply(body=answers[request.path])) as web,
        Fleet(Path(folder)) as fleet,
    ):
        (fleet.folder / "data").mkdir()
        (fleet.folder / "data/enrol.token").write_text("x" * 16)
        fleet.servers = f"http://127.0.0.1:{web.port}"
        node = fleet.add_node("n1")
        hardware.add_gpus(node.root)
        hardware.add_ports(node.root)
        hardware.add_host(node.root)
        node.agent.start()
        sent = until(lambda: [each for each in web.requests if b"H100" in each.body], "a full report")
    # Each node has parts of its own.
    return {**json.loads(re.sub(r'("serial":"[^"]{4})[^"]{6}', r"\1{n}", sent[0].body.decode())), **BEAT}


def fault_report() -> Any:
    signal = {**signal_in(faults.OFF_THE_BUS), "line": 1, "last_line": 1}
    return {**BEAT, "batch": {"through": {"boot": "b", "position": 1}, "signals": [signal]}}


class Load:
    def __init__(self, fleet: Fleet, nodes: int, connections: int) -> None:
        self.fleet = fleet
        self.nodes = nodes
        command = [str(PROJECT / "build/bench-load"), str(fleet.port), str(connections)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.result()

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def start(
        self,
        body: Any,
        count: int,
        *,
        seconds: float = 0,
        step: int = 1,
        other: tuple[int, Any] = (0, None),
        path: str = REPORT,
        token: str = CREDENTIAL,
    ) -> "Load":
        """`other` is how often another body goes in its place, and that body."""
        files = []
        for index, each in enumerate((body, other[1])):
            file = self.fleet.folder / f"load-{self.process.pid}-{index}.json"
            file.write_text(json.dumps(each, separators=(",", ":")))
            files.append("-" if each is None else file)
        print(
            path,
            token,
            count,
            step,
            self.nodes,
            seconds,
            files[0],
            other[0],
            files[1],
            file=self.process.stdin,
            flush=True,
        )
        return self

    def result(self) -> dict[str, float]:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError("the load generator failed")
        return dict(json.loads(line))

    def enrol(self, boot: str = "b") -> None:
        body = {"node": "gpu{n}", "credential": CREDENTIAL, "log_end": {"boot": boot, "position": 0}}
        self.start(body, self.nodes, path="/api/v1/agent/enrol", token=self.fleet.token("enrol")).result()

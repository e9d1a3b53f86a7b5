"""A simulated node with its agent. It speaks the agent's API, and its figures are made up."""

import functools
import json
import random
import subprocess
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sandbox.fleet import BIN

MODEL = "NVIDIA H100 80GB HBM3"
BUSES = ("19", "3b", "4c", "5d", "9b", "bb", "cb", "db")
CHECKS = ("kernel-log", "gpus", "ports", "pcie", "dimms", "nvme", "filesystems")
SPEEDS = {"gpu-compute": ("gflops", 650_000), "gpu-memory": ("memory_gbytes", 2900)}
ACTIONS = ("gpu-reset", "reboot", "power-cycle", "reprovision", "ticket")
BOOT_SECONDS = 3
TEST_SECONDS = 2

Post = Callable[[str, str, Any], Any]


@functools.cache
def signal_in(log: str) -> Any:
    """What a real agent would make of these kernel lines."""
    done = subprocess.run([BIN / "gpumend", "diagnose", "--json"], input=log, capture_output=True, text=True)
    diagnosis = json.loads(done.stdout)["diagnoses"][0]
    line = diagnosis["evidence"][0]
    return {"component": diagnosis["component"], **{key: line[key] for key in ("signature", "xid", "text", "count")}}


@dataclass
class Ailment:
    log: str
    cure: str


class NotBelievedError(Exception):
    """The controller waits for the old boot to fall silent before it believes the new one."""


class Machine:
    def __init__(self, name: str, number: int, post: Post) -> None:
        self.name = name
        self.number = number
        self.post = post
        self.credential = uuid.uuid4().hex
        self.ailment: Ailment | None = None
        self.botched = False  # its next test fails, whatever has been done to it
        self.silent = False
        self.slow_gpu: int | None = None
        self.boot = str(uuid.uuid4())
        self.position = 0
        self.due = 0.0
        self.news: dict[str, Any] = {}
        self.task: Any = None
        self.task_ends: float | None = None

    def gpu(self, index: int) -> dict[str, str]:
        serial = f"1650{self.number:08}{index}"
        return {"kind": "gpu", "pci": f"0000:{BUSES[index]}:00.0", "name": str(index), "serial": serial}

    def checks(self) -> list[dict[str, Any]]:
        parts = {
            "gpus": [{"component": self.gpu(index), "model": MODEL} for index in range(8)],
            "ports": [{"component": {"kind": "network", "name": f"mlx5_{i}"}, "model": "MT4129"} for i in range(8)],
        }
        return [{"name": name, "outcome": "pass", "kind": "passive", "parts": parts.get(name)} for name in CHECKS]

    def tests(self, suite: str) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = []
        for test, (name, usual) in SPEEDS.items():
            values = [usual * random.gauss(1, 0.006) * (0.7 if index == self.slow_gpu else 1) for index in range(8)]
            speeds = [
                {"component": self.gpu(i), "model": MODEL, "name": name, "value": v} for i, v in enumerate(values)
            ]
            results.append({"name": test, "outcome": "pass", "kind": "test", "suite": suite, "speeds": speeds})
        if self.botched:
            self.botched = False
            results.append({"name": "memory", "outcome": "fail", "kind": "test", "detail": "a pattern read back wrong"})
        return results

    def enrol(self, token: str, with_health: bool) -> None:
        self.post("enrol", token, {"node": self.name, "credential": self.credential, "log_end": self.mark()})
        if with_health:
            self.news["health"] = {"sequence": 1, "checks": self.checks(), "has_tests": True}

    def mark(self) -> dict[str, Any]:
        return {"boot": self.boot, "position": self.position}

    def fall_ill(self, ailment: Ailment) -> None:
        self.ailment = ailment
        self.position += 1
        signal: Any = {**signal_in(ailment.log), "line": self.position, "last_line": self.position}
        if signal["component"]["kind"] == "gpu":
            signal["component"] = self.gpu(BUSES.index(signal["component"]["pci"][5:7]))
        self.news["batch"] = {"through": self.mark(), "signals": [signal]}
        self.due = min(self.due, time.monotonic()) if self.position > 1 else self.due

    def suffer(self, action: str) -> None:
        if action != "gpu-reset":
            self.boot, self.position, self.due = str(uuid.uuid4()), 0, time.monotonic() + BOOT_SECONDS
            self.news.pop("batch", None)
        ailment, self.ailment = self.ailment, None
        if ailment and ACTIONS.index(action) < ACTIONS.index(ailment.cure):
            self.fall_ill(ailment)

    def report(self) -> None:
        """If one is due. What could not be sent is sent with the next."""
        now = time.monotonic()
        if self.silent or now < self.due:
            return
        if self.task_ends is not None and now >= self.task_ends:
            tests = self.tests(self.task["suite"]) if self.task["suite"] else []
            self.news["checks"] = {
                "task": self.task["id"],
                "results": tests + ([] if self.task["yields"] else self.checks()),
            }
            self.task_ends = None
        try:
            orders = self.post("report", self.credential, {"boot": self.boot, "caught_up": True, **self.news})
        except NotBelievedError:
            self.due = now + BOOT_SECONDS
            return
        self.news = {}
        if orders["task"] != self.task:
            self.task = orders["task"]
            self.task_ends = now + TEST_SECONDS if self.task else None
        self.due = min(now + orders["heartbeat_ms"] / 1000, self.task_ends or float("inf"))

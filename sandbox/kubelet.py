"""Stands in for every node's kubelet. A container's command really runs, as a plain process on this machine."""

import contextlib
import os
import signal
import subprocess
import threading
from pathlib import Path
from typing import Any

from sandbox.certificates import Certificate
from sandbox.fleet import BIN, SANITIZING
from sandbox.kubernetes import Kubernetes
from sandbox.web import Reply, Request, Web


class Kubelet:
    def __init__(self, cluster: Kubernetes, folder: Path) -> None:
        self.cluster = cluster
        self.folder = folder
        self.started: list[Any] = []  # every pod that it has run
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.stopping = threading.Event()
        self.web = Web(self._logs, Certificate(folder / "kubelet"))
        self.thread = threading.Thread(target=self._work)

    def __enter__(self) -> "Kubelet":
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self.thread.join()
        for name in list(self.processes):
            self._end(name)
        self.web.__exit__()

    def _logs(self, request: Request) -> Reply:
        """/containerLogs/NAMESPACE/POD/CONTAINER"""
        return Reply(200, (self.folder / f"{request.path.split('/')[3]}.out").read_bytes())

    def _work(self) -> None:
        while not self.stopping.wait(0.2):
            with contextlib.suppress(OSError, RuntimeError):  # the API server is restarted in one test
                for pod in self.cluster.pods().values():
                    if pod["spec"].get("nodeName") and self._alive(pod["spec"]["nodeName"]):
                        self._tend(pod)

    def _alive(self, node: str) -> bool:
        return not (self.folder / f"{node}.dead").exists()

    def _end(self, name: str) -> None:
        if process := self.processes.pop(name, None):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _tend(self, pod: Any) -> None:
        name = pod["metadata"]["name"]
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{name}"
        container = pod["spec"]["containers"][0]
        status: dict[str, Any] = {}
        if pod["metadata"].get("deletionTimestamp"):
            self._end(name)
            self.cluster.request("DELETE", f"{path}?gracePeriodSeconds=0")
        elif pod["status"]["phase"] == "Pending":
            if "command" in container and name not in self.processes:
                self._run(name, pod, container)
            status = {"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}
        elif name in self.processes and (code := self.processes[name].poll()) is not None:
            self._end(name)
            ended = {
                "exitCode": code % 256,
                "message": (self.folder / f"{name}.out").read_text()[-500:] if code else "",
            }
            state = {"name": container["name"], "state": {"terminated": ended}}
            status = {"phase": "Failed" if code else "Succeeded", "containerStatuses": [state]}
        if status:
            self.cluster.request("PATCH", f"{path}/status", {"status": status})

    def _run(self, name: str, pod: Any, container: Any) -> None:
        self.started.append(pod)
        env = {each["name"]: each.get("value", "") for each in container.get("env", [])}
        for each in container.get("env", []):
            if each.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath") == "status.podIP":
                env[each["name"]] = "127.0.0.1"
        with (self.folder / f"{name}.out").open("wb") as out:
            self.processes[name] = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *container["command"]],
                env={"PATH": f"{BIN}:/usr/bin", **SANITIZING, **env},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )

"""Halls of simulated nodes, a stand-in for Slurm, and the real controller over them."""

import contextlib
import http.client
import json
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from sandbox import standin
from sandbox.fleet import Fleet
from sandbox.showcase.machine import ACTIONS, Machine, NotBelievedError

HERE = Path(__file__).resolve().parent
NODES_PER_RACK = 8
RACKS_PER_LEAF = 2

# Waits of minutes are cut to seconds.
POLICY = {
    "mode": "earned",
    "settle": "2s",
    "cooldown": "0",
    "recurrence_window": "1m",
    "consent": {
        name: {"unattended": True}
        for name in ("gpu-gsp-timeout", "gpu-ecc-uncorrectable", "driver-version-mismatch", "disk-failed")
    },
    "wait_for_idle": {"deadline": "20s", "grace": "3s"},
    "validation": {"soak": "3s"},
    "idle_tests": {"every": "never"},
    "limits": {"out_of_service": "20%", "concurrent_repairs": 8},
    "breaker": {"min_nodes": 5, "share": "50%", "window": "1m"},
    "overrides": [{"match": {"partition": "inference"}, "wait_for_idle": {"deadline": "never"}}],
}


class Site:
    def __init__(self, fleet: Fleet, nodes: int, racks_per_hall: int = 12) -> None:
        self.fleet = fleet
        self.slurm = fleet.folder / "slurm"
        self.connection = http.client.HTTPConnection("127.0.0.1", fleet.port, timeout=30)
        digits = len(str(nodes))
        self.machines = [Machine(f"gpu{number:0{digits}}", number, self._post) for number in range(1, nodes + 1)]
        self.named = {machine.name: machine for machine in self.machines}
        self.jobs = 4710
        self._stand_in_for_slurm()
        self._describe(racks_per_hall)

    def _stand_in_for_slurm(self) -> None:
        for folder in ("drained", "jobs", "reserved", "acts", "slow"):
            (self.slurm / folder).mkdir(parents=True)
        for command in ("scontrol", "squeue", "sinfo", "srun", "scancel", "act"):
            (self.slurm / command).symlink_to(HERE / "slurm.sh")
        (self.slurm / "nodes").write_text("".join(f"{name}\n" for name in self.named))
        sweep = shlex.join([sys.executable, "-I", "-S", str(HERE / "sweep.py")])
        (self.slurm / "sweep").write_text(f'#!/bin/sh\nexec {sweep} "$@"\n')
        (self.slurm / "sweep").chmod(0o755)

    def _describe(self, racks_per_hall: int) -> None:
        rows = ["node,hall,rack,slot,switch,model,partition"]
        leaves: dict[str, list[str]] = {}
        for index, name in enumerate(self.named):
            rack, slot = divmod(index, NODES_PER_RACK)
            hall, place = divmod(rack, racks_per_hall)
            leaf = f"leaf{rack // RACKS_PER_LEAF + 1}"
            leaves.setdefault(leaf, []).append(name)
            partition = "inference" if index >= 0.875 * len(self.named) else "training"
            rows.append(f"{name},H{hall + 1},R{place + 1:02},{slot + 1},{leaf},h100,{partition}")
        (self.fleet.folder / "fleet.csv").write_text("\n".join(rows) + "\n")
        switches = [f"SwitchName={leaf} Nodes={','.join(names)}" for leaf, names in leaves.items()]
        switches += [f"SwitchName=spine{number} Switches={','.join(leaves)}" for number in (1, 2)]
        (self.fleet.folder / "topology.conf").write_text("\n".join(switches) + "\n")

    def start(self, heartbeat: str = "2s", silence: str = "12s", with_health: bool = True) -> None:
        commands = {name: str(self.slurm / name) for name in ("scontrol", "squeue", "sinfo", "srun", "scancel")}
        act = str(self.slurm / "act")
        self.fleet.configure(
            {
                "inventory": "fleet.csv",
                "scheduler": {"kind": "slurm", **commands},
                "actions": {each: {"via": "command", "run": [act, each, "{node}"]} for each in ACTIONS[:-1]},
                "agents": {"heartbeat": heartbeat, "silence": silence},
                "fabric": {
                    "every": "10s",
                    "sources": [{"file": "topology.conf"}],
                    "sweep": {"every": "never", "profile": "h100", "at_once": 8},
                },
                "policy": POLICY,
            }
        )
        token = self.fleet.start().token("enrol")
        for machine in self.machines:
            machine.enrol(token, with_health)
            machine.report()

    def _post(self, route: str, token: str, body: Any) -> Any:
        try:
            self.connection.request(
                "POST", f"/api/v1/agent/{route}", json.dumps(body).encode(), {"Authorization": f"Bearer {token}"}
            )
            response = self.connection.getresponse()
            answer = json.loads(response.read())
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            raise ConnectionError(error) from error
        if response.status == 409 and answer["code"] == "not-believed":
            raise NotBelievedError(answer["error"])
        if response.status != 200:
            raise RuntimeError(f"{route}: {answer}")
        return answer

    def run_job(self, machines: list[Machine], owner: str, minutes: float) -> None:
        self.jobs += 1
        names = ",".join(machine.name for machine in machines)
        started = int(time.time() - 60 * minutes)
        line = f"{self.jobs}|RUNNING|{started}|{owner}|{len(machines)}||gres:gpu:8||{names}|{self.jobs}|1|||OK|\n"
        for machine in machines:
            standin.put(self.slurm / "jobs" / machine.name, line)

    def turn(self) -> None:
        """Lets every node do what is due. Like real agents, they outlast a controller that is away."""
        for act in (self.slurm / "acts").iterdir():
            action = act.read_text().strip()
            act.unlink()
            self.named[act.name].suffer(action)
        with contextlib.suppress(ConnectionError):
            for machine in self.machines:
                machine.report()

    def order(self, route: str, **body: object) -> None:
        status, answer = self.fleet.request("POST", f"/api/v1/{route}", {"by": "demo", **body})
        if status != 200:
            raise RuntimeError(f"{route}: {answer}")

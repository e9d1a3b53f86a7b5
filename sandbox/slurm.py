"""A real slurmctld and real slurmds on loopback. Its RebootProgram only writes a line to a file."""

import getpass
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from sandbox.daemon import Daemon, free_port, until


class Slurm:
    def __init__(
        self, folder: Path, names: list[str], settings: dict[str, object] | None = None, cloud: Sequence[str] = ()
    ) -> None:
        """The nodes in `cloud` are among `names`. They need power saving."""
        self.cloud = cloud
        self.folder = folder
        self.conf = folder / "slurm.conf"
        self.env = {**os.environ, "SLURM_CONF": str(self.conf)}
        (folder / "state").mkdir(parents=True)
        self._write_configuration(names, settings or {})
        self.controller = Daemon(["/usr/sbin/slurmctld", "-D", "-c"], folder / "slurmctld.out", self.env)
        self.nodes = {
            name: Daemon(["/usr/sbin/slurmd", "-D", "-N", name], folder / f"{name}.out", {**self.env, "NODE": name})
            for name in names
        }

    def _write_configuration(self, names: list[str], more: dict[str, object]) -> None:
        folder = self.folder
        settings = {
            "ClusterName": "sandbox",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "SlurmUser": getpass.getuser(),
            "SlurmdUser": getpass.getuser(),
            "AuthType": "auth/none",
            "CredType": "cred/none",
            "StateSaveLocation": folder / "state",
            "SlurmdSpoolDir": folder / "spool-%n",
            "SlurmctldPidFile": folder / "slurmctld.pid",
            "SlurmdPidFile": folder / "%n.pid",
            "SlurmdLogFile": folder / "%n.log",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MpiDefault": "none",
            "MailProg": "/bin/true",
            "SelectType": "select/cons_tres",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "ReturnToService": 1,
            "GresTypes": "gpu",
            "RebootProgram": folder / "reboot",
            "ResumeTimeout": 120,
            "SlurmdTimeout": 15,
            **more,
        }
        lines = [f"{key}={value}" for key, value in settings.items()]
        for name in names:
            (folder / f"spool-{name}").mkdir()
            lines.append(
                f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={free_port()} "
                f"CPUs=8 RealMemory=1000 Gres=gpu:8{' State=CLOUD' if name in self.cloud else ''}"
            )
        lines.append("PartitionName=gpu Nodes=ALL Default=YES State=UP")
        self.conf.write_text("\n".join(lines) + "\n")
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for index in range(8):
            (folder / f"gpu{index}").touch()
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-7]\n")
        (folder / "reboot").write_text(f'#!/bin/sh\necho "$NODE" >>{folder}/reboots\n')
        (folder / "reboot").chmod(0o755)

    def __enter__(self) -> "Slurm":
        for daemon in (self.controller, *self.nodes.values()):
            daemon.start()
        count = str(len(self.nodes))
        until(lambda: self.run("sinfo", "-h", "-t", "idle", "-o", "%D", check=False) == count, "Slurm to start")
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.run("scancel", "--user", getpass.getuser(), check=False)
            until(lambda: not self.run("squeue", "-h", check=False), "the jobs to end")
        finally:
            for daemon in (*self.nodes.values(), self.controller):
                daemon.kill()

    def run(self, *command: str, check: bool = True) -> str:
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=60)
        if check and done.returncode != 0:
            raise RuntimeError(f"{command}: {done.stderr}")
        return done.stdout.strip()

    def submit(self, node: str, *options: str, script: str = "sleep 180") -> str:
        """Starts a job on the node. The script must end by itself."""
        job = self.run("sbatch", "--parsable", "--mem=10", "--gres=gpu:8", "-w", node, *options, "--wrap", script)
        until(lambda: self.job_state(job) == "RUNNING", f"job {job} to run")
        return job

    def job_state(self, job: str) -> str:
        return self.run("squeue", "-h", "-j", job, "-o", "%T")

    def node_state(self, node: str) -> str:
        return self.run("sinfo", "-h", "-N", "-n", node, "-o", "%T")

    def reason(self, node: str) -> str:
        return self.run("sinfo", "-h", "-N", "-n", node, "-o", "%E")

    def reboots(self) -> list[str]:
        path = self.folder / "reboots"
        return path.read_text().split() if path.exists() else []

    def come_back(self, node: str) -> None:
        """Restarts the node's slurmd as one that has just booted."""
        self.nodes[node].stop()
        # Slurm works out a boot's time from whole seconds, so it can be a second early or late. No real boot is quick
        # enough for that to matter. Without this pause Slurm could date the boot before its request, and ignore it.
        time.sleep(1)
        self.nodes[node].start("-b")
        # Without this one it could seem to follow the node's return to service, as "unexpectedly rebooted".
        time.sleep(2)

"""A simulated InfiniBand fabric (ibsim) with a real subnet manager, for the real tools to run against.

Two spines, and two leaves. Ports 1 and 2 of a leaf lead to hosts, 3 and 4 to spine1, and 5 and 6 to spine2.
"""

import os
import subprocess
from pathlib import Path

from sandbox.daemon import Daemon, until


def _topology() -> str:
    ports: dict[str, list[str]] = {}

    def connect(one: str, one_port: int, other: str, other_port: int) -> None:
        # These are masks: four lanes of HDR.
        ports.setdefault(one, []).append(f'[{one_port}] "{other}"[{other_port}] w=2 s=4 e=4')
        ports.setdefault(other, []).append(f'[{other_port}] "{one}"[{one_port}] w=2 s=4 e=4')

    for leaf in (0, 1):
        for index in range(4):
            connect(f"leaf{leaf + 1}", 3 + index, f"spine{index // 2 + 1}", 1 + 2 * leaf + index % 2)
        for index in (1, 2):
            connect(f"leaf{leaf + 1}", index, f"n{2 * leaf + index} mlx5_0", 1)
    return "".join(
        f'{"Hca" if " " in name else "Switch"} {len(lines)} "{name}"\n' + "\n".join(sorted(lines)) + "\n\n"
        for name, lines in ports.items()
    )


class Infiniband:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        (folder / "fabric.net").write_text(_topology())
        os.mkfifo(folder / "console")
        self._console = os.open(folder / "console", os.O_RDWR)
        socket = f"IBSIM_SOCKNAME=gpumend{os.getpid()}"
        path = f"PATH={os.environ['PATH']}:/usr/sbin"
        # What goes before a tool's name. ibsim's library leaves a sysfs tree in the working directory.
        self.prefix = ["env", f"--chdir={folder}", path, socket, "SIM_HOST=n1 mlx5_0", "ibsim-run"]
        self._simulator = Daemon(
            ["env", socket, "sh", "-c", 'exec ibsim -s "$0/fabric.net" <"$0/console"', folder], folder / "ibsim.out"
        )
        self.manager = Daemon(
            [
                "env",
                f"OSM_TMP_DIR={folder}",
                f"OSM_CACHE_DIR={folder}",
                *self.prefix,
                "opensm",
                "-d2",
                "-s",
                "1",
                "-f",
                str(folder / "opensm.out"),
            ],
            folder / "manager.out",
        )

    def __enter__(self) -> "Infiniband":
        self._simulator.start()
        until(lambda: "Network simulator ready" in (self.folder / "ibsim.out").read_text() or self._answers(), "ibsim")
        self.manager.start()
        log = self.folder / "opensm.out"
        until(lambda: log.exists() and "SUBNET UP" in log.read_text(), "the subnet to come up")
        return self

    def __exit__(self, *_: object) -> None:
        self.manager.kill()
        self._simulator.kill()
        os.close(self._console)

    def _answers(self) -> bool:
        return "Switch" in self.run("ibnetdiscover")

    def run(self, *command: str) -> str:
        done = subprocess.run([*self.prefix, *command], capture_output=True, text=True, timeout=60)
        return done.stdout

    def tell(self, command: str) -> None:
        """Such as 'Unlink "leaf1"[3]'."""
        os.write(self._console, command.encode() + b"\n")

    def count_errors(self, switch: str, port: int, errors: int = 1234) -> None:
        self.tell(f'PerformanceSet "{switch}"[{port}] PortCounters.SymbolErrorCounter={errors}')

    def disabled_ports(self) -> int:
        return self.run("iblinkinfo").count("Disabled")

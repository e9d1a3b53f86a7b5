"""A real IPMI BMC, OpenIPMI's ipmi_sim, on a stand-in chassis."""

import os
import subprocess
import sys
from typing import Any

from sandbox import chassis as chassis_module
from sandbox.chassis import Chassis
from sandbox.daemon import Daemon, free_port, until

PASSWORD = "pa$ss*"

LAN = """name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 {port}
  priv_limit admin
  allowed_auths_admin md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "{control}"
user 2 true "admin" "{password}" admin 10 md5
"""

BOARD = """mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
sel_enable 0x20 1000 0x0a
mc_enable 0x20
"""


class Ipmi:
    via = "ipmi"

    def __init__(self, chassis: Chassis) -> None:
        self.chassis = chassis
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        folder = chassis.folder
        control = f"{sys.executable} -I -S {chassis_module.__file__} {folder}"
        (folder / "lan.conf").write_text(LAN.format(port=self.port, control=control, password=PASSWORD))
        (folder / "board.emu").write_text(BOARD)
        (folder / "password").write_text(PASSWORD + "\n")
        self.daemon = Daemon(
            ["ipmi_sim", "-n", "-c", folder / "lan.conf", "-f", folder / "board.emu", "-s", folder], folder / "sim.log"
        )

    def __enter__(self) -> "Ipmi":
        self.daemon.start()
        until(lambda: self.run("chassis", "power", "status") == 0, "ipmi_sim")
        return self

    def __exit__(self, *_: object) -> None:
        self.daemon.kill()

    def settings(self) -> dict[str, Any]:
        password = {"file": str(self.chassis.folder / "password")}
        return {"user": "admin", "password": password, "cipher": 3, "poll": "300ms"}

    def run(self, *words: str) -> int:
        command = f"ipmitool -I lanplus -C 3 -H 127.0.0.1 -p {self.port} -U admin -E".split()
        return subprocess.run(
            [*command, *words], env={**os.environ, "IPMI_PASSWORD": PASSWORD}, capture_output=True
        ).returncode

    def log_pci_error(self) -> None:
        self.run(*"raw 0x0a 0x44 0 0 2 0 0 0 0 0x20 0 4 0x13 1 0x6f 5 0xff 0xff".split())  # noqa: SIM905

"""The power of stand-in nodes, as files. ipmi_sim runs this as a program, and the Redfish server imports it.

usage: chassis.py FOLDER get|set WHAT [VALUE]...

FOLDER holds `power` (0 or 1), `boot`, `identify`, `log` (every change, one a line), and `nodes`, which names the
root of each node that starts when the power comes on. `stuck` keeps the power from coming on, and
`boot-stuck` keeps the boot device as it is. With `no-installer`, a boot from the network goes on to the disk.
"""

import sys
import uuid
from pathlib import Path


def install(root: Path) -> None:
    (root / "etc").mkdir(parents=True, exist_ok=True)
    (root / "etc/machine-id").write_text(f"{uuid.uuid4().hex}\n")


class Chassis:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self, roots: list[Path]) -> "Chassis":
        self.folder.mkdir(parents=True)
        for name, text in {"power": "1", "boot": "default", "identify": "0", "log": ""}.items():
            (self.folder / name).write_text(text)
        for root in roots:
            install(root)
        (self.folder / "nodes").write_text("\n".join(map(str, roots)))
        return self

    def get(self, what: str) -> str:
        return (self.folder / what).read_text()

    def put(self, what: str, value: str) -> None:
        (self.folder / f"{what}.new").write_text(value)
        (self.folder / f"{what}.new").replace(self.folder / what)

    def log(self) -> list[str]:
        return self.get("log").splitlines()

    def set(self, what: str, value: str, *more: str) -> None:
        if what == "identify":  # for so many seconds, or else for good
            return self.put(what, "1" if value != "0" or "1" in more else "0")
        if what == "boot":
            return None if (self.folder / "boot-stuck").exists() else self.put(what, value)
        on = what == "power" and value == "1"
        if (self.get("power") == "1") == on or (on and (self.folder / "stuck").exists()):
            return
        entry = "shutdown" if what == "shutdown" else "off"
        if on:
            entry = "on from the network" if self.get("boot") == "pxe" else "on"
            self.put("boot", "default")
        with (self.folder / "log").open("a") as log:
            print(entry, file=log)
        self.put("power", "1" if on else "0")
        for root in map(Path, self.get("nodes").splitlines() if on else []):
            if entry == "on from the network" and not (self.folder / "no-installer").exists():
                install(root)
            (root / "dev/kmsg").write_text("")
            (root / "boot.new").write_text(f"{uuid.uuid4()}\n")
            (root / "boot.new").replace(root / "proc/sys/kernel/random/boot_id")


if __name__ == "__main__":
    chassis = Chassis(Path(sys.argv[1]))
    if sys.argv[2] == "get":
        print("\n".join(f"{what}:{chassis.get(what)}" for what in sys.argv[3:]))
    else:
        chassis.set(*" ".join(sys.argv[3:]).split())

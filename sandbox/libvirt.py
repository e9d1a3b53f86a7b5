"""Real libvirt hosts with real QEMU guests. A guest is one boot sector, which writes to its serial port and halts."""

import os
import pwd
import subprocess
import threading
import xml.etree.ElementTree as ElementTree
from pathlib import Path
from typing import Any

from sandbox import standin
from sandbox.daemon import Daemon, until

# mov dx, 0x3f8; mov al, 'B'; out dx, al; hlt; jmp back
SECTOR = bytes.fromhex("baf803b042eef4ebfd").ljust(510, b"\0") + b"\x55\xaa"
SIZE = 1 << 20

DOMAIN = """<domain type='qemu'><name>{name}</name><memory unit='MiB'>32</memory><os><type arch='x86_64'>hvm</type></os>
<devices><disk type='file' device='disk'><driver name='qemu' type='qcow2'/><source file='{disk}'/>
<target dev='vda' bus='virtio'/></disk>
<serial type='file'><source path='{serial}' append='on'/></serial></devices></domain>"""


class Hypervisors:
    """Root's libvirtd wants a system set up for it, so under root these run as nobody."""

    def __init__(self, folder: Path, hosts: list[str]) -> None:
        self.folder = folder
        self.hosts = hosts
        self.uri = f"qemu+unix:///session?socket={folder}/{{host}}/libvirt/libvirt-sock"
        self.user: list[str] = []
        self.daemons: list[Daemon] = []
        self.stopping = threading.Event()
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
            self.user += ["--pdeathsig", "KILL", "--inh-caps=-all"]

    def __enter__(self) -> "Hypervisors":
        for number, host in enumerate(self.hosts, 1):
            home = self.folder / host
            (home / "libvirt").mkdir(parents=True)
            (home / "pool").mkdir()
            (home / "pool/base.img").write_bytes(SECTOR.ljust(SIZE, b"\0"))
            (home / "libvirt/libvirtd.conf").write_text(f'host_uuid = "{number:08}-1111-2222-3333-444444444444"\n')
            (home / "libvirt/qemu.conf").write_text('stdio_handler = "file"\nmax_core = 0\n')
        if self.user:
            self.folder.parent.chmod(0o755)
            subprocess.run(["chown", "-R", "nobody", self.folder], check=True)
        for host in self.hosts:
            home = self.folder / host
            env = {
                "PATH": "/usr/bin:/usr/sbin",
                **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(home)),
            }
            self.daemons.append(Daemon([*self.user, "libvirtd"], self.folder.parent / f"{host}.out", env))
            self.daemons[-1].start()
            until((home / "libvirt/libvirt-sock").exists, f"libvirtd on {host}")
            self.virsh(host, "pool-create-as", "default", "dir", "--target", str(home / "pool"))
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        try:
            for host in self.hosts:
                for name in self.virsh(host, "list", "--name").split():
                    self.virsh(host, "destroy", name)
        finally:
            for daemon in self.daemons:
                daemon.stop()

    def settings(self) -> dict[str, Any]:
        """libvirtd serves only its own user."""
        wrapper = self.folder / "virsh"
        lend = 'for last; do :; done; case $last in *.xml) chmod a+r "$last";; esac\n'
        wrapper.write_text(f'#!/bin/sh\n{lend}HOME={self.folder} exec {" ".join(self.user)} virsh "$@"\n')
        wrapper.chmod(0o755)
        return {"uri": self.uri, "base": "base.img", "shutdown": "1s", "virsh": str(wrapper)}

    def virsh(self, host: str, *words: str) -> str:
        command = [*self.user, "virsh", "-q", "-c", self.uri.format(host=host), *words]
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "HOME": str(self.folder)})
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout

    def add_guest(self, host: str, name: str, root: Path) -> None:
        """Its disk has a mark on it. Each time that it really boots, so does the stand-in node at `root`."""
        disk = self.folder / host / f"pool/{name}.qcow2"
        serial = self.folder / f"{name}.serial"
        backing = ["--backing-vol", "base.img", "--backing-vol-format", "raw"]
        self.virsh(host, "vol-create-as", "default", disk.name, str(SIZE), "--format", "qcow2", *backing)
        # libvirt makes it in an old version of qcow2, which cannot hold checkpoints.
        subprocess.run(["qemu-img", "amend", "-o", "compat=1.1", disk], check=True)
        subprocess.run(["qemu-io", "-c", "write -P 7 64k 4k", disk], check=True, capture_output=True)
        (self.folder / f"{name}.xml").write_text(DOMAIN.format(name=name, disk=disk, serial=serial))
        self.virsh(host, "define", str(self.folder / f"{name}.xml"))
        self.virsh(host, "start", name)
        until(lambda: self.boots(name), f"{name} to boot")

        def follow(seen: int) -> None:
            while not self.stopping.wait(0.05):
                if (boots := self.boots(name)) > seen:
                    seen = boots
                    standin.boot(root)

        threading.Thread(target=follow, args=(self.boots(name),), daemon=True).start()

    def boots(self, name: str) -> int:
        serial = self.folder / f"{name}.serial"
        return serial.stat().st_size if serial.exists() else 0

    def where(self, name: str) -> list[str]:
        """The hosts that have it defined."""
        return [host for host in self.hosts if name in self.virsh(host, "list", "--all", "--name").split()]

    def autostarts(self, name: str) -> list[str]:
        """The hosts that start it when they boot."""
        return [
            host for host in self.hosts if name in self.virsh(host, "list", "--all", "--autostart", "--name").split()
        ]

    def has_its_mark(self, host: str, name: str) -> bool:
        disk = (
            ElementTree.fromstring(self.virsh(host, "dumpxml", name)).findall("devices/disk/source")[0].attrib["file"]
        )
        read = subprocess.run(["qemu-io", "-r", "-U", "-c", "read -P 7 64k 4k", disk], capture_output=True, text=True)
        if "read 4096/4096" not in read.stdout:
            raise RuntimeError(read.stderr)
        return "Pattern verification failed" not in read.stdout

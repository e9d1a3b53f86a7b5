"""Faults that QEMU's hardware raises, and that a real kernel reports in its own words.

The packaged agent runs in the guest. The controller runs outside, so that it outlives a panic, and has ipmi_sim for the
guest's BMC. The scheduler is a script. The tests share the guest, and the one that leaves the node out comes last.
"""

import contextlib
import json
import subprocess

import pytest

from sandbox.chassis import Chassis
from sandbox.daemon import free_port, until
from sandbox.fleet import SITE_SCHEDULER, Fleet
from sandbox.guest import recipes
from sandbox.guest.machine import HOST, Guest
from sandbox.guest.power import powered_by
from sandbox.ipmi import Ipmi

pytestmark = pytest.mark.long

CARD, CARDS_PORT = "0000:01:00.0", "0000:00:10.0"
DRIVES_PORT = "0000:00:11.0"
BAD_SECTOR = 400000
DEVICES = [
    *("-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"),  # so that the kernel handles PCIe itself
    *("-device", "pcie-root-port,id=port1,slot=1,addr=0x10", "-device", "virtio-rng-pci,id=card,bus=port1,aer=on"),
    *("-device", "pcie-root-port,id=port2,slot=2,addr=0x11", "-device", "nvme,bus=port2,drive=flash,serial=SSD1"),
    *("-drive", "if=none,id=flash,format=raw,file=blkdebug:errors.conf:ssd.img,werror=report,rerror=report"),
]

AGENT_TIMERS = """startup: 30s
checks: {pcie: {every: 5s}, filesystems: {every: 5s}, nvme: {every: 5s}}
suites: {quick: {load: 1s}, standard: {load: 1s}}
"""


def make_drive(folder):
    """An ext4 that cannot read one sector, and fails the first write to its journal."""
    subprocess.run(["/sbin/mke2fs", "-q", "-t", "ext4", "-b", "4096", "ssd.img", "256M"], cwd=folder, check=True)
    find = ["/sbin/debugfs", "-R", "bmap <8> 1", "ssd.img"]  # inode 8 is the journal
    first_commit = 8 * int(subprocess.check_output(find, cwd=folder, stderr=subprocess.DEVNULL))
    rule = '[inject-error]\nevent = "{0}_aio"\niotype = "{0}"\nerrno = "5"\nsector = "{1}"\nonce = "{2}"\n'
    (folder / "errors.conf").write_text(
        rule.format("read", BAD_SECTOR, "off") + rule.format("write", first_commit, "on")
    )


def scheduler(ssh_port):
    """The stand-in site's, to which a node is reachable while its sshd answers."""
    greeting = f"socat -T 5 -u TCP:127.0.0.1:{ssh_port},readbytes=3 -"
    script = f"""
        [ "$({greeting})" = SSH ] && up=true || up=false
        "$@" | sed "s/^{{/&\\"reachable\\": $up, /"
    """
    return SITE_SCHEDULER | {"status": ["sh", "-c", script, "sh", *SITE_SCHEDULER["status"]]}


class Lab:
    def __init__(self, fleet, guest, chassis):
        self.fleet = fleet
        self.guest = guest
        self.chassis = chassis
        self.earlier = 0  # how much of the history is of earlier tests

    def wait(self, condition, what):
        return until(condition, what, timeout=300, every=0.5)

    def node(self):
        return self.fleet.request("GET", "/api/v1/nodes/n1")[1]

    def history(self):
        return self.fleet.get("history?node=n1&limit=1000")

    def said(self, text):
        return [entry["text"] for entry in self.history()[self.earlier :] if text in entry["text"]]

    def wait_until_said(self, text):
        return self.wait(lambda: self.said(text), f"'{text}' in the history")

    def check(self, name):
        checks = self.fleet.get("nodes/n1/health")["checks"]
        return next((check for check in checks if check["name"] == name), {})

    def proposal(self):
        [repair] = self.wait(lambda: self.fleet.get("repairs?state=awaiting-approval"), "a repair to be proposed")
        return repair

    def approve_and_wait_for_boot(self, repair):
        before = self.node()["boot"]
        self.fleet.json("approve", str(repair["id"]))
        self.wait(lambda: self.node()["boot"] != before, "the agent to report a new boot")
        assert self.guest.wait_for_boot() == self.node()["boot"]

    def wait_for(self, state):
        self.wait(lambda: self.node()["state"] == state, f"the node to be {state}")

    def corrected_machine_check(self):
        def logged():
            return self.guest.run("dmesg").count("Machine Check: 0 Bank 1")

        before = logged()
        self.guest.monitor("mce 0 1 0x9c00000000010090 0 0x12345000 0x86")
        self.wait(lambda: logged() > before, "the kernel to find the machine check")

    def read_bad_sector(self):
        read = self.guest.attempt(f"dd if=/dev/nvme0n1 of=/dev/null skip={BAD_SECTOR} count=1 iflag=direct")
        assert read.returncode == 1, read.stderr


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    make_drive(folder)
    (folder / "nodes/n1").mkdir(parents=True)
    ssh_port = free_port()
    with contextlib.ExitStack() as stack:
        chassis = Chassis(folder / "chassis").create([])
        bmc = stack.enter_context(Ipmi(chassis))
        (folder / "nodes.csv").write_text(f"node,bmc\nn1,{bmc.address}\n")
        fleet = stack.enter_context(Fleet(folder))
        timers = {"settle": "1s", "cooldown": "1s", "validation": {"soak": "3s"}, "lemon": {"window": "1s"}}
        fleet.configure(
            {
                "scheduler": scheduler(ssh_port),
                "inventory": "nodes.csv",
                "actions": {"reboot": {"via": "agent"}, "power-cycle": {"via": "ipmi"}},
                "ipmi": bmc.settings() | {"off_for": "2s"},
                "agents": {"heartbeat": "2s", "silence": "60s"},
                "policy": {"mode": "approve", **timers},
            }
        )
        fleet.start()

        [package] = [package for package in recipes.debian_packages() if package.name.startswith("gpumend-agent_")]
        guest = Guest(
            recipes.slurm_node(),
            folder,
            files={"/root/agent.deb": package, "/etc/gpumend/enrol.token": folder / "data/enrol.token"},
            ports={22: ssh_port},
            host_ports=[fleet.port],
            devices=DEVICES,
        )
        stack.enter_context(guest)
        stack.enter_context(powered_by(chassis, guest))
        guest.run("dpkg --install /root/agent.deb")
        guest.write("/etc/default/gpumend-agent", f"GPUMEND_SERVER=http://{HOST}:{fleet.port}\n")
        guest.write("/etc/gpumend/agent.yaml", AGENT_TIMERS + "repairs: {reboot: true}\n")
        guest.run("systemctl enable --now gpumend-agent")
        lab = Lab(fleet, guest, chassis)
        lab.wait(lambda: lab.node().get("heard") and lab.check("pcie"), "the agent to report")
        yield lab


@pytest.fixture
def lab(running):
    running.earlier = len(running.history())
    yield running
    # pytest shows these if the test failed.
    print(running.fleet.controller.log.read_text(), json.dumps(running.fleet.get("nodes/n1/health")))


def test_a_drive_that_smartctl_calls_healthy_passes(lab):
    lab.wait(lambda: lab.check("nvme").get("outcome") == "pass", "the drive's check to pass")


def test_ten_corrected_machine_checks_are_a_pattern_and_nine_are_not(lab):
    lab.guest.run("echo 1 >/sys/devices/system/machinecheck/machinecheck0/check_interval")  # they are polled for
    for _ in range(9):
        lab.corrected_machine_check()
    lab.read_bad_sector()  # once this is in the history, so is all that the kernel logged before it
    lab.wait_until_said("nvme0n1")
    assert not lab.said("keeps logging machine checks")

    lab.corrected_machine_check()
    lab.wait_until_said("keeps logging machine checks")
    assert lab.node()["state"] == "in-service"


def test_a_link_with_many_corrected_errors_is_watched_and_stays_in_service(lab):
    # QEMU cannot raise these, so the kernel's own injector does. Its record is the bus, device and function of the
    # port, the uncorrected status, the corrected status (0x40 is a bad TLP), and a header.
    lab.guest.run(r"""
        modprobe aer_inject
        { printf '\0\x10\0\0' && printf '\0\0\0\0' && printf '\x40\0\0\0' && head -c 20 /dev/zero; } >record
        for _ in {1..11}; do cat record >/dev/aer_inject; sleep 0.2; done
        rmmod aer_inject
    """)
    lab.wait_until_said(f"{CARDS_PORT} keeps correcting errors")
    assert lab.node()["state"] == "in-service"


def test_an_ext4_with_an_aborted_journal_fails_its_check_until_a_reboot_cures_it(lab):
    lab.guest.run("echo 0 >/sys/module/nvme_core/parameters/max_retries")  # the driver's retry would succeed
    lab.guest.run("echo '/dev/nvme0n1 /mnt ext4 errors=remount-ro 0 0' >>/etc/fstab; mount /mnt")
    assert "Read-only file system" in lab.guest.attempt("touch /mnt/first; sync; touch /mnt/second").stderr
    assert "/mnt ext4 rw," in lab.guest.run("cat /proc/mounts"), "this kernel no longer hides it"
    lab.wait(lambda: lab.check("filesystems")["outcome"] == "fail", "the check to fail")
    assert "/mnt" in json.dumps(lab.check("filesystems"))

    repair = lab.proposal()
    assert repair["action"] == "reboot"
    lab.approve_and_wait_for_boot(repair)
    lab.wait_for("in-service")
    lab.guest.run("touch /mnt/third; sync /mnt/third")


def test_a_drive_and_then_a_page_of_memory_are_lost_and_the_ticket_names_both(lab):
    # With its port's memory window shut, the drive does not come back from a reset.
    lab.guest.run(f"""
        sed -i '/nvme0n1/d' /etc/fstab; umount /mnt || true
        setpci -s {DRIVES_PORT} COMMAND=0:2
        echo 1 >/sys/class/nvme/nvme0/reset_controller || true
    """)
    assert lab.proposal()["signature"] == "disk-failed"

    lab.guest.monitor("mce 0 2 0xbd000000000000c0 0x5 0x20000000 0x8c")
    lab.wait_for("awaiting-technician")
    assert lab.node()["signature"] == "memory-page-lost"
    [ticket] = lab.fleet.get("tickets?state=open")
    assert "nvme0" in ticket["instructions"]

    before = lab.node()["boot"]
    lab.guest.attempt("systemctl reboot")  # as the technician would
    lab.wait(lambda: lab.node()["boot"] != before, "the agent to report a new boot")
    lab.fleet.json("done", str(ticket["id"]))
    lab.wait_for("in-service")


def test_a_panic_ends_in_a_power_cycle_through_ipmi(lab):
    lab.guest.run(
        "sync; systemd-run --on-active=1 --timer-property=AccuracySec=1ms sh -c 'echo c >/proc/sysrq-trigger'"
    )
    lab.wait(lambda: "Kernel panic" in lab.guest.console(), "the panic")
    repair = lab.proposal()
    assert (repair["signature"], repair["action"], lab.chassis.log()) == ("node-unreachable", "power-cycle", [])

    lab.approve_and_wait_for_boot(repair)
    lab.wait_for("in-service")
    assert lab.chassis.log() == ["off", "on"]


def test_a_card_that_is_gone_after_a_fatal_aer_error_keeps_its_node_out(lab):
    lab.guest.monitor("pcie_aer_inject_error card MALF_TLP")
    repair = lab.proposal()
    assert (repair["signature"], repair["action"], repair["component"]["pci"]) == ("pcie-fatal", "reboot", CARD)
    lab.guest.monitor("device_del card")
    lab.wait(lambda: not lab.guest.run(f"lspci -s {CARD}"), "the card to go")

    lab.approve_and_wait_for_boot(repair)
    lab.wait(lambda: lab.said("Returned to service") or lab.fleet.get("repairs?state=awaiting-approval"), "a verdict")
    assert not lab.said("Returned to service")
    repair = lab.proposal()
    assert repair["action"] == "power-cycle"

    lab.approve_and_wait_for_boot(repair)
    lab.wait_for("awaiting-technician")
    assert not lab.said("Returned to service")
    [ticket] = lab.fleet.get("tickets?state=open")
    assert ticket["component"]["pci"] == CARD

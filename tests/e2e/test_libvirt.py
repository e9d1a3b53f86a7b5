"""Real libvirt and QEMU. The node's agent runs outside its guest, and sees a new boot when the guest really has one."""

import pytest
from conftest import QUICK, outcomes, write_inventory

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import SITE_SCHEDULER
from sandbox.libvirt import Hypervisors


@pytest.fixture
def hosts(fleet):
    with Hypervisors(fleet.folder / "hosts", ["h1", "h2"]) as running:
        running.add_guest("h1", "n1", fleet.add_node("n1").root)
        yield running


def begin(fleet, hosts, action, libvirt=None, within="90s", **policy):
    fleet.configure(
        {
            "scheduler": SITE_SCHEDULER,
            "agents": {"heartbeat": "300ms"},
            "inventory": write_inventory(
                fleet, "node,hypervisor,spare,gpus,rack", "n1,h1,,8,", "h1,,,0,A", "h2,,yes,8,B"
            ),
            "libvirt": {**hosts.settings(), **(libvirt or {})},
            "actions": {action: {"via": "libvirt", "timeout": within}},
            "policy": {**QUICK, **policy},
        }
    )
    node = fleet.start().nodes["n1"].start()
    node.log(faults.OFF_THE_BUS)
    return node


def test_a_reboot_keeps_the_disk_though_the_guest_ignores_its_power_button(fleet, hosts):
    begin(fleet, hosts, "reboot").wait_until_said("Returned to service")
    assert (hosts.boots("n1"), hosts.has_its_mark("h1", "n1")) == (2, True)
    done = fleet.run("doctor", "--config", str(fleet.folder / "gpumend.yaml"))
    assert done.returncode == 0 and "libvirt: h1: 1 domain" in done.stdout and "libvirt: h2" in done.stdout, done.stdout


def test_reprovisioning_loses_the_disk_only_with_consent(fleet, hosts):
    node = begin(fleet, hosts, "reprovision")
    node.wait_until_said("loses local data")
    assert (hosts.boots("n1"), hosts.has_its_mark("h1", "n1")) == (1, True)
    fleet.json("approve", "1")
    node.wait_until_said("Returned to service")
    assert (hosts.boots("n1"), hosts.has_its_mark("h1", "n1")) == (2, False)

    fleet.json("repair", "n1", "reprovision", "--confirm", "wipe n1")
    until(lambda: outcomes(fleet) == ["reprovision succeeded"] * 2, "the second")
    assert [path.name for path in hosts.folder.glob("h1/pool/*gpumend*")] == ["n1.gpumend-2.qcow2"]


def test_migration_lands_on_the_other_host_and_quarantines_the_first(fleet, hosts):
    # Each of these alone makes libvirt refuse a plain `undefine`.
    hosts.virsh("h1", "snapshot-create-as", "n1", "before")
    hosts.virsh("h1", "checkpoint-create-as", "n1", "backup")
    hosts.virsh("h1", "managedsave", "n1")
    hosts.virsh("h1", "autostart", "n1")
    node = begin(fleet, hosts, "migrate", consent={"gpu-off-bus": {"data_loss": True}})
    node.wait_until_said("Returned to service")
    assert (hosts.where("n1"), hosts.has_its_mark("h2", "n1")) == (["h2"], False)
    assert hosts.autostarts("n1") == ["h2"]
    assert [(each["host"], each["rack"]) for each in fleet.json("tickets")] == [("h1", "A")]


def test_a_saved_guest_is_reprovisioned_and_not_resumed(fleet, hosts):
    hosts.virsh("h1", "managedsave", "n1")
    node = begin(fleet, hosts, "reprovision", within="20s", consent={"gpu-off-bus": {"data_loss": True}})
    node.wait_until_said("Returned to service")
    assert (hosts.boots("n1"), hosts.has_its_mark("h1", "n1")) == (2, False)


def test_a_spare_with_no_base_image_disturbs_nothing(fleet, hosts):
    hosts.virsh("h2", "vol-delete", "--pool", "default", "base.img")
    node = begin(fleet, hosts, "migrate", consent={"gpu-off-bus": {"data_loss": True}})
    node.wait_until_said("it could not be started: on h2")
    assert (hosts.where("n1"), hosts.boots("n1")) == (["h1"], 1)


def test_a_crash_while_the_guest_is_off_leaves_it_running(fleet, hosts):
    node = begin(fleet, hosts, "reboot", {"shutdown": "40s"})
    node.wait_for("repairing")
    fleet.controller.kill()
    hosts.virsh("h1", "destroy", "n1")
    fleet.start()
    node.wait_until_said("Returned to service")
    node.wait_until_said("so it was turned on")


def failing(hosts, verb, how):
    """Settings with a virsh that does this in place of one verb."""
    path = hosts.folder / "failing"
    path.write_text(f'#!/bin/sh\n[ "$4" != {verb} ] || {{ {how}; }}\nexec {hosts.settings()["virsh"]} "$@"\n')
    path.chmod(0o755)
    return {"virsh": str(path)}


def test_a_reprovision_that_a_crash_cut_short_leaves_the_old_disk_in_use(fleet, hosts):
    # The command's parent is its supervisor, whose parent is the controller.
    crash = failing(hosts, "destroy", "kill -9 $(cut -d ' ' -f 4 /proc/$PPID/stat); exit 1")
    node = begin(fleet, hosts, "reprovision", crash, "8s", consent={"gpu-off-bus": {"data_loss": True}})
    until(lambda: not fleet.controller.running(), "the crash")
    fleet.start()
    node.wait_until_said("is not known to have run")
    until(lambda: not list(hosts.folder.glob("h1/pool/*gpumend*")), "the fresh disk to go")
    hosts.virsh("h1", "destroy", "n1")
    hosts.virsh("h1", "start", "n1")
    assert hosts.has_its_mark("h1", "n1")


@pytest.mark.parametrize(
    ("verb", "within", "said"),
    [("destroy", "90s", "it could not be started"), ("start", "12s", "did not come up on this spare")],
)
def test_a_migration_that_fails_leaves_the_domain_on_one_host(fleet, hosts, verb, within, said):
    hosts.virsh("h1", "autostart", "n1")
    node = begin(
        fleet, hosts, "migrate", failing(hosts, verb, "exit 1"), within, consent={"gpu-off-bus": {"data_loss": True}}
    )
    node.wait_until_said(said)
    until(
        lambda: hosts.where("n1") == ["h1"] and not list(hosts.folder.glob("h2/pool/*gpumend*")),
        "the spare to be clear",
    )
    assert hosts.autostarts("n1") == ["h1"]


def test_an_old_definition_that_cannot_be_removed_no_longer_starts_with_its_host(fleet, hosts):
    hosts.virsh("h1", "autostart", "n1")
    node = begin(
        fleet, hosts, "migrate", failing(hosts, "undefine", "exit 1"), consent={"gpu-off-bus": {"data_loss": True}}
    )
    node.wait_until_said("its old definition remains")
    assert (hosts.where("n1"), hosts.autostarts("n1")) == (["h1", "h2"], ["h2"])

"""What every power driver must do, tried on ipmi_sim and on each kind of Redfish server."""

import json
import subprocess

import pytest
from conftest import QUICK, REFERENCE, outcomes, write_inventory
from test_diagnose import diagnose

from sandbox import faults, ipmi, redfish
from sandbox.chassis import Chassis
from sandbox.daemon import until
from sandbox.fleet import SITE_SCHEDULER
from sandbox.web import Reply

every_bmc = pytest.mark.parametrize("bmc", ["ipmi", "dgx", "dell", "supermicro"], indirect=True)
one_of_each = pytest.mark.parametrize("bmc", ["ipmi", "dgx"], indirect=True)
one_redfish = pytest.mark.parametrize("bmc", ["dgx"], indirect=True)


@pytest.fixture
def node(fleet):
    return fleet.add_node("n1")


@pytest.fixture
def bmc(request, folder, node):
    chassis = Chassis(folder / "chassis").create([node.root])
    with ipmi.Ipmi(chassis) if request.param == "ipmi" else redfish.Redfish(chassis, request.param) as running:
        yield running
        node.fleet.controller.kill()  # a stop would wait until it has given up turning the power on


def configure(fleet, bmc, rows=(), within="60s", **settings):
    fleet.configure(
        {
            "scheduler": SITE_SCHEDULER,
            "agents": {"heartbeat": "300ms"},
            "inventory": write_inventory(fleet, *(rows or ("node,bmc", f"n1,{bmc.address}"))),
            bmc.via: {**bmc.settings(), "off_for": "0", "timeout": "5s", **settings},
            "actions": {each: {"via": bmc.via, "timeout": within} for each in ("reboot", "power-cycle", "reprovision")},
            "policy": QUICK,
        }
    )
    return fleet


def order(node, action):
    node.fleet.start()
    node.start()
    node.fleet.json("repair", node.name, action, "--confirm", f"wipe {node.name}")


def doctor(fleet):
    return fleet.run("doctor", "--config", str(fleet.folder / "gpumend.yaml"))


@every_bmc
@pytest.mark.parametrize(
    ("action", "power"),
    [("reboot", ["shutdown", "on"]), ("power-cycle", ["off", "on"]), ("reprovision", ["off", "on from the network"])],
)
def test_each_action_does_its_own_to_the_power(fleet, node, bmc, action, power):
    configure(fleet, bmc)
    order(node, action)
    node.wait_until_said("Returned to service")
    assert (bmc.chassis.log(), outcomes(fleet)) == (power, [f"{action} succeeded"])


@one_of_each
def test_a_network_boot_that_went_on_to_the_old_disk_is_no_reprovision(fleet, node, bmc):
    (bmc.chassis.folder / "no-installer").touch()
    configure(fleet, bmc)
    order(node, "reprovision")
    node.wait_until_said("installed nothing")
    assert outcomes(fleet) == ["reprovision failed"]


@one_of_each
def test_a_machine_that_is_off_is_turned_on(fleet, node, bmc):
    bmc.chassis.put("power", "0")
    configure(fleet, bmc)
    order(node, "power-cycle")
    node.wait_until_said("Returned to service")
    assert bmc.chassis.log() == ["on"]


@one_of_each
def test_a_crash_between_off_and_on_leaves_no_host_off(fleet, node, bmc):
    (bmc.chassis.folder / "stuck").touch()
    configure(fleet, bmc)
    order(node, "power-cycle")
    until(lambda: bmc.chassis.log() == ["off"], "the power to go")
    fleet.controller.kill()
    fleet.start()
    node.wait_until_said("It is not issued again")
    (bmc.chassis.folder / "stuck").unlink()
    node.wait_until_said("Returned to service")
    assert bmc.chassis.log() == ["off", "on"]


@one_of_each
def test_a_wrong_password_issues_nothing_and_is_shown_nowhere(fleet, node, bmc):
    (bmc.chassis.folder / "password").write_text("wrong-password")
    configure(fleet, bmc)
    order(node, "power-cycle")
    node.wait_until_said("is not known to have run")
    assert bmc.chassis.log() == []
    done = doctor(fleet)
    assert done.returncode == 1 and f"FAILED {bmc.via}: n1" in done.stdout
    assert "wrong-password" not in json.dumps(node.history()) + fleet.controller.log.read_text() + done.stdout


@one_of_each
def test_the_event_log_is_saved_first_and_a_ticket_lights_the_locator(fleet, node, bmc):
    if bmc.via == "redfish":
        bmc.events *= 300
    bmc.log_pci_error()
    configure(fleet, bmc)
    order(node, "power-cycle")
    node.wait_until_said("Returned to service")
    saved = {each["name"]: each["id"] for each in fleet.json("evidence", "n1")}
    text = fleet.run("evidence", "--id", str(saved["bmc-log"])).stdout
    assert "PCI SERR" in text
    if bmc.via == "redfish":
        (fleet.folder / "log.json").write_text(text)
        assert "bmc-critical-event" in json.dumps(diagnose(fleet.folder / "log.json"))
    fleet.json("repair", "n1", "ticket")
    until(lambda: bmc.chassis.get("identify") == "1", "the locator to light")
    fleet.json("done", "1")
    until(lambda: bmc.chassis.get("identify") == "0", "the locator to go out")


@every_bmc
def test_the_doctor_changes_nothing(fleet, bmc):
    done = doctor(configure(fleet, bmc))
    assert done.returncode == 0 and f"ok     {bmc.via}: n1: the power is on" in done.stdout, done.stdout
    assert bmc.chassis.log() == [] and not (fleet.folder / "data").exists()


@one_of_each
def test_a_hosts_power_cycle_takes_in_all_its_virtual_machines(fleet, node, bmc):
    other = fleet.add_node("n2")
    bmc.chassis.put("nodes", f"{node.root}\n{other.root}")
    configure(fleet, bmc, ("node,hypervisor,bmc,gpus", "n[1-2],h1,,4", f"h1,,{bmc.address},0")).start()
    other.start().run_job("9", gpus=64, hours=10)
    node.start().log(faults.OFF_THE_BUS)
    node.wait_until_said("GPU-hours are at stake, over the limit")
    assert other.summary()["state"] == "in-service"
    fleet.json("approve", "1")
    until(lambda: "job 9" in node.summary()["waiting_for"], "the wait for the other's job")
    assert other.summary()["state"] == "cordoned" and bmc.chassis.log() == []
    other.end_jobs()
    for each in (node, other):
        each.wait_until_said("Returned to service")
    assert (bmc.chassis.log(), outcomes(fleet)) == (["off", "on"], ["power-cycle succeeded"])
    fleet.json("repair", "n1", "ticket")
    node.wait_until_said("The host also runs n2")
    node.wait_until_said("Ticket 1 can begin")
    assert other.summary()["state"] == "cordoned"


@one_redfish
def test_tls_is_verified_unless_pinned_or_turned_off(fleet, bmc):
    assert "its certificate: self-signed" in doctor(configure(fleet, bmc, tls={})).stdout
    assert (
        f"not the pinned one, but {bmc.certificate.pin}" in doctor(configure(fleet, bmc, tls={"pin": "0" * 64})).stdout
    )
    assert bmc.web.requests == []
    for tls in ({"verify": False}, {"ca": str(bmc.certificate.file)}):
        assert doctor(configure(fleet, bmc, tls=tls)).returncode == 0
    rows = ("node,bmc,bmc_pin", f"n1,{bmc.address},{bmc.certificate.pin}")
    assert doctor(configure(fleet, bmc, rows, tls={})).returncode == 0


@one_redfish
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(200, b"<html>"), "it is not JSON"),
        (Reply(200, []), "it is not clear which is the host"),
        (Reply(200, {"Members": [{"@odata.id": "https://127.0.0.1:1/x"}]}), "another server, https://127.0.0.1:1"),
        (Reply(200, {"Members": [{"@odata.id": "/x"}], "Members@odata.nextLink": "/x", "Bios": {}}), "not clear"),
        (Reply(503), "answered 503"),
        (Reply(308, headers={"Location": "/again"}), "without end"),
        (Reply(200, b"{", {"Transfer-Encoding": "chunked"}), "no answer"),
    ],
)
def test_rubbish_is_an_error_with_its_reason(fleet, bmc, reply, reason):
    bmc.override = reply
    assert reason in doctor(configure(fleet, bmc, timeout="1s")).stdout


@one_of_each
def test_a_network_boot_that_never_came_is_not_left_for_the_next_restart(fleet, node, bmc):
    (bmc.chassis.folder / "stuck").touch()
    bmc.chassis.put("power", "0")
    configure(fleet, bmc, within="4s")
    order(node, "reprovision")
    until(lambda: bmc.chassis.get("boot") == "pxe", "the boot to be set")
    fleet.controller.kill()
    fleet.start()
    until(lambda: bmc.chassis.get("boot") != "pxe", "the boot to be cleared")


@one_redfish
def test_a_bmc_that_would_boot_from_the_network_for_ever_is_not_used_to(fleet, node, bmc):
    bmc.quirks.boots_for_ever = True
    configure(fleet, bmc)
    order(node, "reprovision")
    node.wait_until_said("into one for ever")
    assert (bmc.chassis.log(), bmc.chassis.get("boot")) == ([], "default")


@pytest.mark.parametrize("bmc", ["dgx", "dell", "supermicro"], indirect=True)
def test_redfishtool_agrees_with_the_test_server(bmc):
    login = ["-r", bmc.address, "-S", "Always", "-u", "admin", "-p", redfish.PASSWORD]
    subprocess.run(["redfishtool", *login, "Systems", "-L", bmc.system, "reset", "ForceOff"], check=True, timeout=60)
    until(lambda: bmc.chassis.log() == ["off"], "the power to go")


@one_redfish
@pytest.mark.parametrize(
    ("vendor", "way"), [("dgx-h100", "off and on"), ("dell", "one command"), ("dmtf-rackmount1", "off and on")]
)
def test_real_captures_give_the_host_and_its_way_to_cycle(fleet, bmc, vendor, way):
    if not (captures := REFERENCE / "corpus/redfish" / vendor).exists():
        pytest.skip("the reference captures are not beside the checkout")
    found = {each["@odata.id"]: each for each in (json.loads(path.read_text()) for path in captures.glob("*.json"))}
    found.setdefault("/redfish/v1/Systems", redfish.collection(["/redfish/v1/Systems/System.Embedded.1"]))
    bmc._resources = lambda skip: found
    assert f"it is cycled by {way}" in doctor(configure(fleet, bmc)).stdout

"""No fault is forgotten: with the real agent and controller, on stand-in nodes."""

import time

from conftest import configuration

from sandbox import faults, hardware
from sandbox.daemon import until

LEFT_ARRAY = "md/raid1:md0: Disk failure on nvme1n1p1, disabling device.\n"
BAD_DIMM = "EDAC MC2: 1 UE memory read error on CPU_SrcID#1_MC#0_Chan#1_DIMM#0 (channel:1 slot:0)\n"


def open_tickets(fleet):
    return [each for each in fleet.json("tickets") if each["state"] == "open"]


def wait_for_ticket(fleet, signature):
    until(lambda: [each["signature"] for each in open_tickets(fleet)] == [signature], f"a ticket for {signature}")
    return open_tickets(fleet)[0]


def test_an_outage_that_ends_during_validation_still_gets_its_ticket(fleet):
    fleet.configure({**configuration(), "agents": {"heartbeat": "500ms"}})
    node = fleet.start().add_node("n1")
    hardware.add_ports(node.root)
    node.configure({"nccl_ib_timeout": 17})  # NCCL gives up after 3.8 s
    node.start()
    until(lambda: any(each["outcome"] == "pass" for each in node.health()["checks"]), "the first checks")
    hardware.set_port(node.root, 5, {"state": "1: DOWN\n"})
    node.wait_for("validating")
    time.sleep(1.2)  # so that the agent has its task, and has forgotten what a repair makes it forget
    hardware.set_port(node.root, 5, {"state": "4: ACTIVE\n"})
    node.wait_for("awaiting-technician")
    node.wait_until_said("for longer than NCCL retries")
    assert "port mlx5_5" in open_tickets(fleet)[0]["instructions"]
    assert node.calls() == ["cordon"]


def test_a_disk_that_fails_beside_a_gpu_gets_its_ticket_after_the_reboot(fleet, start):
    node = start(mode="approve")
    node.log(faults.OFF_THE_BUS + LEFT_ARRAY)
    until(lambda: fleet.json("repairs"), "a repair")
    assert "nvme1" in fleet.run("why", "n1").stdout
    fleet.json("approve", "1")
    assert "nvme1" in wait_for_ticket(fleet, "disk-left-array")["instructions"]
    assert node.calls() == ["cordon", "reboot"]


def test_a_dimm_that_fails_during_a_disks_ticket_outlasts_the_reboot(fleet, start):
    node = start()
    node.log(LEFT_ARRAY)
    wait_for_ticket(fleet, "disk-left-array")
    node.log(BAD_DIMM)
    node.wait_until_said("DIMM#0")
    node.reboot()
    node.wait_until_said("Started boot")
    fleet.json("done", "1")
    assert "DIMM#0" in wait_for_ticket(fleet, "memory-uncorrectable")["instructions"]
    assert node.calls() == ["cordon"]


def test_a_dimm_that_waits_for_room_outlasts_a_reboot_and_a_restart_of_the_controller(fleet, start):
    node = start(limits={"out_of_service": 0})
    node.log(BAD_DIMM)
    node.wait_until_said("waits for room")
    node.reboot()
    node.wait_until_said("Started boot")
    fleet.controller.kill()
    fleet.configure(configuration())
    fleet.start()
    wait_for_ticket(fleet, "memory-uncorrectable")


def test_a_fault_that_was_spooled_when_the_node_crashed_is_not_history(fleet, start):
    node = start()
    fleet.controller.kill()
    node.log(BAD_DIMM)
    until(lambda: "DIMM#0" in (node.state_folder / "state.json").read_text(), "the fault to be spooled")
    node.reboot()
    fleet.start()
    wait_for_ticket(fleet, "memory-uncorrectable")


def test_under_maintenance_a_faulty_node_is_cordoned_and_not_repaired(fleet, start):
    node = start(mode="automatic")
    fleet.json("maintenance", "n1", "--for", "1h")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("No repair for now")
    assert node.calls() == ["cordon"]
    fleet.json("end-maintenance", "n1")
    until(lambda: node.calls() == ["cordon", "reboot", "release"], "the repair")


def test_a_failed_site_check_sends_nobody_to_the_rack_and_its_ticket_ends_when_it_passes(fleet):
    fleet.configure({**configuration(), "agents": {"heartbeat": "500ms"}})
    node = fleet.start().add_node("n1")
    broken = fleet.folder / "broken"
    check = ["sh", "-c", f"if test -e {broken}; then echo /scratch is not mounted; exit 2; fi"]
    node.configure({"startup": "0", "checks": {"scratch": {"run": check, "every": "200ms", "mode": "enforce"}}})
    node.start()
    broken.touch()
    ticket = wait_for_ticket(fleet, "site-check-failed")
    assert "Go to" not in ticket["instructions"] and "No visit" in ticket["instructions"]
    assert not node.said("needs a technician")
    broken.unlink()
    node.wait_for("in-service")
    assert open_tickets(fleet) == []
    assert node.calls() == ["cordon", "release"]


def test_a_script_that_fails_only_in_validation_gets_no_power_cycle_and_is_run_until_it_passes(fleet):
    fleet.configure({**configuration(), "agents": {"heartbeat": "500ms"}})
    node = fleet.start().add_node("n1")
    node.configure_checks({"scratch": ["sh", "-c", "test -e mounted || { echo /scratch is not mounted; exit 2; }"]})
    node.start().log(faults.OFF_THE_BUS)
    ticket = wait_for_ticket(fleet, "site-check-failed")
    assert "No visit" in ticket["instructions"] and "/scratch is not mounted" in ticket["instructions"]
    (node.root / "mounted").touch()
    node.wait_for("in-service")
    assert open_tickets(fleet) == []
    assert node.calls() == ["cordon", "reboot", "release"]


def test_a_release_prints_the_fault_that_it_dismissed_and_no_other(fleet, start):
    node = start(mode="approve")
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    node.log(LEFT_ARRAY)
    until(lambda: fleet.json("why", "n1")["other_faults"], "the second fault")
    held_for = node.summary()["signature"]
    [dismissed] = [line for line in fleet.run("release", "n1").stdout.splitlines() if line.startswith("Dismissed: ")]
    assert dismissed.endswith(f"[{held_for}]") and dismissed.count("[") == 1


def test_a_cordon_that_the_mode_observe_leaves_in_place_can_be_released(fleet, start):
    node = start(mode="approve")
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    fleet.configure(configuration(mode="observe"))
    fleet.json("reload")
    node.wait_until_said("'gpumend release n1' validates it")
    fleet.json("release", "n1")
    node.wait_for("in-service")
    assert node.calls() == ["cordon", "release"]

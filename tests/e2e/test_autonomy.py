import json
import shutil
import signal
import subprocess

import pytest
from conftest import REFERENCE, configuration

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import BIN, site, site_action

INVENTORY = "\ufeffHall 1\r\n\r\nNode;Hall;Rack;Slot\r\na[1-8];H1;A;\r\nb1;H1;B;17\r\nb[2-8];H1;B;\r\n"


def serve(fleet, actions=(), **policy):
    (fleet.folder / "fleet.csv").write_text(INVENTORY)
    config = configuration(**policy)
    config["actions"].update({each: site_action(each) for each in actions})
    fleet.configure({**config, "inventory": "fleet.csv", "runbooks": {"gpu-gsp-timeout": "wiki/gsp"}})
    return fleet.start()


def test_a_fault_that_survives_everything_climbs_once_asks_before_a_wipe_and_ends_in_a_ticket(fleet):
    node = serve(fleet, ["gpu-reset", "reprovision"], validation={"soak": "2s"}).add_node("b1").start()
    (node.root / "survives").write_text(faults.GSP_TIMEOUT)
    node.log(faults.GSP_TIMEOUT)
    node.wait_until_said("(reprovision) needs approval")
    assert node.calls() == ["cordon", "gpu-reset", "reboot", "power-cycle"]
    why = " ".join(fleet.run("why", "b1").stdout.split())
    assert "a person to approve or reject repair 4" in why
    assert "FAILED data-loss" in why

    fleet.json("approve", "4", "--expect", "reprovision")
    node.wait_for("awaiting-technician")
    assert node.calls()[1:] == ["gpu-reset", "reboot", "power-cycle", "reprovision"]
    [ticket] = fleet.json("tickets")
    assert (
        ticket.items()
        >= {"hall": "H1", "rack": "B", "slot": "17", "runbook": "wiki/gsp", "tried": node.calls()[1:]}.items()
    )
    assert "119" in fleet.run("tickets").stdout
    assert {(each["successes"], each["failures"]) for each in fleet.json("trust")} == {(0, 1)}

    node.reboot()
    fleet.json("done", "1")
    node.wait_for("in-service")


def test_six_of_eight_in_one_rack_are_held_while_a_lone_fault_elsewhere_is_repaired(fleet):
    serve(fleet, settle="3s")
    nodes = {name: fleet.add_node(name).start() for name in (f"{rack}{slot}" for rack in "ab" for slot in range(1, 9))}
    burst = [nodes[f"a{slot}"] for slot in range(1, 7)]
    for node in (*burst[:2], nodes["b1"], *burst[2:]):
        node.log(faults.OFF_THE_BUS)
    nodes["b1"].wait_until_said("Returned to service")
    fleet.controller.kill()
    fleet.start()
    [breaker] = fleet.json("breakers", "--state", "open")
    assert (breaker["scope"], len(breaker["nodes"])) == ("rack:H1/A", 6)
    assert {call for node in burst for call in node.calls()} == {"cordon"}
    assert "the breaker rack:H1/A" in fleet.run("why", "a1").stdout

    fleet.json("close", "rack:H1/A")
    for node in burst:
        node.wait_until_said("Returned to service")


def test_a_wrong_policy_is_refused_whole_on_reload_and_a_right_one_applies(fleet, start):
    node = start(mode="approve")
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    fleet.configure(configuration(mode="automatic", settle="soon"))
    assert "policy.settle: 'soon' is not a duration" in fleet.run("reload").stderr
    assert fleet.json("why", "n1")["policy"] == "mode approve"
    fleet.configure(configuration(mode="automatic"))
    fleet.controller.process.send_signal(signal.SIGHUP)
    node.wait_until_said("Returned to service")


def test_an_imported_inventory_lasts_and_serves_a_migration(fleet):
    config = configuration(consent={"gpu-off-bus": {"data_loss": True}})
    fleet.configure({**config, "actions": {"migrate": {"via": "command", "run": site("migrate", "{spare}")}}})
    node = fleet.start().add_node("n1").start()
    (fleet.folder / "rows.csv").write_text("node,rack,spare\nn1,A,no\ns1,S,yes\n")
    assert fleet.json("import", str(fleet.folder / "rows.csv"))["nodes"] == 2
    fleet.controller.kill()
    fleet.start()
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    assert node.said("The node now runs on s1")
    assert [(each["rack"], each["state"]) for each in fleet.json("tickets")] == [("A", "open")]
    assert fleet.json("done", "1")["state"] == "done"


def test_orders_to_keep_hands_off_are_listed_and_obeyed(fleet):
    node = serve(fleet).add_node("a1").start()
    assert "did you mean 'rack:H1/A'" in fleet.run("maintenance", "rack:A", "--for", "1h").stderr
    fleet.json("maintenance", "rack:H1/A", "--for", "1h")
    fleet.json("exclude", "a1", "--reason", "looking")
    fleet.json("pause")
    assert [each["kind"] for each in fleet.json("suspensions")] == ["maintenance", "exclusion", "pause"]
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("stays in service for now")
    fleet.json("resume")
    fleet.json("end-maintenance", "rack:H1/A")
    node.wait_until_said("No repair for now")
    assert node.calls() == ["cordon"]
    fleet.json("include", "a1")
    node.wait_until_said("Returned to service")


def test_a_node_that_keeps_failing_is_a_lemon(fleet, start):
    node = start(recurrence_window="0")
    for round_ in range(1, 4):
        node.log(faults.OFF_THE_BUS)
        until(lambda round_=round_: json.dumps(node.history()).count("Returned to service") == round_, "the repair")
    assert [(each["kind"], each["name"]) for each in fleet.json("lemons")] == [
        ("node", "n1"),
        ("part", "1650000000079"),
    ]


def test_the_reference_configuration_loads_as_it_is(folder):
    if not (REFERENCE / "examples").exists():
        pytest.skip("the reference material is not beside the checkout")
    for path in (REFERENCE / "examples").iterdir():
        shutil.copy(path, folder)
    subprocess.run([BIN / "gpumend", "serve", "--check", "--config", folder / "gpumend.yaml"], check=True, timeout=20)

"""Nodes that a real Kubernetes deletes and makes anew, and nodes that a person removes or renames."""

import shutil

import pytest
from conftest import QUICK, configuration, new_store, write_inventory

from sandbox import faults, hardware
from sandbox.daemon import until


def begin(fleet, cluster, **policy):
    agents = {"heartbeat": "300ms", "absent": ["n*"]}
    fleet.configure({"scheduler": cluster.scheduler(), "agents": agents, "policy": {**QUICK, **policy}})
    return fleet.start().add_node("n1")


def with_ticket(node):
    node.start().log(faults.OFF_THE_BUS)
    node.wait_for("awaiting-technician")
    return node


def on_machine(node, uuid):
    hardware.write(node.root, {"sys/class/dmi/id/product_uuid": uuid})
    return node


def pages(node):
    return [each["text"] for each in node.history() if each["kind"] == "page"]


def cordoned(cluster):
    return cluster.node("n1")["spec"].get("unschedulable", False)


def tickets(fleet):
    return [each["state"] for each in fleet.json("tickets")]


@pytest.mark.parametrize("machine", ["another", "the same"])
def test_a_deleted_node_frees_its_budget_and_only_the_same_machine_brings_its_fault_back(fleet, cluster, machine):
    node = with_ticket(on_machine(begin(fleet, cluster, limits={"out_of_service": 1}), "the same"))
    paged = pages(node)
    node.agent.stop()
    cluster.must("DELETE", "/api/v1/nodes/n1")
    until(lambda: tickets(fleet) == ["cancelled"], "the ticket to end")
    assert fleet.json("nodes") == []
    assert [each["state"] for each in fleet.json("nodes", "--all")] == ["deleted"]
    with_ticket(fleet.add_node("n2"))
    assert pages(node) == paged

    cluster.add_node("n1")
    shutil.rmtree(node.state_folder)
    on_machine(node, machine).reboot()
    node.agent.start()
    if machine == "another":
        node.wait_until_said("A new machine has enrolled")
        until(lambda: node.summary()["state"] == "in-service" and not cordoned(cluster), "it to take jobs")
        assert pages(node) == paged
    else:
        node.wait_until_said("Enrolled again")
        node.wait_until_said("Opened ticket 3")


def test_the_gpu_operators_uncordon_is_no_override(fleet, cluster):
    cluster.must("PATCH", "/api/v1/nodes/n1", {"metadata": {"labels": {"nvidia.com/gpu.deploy.driver": "true"}}})
    node = with_ticket(begin(fleet, cluster))
    cluster.kubectl("uncordon", "n1")
    until(lambda: any("may have lifted it" in each for each in pages(node)), "the page")
    until(lambda: cordoned(cluster), "the new cordon")
    assert tickets(fleet) == ["open"]
    fleet.json("release", "n1", "--force")
    until(lambda: not cordoned(cluster), "the override")


def test_a_node_does_not_return_while_one_of_its_gpus_cannot_be_allocated(fleet, cluster):
    def allocate(gpus):
        cluster.must("PATCH", "/api/v1/nodes/n1/status", {"status": {"allocatable": {"nvidia.com/gpu": str(gpus)}}})

    node = begin(fleet, cluster).start()
    allocate(7)
    fleet.json("repair", "n1", "validate")
    until(lambda: "the scheduler to accept it" in node.summary()["waiting_for"], "the node to be held")
    allocate(8)
    until(lambda: node.summary()["state"] == "in-service" and not cordoned(cluster), "it to return")


def test_the_ticket_of_a_rented_node_is_for_its_provider(fleet, cluster):
    cluster.must("PATCH", "/api/v1/nodes/n1", {"spec": {"providerID": "aws:///us-east-1a/i-0123456789abcdef0"}})
    with_ticket(begin(fleet, cluster))
    (ticket,) = fleet.json("tickets")
    assert ticket["instance_id"] == "i-0123456789abcdef0"
    assert all(each in ticket["instructions"] for each in ("support", "i-0123456789abcdef0", "Xid"))


def test_the_uncordon_of_a_removed_node_leaves_no_taint(fleet, cluster):
    node = with_ticket(begin(fleet, cluster))
    until(lambda: "gpumend.io/out-of-service" in str(cluster.node("n1")["spec"]), "the taint")
    node.agent.stop()
    until(lambda: fleet.run("remove", "n1").returncode == 0, "the removal")
    cluster.kubectl("uncordon", "n1")
    until(lambda: "gpumend.io/out-of-service" not in str(cluster.node("n1")["spec"]), "the taint to go")
    assert "gpumend.io/state" not in cluster.node("n1")["metadata"]["labels"]
    assert "gpumend.io/cordon" not in cluster.node("n1")["metadata"].get("annotations", {})
    until(lambda: "GpumendFault" not in str(cluster.node("n1")["status"]), "the condition to go")
    assert "Ready" in [each["type"] for each in cluster.node("n1")["status"]["conditions"]]


def test_a_faulty_machine_stays_out_under_a_new_name(fleet, cluster):
    old = with_ticket(on_machine(begin(fleet, cluster), "4c4c4544-0042-3510-8051-b2c04f4d3933"))
    old.agent.stop()
    cluster.kubectl("delete", "node", "n1")
    cluster.add_node("n9")
    until(lambda: tickets(fleet) == ["cancelled"], "the deletion to be seen")
    new = on_machine(fleet.add_node("n9"), "4c4c4544-0042-3510-8051-b2c04f4d3933").start()
    new.wait_for("awaiting-technician")
    assert cluster.node("n9")["spec"]["unschedulable"]
    assert "Go to" not in next(each for each in fleet.json("tickets") if each["id"] == 1)["instructions"]


def test_the_inventory_can_say_that_a_node_is_rented(fleet):
    inventory = write_inventory(fleet, "Host,Cloud Provider,Instance ID", "n1,Example Cloud,vm-17")
    fleet.configure({**configuration(), "actions": {}, "inventory": inventory})
    node = with_ticket(fleet.start().add_node("n1"))
    assert node.said("Open a case with the support of Example Cloud")
    assert node.said("On the instance vm-17")


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_renamed_node_keeps_its_history_and_a_removed_one_is_shut_out(fleet, request, store):
    fleet.configure({**configuration(), "agents": {"heartbeat": "300ms"}, "store": new_store(request, store)})
    old = fleet.start().add_node("old").start()
    old.log(faults.OFF_THE_BUS)
    old.wait_until_said("Returned to service")
    before = old.history()

    assert "is now new" in fleet.run("rename", "old", "new", "--reason", "moved").stdout
    until(lambda: "was renamed to new" in old.agent.log.read_text(), "the old agent to be told")
    old.agent.stop()
    new = fleet.add_node("new").start()
    assert new.history()[: len(before)] == before
    assert fleet.get("history?node=new&order=newest&limit=2") == new.history()[:-3:-1]
    assert [each["node"] for each in fleet.json("repairs", "--node", "new")] == ["new"]
    assert [each["name"] for each in fleet.json("nodes")] == ["new"]

    # Another machine gets the old name, and its history is not the renamed node's.
    fleet.json("reenrol", "old")
    old.reboot()
    old.agent.start()
    old.wait_until_said("A new machine has enrolled")
    assert not new.said("A new machine has enrolled")

    assert "is reporting" in fleet.run("remove", "new").stderr
    new.agent.stop()
    until(lambda: fleet.run("remove", "new").returncode == 0, "the node to be removed")
    new.agent.start()
    until(lambda: "has been removed" in new.agent.log.read_text(), "the agent to be told")
    assert [each["name"] for each in fleet.json("nodes")] == ["old"]
    assert fleet.run("audit", "verify", "--config", str(fleet.config)).returncode == 0
    assert pages(new) == []

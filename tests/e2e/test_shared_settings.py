"""Which settings are in force when the files of controllers on one PostgreSQL differ."""

import shutil

import pytest
from conftest import configuration, new_store

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import Fleet


@pytest.fixture
def edit(request):
    """Writes a controller's files. The partition `careful` needs approval, and n1 is in the given one."""
    store = new_store(request, "postgres")

    def write(controller, partition="batch", mode="automatic", **more):
        inventory = controller.folder / f"fleet{controller.suffix}.csv"
        inventory.write_text(f"node,partition\nn1,{partition}\nn2,careful\n")
        settings = configuration(mode=mode, overrides=[{"match": {"partition": "careful"}, "mode": "approve"}])
        controller.configure({**settings, "inventory": inventory.name, "store": store, **more})
        return controller

    return write


@pytest.fixture
def pair(fleet, edit):
    with Fleet(fleet.folder, "-2") as standby:
        fleet.servers = f"{fleet.url},{standby.url}"
        yield edit(fleet).start(), edit(standby).start()


def take_over(heir, leader):
    leader.controller.stop()
    until(lambda: heir.request("GET", "/readyz")[1].get("leader"), "the standby to lead")


def partition(controller):
    return controller.get("inventory")[0]["partition"]


def pages(controller):
    return [each["text"] for each in controller.get("history") if each["kind"] == "page"]


def differs(controller):
    return "gpumend_policy_differs 1" in controller.request("GET", "/metrics")[1]


def test_a_failover_keeps_the_inventory_that_was_reloaded(pair, edit):
    leader, standby = pair
    node = leader.add_node("n1").start()
    edit(leader, "careful").json("reload")
    policy = leader.get("policy")
    until(lambda: differs(standby), "the difference to show")
    take_over(standby, leader)
    node.fleet = standby
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    assert node.calls() == ["cordon"]
    assert standby.get("policy") == policy
    assert "differ in: inventory." in pages(standby)[0]
    assert differs(standby)


@pytest.mark.parametrize("change", ["nothing", "a new data folder", "an edit to the old file"])
def test_an_old_file_does_not_win_by_starting_first(pair, edit, change):
    leader, standby = pair
    edit(leader, "careful").json("reload")
    standby.controller.stop()
    leader.controller.stop()
    if change == "a new data folder":
        shutil.rmtree(standby.folder / "data-2")
        edit(standby, data="elsewhere")
    if change == "an edit to the old file":
        edit(standby, runbooks={"default": "https://wiki.example.com"})
    for _ in range(2):
        assert partition(standby.start()) == "careful"
        standby.controller.stop()
    assert len(pages(leader.start())) == 2


def test_a_reload_brings_back_replaced_settings_only_when_forced(pair, edit):
    leader, standby = pair
    edit(leader, "careful").json("reload")
    take_over(standby, leader)
    done = standby.run("reload")
    assert done.returncode != 0
    assert "have been replaced since, in: inventory" in done.stderr
    assert partition(standby) == "careful"
    standby.json("reload", "--force")
    assert partition(standby) == "batch"
    assert not differs(standby)


def test_a_lone_controller_takes_each_edit_at_its_restart(fleet, edit):
    for each in ("batch", "careful", "batch"):
        assert partition(edit(fleet, each).start()) == each
        assert pages(fleet) == []
        fleet.controller.stop()


def test_controllers_that_are_edited_and_restarted_in_turn_put_the_edit_in_force(pair, edit):
    leader, standby = pair
    standby.controller.stop()
    assert partition(edit(standby, "careful").start()) == "batch"
    take_over(standby, leader)
    assert partition(standby) == "careful"
    assert "with changes to: inventory" in pages(standby)[0]
    assert not differs(edit(leader, "careful").start())

    # An old file that is put back on a standby is no edit.
    leader.controller.stop()
    take_over(edit(leader, "batch").start(), standby)
    assert partition(leader) == "careful"


def test_an_old_file_adds_no_action_and_loosens_no_policy(pair, edit):
    leader, standby = pair
    edit(leader, mode="approve", actions={"reboot": configuration()["actions"]["reboot"]}).json("reload")
    policy = leader.get("policy")
    take_over(standby, leader)
    assert standby.get("policy") == policy
    assert policy["actions"] == ["reboot"]


def test_a_controller_that_could_not_see_the_jobs_only_observes(fleet, edit):
    edit(fleet).start()
    with Fleet(fleet.folder, "-2") as standby:
        take_over(edit(standby, scheduler={"kind": "none"}).start(), fleet)
        assert standby.get("fleet")["mode"] == "observe"
        assert "scheduler" in pages(standby)[0]


@pytest.mark.parametrize("key", ["absent", "diskless"])
def test_a_pattern_that_can_fit_no_node_is_refused(fleet, key):
    check = ("serve", "--check", "--config", str(fleet.config))
    fleet.configure({"agents": {key: ["login*", "gpu0?"]}})
    assert fleet.run(*check).returncode == 0
    fleet.configure({"agents": {key: ["login*", "gpu[01-08]"]}})
    assert "'gpu[01-08]' can fit no node" in fleet.run(*check).stderr

"""Waits count time that has really passed. libfaketime sets the clock of one process, and never this machine's."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path

import pytest
from conftest import configuration, new_store

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import Fleet, site_action

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
HOUR = 3600

pytestmark = pytest.mark.skipif(FAKETIME is None, reason="libfaketime is not installed")


def own_clock(controller):
    """Returns the way to set it, in seconds ahead of this machine's."""
    file = controller.folder / f"clock{controller.suffix}"
    controller.controller.env = {
        **os.environ,
        "LD_PRELOAD": str(FAKETIME),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1",
        "DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }

    def set_to(ahead):
        file.with_suffix(".new").write_text(f"{ahead:+d}\n")
        file.with_suffix(".new").replace(file)

    set_to(0)
    return set_to


def start(fleet, reboot="10m", soak="0", **more):
    """The node's reboot is accepted, but restarts nothing until the test does."""
    actions = {
        "reboot": {"via": "command", "run": ["touch", "nodes/{node}/rebooting"], "timeout": reboot},
        "power-cycle": site_action("power-cycle"),
    }
    settings = configuration(validation={"soak": soak})
    fleet.configure({**settings, "actions": actions, "agents": {"heartbeat": "500ms"}, **more})
    return fleet.start()


def rebooting(fleet):
    node = fleet.add_node("n1").start()
    node.log(faults.OFF_THE_BUS)
    until((node.root / "rebooting").exists, "the reboot")
    return node


def stays(node, state):
    """For several heartbeats."""
    time.sleep(4)
    assert (node.summary()["state"], node.calls()) == (state, ["cordon"])


def restart_the_machine(fleet):
    """As far as the store can tell."""
    with contextlib.closing(sqlite3.connect(fleet.folder / "data/gpumend.db")) as database, database:
        database.execute("UPDATE clock SET boot = 'an earlier one'")


@pytest.mark.parametrize("when", ["running", "stopped", "killed", "restarted with its machine"])
def test_a_step_forward_cuts_short_neither_a_reboot_nor_a_soak(fleet, when):
    set_clock = own_clock(fleet)

    def step_to(ahead):
        if when != "running":
            fleet.controller.kill() if when == "killed" else fleet.controller.stop()
        if when == "restarted with its machine":
            restart_the_machine(fleet)
        set_clock(ahead)
        if when != "running":
            fleet.start()

    node = rebooting(start(fleet, soak="10m"))
    step_to(HOUR)
    stays(node, "repairing")
    node.reboot()
    until(lambda: "a quiet log" in node.summary()["waiting_for"], "the soak")
    step_to(2 * HOUR)
    stays(node, "validating")


@pytest.mark.parametrize("paused_by", ["a person", "a restore"])
def test_a_pause_holds_however_long_the_machine_was_down(fleet, paused_by):
    set_clock = own_clock(fleet)
    node = start(fleet).add_node("n1").start()
    backup, config = str(fleet.folder / "backup"), ("--config", str(fleet.config))
    fleet.json("backup", backup, *config)
    time.sleep(5)  # were the pause moved by this much too far, it would be seen
    if paused_by == "a person":
        fleet.json("pause")
    fleet.controller.kill()
    if paused_by == "a restore":
        (fleet.folder / "data/gpumend.db").unlink()
        fleet.json("restore", backup, *config)
    restart_the_machine(fleet)
    set_clock(HOUR)
    assert "gpumend_paused 1" in fleet.start().request("GET", "/metrics")[1]
    node.log(faults.OFF_THE_BUS)
    until(lambda: "pause" in node.summary()["waiting_for"], "the node to be held")
    assert node.calls() == []


def test_a_step_back_does_not_make_a_wait_longer(fleet):
    set_clock = own_clock(fleet)
    node = rebooting(start(fleet, reboot="8s"))
    set_clock(-HOUR)
    until(lambda: "power-cycle" in node.calls(), "the reboot to time out")


@pytest.mark.parametrize("ahead", [HOUR, -HOUR])
def test_a_standby_with_another_time_goes_on_with_the_wait(request, fleet, postgres, ahead):
    store = new_store(request, "postgres")
    with Fleet(fleet.folder, "-2") as standby:
        own_clock(standby)(ahead)
        fleet.servers = f"{fleet.url},{standby.url}"
        reboot = "10m" if ahead > 0 else "20s"
        node = rebooting(start(fleet, reboot, store=store))
        start(standby, reboot, store=store)
        fleet.controller.kill()
        postgres.run("UPDATE clock SET boot = 'of another machine'", f"fleet{postgres.databases}")
        until(lambda: standby.request("GET", "/readyz")[1].get("leader"), "the standby to lead")
        node.fleet = standby
        if ahead > 0:
            stays(node, "repairing")
        else:
            until(lambda: "power-cycle" in node.calls(), "the reboot to time out")


def test_a_lease_runs_out_though_the_databases_clock_was_set_back(request, fleet, postgres):
    start(fleet, store=new_store(request, "postgres"))
    fleet.controller.kill()
    postgres.run(f"UPDATE leader SET expires = expires + {HOUR * 1000}", f"fleet{postgres.databases}")
    fleet.start()
    until(lambda: fleet.request("GET", "/readyz")[1].get("leader"), "it to lead again")


def test_a_token_lives_as_long_as_it_was_made_for(fleet):
    set_clock = own_clock(fleet)
    start(fleet)

    def works(token):
        return fleet.request("GET", "/api/v1/nodes", None, token)[0] == 200

    def step_to(ahead, direction):
        set_clock(ahead)
        until(lambda: f"set {direction} by" in fleet.controller.log.read_text(), "the step to be noticed")
        fleet.get("nodes")

    brief, lasting = (
        fleet.json("tokens", "create", name, "--role", "viewer", "--for", length)["secret"]
        for name, length in (("brief", "1s"), ("lasting", "30m"))
    )
    until(lambda: not works(brief), "the token to expire")
    for ahead, direction in ((-HOUR, "back"), (HOUR, "forward")):
        step_to(ahead, direction)
        assert (works(brief), works(lasting)) == (False, True)

"""Three controllers on one real PostgreSQL, with things going wrong while nodes are repaired."""

import contextlib
import http.client
import itertools
import json
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from conftest import configuration, enrol, report

from sandbox import faults
from sandbox import postgres as postgresql
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.fleet import Fleet
from sandbox.wire import Wire

NO_ANSWER = (OSError, http.client.HTTPException)


class Trio:
    def __init__(self, stack, fleet, server, database):
        certificate = Certificate(fleet.folder / "own")
        self.fleet = fleet
        self.all = [fleet, *(stack.enter_context(Fleet(fleet.folder, f"-{number}")) for number in (2, 3))]
        self.wires = {each: stack.enter_context(Wire(server.port)) for each in self.all}
        self.paused = None
        for each in self.all:
            each.use_tls(certificate)
            store = {"kind": "postgres", "url": server.url(database, self.wires[each].port)}
            settings = configuration(breaker={"min_nodes": 99})
            each.configure({**settings, "store": store, "agents": {"heartbeat": "1s", "silence": "10m"}})
            each.start()
        for each in self.all:
            each.servers = ",".join(other.url for other in self.all)

    def leads(self, each):
        with contextlib.suppress(*NO_ANSWER):
            return each is not self.paused and each.request("GET", "/readyz")[1].get("leader")

    def leader(self, other_than=None):
        others = [each for each in self.all if each is not other_than]
        return until(lambda: next(filter(self.leads, others), None), "a leader")

    def history(self, node):
        return [entry["text"] for entry in self.fleet.json("history", node)]

    def wait_for_return(self, node, times=1):
        def returns():
            return sum("Returned to service" in text for text in self.history(node.name))

        until(lambda: returns() == times, f"{node.name} to return", 120, every=0.3)


class Chatter(threading.Thread):
    """A node that reports notices to one controller after another, and moves on only when one is acknowledged."""

    def __init__(self, trio):
        super().__init__(daemon=True)
        self.trio = trio
        self.acknowledged = 0
        self.done = threading.Event()
        assert enrol(trio.fleet, "chatter") == 200
        self.start()

    def run(self):
        for each in itertools.cycle(self.trio.all):
            if self.done.wait(0.05):
                return
            with contextlib.suppress(*NO_ANSWER):
                number = self.acknowledged + 1
                if each is not self.trio.paused and report(each, number, text=f"notice {number}.") == 200:
                    self.acknowledged = number

    def wait_for_more(self):
        before = self.acknowledged
        until(lambda: self.acknowledged > before + 3, "reports to be taken")

    def check(self):
        self.done.set()
        self.join()
        kept = [text for text in self.trio.history("chatter") if "notice " in text]
        assert [int(text.split("notice ")[1].split(".")[0]) for text in kept][: self.acknowledged] == [
            *range(1, self.acknowledged + 1)
        ]
        assert len(kept) <= self.acknowledged + 1


@pytest.fixture
def trio(fleet, postgres):
    with contextlib.ExitStack() as stack:
        yield Trio(stack, fleet, postgres, postgres.new_database())


def reboot_that_lingers(node):
    """Returns once its reboot has been issued, with the way to let that go on."""
    hook = node.root / "before-reboot"
    hook.write_text("touch reached; for i in $(seq 3000); do [ -e before-reboot ] || break; sleep 0.02; done\n")
    node.log(faults.OFF_THE_BUS)
    until((node.root / "reached").exists, "the reboot")
    return hook.unlink


def test_standbys_follow_a_reload_or_say_that_they_differ(trio):
    def change(each, **more):
        config = json.loads(each.config.read_text())
        each.configure({**config, "policy": {**config["policy"], "mode": "observe"}, **more})

    leader, edited, forgotten = trio.all
    change(leader)
    change(edited)
    leader.json("reload")
    until(lambda: "gpumend_policy_differs 1" in forgotten.request("GET", "/metrics")[1], "the difference to show")
    until(lambda: "the mode is observe" in edited.controller.log.read_text(), "the standby to reload")
    assert "gpumend_policy_differs 0" in edited.request("GET", "/metrics")[1]

    change(forgotten)
    edited.controller.stop()
    leader.controller.stop()
    assert trio.leader().get("fleet")["mode"] == "observe"


def test_any_controller_takes_any_call_and_one_that_stops_hands_over(trio):
    node = trio.fleet.add_node("n1").start()
    assert [trio.leads(each) for each in trio.all] == [True, False, False]
    standby = trio.all[1]
    viewer = standby.request("POST", "/api/v1/tokens", {"name": "ada", "role": "viewer"})[1]["secret"]
    assert [each.request("GET", "/api/v1/nodes", None, viewer)[0] for each in trio.all] == [200] * 3
    assert standby.request("GET", "/api/v1/nodes", None, "x" * 64)[0] == 401
    assert standby.request("POST", "/api/v1/diagnose", b"a line\n" * 500_000)[0] == 200
    assert "gpumend_leader 0" in standby.request("GET", "/metrics")[1]
    assert not list(trio.fleet.folder.glob("data-2/*.token"))

    assert trio.fleet.controller.stop() == 0
    node.log(faults.OFF_THE_BUS)
    trio.wait_for_return(node)
    assert node.calls() == ["cordon", "reboot", "release"]


def test_no_report_is_lost_and_no_action_is_repeated_whatever_happens_to_the_leader(trio, postgres):
    def kill(leader):
        leader.controller.kill()
        return leader.start

    def pause(leader):
        trio.paused = leader
        leader.controller.send(signal.SIGSTOP)
        return lambda: leader.controller.send(signal.SIGCONT)

    def cut(leader):
        trio.wires[leader].state = "silent"
        return lambda: setattr(trio.wires[leader], "state", "whole")

    nodes = [trio.fleet.add_node(f"n{number}").start() for number in range(8)]
    chatter = Chatter(trio)
    spare = iter(nodes)
    for mishap in (kill, pause, cut):
        leader, during, after = trio.leader(), next(spare), next(spare)
        go_on = reboot_that_lingers(during)
        mend = mishap(leader)
        after.log(faults.GSP_TIMEOUT)
        heir = trio.leader(other_than=leader)
        go_on()
        mend()
        trio.paused = None
        chatter.wait_for_more()
        for node in (during, after):
            trio.wait_for_return(node)
        until(lambda old=leader: old.request("GET", "/readyz")[1].get("leader") is False, "it to stand by")
        assert trio.leads(heir)

    go_on = reboot_that_lingers(nodes[6])
    postgres.stop()
    nodes[7].log(faults.OFF_THE_BUS)
    until(lambda: all(each.request("GET", "/readyz")[0] == 503 for each in trio.all), "all to notice")
    go_on()
    assert nodes[7].calls() == []
    postgres.start()
    for node in nodes[6:]:
        trio.wait_for_return(node)
    chatter.wait_for_more()

    chatter.check()
    assert [node.calls().count("reboot") for node in nodes] == [1] * len(nodes)
    assert not any("power-cycle" in node.calls() for node in nodes)
    assert trio.fleet.json("audit", "verify")["intact"]


def test_a_paused_leader_does_not_do_on_waking_what_its_heir_has_done(trio):
    node = trio.fleet.add_node("n1").start()
    hook = node.root / "after-cordon"
    hook.write_text(f"rm after-cordon; kill -STOP {trio.fleet.controller.process.pid}\n")
    trio.paused = trio.fleet
    node.log(faults.OFF_THE_BUS)
    trio.wait_for_return(node)
    trio.fleet.controller.send(signal.SIGCONT)
    until(lambda: "no longer leads" in trio.fleet.controller.log.read_text(), "it to step down")
    until(lambda: trio.fleet.request("GET", "/readyz")[0] == 200, "it to stand by")
    assert node.calls() == ["cordon", "reboot", "release"]


def test_a_command_whose_commit_went_unanswered_says_that_it_may_have_been_done(trio):
    trio.wires[trio.fleet].lose_answer_to = b"in doubt"
    done = trio.fleet.run("pause", "--reason", "in doubt")
    assert done.returncode == 1
    assert "may have been carried out" in done.stderr
    assert len(trio.fleet.json("suspensions")) == sum("in doubt" in each["text"] for each in trio.fleet.json("history"))


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", name]).returncode != 0:
            pytest.skip("no tmpfs can be mounted here")
        yield Path(name)
        subprocess.run(["umount", "--lazy", name], check=True)


def fill(disk):
    with contextlib.suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(4096)):
            pass


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_on_a_full_disk_nothing_is_acknowledged_in_vain_and_nothing_starts(small_disk, fleet, kind):
    with contextlib.ExitStack() as stack:
        if kind == "sqlite":
            (fleet.folder / "data").symlink_to(small_disk)
            store = {"kind": kind}
        elif postgresql.installed():
            server = stack.enter_context(postgresql.Postgres(small_disk))
            store = {"kind": kind, "url": server.url()}
        else:
            pytest.skip("PostgreSQL is not installed")
        fleet.configure({**configuration(mode="approve"), "store": store})
        node = fleet.start().add_node("n1").start()
        enrol(fleet, "chatter")
        node.log(faults.OFF_THE_BUS)
        node.wait_until_said("needs approval")
        fill(small_disk)
        refused = next(number for number in range(1, 50_000) if report(fleet, number, text="x" * 900) != 200)
        # Whatever little room is left, an approval either lasts or starts nothing.
        approved = fleet.request("POST", "/api/v1/repairs/1/approve")[0]
        assert approved in (200, 503)
        assert approved == 200 or node.calls() == ["cordon"]

        (small_disk / "ballast").unlink()
        if kind == "postgres":
            server.stop()
            server.start()
        until(lambda: fleet.request("POST", "/api/v1/repairs/1/approve")[0] in (200, 409), "the store to recover")
        node.wait_until_said("Returned to service")
        assert node.calls() == ["cordon", "reboot", "release"]
        assert sum("xxx" in entry["text"] for entry in fleet.json("history", "chatter")) == refused - 1
        assert fleet.json("audit", "verify")["intact"]

"""Nobody loses work unwarned: wipes, tickets and trackers, through the real programs."""

import os
import pty
import subprocess

from conftest import configuration

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import BIN, site_action
from sandbox.web import Reply, Web


def serve(fleet, more=None, **policy):
    config = configuration(**policy)
    config["actions"]["reprovision"] = site_action("reprovision")
    fleet.configure({**config, "agents": {"heartbeat": "300ms"}, **(more or {})})
    return fleet.start().add_node("n1").start()


def at_terminal(fleet, typed, *arguments):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, typed.encode() + b"\n")
        command = [
            BIN / "gpumend",
            *arguments,
            "--server",
            fleet.url,
            "--token-file",
            fleet.folder / "data/admin.token",
        ]
        return subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_a_wipe_says_what_is_lost_and_has_its_phrase_typed(fleet):
    node = serve(fleet)
    for answer, hint in (("yes", "that is not 'wipe n1'"), ("", "nothing was done")):
        refused = at_terminal(fleet, answer, "repair", "n1", "reprovision")
        assert refused.returncode == 1 and "local disks of n1" in refused.stderr and hint in refused.stderr
    assert fleet.json("repairs") == []
    assert at_terminal(fleet, "wipe n1", "repair", "n1", "reprovision").returncode == 0
    node.wait_until_said("Returned to service")
    assert "reprovision" in node.calls()


def test_a_script_confirms_a_wipe_and_cancels_a_ticket_by_name(fleet):
    node = serve(fleet)
    fleet.json("repair", "n1", "ticket")
    node.wait_for("awaiting-technician")
    assert "--cancel-ticket 1" in fleet.run("repair", "n1", "reprovision").stderr
    status, answer = fleet.request("POST", "/api/v1/nodes/n1/repair", {"action": "reprovision", "cancel_ticket": 1})
    assert (status, answer["confirm"]) == (409, "wipe n1")
    fleet.json("repair", "n1", "reprovision", "--cancel-ticket", "1", "--confirm", "wipe n1")
    assert [each["state"] for each in fleet.json("tickets")] == ["cancelled"]


def test_a_tracker_hears_of_a_ticket_once_when_its_machine_is_free(fleet):
    with Web(lambda _: Reply(201, {})) as web:
        targets = {
            "jira": {"kind": "tracker", "url": f"{web.url}/new", "body": {"text": "{instructions}"}},
            "bus": {"kind": "webhook", "url": f"{web.url}/hook", "secret": {"file": "key"}, "topics": ["ticket"]},
        }
        (fleet.folder / "key").write_text("signing key\n")
        node = serve(fleet, {"notify": targets}, mode="approve", ladder=["ticket"], wait_for_idle={"grace": "1s"})
        node.run_job("7")
        node.log(faults.OFF_THE_BUS)
        node.wait_until_said("needs approval to evict")
        assert "job 7" in fleet.run("done", "1").stderr
        assert [each["target"] for each in fleet.json("outbox")] == ["bus"]

        fleet.json("approve", "1")
        until(lambda: len(web.requests) == 3, "the news that it is free")
        assert "evict" in node.calls()
        [issue] = [each.json() for each in web.requests if each.path == "/new"]
        assert issue["text"].startswith("The machine is free to touch")
        hooks = [each.json()["ticket"]["free_to_touch"] for each in web.requests if each.path == "/hook"]
        assert hooks == [False, True]

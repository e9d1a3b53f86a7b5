"""Backups, moving between the two stores, the audit, and the stores of earlier releases."""

import contextlib
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import pytest
from conftest import configuration, new_store

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import BIN, PROJECT, Fleet

FORMATS = sorted((PROJECT / "tests/formats").glob("*.sql"))


def edit(file, sql):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(sql)


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_fleet_moves_to_the_other_store_in_the_middle_of_a_repair(request, fleet, source, target):
    fleet.configure({**configuration(mode="approve"), "store": new_store(request, source)})
    node = fleet.start().add_node("n1").start()
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    backup, config = str(fleet.folder / "backup"), ("--config", str(fleet.config))
    anchor = fleet.json("backup", backup, *config)["anchor"]
    history = fleet.json("history")
    assert "exists already" in fleet.run("backup", backup, *config).stderr
    assert "in use" in fleet.run("restore", backup, *config).stderr
    fleet.controller.stop()
    assert "is not empty" in fleet.run("restore", backup, *config).stderr

    fleet.configure({**configuration(mode="approve"), "store": new_store(request, target)})
    assert "with the fleet paused" in fleet.run("restore", backup, *config).stdout
    assert fleet.start().json("history")[: len(history)] == history
    until(lambda: "pause" in node.summary()["waiting_for"], "the node to be held")
    fleet.json("resume")
    [asked] = until(lambda: fleet.get("repairs?state=awaiting-approval"), "the question to be asked anew")
    fleet.json("approve", str(asked["id"]))
    node.wait_until_said("Returned to service")
    assert node.calls() == ["cordon", "reboot", "release"]
    assert fleet.json("audit", "verify", "--anchor", anchor) == fleet.json("audit", "verify", *config)


def test_an_audit_names_the_entry_that_was_changed(served):
    assert served.run("audit", "verify").stdout.startswith("The history is intact, up to entry 3.")
    edit(
        served.folder / "data/gpumend.db",
        "DROP TRIGGER history_is_never_changed; UPDATE history SET actor = 'x' WHERE id = 2",
    )
    done = served.run("audit", "verify")
    assert (done.returncode, done.stdout) == (2, "The history is NOT intact: entry 2 was changed.\n")
    assert served.run("audit", "verify", "--anchor", "2").returncode == 3


def test_an_audit_notices_a_history_that_was_wiped(served):
    backup = str(served.folder / "backup")
    served.json("backup", backup, "--config", str(served.config))
    edit(backup, "DROP TRIGGER history_is_never_deleted; DELETE FROM history; DELETE FROM history_end")
    assert "from 1 on are missing" in served.run("audit", "verify", backup).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_does_not_restore_into_another_users_folder(fleet):
    fleet.configure({})
    (fleet.folder / "data").mkdir()
    os.chown(fleet.folder / "data", 7740, 7740)
    assert "Run this as that user" in fleet.run("restore", "backup", "--config", str(fleet.config)).stderr
    assert not list(fleet.folder.glob("data/*"))


@pytest.mark.parametrize("damage", ["rubbish", "empty", "half", "newer"])
def test_what_is_no_whole_backup_restores_nothing(served, damage):
    backup = served.folder / "backup"
    served.json("backup", str(backup), "--config", str(served.config))
    whole = backup.read_bytes()
    if damage == "newer":
        edit(backup, "PRAGMA user_version = 99")
    else:
        backup.write_bytes({"rubbish": b"rubbish" * 999, "empty": b"", "half": whole[: len(whole) // 2]}[damage])
    other = Fleet(served.folder, "-2")
    other.configure({})
    done = other.run("restore", str(backup), "--config", str(other.config))
    assert done.returncode == 3
    assert str(backup) in done.stderr
    assert not list(served.folder.glob("data-2/gpumend.db*"))


def test_a_postgresql_that_cannot_be_reached_stops_the_start(fleet):
    fleet.configure({"store": {"kind": "postgres", "url": f"postgresql://a@127.0.0.1:{Fleet(fleet.folder).port}/a"}})
    done = subprocess.run(fleet.controller.command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 3
    assert "Connection refused" in done.stderr


def holds(now, then):
    """Whether all that was there still is. Keys and items may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) >= len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("dump", FORMATS, ids=lambda path: path.stem)
def test_a_store_of_each_released_format_opens_whole(request, fleet, dump, kind):
    fleet.configure({"store": new_store(request, kind)})
    (fleet.folder / "data").mkdir()
    old = fleet.folder / ("data/gpumend.db" if kind == "sqlite" else "backup")
    # The result must not depend on whether this machine has restarted since the fixture was made on it.
    edit(old, dump.read_text().replace(Path("/proc/sys/kernel/random/boot_id").read_text().strip(), "an earlier boot"))
    if kind == "postgres":
        subprocess.run([BIN / "gpumend", "restore", old, "--config", fleet.config], check=True)
    (fleet.folder / "data/admin.token").write_text("the-admin-token-of-the-fixture")
    fleet.start()
    for path, then in json.loads(dump.with_suffix(".json").read_text()).items():
        if path == "tokens" and kind == "postgres":  # a restore into a new data folder leaves them to be confirmed
            then = [{key: value for key, value in each.items() if key != "unconfirmed"} for each in then]
        now = fleet.get(path)
        if path == "tickets" and dump.stem == "1":  # an open one is given a notice, before its instructions
            now = [{**each, "instructions": each["instructions"].removeprefix(each["notice"]).strip()} for each in now]
        assert holds(now, then), path
    assert fleet.json("audit", "verify")["intact"]
    beat = {"boot": "b"}
    assert fleet.request("POST", "/api/v1/agent/report", beat, "the-credential-of-the-fixture")[0] == 200

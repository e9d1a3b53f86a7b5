"""A store that is gone, swapped, shared by mistake or full is never taken for a sound one."""

import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time

import pytest
from conftest import configuration, enrol, new_store, report
from test_failover import fill, small_disk  # noqa: F401

from sandbox import faults
from sandbox import postgres as postgresql
from sandbox.daemon import until
from sandbox.fleet import BIN, Fleet


def refusal(fleet):
    """What the controller says as it refuses to start."""
    done = subprocess.run(fleet.controller.command, capture_output=True, text=True, timeout=20)
    assert done.returncode == 3, done.stderr
    return done.stderr


def health(fleet):
    """The status of /readyz, and whether the metrics call the store healthy."""
    return fleet.request("GET", "/readyz")[0], "gpumend_store_healthy 1" in fleet.request("GET", "/metrics")[1]


def stays_unhealthy(fleet, meanwhile=lambda: None):
    """Over several of its tries to recover."""
    until(lambda: health(fleet) == (503, False), "the failure to show")
    end = time.monotonic() + 4
    while time.monotonic() < end:
        assert health(fleet) == (503, False)
        meanwhile()
        time.sleep(0.05)


def exclude(fleet):
    enrol(fleet, "n1")
    fleet.json("exclude", "n1", "--reason", "hands off")


def back_up(fleet, name="backup"):
    fleet.json("backup", str(fleet.folder / name), "--config", str(fleet.config))
    return fleet.folder / name


@pytest.mark.parametrize("used_by", ["this release", "an earlier release"])
@pytest.mark.parametrize("loss", ["emptied", "removed"])
def test_a_store_that_is_gone_is_no_first_start(served, loss, used_by):
    exclude(served)
    backup = back_up(served)
    served.controller.stop()
    database = served.folder / "data/gpumend.db"
    database.write_bytes(b"") if loss == "emptied" else database.unlink()
    if used_by == "an earlier release":
        (served.folder / "data/store.json").unlink(missing_ok=True)
    for _ in range(2):
        assert "shows that there was a store" in refusal(served)
    assert "shows that there was a store" in served.run("doctor", "--config", str(served.config)).stdout

    served.json("restore", str(backup), "--config", str(served.config))
    assert {each["kind"] for each in served.start().json("suspensions")} == {"exclusion", "pause"}


def test_the_log_of_a_lost_store_is_kept(served):
    backup = back_up(served)
    served.json("pause")
    served.controller.kill()
    (served.folder / "data/gpumend.db").write_bytes(b"")
    log = (served.folder / "data/gpumend.db-wal").read_bytes()
    refusal(served)
    assert served.run("backup", str(served.folder / "second"), "--config", str(served.config)).returncode == 3
    served.json("restore", str(backup), "--config", str(served.config))
    assert (served.folder / "data/gpumend.db-wal.old").read_bytes() == log


def test_a_first_start_that_failed_can_be_tried_again(served):
    other = Fleet(served.folder, "-2")
    (served.folder / "data-2").mkdir()
    shutil.copy(served.folder / "data/admin.token", served.folder / "data-2")
    other.configure({"listen": f"127.0.0.1:{served.port}"})
    assert "in use" in refusal(other)
    other.configure({})
    with other:
        assert other.start().get("nodes") == []


@pytest.mark.parametrize("loss", ["emptied", "removed"])
def test_a_store_that_is_taken_away_while_in_use_acknowledges_nothing(served, loss):
    database = served.folder / "data/gpumend.db"
    database.write_bytes(b"") if loss == "emptied" else database.unlink()
    assert served.request("POST", "/api/v1/suspensions", {"kind": "pause"})[0] == 503
    stays_unhealthy(served)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_second_controller_is_refused_by_whatever_name_it_reaches_the_file(served, link):
    other = Fleet(served.folder, "-2")
    other.configure({})
    (served.folder / "data-2").mkdir()
    link(served.folder / "data/gpumend.db", served.folder / "data-2/gpumend.db")
    assert "in use by another controller" in refusal(other)
    assert served.json("audit", "verify")["intact"]


def test_a_new_store_or_another_fleets_is_refused(request, served):
    served.controller.stop()
    store = new_store(request, "postgres")
    served.configure({"store": store})
    assert "the database is empty" in refusal(served)
    with Fleet(served.folder, "-2") as other:
        other.configure({"store": store})
        other.start()
    assert "is not the one" in refusal(served)


def test_running_controllers_do_not_adopt_a_postgresql_that_comes_back_empty(fleet, postgres):
    database = postgres.new_database()
    with Fleet(fleet.folder, "-2") as standby:
        for each in (fleet, standby):
            each.configure({"store": {"kind": "postgres", "url": postgres.url(database)}})
            each.start()
        exclude(fleet)
        backup = back_up(fleet)
        postgres.run(f"DROP DATABASE {database} WITH (FORCE); CREATE DATABASE {database}")
        for each in (fleet, standby):
            until(lambda each=each: "the database is empty" in each.controller.log.read_text(), "the cause to be named")
            stays_unhealthy(each)
        assert postgres.run("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", database) == "0"

        # Either may come to lead, and a restored token works only where its file is.
        shutil.copy(fleet.folder / "data/admin.token", fleet.folder / "data-2")
        elsewhere = Fleet(fleet.folder, "-3")
        elsewhere.configure({"store": {"kind": "postgres", "url": postgres.url(database)}})
        elsewhere.json("restore", str(backup), "--config", str(elsewhere.config))
        until(lambda: health(fleet) == health(standby) == (200, True), "both to take up the restored store")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_store_that_has_gone_back_in_time_pauses_the_fleet(request, fleet, postgres, kind):
    fleet.configure({**configuration(), "store": new_store(request, kind)})
    token = fleet.start().token("operator")
    fleet.controller.stop()
    file, database = fleet.folder / "data/gpumend.db", f"fleet{postgres.databases}"
    older = file.read_bytes() if kind == "sqlite" else postgres.new_database(f"TEMPLATE {database}")
    exclude(fleet.start())
    fleet.json("tokens", "revoke", "operator")
    if kind == "sqlite":
        fleet.controller.stop()
        file.write_bytes(older)
        fleet.start()
    else:
        postgres.run(f"DROP DATABASE {database} WITH (FORCE); ALTER DATABASE {older} RENAME TO {database}")
        until(lambda: "the store works again" in fleet.controller.log.read_text(), "it to connect again")
    assert [each["kind"] for each in fleet.json("suspensions")] == ["pause"]
    assert any(each["kind"] == "page" and "lost its latest" in each["text"] for each in fleet.json("history"))
    assert fleet.request("GET", "/api/v1/nodes", None, token)[0] == 401

    fleet.json("resume")
    fleet.controller.stop()
    assert fleet.start().json("suspensions") == []


@pytest.mark.parametrize("cause", ["sqlite", "postgres", "a limit on file size"])
def test_a_full_disk_shows_for_as_long_as_it_lasts(small_disk, fleet, cause):  # noqa: F811
    with contextlib.ExitStack() as stack:
        store = {"kind": "sqlite"}
        if cause == "sqlite":
            (fleet.folder / "data").symlink_to(small_disk)
        elif cause == "postgres":
            if not postgresql.installed():
                pytest.skip("PostgreSQL is not installed")
            # Its own log is elsewhere, or it would simply stop.
            server = stack.enter_context(postgresql.Postgres(small_disk))
            server.stop()
            log = stack.enter_context(tempfile.TemporaryDirectory(prefix="gpumend-"))
            subprocess.run(["cp", "-a", f"{small_disk}/data/pg_wal/.", log], check=True)
            shutil.rmtree(small_disk / "data/pg_wal")
            (small_disk / "data/pg_wal").symlink_to(log)
            server.start()
            stack.callback(server.stop)
            store = {"kind": "postgres", "url": server.url()}
        fleet.configure({**configuration(mode="approve"), "store": store})
        node = fleet.start().add_node("n1").start()
        enrol(fleet, "chatter")
        pid = fleet.controller.process.pid
        if cause == "a limit on file size":
            size = (fleet.folder / "data/gpumend.db-wal").stat().st_size
            before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, before[1]))
        else:
            fill(small_disk)
        refused = next(number for number in range(1, 50_000) if report(fleet, number, text="x" * 900) != 200)
        node.log(faults.OFF_THE_BUS)
        stays_unhealthy(fleet, meanwhile=lambda: report(fleet, refused, text="x" * 900))
        assert "gpumend_store_failures_total 1" in fleet.request("GET", "/metrics")[1]
        assert node.calls() == []

        if cause == "a limit on file size":
            resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
        else:
            (small_disk / "ballast").unlink()
        until(lambda: health(fleet) == (200, True), "the store to recover")
        node.wait_until_said("needs approval")
        assert node.calls() == ["cordon"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_an_interrupted_backup_leaves_nothing(served, how):
    served.controller.stop()
    with contextlib.closing(sqlite3.connect(served.folder / "data/gpumend.db")) as database, database:
        rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 300000) SELECT i, 0, '' FROM n"
        database.execute(f"INSERT INTO faults {rows}")
    backups = served.folder / "backups"
    backups.mkdir()
    command = [BIN / "gpumend", "backup", backups / "b.db", "--config", served.config]
    # A shell that runs the tests in the background has them ignore SIGINT.
    with subprocess.Popen(["env", "--default-signal", *command], start_new_session=True) as backup:
        until(lambda: any(each.stat().st_size for each in backups.iterdir()), "the draft", every=0.001)
        os.killpg(backup.pid, how)
    until(lambda: not list(backups.iterdir()), "the draft to go", 10)


def test_a_backup_removes_the_drafts_that_a_loss_of_power_left_and_nothing_else(served):
    first = back_up(served, "monday.db")
    shutil.copy(first, served.folder / "tuesday.db.4711.part")
    (served.folder / "film.2.part").write_text("another program's")
    back_up(served, "wednesday.db")
    assert [each.name for each in served.folder.glob("*.part")] == ["film.2.part"]
    assert first.exists()

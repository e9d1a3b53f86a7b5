"""What the console needs of the controller. web/tests drives it in a browser."""

import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox import faults
from sandbox.fleet import PROJECT


def test_its_files_need_no_token_and_may_load_nothing_from_outside(fleet, start):
    start()
    with urllib.request.urlopen(fleet.url) as page:
        policy, html = page.headers["Content-Security-Policy"], page.read().decode()
    assert policy.startswith("default-src 'none'")
    assert set(re.findall(r"'[a-z-]+'|\*|https?:|data:", policy)) == {"'none'", "'self'", "'script'"}
    for name in [*re.findall(r'(?:src|href)="([^"]+)"', html), "licences.txt"]:
        with urllib.request.urlopen(f"{fleet.url}/{name}") as file:
            assert file.headers.get_content_type() != "application/json"
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{fleet.url}/../data/admin.token")


def test_losses_last_through_a_restart_and_lists_page_backwards(fleet, start):
    node = start()
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    before = fleet.get("fleet/losses?over=7d")
    fleet.controller.stop()
    after = fleet.start().get("fleet/losses")
    assert after["gpu_hours_lost"] == pytest.approx(before["gpu_hours_lost"])
    assert 0 < after["gpu_hours_lost"] <= 8 * after["median_hours_to_repair"]
    assert [(each["signature"], each["outages"]) for each in after["causes"]] == [("gpu-off-bus", 1)]

    ids = [each["id"] for each in fleet.get("history")]
    assert [each["id"] for each in fleet.get(f"history?order=newest&limit=2&after={ids[-1]}")] == [ids[-2], ids[-3]]
    for path in ("fleet/losses?over=0", "fleet/losses?over=soon", "history?order=up"):
        assert fleet.request("GET", f"/api/v1/{path}")[0] == 400


def test_diagnose_answers_a_viewer_and_changes_nothing(fleet, start):
    start()
    viewer = fleet.token("viewer")
    history = fleet.get("history")
    log = (faults.OUT_OF_BOUNDS * 20_000 + faults.OFF_THE_BUS).encode()
    status, answer = fleet.request("POST", "/api/v1/diagnose", log, viewer)
    assert (status, answer["verdict"], answer["xids"]) == (200, "faulty", [13, 79])
    assert fleet.get("history") == history


def test_a_replay_says_what_it_lacks_and_leaves_nothing_behind(fleet, start):
    start(mode="observe")

    def replay(**body):
        return fleet.request("POST", "/api/v1/replays", {"policy": "mode: automatic", **body})

    assert replay() == (
        409,
        {"error": "the history has no fault to replay yet; use generated faults", "code": "conflict"},
    )
    assert replay(seeds=0)[0] == replay(seed=1)[0] == 400
    assert replay(faults="generated", world="takes: {ticket: soon}")[1]["error"].startswith("world:1: takes.ticket")
    assert "observe repairs nothing" in replay(faults="generated", policy=fleet.get("policy")["text"])[1]["error"]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: replay(faults="generated"), range(4)))
    assert {status for status, _ in answers} <= {200, 429}
    done = next(answer for status, answer in answers if status == 200)
    assert {each["name"] for each in done["policies"]} == {"oracle", "proposed"}
    assert not (fleet.folder / "data/replay").exists()


def test_the_demo_prints_an_address_that_works_until_it_is_stopped():
    command = [sys.executable, "-m", "sandbox.demo", "--only=console"]
    with subprocess.Popen(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url, token = next(line for line in demo.stdout if "token=" in line).strip().split("/#/fleet?token=")
            request = urllib.request.Request(f"{url}/api/v1/fleet", headers={"Authorization": f"Bearer {token}"})
            with urllib.request.urlopen(request) as answer:
                assert b'"nodes":192' in answer.read()
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(30) == 0
    with pytest.raises(urllib.error.URLError):
        urllib.request.urlopen(request)

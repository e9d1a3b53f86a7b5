import json
import subprocess

import pytest
from conftest import REFERENCE

from sandbox import faults
from sandbox.fleet import BIN

TRACE = "node,start,end,fault\nn1,2026-03-10 10:00,2026-03-10 10:30,GPU Lost\nn2,2026-03-20,2026-03-24,Xid 119\n"


def run(*words, stdin=None):
    return subprocess.run([BIN / "gpumend", *words], input=stdin, capture_output=True, text=True, timeout=900)


def policies(*words, stdin=None):
    done = run("replay", "--json", *words, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return {each["name"]: each for each in json.loads(done.stdout)["policies"]}


def test_recommended_is_the_best_on_the_real_trace_and_near_the_oracle():
    trace = REFERENCE / "corpus/fault-trace/infinitehbd-fault_trace.json"
    if not trace.exists():
        pytest.skip("the reference trace is not beside the checkout")
    report = json.loads(run("replay", "--json", trace, "--world", REFERENCE / "replay-world.yaml").stdout)
    assert (report["faults"], report["nodes"], report["seeds"]) == (584, 400, 20)
    oracle, best, *rest = report["policies"]
    assert (oracle["name"], best["name"], len(rest)) == ("oracle", "recommended", 5)
    assert best["times_oracle"] <= 1.15


def test_a_generated_fleet_gives_the_same_bytes_twice(folder):
    def output():
        done = run("replay", "--generate", "200", "--span", "90d", "--seeds", "3", "--html", folder / "report.html")
        return done.stdout, (folder / "report.html").read_text()

    text, page = output()
    assert "Nothing here is real" in text
    assert page.count("<svg") == 2
    assert output() == (text, page)


@pytest.mark.parametrize(
    ("sweep", "world", "best"),
    [
        ("checkpoint-interval=1m,1h,2d", "jobs.checkpoint_takes=1m", "1h"),
        ("spares=0,4,200", "jobs.restart=10m", "4"),
        ("concurrency=0,4", "jobs.restart=10m", "4"),
        ("wait-deadline=0,never", "survival.slowed_by=90%", "0"),
    ],
)
def test_a_sweep_shows_the_trade_off(sweep, world, best):
    fleet = ["--generate", "500", "--span", "60d", "--seeds", "2", "--only", "recommended"]
    report = json.loads(run("replay", "--json", *fleet, "--set", world, "--sweep", sweep).stdout)
    losses = {point["value"]: point["policies"][0]["gpu_hours_lost"] for point in report["sweep"]["points"]}
    assert len(set(losses.values())) == len(losses)
    assert min(losses, key=losses.get) == best


def test_what_observe_mode_recorded_is_replayed_under_the_sites_own_policy(fleet, start):
    node = start(mode="observe")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Would cordon")
    node.reboot()
    node.wait_until_said("Started boot")
    history = fleet.run("history", "--json").stdout
    site = fleet.folder / "gpumend.yaml"

    assert "nothing to replay" in run("replay", "-", "--policy", site, stdin=history).stderr
    mine = policies("-", "--policy", site, "--set", "policy.mode=automatic", stdin=history)[site.stem]
    assert (mine["jobs_interrupted"], mine["repairs"], mine["tickets"]) == (1, 1, 0)

    assert "less than a day" in fleet.run("risk", "--gpus", "8", "--for", "30d").stderr
    risk = fleet.json("risk", "--gpus", "8", "--for", "30d", "--span", "365d")
    assert risk["failures_per_gpu_year"] == 1 / 8


def test_risk_at_a_given_rate_or_from_a_trace():
    assert " 57%\n" in run("risk", "--gpus", "1024", "--for", "30d", "--rate", "1%").stdout
    assert " 19%\n" in run("risk", "--gpus", "256", "--for", "30d", "--rate", "1%").stdout
    job = ["risk", "--json", "--gpus", "64", "--for", "7d", "-"]
    assert "--fleet-gpus" in run(*job, stdin=TRACE).stderr
    assert "last fault starts after" in run(*job, "--fleet-gpus", "200", "--span", "1d", stdin=TRACE).stderr
    assert "fewer than the 2 nodes" in run(*job, "--fleet-gpus", "1", stdin=TRACE).stderr
    risk = json.loads(run(*job, "--fleet-gpus", "200", "--span", "365d", stdin=TRACE).stdout)
    assert risk["failures_per_gpu_year"] == 0.01


def test_bad_input_is_refused_and_no_input_is_overwritten(folder):
    trace = folder / "trace.csv"
    trace.write_text(TRACE)
    for words, cause in (
        ([], "give either a trace"),
        ([trace, "--generate", "5"], "give either a trace"),
        ([folder / "none.csv"], "none.csv"),
        ([trace, "--html", trace], "is one of the inputs"),
        ([trace, "--html", folder / "no/report.html"], "cannot write"),
        ([trace, "--seeds", "0"], "--seeds"),
        ([trace, "--span", "1d"], "last fault starts after"),
    ):
        done = run("replay", *words)
        assert (done.returncode != 0, done.stdout) == (True, ""), words
        assert cause in done.stderr
    assert trace.read_text() == TRACE

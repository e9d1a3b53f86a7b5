"""What people type and save is read as they meant it, or refused with its cause."""

import subprocess

import pytest
from conftest import configuration, write_inventory

from sandbox.fleet import BIN, PROJECT

SHORT_REPLAY = ["replay", "--generate", "2", "--span", "1d", "--seeds", "1", "--only", "oracle"]


def run(*words, program="gpumend"):
    return subprocess.run([BIN / program, *words], capture_output=True, text=True, timeout=120)


def imported(fleet, *rows, options=()):
    return fleet.run("import", str(fleet.folder / write_inventory(fleet, *rows)), *options)


def test_an_unclosed_quote_is_refused_and_the_old_settings_stay(served):
    before = served.get("policy")
    served.config.write_text(
        f"listen: 127.0.0.1:{served.port}\npolicy:\n  mode: automatic\n  validation:\n"
        '    suite: "standard\n  limits:\n    out_of_service: 1\n'
    )
    for done in (run("serve", "--check", "--config", served.config), served.run("reload")):
        assert done.returncode != 0
        assert "gpumend.yaml:5: not valid YAML" in done.stderr
    assert served.get("policy") == before


@pytest.mark.parametrize(
    "command",
    [
        [*SHORT_REPLAY, "--policy"],
        [*SHORT_REPLAY, "--world"],
        [*SHORT_REPLAY, "--descriptions"],
        ["serve", "--check", "--config"],
    ],
    ids=lambda command: command[-1],
)
def test_an_empty_file_or_path_does_not_run_as_the_defaults(folder, command):
    file = folder / "site.yaml"
    for text, cause in (("", "it is empty"), ("# mode: approve\n", "it has no settings")):
        file.write_text(text)
        done = run(*command, file)
        assert (done.returncode, cause in done.stderr) == (3, True), done.stderr
    done = run(*command, "")
    assert (done.returncode, "its value is empty" in done.stderr) == (3, True), done.stderr
    file.write_text("{}")
    assert run(*command, file).returncode == 0


def test_the_agent_takes_its_packaged_file_but_not_an_empty_one(folder):
    (folder / "empty.yaml").touch()
    check = ["check", "--root", folder, "--config"]
    assert "it is empty" in run(*check, folder / "empty.yaml", program="gpumend-agent").stderr
    packaged = run(*check, PROJECT / "deploy/etc/agent.yaml", program="gpumend-agent")
    assert packaged.stdout
    assert "agent.yaml" not in packaged.stderr


def test_a_number_with_a_zero_in_front_is_decimal(served):
    assert "A job of 10 GPUs" in run("risk", "--gpus", "010", "--for", "1d", "--rate", "1%").stdout
    assert "no sweep 10" in served.run("fabric", "sweep", "010").stderr
    assert "no repair 10" in served.run("approve", "010").stderr
    for number in ("-1", "0x10", "1e3", "99999999999999999999"):
        assert "is not a whole number" in run("simulate", "--seeds", "1", f"--first={number}").stderr


def test_a_length_of_time_that_is_empty_does_not_mean_for_ever(served):
    assert served.run("exclude", "n1", "--reason", "a test", "--for", "").returncode == 3
    assert served.get("suspensions") == []


def test_a_token_may_be_saved_as_powershell_saves_it(served):
    file = served.folder / "mine.token"
    file.write_text(served.token("admin") + "\r\n", encoding="utf-16")
    assert served.json("whoami", "--token-file", str(file))["role"] == "admin"


def test_an_import_says_how_each_column_was_taken(served):
    done = imported(served, "Node,GPU Count,CPUs", "n1,4,128")
    for said in (done.stdout, served.controller.log.read_text()):
        assert "'GPU Count' as gpus" in said
        assert "'CPUs' as cpus" in said
    assert served.get("inventory")[0]["gpus"] == 4


def test_the_check_and_the_log_say_how_each_column_was_taken(fleet):
    fleet.configure({"inventory": write_inventory(fleet, "Node,GPU Count", "n1,4")})
    assert "'GPU Count' as gpus" in run("serve", "--check", "--config", fleet.config).stderr
    assert "'GPU Count' as gpus" in fleet.start().controller.log.read_text()


def test_a_second_import_cannot_add_what_one_file_is_refused_for(served):
    assert imported(served, "node,rack,bmc", "n1,RackA,10.0.0.1").returncode == 0
    assert "n1 and n2 cannot both have" in imported(served, "node,bmc", "n2,10.0.0.1").stderr
    assert "use one spelling" in imported(served, "node,rack", "n2,racka").stderr
    assert "more than 200000 nodes" in imported(served, "node", "m[1-200000]").stderr
    assert [each["node"] for each in served.get("inventory")] == ["n1"]
    assert imported(served, "node,rack", "n2,racka", options=["--replace"]).returncode == 0


def test_an_import_cannot_quietly_take_nodes_from_an_override(fleet):
    fleet.configure(configuration(overrides=[{"match": {"labels": {"tier": "gold"}}, "mode": "approve"}]))
    assert "No node has tier=gold yet" in imported(fleet.start(), "node", "n0").stdout
    assert imported(fleet, "node,tier", "n1,gold").returncode == 0
    assert "no node would be left with tier=gold" in imported(fleet, "node,rack", "n1,A").stderr
    assert "tier=gold misses n2" in imported(fleet, "node,tier", "n2,Gold").stderr
    fleet.configure(
        {
            **configuration(overrides=[{"match": {"labels": {"tier": "gold"}}}]),
            "inventory": write_inventory(fleet, "node,tier", "n1,gold", "n2,Gold"),
        }
    )
    assert "tier=gold misses n2" in run("serve", "--check", "--config", fleet.config).stderr


def test_a_few_bytes_cannot_make_the_controller_use_gigabytes(served):
    labels = range(99)
    wide = imported(served, "node" + "".join(f",l{each}" for each in labels), "gpu[1-199999]" + ",x" * len(labels))
    assert "more than 2000000 labels" in wide.stderr
    (served.folder / "log").write_text("nothing\n")
    long = served.run("submit", "--node", f"gpu[{'0' * 7000}1-199999]", str(served.folder / "log"))
    assert "a name is longer than 253 characters" in long.stderr
    with open(f"/proc/{served.controller.process.pid}/status") as status:
        peak_kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak_kib < 500_000

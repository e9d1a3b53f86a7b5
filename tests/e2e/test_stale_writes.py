"""A real controller against a scheduler that is slow, or hangs. The scheduler is a stand-in of shell scripts."""

import fcntl
import signal
from pathlib import Path

import pytest
from conftest import QUICK, configuration

from sandbox import faults
from sandbox.daemon import until

# A call waits for as long as hold-VERB or hold-VERB-NODE exists. It then reads and writes cordons/NODE.
SCHEDULER = """
cd "$(dirname "$0")"
touch "began-$1-$2"
for gate in "hold-$1" "hold-$1-$2"; do
  [ -e "$gate" ] && flock --shared "$gate" true
done
case $1 in
  status) if [ -e "cordons/$2" ]; then c=true; r=$(cat "cordons/$2"); else c=false; r=; fi
          printf '{"cordoned": %s, "reason": "%s", "jobs": []}' $c "$r" ;;
  cordon) printf %s "$3" > "draft-$2"; mv "draft-$2" "cordons/$2" ;;
  release) rm -f "cordons/$2" ;;
esac
"""


class Site:
    def __init__(self, fleet, nodes):
        self.fleet = fleet
        self.folder = fleet.folder / "site"
        (self.folder / "cordons").mkdir(parents=True)
        (self.folder / "scheduler").write_text(SCHEDULER)
        self.gates = {}
        self.names = [f"n{number}" for number in range(1, nodes + 1)]
        run = ["sh", str(self.folder / "scheduler")]
        scheduler = {verb: [*run, verb, "{node}"] for verb in ("status", "evict", "release")}
        scheduler |= {"kind": "command", "cordon": [*run, "cordon", "{node}", "{reason}"], "timeout": "5m"}
        policy = {**QUICK, "mode": "approve", "breaker": {"min_nodes": 1000}}
        fleet.configure({**configuration(), "scheduler": scheduler, "policy": policy})
        fleet.start()
        for name in self.names:
            body = {"node": name, "credential": self.credential(name), "log_end": {"boot": "b", "position": 0}}
            assert fleet.request("POST", "/api/v1/agent/enrol", body, fleet.token("enrol"))[0] == 200

    @staticmethod
    def credential(name):
        return f"the-credential-of-the-node-{name}"

    def fail(self, names):
        for name in names:
            signals = [{"signature": "gpu-off-bus", "xid": 79, "line": 1, "last_line": 1}]
            body = {"boot": "b", "batch": {"through": {"boot": "b", "position": 1}, "signals": signals}}
            assert self.fleet.request("POST", "/api/v1/agent/report", body, self.credential(name))[0] == 200

    def hold(self, what):
        self.gates[what] = (self.folder / f"hold-{what}").open("w")
        fcntl.flock(self.gates[what], fcntl.LOCK_EX)

    def let_go(self):
        for gate in self.gates.values():
            gate.close()

    def began(self, verb):
        return {each.name.rsplit("-", 1)[1] for each in self.folder.glob(f"began-{verb}-*")}

    def drain(self, names):
        for name in names:
            (self.folder / "cordons" / name).write_text("an administrator's")

    def cordons(self):
        return {each.name: each.read_text() for each in (self.folder / "cordons").iterdir()}

    def waiting_for(self, text):
        return [node["name"] for node in self.fleet.get("nodes?limit=1000") if text in node.get("waiting_for", "")]


@pytest.fixture
def site(fleet):
    made = []
    yield lambda nodes: made.append(Site(fleet, nodes)) or made[0]
    for each in made:
        each.let_go()


def test_no_cordon_lands_after_a_pause_whether_it_was_queued_or_begun(site, fleet):
    slow = site(40)
    slow.hold("cordon")
    slow.fail(slow.names)
    until(lambda: len(slow.began("cordon")) >= 16, "the first cordons to begin")
    fleet.json("pause", "--reason", "something is wrong")
    until(lambda: len(slow.waiting_for("pause of fleet")) == 40, "every cordon to be given up")
    slow.let_go()
    assert slow.cordons() == {}
    assert not any("call to the scheduler failed" in each["text"] for each in fleet.get("history?limit=1000"))
    fleet.json("resume")
    until(lambda: len(slow.cordons()) == 40, "the cordons, after the pause")


def test_a_slow_cordon_does_not_overwrite_an_administrators_drain(site, fleet):
    slow = site(24)
    slow.hold("cordon")
    slow.fail(slow.names)
    until(lambda: len(slow.began("cordon")) >= 16, "the first cordons to begin")
    slow.drain(slow.names)
    until(lambda: len(slow.waiting_for("a person to approve")) == 24, "every drain to be seen")
    slow.let_go()
    assert set(slow.cordons().values()) == {"an administrator's"}


@pytest.mark.parametrize("hanging", [20, 200])
def test_a_cordon_does_not_wait_for_other_nodes_status_calls(site, hanging):
    """They hang for longer than the test waits."""
    slow = site(hanging + 1)
    *others, last = slow.names
    for name in others:
        slow.hold(f"status-{name}")
    slow.fail([*others, last])
    until(lambda: slow.waiting_for("a person to approve") == [last], "the last node to be cordoned")
    assert list(slow.cordons()) == [last]


def alive(pid_file):
    stat = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    try:
        return stat.read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def slow_release(node, wrapper=""):
    """Only the first release is slow. Returns the file that holds the id of its innermost process."""
    inner = "echo $$ > pid.new; mv pid.new pid; sleep 100; rm cordon"
    (node.root / "before-release").write_text(f"rm before-release; {wrapper} sh -c '{inner}'")
    node.log(faults.OFF_THE_BUS)
    until((node.root / "pid").exists, "the release to begin")
    return node.root / "pid"


@pytest.mark.parametrize("wrapper", ["", "timeout 100", "setsid --wait env -i"])
def test_a_release_dies_with_its_controller_with_all_that_it_started(start, fleet, wrapper):
    pid = slow_release(start(), wrapper)
    assert alive(pid)
    fleet.controller.kill()
    until(lambda: not alive(pid), "the release to end", timeout=30)


def test_a_release_ends_at_its_deadline_while_its_controller_is_frozen(fleet):
    config = configuration()
    fleet.configure({**config, "scheduler": {**config["scheduler"], "timeout": "5s"}})
    pid = slow_release(fleet.start().add_node("n1").start())
    fleet.controller.send(signal.SIGSTOP)
    try:
        until(lambda: not alive(pid), "the release to end", timeout=30)
    finally:
        fleet.controller.send(signal.SIGCONT)


def test_a_dead_controllers_release_that_lands_late_is_no_override(start, fleet):
    node = start()
    slow_release(node)
    fleet.controller.kill()
    fleet.configure(configuration(mode="approve"))
    fleet.start()
    node.wait_until_said("Returned to service")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")

    (node.root / "cordon").unlink()  # as when the scheduler had the request already
    node.wait_until_said("not taken for a person's override")
    until(lambda: sum("Cordoned, with" in each["text"] for each in node.history()) == 3, "a new cordon")
    assert not node.said("That stands as an override")

    (node.root / "cordon").unlink()  # only one request was lost, so this is a person's doing
    node.wait_until_said("That stands as an override")

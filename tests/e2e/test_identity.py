"""No fault is lost on its way from an agent, and nobody speaks for another node or job."""

import contextlib
import json
import os
import shutil
import subprocess
import time

import pytest
from conftest import CREDENTIAL, QUICK, configuration, enrol

from sandbox import faults, hardware
from sandbox.daemon import until
from sandbox.fleet import site
from sandbox.slurm import Slurm
from sandbox.web import Reply, Web


@contextlib.contextmanager
def behind_proxy(fleet, refusal):
    """Yields a node whose calls go through a proxy, which passes on those that `refusal` has no answer to."""

    def answer(request):
        token = request.headers["authorization"].removeprefix("Bearer ")
        return refusal(request) or Reply(*fleet.request(request.method, request.path, request.body, token))

    fleet.configure(configuration(mode="approve"))
    fleet.start()
    with Web(answer) as proxy:
        fleet.servers = proxy.url
        node = fleet.add_node("n1").start()
        fleet.servers = fleet.url
        yield node


@pytest.mark.parametrize("status", [400, 401, 413])
def test_a_refusal_loses_no_fault(fleet, status):
    refusals = [Reply(status, {"error": "no"}), Reply(status, {"error": "no", "code": "invalid"})]
    with behind_proxy(fleet, lambda request: b"gpu-off-bus" in request.body and refusals and refusals.pop()) as node:
        node.log(faults.OFF_THE_BUS)
        node.wait_for("cordoned")
        assert not refusals


def test_a_batch_that_is_too_large_for_a_proxy_goes_in_pieces(fleet):
    def refusal(request):
        return b"gpu-" in request.body and len(request.body) > 12_000 and Reply(413, {"error": "too large"})

    with behind_proxy(fleet, refusal) as node:
        noise = "".join(f"NVRM: Xid (PCI:0000:{bus:02x}:00): 31, pid=1, name=noise, Ch 1\n" for bus in range(160, 220))
        node.log(noise + faults.OFF_THE_BUS)
        node.wait_for("cordoned")
        assert sum("name=noise" in each["text"] for each in node.history() if each["kind"] == "signal") == 60


@contextlib.contextmanager
def read_only(folder):
    if subprocess.run(["mount", "--bind", "-o", "ro", folder, folder]).returncode != 0:
        pytest.skip("nothing can be mounted here")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("damage", ["cut short", "removed"])
def test_a_lost_credential_is_taken_from_its_copy_without_the_enrolment_token(fleet, start, damage):
    node = start(mode="approve")
    node.agent.stop()
    fleet.json("tokens", "revoke", "enrol")
    file = node.state_folder / "credential"
    credential = file.read_text()
    if damage == "removed":
        file.unlink()
    else:
        file.write_text(credential[:30])
    node.agent.start()
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    assert file.read_text() == credential


@pytest.mark.parametrize("damage", ["read-only", "hanging", "empty credential", "empty state", "unreadable state"])
def test_an_agent_on_a_failing_disk_goes_on_reporting(fleet, start, damage):
    node = start(mode="approve")
    node.agent.stop()
    fleet.json("tokens", "revoke", "enrol")
    with contextlib.ExitStack() as stack:
        if damage == "read-only":
            stack.enter_context(read_only(node.state_folder))
        elif damage == "hanging":  # opening a pipe that nobody reads never ends
            for name in ("state.json.new", "verdict.new"):
                os.mkfifo(node.state_folder / name)
        elif damage == "unreadable state":
            (node.state_folder / "state.json").unlink()
            (node.state_folder / "state.json").mkdir()
        else:
            (node.state_folder / ("credential" if "credential" in damage else "state.json")).write_text("")
        node.agent.start()
        node.log(faults.OFF_THE_BUS)
        node.wait_for("cordoned")


def test_a_second_agent_is_kept_out_of_a_read_only_folder(start):
    node = start()
    with read_only(node.state_folder):
        done = subprocess.run(node.agent.command, capture_output=True, text=True, timeout=30)
    assert "in use by another process" in done.stderr


def restore(fleet, backup):
    restore_paused(fleet, backup)
    fleet.json("resume")


def restore_paused(fleet, backup):
    fleet.controller.stop()
    for file in fleet.folder.glob("data/gpumend.db*"):
        file.unlink()
    fleet.json("restore", backup, "--config", str(fleet.config))
    fleet.start()


def back_up(fleet):
    fleet.json("backup", str(fleet.folder / "backup"), "--config", str(fleet.config))
    return str(fleet.folder / "backup")


@pytest.mark.parametrize("meanwhile", ["nothing", "the log wraps", "the node restarts", "it was not yet enrolled"])
def test_after_a_restore_a_standing_fault_is_stated_again(fleet, meanwhile):
    fleet.configure(configuration(mode="approve", validation={"soak": "1h"}))
    node = fleet.start().add_node("n1")
    if "enrolled" not in meanwhile:
        node.start()
    backup = back_up(fleet)
    if "enrolled" in meanwhile:
        node.start()
    node.log(faults.OFF_THE_BUS)
    node.wait_for("cordoned")
    if meanwhile == "the node restarts":
        node.reboot()
        node.wait_for("validating")
    elif meanwhile != "nothing":
        node.agent.stop()
        (node.root / "dev/kmsg").write_text("")
        node.agent.start()
    restore(fleet, backup)
    until(lambda: node.summary().get("signature") == "gpu-off-bus", "the fault to be known again")


def test_after_a_restore_a_failing_check_is_stated_again_and_a_cured_fault_is_not(fleet):
    fleet.configure(configuration())
    node = fleet.start().add_node("n1")
    check = {"run": ["sh", "-c", "test ! -e broken || exit 2"], "every": "1s", "mode": "enforce"}
    node.configure({"checks": {"mount": check}})
    node.start()
    backup = back_up(fleet)
    node.log(faults.GSP_TIMEOUT)
    node.wait_until_said("Returned to service")
    until(lambda: not json.loads((node.state_folder / "state.json").read_text()).get("acknowledged"), "it to settle")
    fleet.json("pause")
    (node.root / "broken").touch()
    until(lambda: node.summary()["signature"], "the check to fail")
    signature = node.summary()["signature"]
    restore(fleet, backup)
    until(lambda: node.summary()["signature"] == signature, "the check to be known again")
    assert not node.said("Xid")


def checked_node(fleet):
    """A node whose memory and ports are checked, and have passed."""
    fleet.configure(configuration(mode="approve"))
    node = fleet.start().add_node("n1")
    hardware.add_host(node.root, 2)
    hardware.add_ports(node.root)
    node.configure({"nccl_ib_timeout": 17, "checks": {"dimms": {"every": "1s"}}})
    node.start()

    def passed():
        return {each["name"] for each in node.health()["checks"] if each["outcome"] == "pass"}

    until(lambda: {"dimms", "ports"} <= passed(), "the first checks")
    return node


def set_uncorrectable_errors(node, count):
    hardware.write(node.root / "sys/devices/system/edac/mc/mc0/dimm1", {"dimm_ue_count": f"{count}\n"})


def saved_faults(node, kind):
    state = json.loads((node.state_folder / "state.json").read_text())
    return [each["signature"] for each in state.get(f"{kind}_faults", [])]


@pytest.mark.parametrize("ends_by", ["a crash", "a restart", "clearing"])
def test_a_bad_dimm_that_a_check_found_outlasts_the_controllers_absence(fleet, ends_by):
    node = checked_node(fleet)
    fleet.controller.kill()
    set_uncorrectable_errors(node, 1)
    until(lambda: saved_faults(node, "unheard"), "the check to fail")
    node.agent.kill()
    set_uncorrectable_errors(node, 0)
    if ends_by == "a crash":
        node.reboot()
    if ends_by == "clearing":
        (node.state_folder / "trends.json").unlink()
    node.agent.start()
    if ends_by == "a restart":
        node.reboot()
    until(lambda: not saved_faults(node, "showing"), "the check to pass")
    fleet.start()
    node.wait_for("awaiting-technician")
    assert node.said("DIMM_1")
    until(lambda: all(each["outcome"] != "fail" for each in node.health()["checks"]), "the checks as they are now")
    assert node.summary()["state"] == "awaiting-technician"


def test_a_ports_outage_outlasts_the_controllers_absence_and_a_restart(fleet):
    node = checked_node(fleet)
    fleet.controller.kill()
    hardware.set_port(node.root, 5, {"state": "1: DOWN\n"})
    time.sleep(7)
    hardware.set_port(node.root, 5, {"state": "4: ACTIVE\n"})
    until(lambda: saved_faults(node, "unheard") == ["port-outage"], "the outage to end")
    node.reboot()
    fleet.start()
    until(lambda: node.summary().get("signature") == "port-outage", "the outage to be known")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("fallen off the bus")


def test_after_a_restore_a_bad_dimm_that_a_check_found_before_a_restart_is_stated_again(fleet):
    node = checked_node(fleet)
    backup = back_up(fleet)
    set_uncorrectable_errors(node, 1)
    node.wait_for("awaiting-technician")
    until(lambda: saved_faults(node, "unsettled"), "the agent to save it")
    node.agent.kill()
    set_uncorrectable_errors(node, 0)
    node.reboot()
    node.agent.start()
    node.wait_until_said("In an earlier boot")
    assert len(fleet.json("tickets")) == 1
    restore_paused(fleet, backup)
    until(lambda: "DIMM_1" in fleet.json("why", "n1")["because"], "the fault to be stated again")
    fleet.json("resume")
    node.wait_for("awaiting-technician")
    [ticket] = fleet.json("tickets")
    assert "DIMM_1" in ticket["summary"] and "another fault" not in ticket["instructions"]


def test_after_a_restore_a_bad_dimm_that_its_check_no_longer_finds_is_stated_again(fleet):
    node = checked_node(fleet)
    backup = back_up(fleet)
    set_uncorrectable_errors(node, 1)
    node.wait_for("awaiting-technician")
    until(lambda: saved_faults(node, "unsettled"), "the agent to save it")
    node.agent.kill()
    set_uncorrectable_errors(node, 0)
    (node.state_folder / "trends.json").unlink()
    node.agent.start()
    node.wait_until_said("no longer finds")
    (node.root / "cordon").unlink()  # or the cordon's reason alone would bring the fault back
    restore(fleet, backup)
    node.wait_for("awaiting-technician")
    assert node.said("DIMM_1")


def clone_of(fleet, node):
    """Another machine, with a copy of the node's disk."""
    clone = fleet.add_node("clone")
    clone.agent.command = [each.replace("--node=clone", f"--node={node.name}") for each in clone.agent.command]
    shutil.copytree(node.state_folder, clone.state_folder)
    return clone


def test_a_clone_is_not_taken_for_the_reboot(fleet, start):
    node = start(mode="approve")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    clone = clone_of(fleet, node)
    clone.agent.start()
    until(lambda: node.said("Two machines report as this node") or node.said("Started boot"), "the clone")
    assert (node.said("Started boot"), node.calls()) == (False, ["cordon"])

    clone.agent.kill()
    node.wait_until_said("it is believed")
    until(lambda: fleet.run("approve", str(fleet.get("repairs")[-1]["id"])).returncode == 0, "the question")
    node.wait_until_said("Returned to service")


def test_a_clone_that_boots_during_the_reboot_is_told_by_its_machine(fleet):
    fleet.configure(configuration())
    node = fleet.start().add_node("n1")
    hardware.write(node.root, {"sys/class/dmi/id/product_uuid": "the-real-one\n"})
    (node.start().root / "before-reboot").write_text("touch reached; while [ -e before-reboot ]; do sleep 0.1; done\n")
    clone = clone_of(fleet, node)
    hardware.write(clone.root, {"sys/class/dmi/id/product_uuid": "the-copy\n"})
    node.log(faults.OFF_THE_BUS)
    until((node.root / "reached").exists, "the reboot")
    node.agent.kill()
    clone.agent.start()
    (node.root / "before-reboot").unlink()
    until(lambda: node.said("on the machine the-copy") or node.said("Started boot"), "the clone")
    assert node.summary()["state"] == "repairing"


def test_a_checkpoint_counts_only_with_the_token_of_the_jobs_owner(fleet):
    config = configuration(wait_for_idle={"deadline": "1h"})
    fleet.configure({**config, "scheduler": {**config["scheduler"], "checkpoint": site("checkpoint")}})
    node = fleet.start().add_node("n1").start()
    node.run_job("4711", owner="bob")
    node.log(faults.GSP_TIMEOUT)
    until(lambda: "checkpoint" in node.calls(), "the request")

    def report_as(token):
        return fleet.request("POST", "/api/v1/jobs/4711/checkpoint", None, token)

    status, answer = report_as(fleet.token("job"))
    assert (status, answer["code"]) == (422, "forbidden")
    assert report_as(fleet.json("tokens", "create", "mallory", "--role", "job")["secret"])[0] == 200
    time.sleep(3)
    assert "evict" not in node.calls()
    assert report_as(fleet.json("tokens", "create", "bob", "--role", "job")["secret"])[0] == 200
    node.wait_until_said("The work has just been saved")
    node.wait_until_said("Returned to service")


def test_a_slurm_job_reports_a_checkpoint_in_its_own_comment(fleet, folder):
    with Slurm(folder / "slurm", ["n1", "n2"]) as slurm:
        scheduler = {"kind": "slurm", "conf": str(slurm.conf)}
        policy = {**QUICK, "wait_for_idle": {"deadline": "1h"}}
        fleet.configure({"scheduler": scheduler, "actions": {"reboot": {"via": "slurm"}}, "policy": policy})
        node = fleet.start().add_node("n1").start()
        report = "scontrol update job $SLURM_JOB_ID comment=gpumend-checkpointed=$(date +%s)"
        wait = "for i in $(seq 180); do test -e save && break; sleep 1; done"
        job = slurm.submit("n1", "--gres=gpu:4", script=f"{wait}; {report}; sleep 180")
        other = slurm.submit("n1", "--gres=gpu:4")
        node.log(faults.GSP_TIMEOUT)
        node.wait_until_said("Waiting for")

        saved = f"gpumend-checkpointed={int(time.time()) + 2}"
        slurm.run("scontrol", "update", "job", other, f"comment={saved} \n{job:40}{saved}")
        until(lambda: any(each["checkpointed"] for each in fleet.json("why", "n1")["jobs"]), "the comment to be read")
        assert [each["id"] for each in fleet.json("why", "n1")["jobs"] if each["checkpointed"]] == [other]
        (slurm.folder / "save").touch()
        node.wait_until_said("The work has just been saved")
        fleet.controller.stop()


def test_requests_with_no_token_are_limited_and_hold_nobody_else_up(served):
    with contextlib.closing(served.connect()) as proxy:

        def get(path, token=""):
            proxy.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            response = proxy.getresponse()
            return response.status, response.read()

        status, body = next(answer for _ in range(20_000) if (answer := get("/api/v1/nodes", "guess"))[0] != 401)
        assert (status, json.loads(body)["code"]) == (429, "too-many-strangers")
        assert [get(path, served.token("admin"))[0] for path in ("/api/v1/nodes", "/readyz", "/")] == [200] * 3

        began = time.monotonic()
        assert {get("/console.js")[0] for _ in range(700)} == {200}
        assert time.monotonic() - began > 1.9


def test_made_up_reports_fill_little_of_the_history_and_hide_no_fault(served):
    enrol(served, "n1")
    served.add_node("n1")

    def report(position, signals):
        signals = [{**each, "line": position, "last_line": position, "text": "made up"} for each in signals]
        body = {"boot": "b", "batch": {"through": {"boot": "b", "position": position}, "signals": signals}}
        assert served.request("POST", "/api/v1/agent/report", body, CREDENTIAL)[0] == 200

    for position in range(1, 31):
        report(position, [{"signature": "gpu-notice", "xid": position * 100 + each} for each in range(100)])
    report(31, [{"signature": "gpu-off-bus", "xid": 79}])
    served.nodes["n1"].wait_for("cordoned")
    history = served.json("history", "n1")
    assert len(history) < 1300
    assert any(each["signature"] == "gpu-off-bus" for each in history)

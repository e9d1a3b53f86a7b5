"""BMCs that are busy, redirect, answer with tasks, or do not keep what they are told."""

import itertools

import pytest
from conftest import outcomes
from test_power_contract import bmc, configure, doctor, node, one_of_each, one_redfish, order  # noqa: F401

from sandbox.daemon import until
from sandbox.redfish import BUSY, Quirks, refusal
from sandbox.web import Reply, Web

# ruff: noqa: F811 (the fixtures are imported)

one_command = pytest.mark.parametrize("bmc", ["dell"], indirect=True)
only_ipmi = pytest.mark.parametrize("bmc", ["ipmi"], indirect=True)


def begin(fleet, node, bmc, action, **settings):
    bmc.delay = 0.1
    configure(fleet, bmc, **{"poll": "50ms", **settings})
    order(node, action)


def writes(bmc, method):
    return [each for each in bmc.web.requests if each.method == method]


@one_command
@pytest.mark.parametrize(
    "quirks",
    [
        Quirks(
            turns_away={
                "GET": [Reply(500), Reply(503)],
                "PATCH": [BUSY["idrac"]],
                "POST": [BUSY["ilo"], BUSY["openbmc"]],
            }
        ),
        Quirks(slash_redirect=308, if_match="strong", reset_reply=Reply(303, headers={"Location": "/redfish/v1"})),
        Quirks(slash_redirect=301, if_match="absent"),
        Quirks(task="monitor", if_match="star"),
        Quirks(task="resource", wants_every_boot_field=True),
        Quirks(ignores_boot_in_system=True),
    ],
    ids=["busy", "308-strong-tag-303", "301-no-tag", "monitor-any-tag", "task-ami", "pending-settings"],
)
def test_a_reprovision_is_issued_once_whatever_the_quirks(fleet, node, bmc, quirks):
    bmc.quirks = quirks
    begin(fleet, node, bmc, "reprovision")
    until(lambda: outcomes(fleet) == ["reprovision succeeded"] or node.said("could not be started"), "the end")
    assert (bmc.resets, bmc.chassis.log()) == (["PowerCycle"], ["off", "on from the network"])
    assert not node.said("reported a failure")


@one_command
def test_a_bmc_that_stays_busy_goes_to_a_person_with_its_boot_cleared(fleet, node, bmc):
    bmc.quirks.turns_away["POST"] = [Reply(503, headers={"Retry-After": "600"})]
    begin(fleet, node, bmc, "reprovision")
    node.wait_until_said("is not known to have run")
    assert (len(writes(bmc, "POST")), bmc.chassis.get("boot")) == (1, "default")


@one_command
def test_a_reset_is_not_repeated_once_the_fleet_is_paused(fleet, node, bmc):
    bmc.quirks.turns_away["POST"] = [Reply(503)] * 1000
    begin(fleet, node, bmc, "reprovision", timeout="30s")
    until(lambda: writes(bmc, "POST"), "the first try")
    fleet.json("pause")
    node.wait_until_said("it was not sent")
    assert (bmc.resets, bmc.chassis.get("boot")) == ([], "default")


@one_command
@pytest.mark.parametrize("reply", [refusal(500, "An internal error."), Reply(302, headers={"Location": "/redfish/v1"})])
def test_a_reset_that_may_have_run_is_not_repeated(fleet, node, bmc, reply):
    bmc.quirks.reset_reply = reply
    begin(fleet, node, bmc, "power-cycle")
    node.wait_until_said("A new boot id confirms")
    assert bmc.resets == ["PowerCycle"] and node.said(f"answered {reply.status}")


@one_command
@pytest.mark.parametrize("task", ["monitor", "resource"])
def test_a_task_that_fails_gives_its_reason(fleet, node, bmc, task):
    bmc.quirks = Quirks(task=task, task_fails=True)
    begin(fleet, node, bmc, "reboot")
    node.wait_until_said("its task failed: The power supply did not respond")
    assert len(writes(bmc, "POST")) == 1


@one_redfish
def test_the_password_follows_no_redirect_to_another_server(fleet, node, bmc):
    with Web(lambda _: Reply(204), bmc.certificate) as other:
        elsewhere = Reply(307, headers={"Location": f"{other.url}/redfish/v1"})
        bmc.quirks.turns_away = {"GET": [elsewhere], "POST": [elsewhere]}
        assert f"another server, {other.url}" in doctor(configure(fleet, bmc)).stdout
        begin(fleet, node, bmc, "power-cycle")
        node.wait_until_said(f"could not be started: the BMC {bmc.address} gave a link that leads to another server")
    assert other.requests == []


@one_of_each
def test_a_network_boot_that_was_not_kept_leaves_the_power_alone(fleet, node, bmc):
    (bmc.chassis.folder / "boot-stuck").touch()
    begin(fleet, node, bmc, "reprovision")
    node.wait_until_said("did not take the network boot")
    assert bmc.chassis.log() == [] and node.said("could not be started")


@one_command
def test_a_network_boot_that_cannot_be_cleared_is_reported(fleet, node, bmc):
    bmc.chassis.put("boot", "pxe")
    (bmc.chassis.folder / "boot-stuck").touch()
    bmc.quirks.turns_away["POST"] = [refusal(400, "No.")]
    begin(fleet, node, bmc, "reprovision")
    node.wait_until_said("may still be set to boot from the network")


@one_redfish
def test_the_doctor_names_a_machine_that_cannot_boot_from_the_network(fleet, bmc):
    bmc.quirks.has_no_pxe = True
    done = doctor(configure(fleet, bmc))
    assert done.returncode == 1 and "enable network boot" in " ".join(done.stdout.split())


def ipmitool_that_fails_once(bmc, words, error):
    """ipmi_sim is never busy, so this stands in for ipmitool at its first call that has `words`. It logs all calls."""
    path = bmc.chassis.folder / "ipmitool"
    path.write_text(
        f'#!/bin/sh\necho "$(date +%s.%N) $*" >>"$0.calls"\n'
        f'case "$*" in *"{words}"*) if mkdir "$0.failed" 2>/dev/null; then printf "{error}\\n" >&2; exit 1; fi;; esac\n'
        f'exec ipmitool "$@"\n'
    )
    path.chmod(0o755)
    return str(path)


def ipmitool_calls(bmc, words):
    """When each began."""
    lines = (bmc.chassis.folder / "ipmitool.calls").read_text().splitlines()
    return [float(line.split()[0]) for line in lines if words in line]


@only_ipmi
def test_a_busy_ipmi_bmc_is_asked_again_and_never_sooner_than_its_poll(fleet, node, bmc):
    tool = ipmitool_that_fails_once(bmc, "power cycle", "Set Chassis Power Control to Cycle failed: Node busy")
    begin(fleet, node, bmc, "reprovision", ipmitool=tool, poll="600ms")
    node.wait_until_said("A new boot id confirms")
    assert bmc.chassis.log() == ["off", "on from the network"]
    # The BMC forgets its boot flags after a minute, so they are set for each try.
    assert len(ipmitool_calls(bmc, "bootdev pxe")) == 2
    since_the_first_try = ipmitool_calls(bmc, "chassis power")[1:]
    assert min(later - earlier for earlier, later in itertools.pairwise(since_the_first_try)) >= 0.6


@only_ipmi
def test_an_ipmi_command_that_may_have_run_is_not_repeated(fleet, node, bmc):
    error = "Set Chassis Power Control to Cycle failed: Timeout\\nClose Session command failed: Node busy"
    begin(fleet, node, bmc, "power-cycle", ipmitool=ipmitool_that_fails_once(bmc, "power cycle", error), timeout="2s")
    node.wait_until_said("reported a failure")
    assert len(ipmitool_calls(bmc, "power cycle")) == 1


@only_ipmi
def test_the_doctor_names_boot_flags_that_cannot_be_read(fleet, bmc):
    tool = ipmitool_that_fails_once(
        bmc, "bootparam", "Get Chassis Boot Parameter 5 failed: Insufficient privilege level"
    )
    done = doctor(configure(fleet, bmc, ipmitool=tool))
    assert done.returncode == 1 and "Operator privilege" in " ".join(done.stdout.split())

"""What happened after a backup was taken, and must not be undone by restoring it."""

import shutil

import pytest
from conftest import CREDENTIAL, configuration, enrol, new_store

from sandbox import faults
from sandbox.daemon import until


def back_up(fleet):
    fleet.json("backup", str(fleet.folder / "backup"), "--config", str(fleet.config))


def restore(request, fleet, kind, settings, folder=None):
    """`folder` takes the place of the data folder."""
    fleet.controller.kill()
    data = fleet.folder / "data"
    if folder:
        shutil.rmtree(data)
        folder.rename(data)
    for file in data.glob("gpumend.db*"):
        file.unlink()
    fleet.configure({**settings, "store": new_store(request, kind)})
    fleet.json("restore", str(fleet.folder / "backup"), "--config", str(fleet.config))
    fleet.start()


def works(fleet, token):
    return fleet.request("GET", "/api/v1/nodes", None, token)[0] == 200


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_revoked_tokens_and_replaced_credentials_stay_so(request, fleet, kind):
    fleet.configure({"store": new_store(request, kind)})
    revoked, kept = fleet.start().token("operator"), fleet.token("viewer")
    assert enrol(fleet, "n1") == 200
    back_up(fleet)
    fleet.json("tokens", "revoke", "operator")
    credentials = [CREDENTIAL, "the-second-credential", "the-third-credential"]
    for credential in credentials[1:]:
        fleet.json("reenrol", "n1")
        assert enrol(fleet, "n1", credential) == 200

    for _ in range(2):
        restore(request, fleet, kind, {})
        assert (works(fleet, revoked), works(fleet, kept)) == (False, True)
        assert any("Revoked the token operator again" in each["text"] for each in fleet.json("history"))
        beats = [fleet.request("POST", "/api/v1/agent/report", {"boot": "b"}, each)[0] for each in credentials]
        assert beats == [401, 401, 200]


@pytest.mark.parametrize("lost", [["store.json", "lock"], []], ids=["the token files", "an old copy"])
def test_without_the_data_folder_each_token_waits_for_an_admin(request, served, lost):
    revoked, kept = served.token("operator"), served.token("viewer")
    back_up(served)
    copy = shutil.copytree(served.folder / "data", served.folder / "copy", ignore=shutil.ignore_patterns(*lost))
    served.json("tokens", "revoke", "operator")
    restore(request, served, "sqlite", {}, copy)
    served.json("resume")
    assert (works(served, revoked), works(served, kept)) == (False, False)
    assert "gpumend tokens confirm viewer" in served.request("GET", "/api/v1/nodes", None, kept)[1]["error"]
    served.json("tokens", "confirm", "viewer")
    assert (works(served, revoked), works(served, kept)) == (False, True)
    assert enrol(served, "n1") == 200


def test_an_admin_whose_own_token_waits_is_told_the_way_in(served):
    admin = served.token("admin")
    back_up(served)
    (served.folder / "new").mkdir()
    served.controller.stop()
    served.configure({"data": "new"})
    served.json("restore", str(served.folder / "backup"), "--config", str(served.config))
    served.start()
    assert "put admin.token into" in served.request("GET", "/api/v1/nodes", None, admin)[1]["error"]
    served.controller.stop()
    shutil.copy(served.folder / "data/admin.token", served.folder / "new")
    assert works(served.start(), admin)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("enrolled", ["before the backup", "after the backup"])
def test_a_fault_that_came_after_the_backup_is_found_again_and_its_cordon_is_lifted(request, fleet, kind, enrolled):
    settings = {**configuration(mode="approve"), "agents": {"heartbeat": "1s"}}
    fleet.configure({**settings, "store": new_store(request, kind)})
    fleet.start()
    if enrolled == "after the backup":
        back_up(fleet)
    node = fleet.add_node("n1").start()
    if enrolled == "before the backup":
        back_up(fleet)
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    signature = node.summary()["signature"]

    restore(request, fleet, kind, settings)
    fleet.json("resume")
    until(lambda: node.summary().get("signature") == signature, "the fault to be known again")
    assert (node.root / "cordon").exists()

    def approve():
        waiting = fleet.get("repairs?state=awaiting-approval")
        return waiting and fleet.run("approve", str(waiting[0]["id"])).returncode == 0

    until(approve, "the repair to be proposed again")
    assert fleet.run("approve", "1").returncode == 1, "the page from before the restore must reach no other repair"
    assert min(each["id"] for each in fleet.get("repairs")) > 1
    node.wait_until_said("Returned to service")
    assert [call for call in node.calls() if call != "cordon"] == ["reboot", "release"]
    assert not (node.root / "cordon").exists()

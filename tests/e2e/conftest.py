import os
import tempfile
from pathlib import Path

import pytest

from sandbox import postgres as postgresql
from sandbox.fleet import PROJECT, SITE_SCHEDULER, Fleet, site_action
from sandbox.kubelet import Kubelet
from sandbox.kubernetes import TOOLS, Kubernetes

# Captures published by others, which are not part of the project. Tests of them are skipped without the folder.
REFERENCE = PROJECT.parent / "shared"

CREDENTIAL = "a-credential-of-the-tests"

QUICK = {
    "mode": "automatic",
    "settle": "0",
    "cooldown": "0",
    "validation": {"soak": "0"},
    "limits": {"out_of_service": "100%"},
}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI, a missing tool fails its tests. The captures are not ours to install."""
    result = (yield).get_result()
    if os.environ.get("CI") and result.skipped and (REFERENCE.exists() or "checkout" not in str(result.longrepr)):
        result.outcome, result.longrepr = "failed", f"CI skips nothing: {result.longrepr}"


def captured(name):
    path = REFERENCE / "corpus/kernel-log" / name
    if not path.exists():
        pytest.skip("the reference captures are not beside the checkout")
    return path.read_bytes() + b"\n"


def configuration(**policy):
    return {
        "scheduler": SITE_SCHEDULER,
        "actions": {"reboot": site_action("reboot"), "power-cycle": site_action("power-cycle")},
        "policy": {**QUICK, **policy},
    }


@pytest.fixture
def folder():
    """Short, since Slurm puts sockets in it."""
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name:
        yield Path(name)


@pytest.fixture
def fleet(folder):
    with Fleet(folder) as made:
        yield made
    for log in sorted(folder.glob("*.log")):
        print(f"--- {log.name}\n{log.read_text()}")


@pytest.fixture
def start(fleet):
    """Starts the controller on the stand-in site with these policy settings, and returns one enrolled node."""

    def started(**policy):
        fleet.configure(configuration(**policy))
        return fleet.start().add_node("n1").start()

    return started


@pytest.fixture(scope="module")
def control_plane(request):
    """A test file that needs other controllers names its own class in CONTROL_PLANE."""
    if not (TOOLS / "kube-apiserver").exists():
        pytest.skip("scripts/install-kubernetes has not installed Kubernetes")
    kind = getattr(request.module, "CONTROL_PLANE", Kubernetes)
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name, kind(Path(name)) as running:
        yield running


@pytest.fixture
def kubelet(control_plane, folder):
    with Kubelet(control_plane, folder) as running:
        yield running


@pytest.fixture
def cluster(control_plane, kubelet):
    """With the nodes n1 to n4, two to a rack."""
    control_plane.clear()
    for number in range(1, 5):
        control_plane.add_node(f"n{number}", {"example.com/rack": "AABB"[number - 1]}, kubelet.web.port)
    return control_plane


@pytest.fixture(scope="session")
def postgres():
    if not postgresql.installed():
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name, postgresql.Postgres(Path(name)) as running:
        yield running


def new_store(request, kind):
    """The configuration's `store`."""
    if kind == "sqlite":
        return {"kind": kind}
    server = request.getfixturevalue("postgres")
    return {"kind": kind, "url": server.url(server.new_database())}


@pytest.fixture
def served(fleet):
    fleet.configure(configuration(mode="approve"))
    return fleet.start()


def enrol(fleet, node, credential=CREDENTIAL):
    body = {"node": node, "credential": credential, "log_end": {"boot": "b", "position": 0}}
    return fleet.request("POST", "/api/v1/agent/enrol", body, fleet.token("enrol"))[0]


def report(fleet, position, **signal):
    """Of a notice, which makes one entry in the history."""
    signals = [{"signature": "gpu-notice", "xid": position, "line": position, "last_line": position, **signal}]
    body = {"boot": "b", "batch": {"through": {"boot": "b", "position": position}, "signals": signals}}
    return fleet.request("POST", "/api/v1/agent/report", body, CREDENTIAL)[0]


def write_inventory(fleet, *rows):
    (fleet.folder / "fleet.csv").write_text("\n".join(rows) + "\n")
    return "fleet.csv"


def outcomes(fleet):
    return [f"{each['action']} {each['state']}" for each in fleet.get("repairs")]

"""What gets installed: `cmake --install`, the Debian packages, the units and the Helm chart."""

import base64
import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import configuration

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import BIN, PROJECT
from sandbox.kubernetes import TOOLS

BUILD = PROJECT / "build"
CHART = PROJECT / "deploy/helm/gpumend"


def run(*words, **more):
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    done = subprocess.run(words, capture_output=True, text=True, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The folder with both, and with their files under root/."""
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder / "root")
    return folder


def test_the_packaged_programs_repair_a_node(packages, fleet):
    programs = packages / "root/usr/bin"
    run(programs / "gpumend", "serve", "--check", "--config", packages / "root/etc/gpumend/gpumend.yaml")
    fleet.configure(configuration())
    fleet.controller.command[0] = str(programs / "gpumend")
    node = fleet.start().add_node("n1")
    node.agent.command[0] = str(programs / "gpumend-agent")
    shutil.copy(packages / "root/etc/gpumend/agent.yaml", node.root)
    node.start().log(faults.OFF_THE_BUS)
    node.wait_until_said("Returned to service")


def test_the_agent_needs_nothing_but_glibc_2_35(packages):
    [package] = packages.glob("gpumend-agent_*.deb")
    assert run("dpkg-deb", "--field", package, "Depends") == "libc6 (>= 2.35)\n"


def test_an_install_has_sound_units_manual_pages_and_completion(folder):
    run("cmake", "--install", BUILD, "--prefix", folder)
    assert run(folder / "bin/gpumend-probe", "--help")
    for program, command in (("gpumend", "audit verify"), ("gpumend-agent", "run")):
        unit = folder / f"lib/systemd/system/{program}.service"
        assert f"ExecStart={folder}/bin/{program} " in unit.read_text()
        run("systemd-analyze", "verify", "--recursive-errors=no", unit)
        page = subprocess.run(
            ["man", "--warnings", "-l", folder / f"share/man/man1/{program}.1.gz"], capture_output=True
        )
        assert (f"{program} {command}".encode() in page.stdout, page.stderr) == (True, b"")
    run(
        "systemd-analyze", "security", "--offline=true", "--threshold=20", folder / "lib/systemd/system/gpumend.service"
    )

    def completed(line):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gpumend; echo "${COMPREPLY[*]}"'
        return run("bash", "-c", script, folder / "share/bash-completion/completions/gpumend", *line.split(" ")).split()

    assert completed("gpumend appr") == ["approve"]
    assert completed("gpumend tokens ") == ["create", "revoke"]
    assert completed("gpumend tokens create ada --ro") == ["--role"]
    assert completed("gpumend diagnose ") == []


def test_the_list_of_faults_in_the_manual_is_the_catalogs():
    made = run(PROJECT / "scripts/list-faults", env={**os.environ, "GPUMEND_BIN": str(BIN)})
    assert made == (PROJECT / "docs/faults.md").read_text(), "run scripts/list-faults >docs/faults.md"


@pytest.mark.parametrize(
    "page", [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))], ids=lambda path: path.stem
)
def test_the_manuals_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if section else [""]
        assert section in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], file


@pytest.fixture
def helm(cluster):
    def helm(*words):
        return run(TOOLS / "helm", *words, "--kubeconfig", cluster.admin, "--namespace", "charted")

    # The chart has its own.
    cluster.kubectl("delete", "priorityclass", "gpumend-probe")
    yield helm
    helm("uninstall", "site", "--ignore-not-found")
    cluster.kubectl("apply", "-f", str(PROJECT / "deploy/kubernetes/rbac.yaml"))


def test_the_api_server_takes_the_chart_and_its_controller_runs_with_what_it_is_given(cluster, helm, postgres, fleet):
    def get(*words):
        return json.loads(cluster.kubectl("get", "-o", "json", *words))

    values = ["--set", "image=gpumend,controller.postgresSecret=pg,controller.replicas=3,config.policy.mode=approve"]
    helm("install", "site", CHART, "--create-namespace", *values)
    secrets = [get("-n", "charted", "secret", name)["data"] for name in ("site-tls", "site-tokens")]
    helm("upgrade", "site", CHART, *values)
    assert [get("-n", "charted", "secret", name)["data"] for name in ("site-tls", "site-tokens")] == secrets
    for kind, suffix, ours, theirs in (
        ("clusterrole", "", "default", "default"),
        ("role", "-events", "default", "default"),
        ("role", "-jobs", "charted", "gpumend"),
    ):
        assert get("-n", ours, kind, f"site{suffix}")["rules"] == get("-n", theirs, kind, f"gpumend{suffix}")["rules"]

    # No kubelet runs the pod, so its files are laid out here, and its paths and its port are moved.
    data = fleet.folder / "data"
    data.mkdir()
    for name, text in (secrets[0] | secrets[1]).items():
        (data / name).write_bytes(base64.b64decode(text))
    shutil.copytree(cluster.account, data / "account")
    (data / "account/token").write_text(cluster.kubectl("create", "token", "-n", "charted", "site"))
    config = get("-n", "charted", "configmap", "site")["data"]["gpumend.yaml"]
    config = re.sub("/etc/gpumend-tls|/var/lib/gpumend", str(data), config).replace(
        "0.0.0.0:7740", f"127.0.0.1:{fleet.port}"
    )
    fleet.config.write_text(config.replace("kind: kubernetes", "kind: kubernetes\n  service_account: data/account"))
    fleet.servers = f"https://127.0.0.1:{fleet.port}"
    fleet.controller.env = os.environ | {
        "GPUMEND_POSTGRES": postgres.url(postgres.new_database()),
        "GPUMEND_ADVERTISE": fleet.servers,
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.port),
    }
    fleet.controller.start()
    node = fleet.add_node("n1")
    node.agent.start("--ca-file", str(data / "ca.crt"), "--server-name", "site.charted.svc")
    until(lambda: "reporting" in fleet.run("agents", "--ca-file", str(data / "ca.crt")).stdout, "the agent", every=0.3)
    node.log(faults.OFF_THE_BUS)
    until(lambda: cluster.node("n1")["spec"].get("unschedulable"), "the cordon")


def test_the_chart_also_installs_on_sqlite_but_with_one_controller_only(cluster, helm):
    with pytest.raises(AssertionError, match="several controllers need"):
        helm("install", "site", CHART, "--set", "image=gpumend,controller.replicas=2")
    helm("install", "site", CHART, "--create-namespace", "--set", "image=gpumend")
    assert "10Gi" in cluster.kubectl("get", "-n", "charted", "statefulset", "site", "-o", "json")

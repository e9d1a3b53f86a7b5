"""What the real grep, pdsh, clush, tput and fold write. The parallel shells run their command on this machine."""

import gzip
import json
import os
import subprocess

import pytest
from test_diagnose import diagnose, gpumend

from sandbox.fleet import PROJECT

LOST = "[ 9000.000001] NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus.\n"
LOADED = "[   25.000000] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.54.15\n"
FAULTY = ["dgx-alpha", "gpu02", "gpu03", "gpu_01"]
FINE = ["dgx-beta", "gpu04"]
HOSTS = ",".join(FAULTY + FINE)
PDSH = f"pdsh -R exec -w {HOSTS} cat %h.dmesg"
CLUSH = f"clush --worker exec -w {HOSTS}"


def shell(command, folder):
    environment = {**os.environ, "HOME": str(folder)}
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment, input=b"", capture_output=True, check=True, timeout=60
    ).stdout


def faults_in(report):
    return sorted((each["node"] or "", each["signature"], each["component"]["pci"]) for each in report["diagnoses"])


@pytest.mark.parametrize(
    "command",
    [
        "grep NVRM *.dmesg",
        "grep -n -B1 --color=always NVRM *.dmesg",
        "grep -rnT NVRM .",
        "tail *.dmesg",
        PDSH,
        f"{PDSH} | sed 's/^/> /'",
        f"{PDSH} | grep -n NVRM",
        f"{PDSH} | dshbak -c",
        f"{CLUSH} cat %h.dmesg",
        f"{CLUSH} -b cat %h.dmesg",
        f"{CLUSH} -bL --color=always cat %h.dmesg",
    ],
)
def test_each_fault_stays_on_its_host(folder, command):
    for host in FAULTY + FINE:
        (folder / f"{host}.dmesg").write_text(LOADED + (LOST if host in FAULTY else ""))
    report = diagnose(data=shell(command, folder))
    assert faults_in(report) == [(host, "gpu-off-bus", "0000:5d:00.0") for host in FAULTY]


@pytest.mark.parametrize("case", ["nvme-dead-raid0-readonly.log", "smi-csv-pcie-downtrained-under-load.txt"])
@pytest.mark.parametrize(
    "command",
    ["grep -n ''", "cat -n", "fold", "fold -s", 'sed "s/^/$(tput -Txterm sgr0)/"', 'sed "s/^/$(tput -Tlinux sgr0)/"'],
)
def test_a_filter_changes_no_diagnosis(folder, case, command):
    path = PROJECT / "tests/cases" / case
    assert faults_in(diagnose(data=shell(f"{command} {path}", folder))) == faults_in(diagnose(path))


def test_fabric_read_finds_the_counters_behind_a_parallel_shell(folder):
    errors = 'Errors for 0xa1 "leaf-1"\n   GUID 0xa1 port 33: [LinkDownedCounter == 7]\n\n## Summary: 2 nodes checked\n'
    (folder / "errors").write_text(errors)
    (folder / "prefixed").write_bytes(shell("pdsh -R exec -w ufm-a cat errors", folder))
    topology = PROJECT / "tests/samples/ibnetdiscover.txt"
    plain, prefixed = (gpumend("fabric", "read", "--json", topology, folder / name) for name in ("errors", "prefixed"))
    assert json.loads(prefixed.stdout)["troubles"] == json.loads(plain.stdout)["troubles"] != []


def test_a_submission_of_40000_hosts_is_answered_in_full(served):
    log = "".join(f"n{host}: {LOST}" for host in range(40_000))
    _, answer = served.request("POST", "/api/v1/diagnose", gzip.compress(log.encode()))
    assert (answer["verdict"], len(answer["diagnoses"])) == ("faulty", 4096)

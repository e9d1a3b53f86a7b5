"""`gpumend-agent check` on made-up nodes, with a stand-in for NVML."""

import json
import shutil
import subprocess

import pytest
from conftest import REFERENCE
from test_diagnose import EXIT_CODES

from sandbox import faults
from sandbox.fleet import BIN, PROJECT

PCI = "sys/bus/pci/devices/0000:40:03.0"
GPU = {f"{PCI}/vendor": "0x10de", f"{PCI}/class": "0x030200"}


def write(root, files):
    for name, text in {"dev/kmsg": "6,1,1,-;eth0: up\n", **files}.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def agent(command, root, *options, fault=""):
    arguments = [BIN / "gpumend-agent", command, "--root", root, *options]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=60, env={"STANDIN_FAULT": fault})


def check(root, *options, fault=""):
    done = agent("check", root, "--json", *options, fault=fault)
    report = json.loads(done.stdout)
    assert done.returncode == EXIT_CODES[report["verdict"]]
    return report


def found(report):
    return [(each["signature"], each["component"]["pci"] or each["component"]["name"]) for each in report["diagnoses"]]


@pytest.fixture
def gpus(folder):
    write(folder, {"usr/lib/libnvidia-ml.so.1": ""})
    shutil.copy(PROJECT / "build/tests/libnvml-standin.so", folder / "usr/lib/libnvidia-ml.so.1")
    return folder


@pytest.mark.parametrize(
    ("fault", "signature", "part"),
    [
        ("hot", "gpu-overheating", "0000:13:00.0"),
        ("ecc", "gpu-ecc-counted", "0000:13:00.0"),
        ("remap", "gpu-memory-unrepairable", "0000:13:00.0"),
        ("narrow", "pcie-link-degraded", "0000:13:00.0"),
        ("link", "nvlink-inactive", "0000:13:00.0"),
        ("reset", "gpu-reset-required", "0000:13:00.0"),
        ("hang", "gpu-query-hung", "0000:13:00.0"),
        ("lost", "gpu-unreachable", "3"),
        ("seven", "gpus-seem-missing", ""),
        ("mismatch", "driver-version-mismatch", ""),
        ("fabric", "fabric-not-ready", "Fabric Manager"),
    ],
)
def test_nvml_shows_one_fault_on_its_part(gpus, fault, signature, part):
    report = check(gpus, "--timeout", "3s" if fault == "hang" else "30s", fault=fault)
    assert found(report) == [(signature, part)]
    assert report["checks"]["gpus"] == "fail"


def test_a_profile_is_learnt_only_from_a_good_node(gpus):
    assert check(gpus)["verdict"] == "healthy"
    (gpus / "site.yaml").write_text(agent("profile", gpus).stdout)
    assert (gpus / "site.yaml").read_text() == "gpus: 8\nnvlinks: 18\npcie_width: 16\n"
    assert found(check(gpus, "--profile", gpus / "site.yaml", fault="seven")) == [("gpus-missing", "")]
    assert agent("profile", gpus, fault="link").returncode == 3


def test_a_broken_monitor_is_neither_a_pass_nor_a_fault(gpus):
    report = check(gpus, fault="crash")
    assert (report["verdict"], report["checks"]["gpus"], report["diagnoses"]) == ("inconclusive", "unknown", [])


def test_without_nvml_it_asks_nvidia_smi_and_says_so_if_that_gives_nothing(folder):
    write(folder, GPU)
    assert check(folder)["checks"]["gpus"] == "unknown"
    for script, outcome in {"echo rubbish": "unknown", f"/bin/cat {PROJECT}/tests/samples/h200-q.txt": "pass"}.items():
        write(folder, {"usr/bin/nvidia-smi": f"#!/bin/sh\n{script}\n"})
        (folder / "usr/bin/nvidia-smi").chmod(0o755)
        assert check(folder)["checks"]["gpus"] == outcome


def test_a_node_with_no_gpu_is_healthy_unless_its_profile_has_some(folder):
    write(folder, {})
    report = check(folder)
    assert (report["verdict"], report["checks"]["gpus"]) == ("healthy", "not-applicable")
    assert check(folder, "--profile", "h100")["verdict"] == "faulty"
    (folder / "dev/kmsg").unlink()
    assert check(folder)["checks"]["kernel-log"] == "unknown"


@pytest.mark.parametrize(
    ("files", "name", "outcome"),
    [
        ({"dev/kmsg": faults.OFF_THE_BUS}, "kernel-log", "fail"),
        ({f"{PCI}/aer_dev_fatal": "Data Link Protocol 1\nTOTAL_ERR_FATAL 1\n"}, "pcie", "fail"),
        ({f"{PCI}/aer_dev_correctable": "RxErr 90\nTOTAL_ERR_COR 90\n"}, "pcie", "pass"),
        ({"sys/devices/system/edac/mc/mc0/ue_count": "1\n"}, "memory", "fail"),
        ({"sys/devices/system/edac/mc/mc0/ue_count": "N/A\n"}, "memory", "unknown"),
        ({"sys/class/infiniband/mlx5_0/ports/1/rate": "400 Gb/sec\n"}, "ports", "unknown"),
        (
            {
                f"sys/class/infiniband/mlx5_0/ports/1/{name}": "1: DOWN" if name == "state" else "0x2a"
                for name in ("state", "lid")
            },
            "ports",
            "fail",
        ),
    ],
)
def test_sysfs(folder, files, name, outcome):
    write(folder, files)
    assert check(folder)["checks"][name] == outcome


def captured(root, name):
    source = REFERENCE / "corpus" / name
    if not source.exists():
        pytest.skip("the reference captures are not beside the checkout")
    write(root, json.loads(source.read_text()) if source.is_file() else {})
    if source.is_dir():
        (root / "sys/class").mkdir(parents=True)
        (root / "sys/class/infiniband").symlink_to(source)
    return root


def test_captured_nodes(folder):
    report = check(captured(folder / "a", "infiniband/sysfs-h100"))
    assert (report["verdict"], report["ignored"][0]["signature"]) == ("healthy", "port-errors-total")
    assert check(captured(folder / "b", "infiniband/sysfs-mixed-adapters"))["verdict"] == "healthy"
    good = captured(folder / "c", "infiniband/sysfs-map-learn_good.json")
    (folder / "site.yaml").write_text(agent("profile", good).stdout)
    assert check(good, "--profile", folder / "site.yaml")["verdict"] == "healthy"
    slow = captured(folder / "d", "infiniband/sysfs-map-learn_ib_intf_bad_rate.json")
    assert check(slow, "--profile", folder / "site.yaml")["checks"]["ports"] == "fail"
    assert check(captured(folder / "e", "pci/sysfs-map-nvme-downgraded.json"))["checks"]["pcie"] == "fail"

"""`gpumend-agent check` on made-up nodes, with a stand-in for NVML."""

import json
import subprocess

import pytest
from conftest import REFERENCE
from test_diagnose import EXIT_CODES

from sandbox import faults, hardware
from sandbox.fleet import BIN, PROJECT

PCI = "sys/bus/pci/devices/0000:40:03.0"
GPU = {f"{PCI}/vendor": "0x10de", f"{PCI}/class": "0x030200"}
PROC = {
    "proc/meminfo": "MemTotal: 1000 kB\nMemAvailable: 500 kB\n",
    "proc/loadavg": "0 0 0 1/200 7\n",
    "proc/sys/kernel/pid_max": "32768\n",
}


def write(root, files):
    hardware.write(root, {"dev/kmsg": "6,1,1,-;eth0: up\n", **files})


def agent(command, root, *options, fault=""):
    hardware.set_gpu_fault(root, fault)
    arguments = [BIN / "gpumend-agent", command, "--root", root, *options]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=60)


def check(root, *options, fault=""):
    done = agent("check", root, "--json", *options, fault=fault)
    report = json.loads(done.stdout)
    assert done.returncode == EXIT_CODES[report["verdict"]]
    return report


def found(report):
    return [(each["signature"], each["component"]["pci"] or each["component"]["name"]) for each in report["diagnoses"]]


@pytest.fixture
def gpus(folder):
    write(folder, {})
    hardware.add_gpus(folder)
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
        ("gap", "gpu-temperature-gap", "0000:13:00.0"),
        ("crc", "nvlink-degraded", "0000:13:00.0"),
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
        ({"sys/devices/system/edac/mc/mc0/ue_count": "1\n"}, "dimms", "fail"),
        ({"sys/devices/system/edac/mc/mc0/ue_count": "N/A\n"}, "dimms", "unknown"),
        ({f"{PCI}/aer_dev_fatal": "N/A\n"}, "pcie", "unknown"),
        ({"proc/mounts": "/dev/a / ext4 rw 0 0\n"}, "filesystems", "pass"),
        ({"proc/mounts": "overlay / overlay ro 0 0\n"}, "filesystems", "pass"),
        ({"proc/mounts": "/dev/a / ext4 ro 0 0\n", "etc/fstab": "/dev/a / ext4 defaults\n"}, "filesystems", "fail"),
        ({"proc/mounts": "/dev/a / ext4 rw 0 0\n", "etc/fstab": "s:/h /home nfs rw\n"}, "filesystems", "fail"),
        ({"proc/mounts": "/dev/a / ext4 rw 0 0\n", "etc/fstab": "s:/h /home nfs nofail\n"}, "filesystems", "pass"),
        ({"proc/mounts": "s /a\\040b nfs rw\n", "etc/fstab": "s /a\\040b/ nfs rw", "a b/c": ""}, "filesystems", "pass"),
        ({"proc/mounts": "rubbish\n"}, "filesystems", "unknown"),
        (PROC, "pressure", "pass"),
        ({**PROC, "proc/meminfo": "MemTotal: 1000 kB\nMemAvailable: 5 kB\n"}, "pressure", "fail"),
        ({**PROC, "proc/loadavg": "0 0 0 1/32000 7\n"}, "pressure", "fail"),
        ({**PROC, "proc/pressure/memory": "some avg10=90.00\nfull avg10=70.00 avg60=1\n"}, "pressure", "fail"),
        ({**PROC, "proc/meminfo": "N/A"}, "pressure", "unknown"),
        ({"sys/class/nvme/nvme0/state": "dead\n"}, "nvme", "fail"),
        ({"sys/class/nvme/nvme0/state": "live\n"}, "nvme", "unknown"),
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


def configured(root, config):
    (root / "agent.yaml").write_text(json.dumps(config))
    return ["--config", root / "agent.yaml"]


def unit(state, load="loaded"):
    return f"printf 'NRestarts=0\\nLoadState={load}\\nActiveState={state}\\nSubState=x\\n'"


@pytest.mark.parametrize(
    ("tool", "script", "name", "outcome"),
    [
        ("systemctl", unit("active"), "services", "pass"),
        ("systemctl", unit("failed"), "services", "fail"),
        ("systemctl", unit("inactive", "not-found"), "services", "unknown"),
        ("systemctl", "echo rubbish", "services", "unknown"),
        ("systemctl", "sleep 30", "services", "unknown"),
        ("timedatectl", "echo NTP=yes; echo NTPSynchronized=yes", "clock", "pass"),
        ("timedatectl", "echo NTP=yes; echo NTPSynchronized=no", "clock", "fail"),
        ("timedatectl", "echo NTP=no; echo NTPSynchronized=no", "clock", "not-applicable"),
        ("timedatectl", "exit 1", "clock", "unknown"),
        ("smartctl", "echo rubbish", "nvme", "unknown"),
    ],
)
def test_a_systems_tool(folder, tool, script, name, outcome):
    write(folder, {"run/systemd/system/x": "", "sys/class/nvme/nvme0/state": "live"})
    hardware.add_program(folder, tool, script)
    config = configured(folder, {"checks": {"services": {"units": ["slurmd"]}}})
    assert check(folder, "--timeout", "2s", *config)["checks"][name] == outcome


def test_fabric_manager_is_needed_only_beside_an_nvswitch(folder):
    write(folder, {"run/systemd/system/x": ""})
    hardware.add_program(folder, "systemctl", unit("failed"))
    assert check(folder)["checks"]["services"] == "not-applicable"
    write(folder, {f"{PCI}/vendor": "0x10de", f"{PCI}/class": "0x068000"})
    assert found(check(folder)) == [("fabric-manager-down", "Fabric Manager")]


@pytest.mark.parametrize(
    ("code", "outcome", "verdict"),
    [(0, "pass", "healthy"), (1, "fail", "degraded"), (2, "fail", "faulty"), (3, "unknown", "inconclusive")],
)
def test_a_sites_script_speaks_as_a_nagios_plugin(folder, code, outcome, verdict):
    write(folder, {})
    script = {"run": ["sh", "-c", f"echo it is so; exit {code}"]}
    report = check(folder, *configured(folder, {"checks": {"mine": script}}))
    assert (report["checks"]["mine"], report["verdict"]) == (outcome, verdict)
    report = check(folder, *configured(folder, {"checks": {"mine": {**script, "mode": "observe"}}}))
    assert (report["checks"]["mine"], report["verdict"]) == (outcome, "healthy")
    assert "mine" not in check(folder, *configured(folder, {"checks": {"mine": {**script, "mode": "off"}}}))["checks"]


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        (f"cat {PROJECT}/tests/samples/dcgm3.json; exit 226", "fail"),
        (f"cat {PROJECT}/tests/samples/gpu-burn.txt", "pass"),
        (f"sed 's/1: OK/1: FAULTY/' {PROJECT}/tests/samples/gpu-burn.txt", "fail"),
        (f"cat {PROJECT}/tests/samples/perftest.txt", "pass"),
        ("echo rubbish", "unknown"),
        ("sleep 30", "unknown"),
    ],
)
def test_a_sites_tool_is_judged_by_its_output(folder, script, outcome):
    write(folder, {})
    tests = {"tool": {"run": ["sh", "-c", script], "timeout": "2s", "suites": ["quick"]}}
    assert check(folder, "--suite", "quick", *configured(folder, {"tests": tests}))["checks"]["tool"] == outcome


@pytest.mark.parametrize(
    ("mount", "signature"),
    [
        ("mount -t tmpfs -o size=64k x raid; cat /dev/zero >raid/big 2>/dev/null || true", "filesystem-full"),
        ("exec 9<>/dev/fuse; mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 x raid", "filesystem-hung"),
    ],
)
def test_a_file_system_that_really_is_full_or_hung(folder, mount, signature):
    """In a mount namespace of its own. Nothing serves the FUSE mount, so whatever asks it waits for ever."""
    write(folder, {"proc/mounts": "x /raid tmpfs rw 0 0\n", "etc/fstab": "x /raid tmpfs rw\n", "raid/keep": ""})
    private = ["unshare", "--mount", "sh", "-ec"]
    if subprocess.run([*private, mount], cwd=folder, capture_output=True).returncode != 0:
        pytest.skip("this cannot be mounted here")
    script = f"{mount}; exec {BIN}/gpumend-agent check --json --timeout 2s --root {folder}"
    done = subprocess.run([*private, script], cwd=folder, capture_output=True, timeout=60)
    assert (signature, "/raid") in found(json.loads(done.stdout))


@pytest.mark.parametrize(
    "files", [{"state": "N/A\n"}, {"state": "7 rubbish\n"}, {"rate": "N/A\n"}, {"counters/symbol_error": "N/A\n"}]
)
@pytest.mark.parametrize("profile", [[], ["--profile", "h100"]])
def test_a_port_that_cannot_be_read_is_not_a_missing_one(gpus, files, profile):
    hardware.add_ports(gpus)
    hardware.set_port(gpus, 3, files)
    report = check(gpus, *profile)
    assert (report["checks"]["ports"], report["verdict"]) == ("unknown", "inconclusive")


def test_a_profile_learns_speeds_from_a_suite(gpus):
    hardware.add_probe(gpus)
    assert "gflops: 540000\n" in agent("profile", gpus, "--suite", "quick", *configured(gpus, {"storage": []})).stdout


def test_this_machine_is_judged_without_a_gpu():
    report = json.loads(subprocess.run([BIN / "gpumend-agent", "check", "--json"], capture_output=True).stdout)
    assert report["checks"]["pressure"] == "pass"
    assert report["checks"]["filesystems"] != "unknown"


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


def test_captured_dimms_and_drives(folder):
    if not (REFERENCE / "corpus").exists():
        pytest.skip("the reference captures are not beside the checkout")
    write(folder, {"sys/devices/system/x": "", "sys/class/nvme/nvme0/state": "live"})
    (folder / "sys/devices/system/edac").symlink_to(REFERENCE / "corpus/edac/sysfs-edac")
    assert found(check(folder)) == [("memory-uncorrectable", "of mc0")]
    for name, outcome in {"nvme-good": "pass", "nvme-bad": "fail", "open-failed": "unknown"}.items():
        hardware.add_program(folder, "smartctl", f"cat {REFERENCE}/corpus/storage/smartctl-{name}.json")
        assert check(folder)["checks"]["nvme"] == outcome

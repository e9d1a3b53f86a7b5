"""The probe on a stand-in for NVIDIA's driver, which runs the source of its kernels on the host."""

import json
import os
import subprocess
import time

import pytest
from conftest import configuration
from test_diagnose import diagnose

from sandbox import cuda, hardware
from sandbox.fleet import BIN, PROJECT, SANITIZING

GPU_TESTS = ["gpu-compute", "gpu-memory", "gpu-transfer", "gpu-peers", "gpu-all-reduce"]
FOURTH = "0000:13:00.0"
# Short, for the tests of hangs, and still far more than a step takes on a busy machine.
DEADLINE = "--deadline=2"


class Run:
    def __init__(self, root, fault, *arguments):
        hardware.set_gpu_fault(root, fault)
        command = [BIN / "gpumend-probe", "--json", "--seconds=0.01", "--driver-root", root, *arguments]
        done = subprocess.run(command, capture_output=True, timeout=120, env=SANITIZING)
        self.code, self.output = done.returncode, done.stdout
        self.results = json.loads(done.stdout)["results"]

    def having(self, outcome):
        return [(each["test"], each["name"]) for each in self.results if each["outcome"] == outcome]

    def diagnoses(self, *options):
        report = diagnose(*options, data=self.output)
        return [(each["signature"], each["component"]["pci"]) for each in report["diagnoses"]]


@pytest.fixture
def root(folder):
    hardware.add_gpus(folder)
    cuda.add_driver(folder / "usr/lib")
    return folder


@pytest.fixture
def with_toolkit(root):
    cuda.add_toolkit(root / "usr/lib")
    return root


@pytest.mark.parametrize("node", ["", "capability=7", "capability=10 driver=13000", "gpus=3"])
def test_with_only_the_driver_every_test_passes(root, node):
    run = Run(root, node, *GPU_TESTS)
    assert {(each["test"], each["outcome"], each["implementation"]) for each in run.results} == {
        (test, "pass", "builtin") for test in GPU_TESTS
    }
    assert list(run.results[0]["measures"]) == ["builtin_gflops"]
    assert (run.code, run.diagnoses("--profile", "h100")) == (0, [])


@pytest.mark.parametrize("node", ["gpus=1", "gpus=2 no-peers"])
def test_the_all_reduce_needs_no_direct_path(root, node):
    run = Run(root, node, "gpu-peers", "gpu-all-reduce")
    assert (run.code, run.having("pass")) == (0, [("gpu-all-reduce", "")])


@pytest.mark.parametrize("capability", [7, 9])
@pytest.mark.parametrize("mebibytes", [16, pytest.param(256, marks=pytest.mark.long)])
def test_the_kernels_are_right_on_matrices_of_many_tiles(root, capability, mebibytes):
    run = Run(root, f"gpus=1 memory={mebibytes} capability={capability}", "gpu-compute")
    assert run.having("pass") == [("gpu-compute", "0")]


def test_it_uses_cublaslt_and_nccl_where_they_are(with_toolkit):
    def used(*options):
        run = Run(with_toolkit, "", "gpu-compute", "gpu-all-reduce", *options)
        assert run.code == 0
        return {(each["implementation"], min(each["measures"])) for each in run.results}

    assert used() == {("cublaslt", "gflops"), ("nccl", "all_reduce_gbytes")}
    assert used("--builtin") == {("builtin", "builtin_gflops"), ("builtin", "builtin_all_reduce_gbytes")}


@pytest.mark.parametrize(
    ("node", "test", "reason"),
    [
        ("cuda=1 in=cublaslt every-gpu", "gpu-compute", "cuBLASLt was not used: starting it"),
        ("capability=7", "gpu-compute", "this GPU has no bfloat16"),
        ("capability=10 driver=12080", "gpu-compute", "older than this GPU"),
        ("cuda=1 in=nccl-start", "gpu-all-reduce", "NCCL was not used: starting NCCL"),
        ("cuda=stall in=nccl-start", "gpu-all-reduce", "NCCL was not used: it hung"),
    ],
)
def test_a_library_that_does_not_work_is_replaced_by_the_builtin_kernels(with_toolkit, node, test, reason):
    run = Run(with_toolkit, node, test, DEADLINE)
    assert (run.code, run.results[0]["implementation"]) == (0, "builtin")
    assert reason in run.results[0]["detail"]


def test_a_cublaslt_that_is_too_new_for_the_driver_is_left_alone(root):
    cuda.add_toolkit(root / "usr/lib", major=13)
    assert Run(root, "driver=12020", "gpu-compute").results[0]["implementation"] == "builtin"
    assert Run(root, "driver=13000", "gpu-compute").results[0]["implementation"] == "cublaslt"


def test_a_gpu_is_not_judged_against_siblings_that_multiply_another_way(with_toolkit):
    run = Run(with_toolkit, "cuda=1 in=cublaslt", "gpu-compute")
    assert [each["implementation"] for each in run.results].count("builtin") == 1
    assert (run.code, run.diagnoses()) == (0, [])


@pytest.mark.parametrize(
    ("fault", "test", "signature"),
    [
        ("cuda=flip", "gpu-compute", "gpu-wrong-results"),
        ("cuda=flip after=2", "gpu-compute", "gpu-wrong-results"),
        ("cuda=flip in=fill", "gpu-memory", "gpu-wrong-results"),
        ("cuda=flip in=peer", "gpu-peers", "gpu-wrong-results"),
        ("cuda=slow", "gpu-compute", "gpu-slower-than-expected"),
        ("cuda=226 in=peer", "gpu-peers", "gpu-test-failed"),
        ("cuda=214 in=add", "gpu-all-reduce", "gpu-test-failed"),
        ("cuda=214 in=open", "gpu-transfer", "gpu-test-failed"),
        ("cuda=717", "gpu-compute", "gpu-test-failed"),
        ("cuda=702", "gpu-compute", "gpu-test-failed"),
    ],
)
def test_a_fault_is_put_down_to_its_gpu_alone(root, fault, test, signature):
    assert Run(root, fault, test).diagnoses() == [(signature, FOURTH)]


@pytest.mark.parametrize(
    "fault", ["cuda=2 in=allocate", "cuda=46 in=open", "cuda=802 in=init", "cuda=999 in=init", "cuda=12345", "mismatch"]
)
def test_an_error_that_is_not_the_gpus_is_neither_a_pass_nor_a_fault(root, fault):
    run = Run(root, fault, "gpu-compute")
    assert (run.code, run.having("fail"), len(run.having("unknown"))) == (3, [], 1)


def test_a_gpu_that_hangs_fails_by_name_and_the_others_go_on(root):
    run = Run(root, "cuda=hang after=2", *GPU_TESTS, "loopback", DEADLINE)
    assert [(each["test"], each["pci"], each["fault"]) for each in run.results if each["outcome"] == "fail"] == [
        ("gpu-compute", FOURTH, "hung")
    ]
    assert run.having("unknown") == [(test, "3") for test in GPU_TESTS[1:]]
    assert len(run.having("pass")) == 4 * 7 + 2
    assert (run.code, run.diagnoses()) == (2, [("gpu-test-hung", FOURTH)])


@pytest.mark.parametrize(
    ("fault", "test", "blamed"),
    [
        ("cuda=hang in=open", "gpu-peers", ["3"]),
        ("cuda=hang in=copy", "gpu-transfer", ["3"]),
        ("cuda=hang in=peer", "gpu-peers", ["3"]),
        ("cuda=hang in=peer gpu=0", "gpu-peers", ["0"]),
        ("cuda=stall in=peer", "gpu-peers", ["0", "3"]),
        ("cuda=hang in=peer", "gpu-all-reduce", ["3"]),
        ("cuda=stall in=add", "gpu-all-reduce", ["3"]),
        ("cuda=hang in=init", "gpu-memory", [""]),
    ],
)
def test_those_that_only_wait_for_a_hung_gpu_are_not_blamed(root, fault, test, blamed):
    run = Run(root, fault, test, DEADLINE)
    assert (run.code, run.having("fail")) == (2, [(test, name) for name in blamed])
    assert {signature for signature, _ in run.diagnoses()} == {"gpu-test-hung"}


@pytest.mark.parametrize(
    ("fault", "diagnosis"),
    [
        ("cuda=hang in=nccl after=2", ("gpu-test-hung", FOURTH)),
        ("cuda=stall in=nccl", ("host-test-failed", None)),
    ],
)
def test_a_hang_in_nccl_fails_the_gpu_that_does_not_answer_or_else_the_node(with_toolkit, fault, diagnosis):
    run = Run(with_toolkit, fault, "gpu-all-reduce", "gpu-memory", DEADLINE)
    assert run.diagnoses() == [diagnosis]
    assert run.having("unknown") == [("gpu-memory", "")]


def test_a_hang_is_kept_when_the_whole_test_runs_out_of_time(root):
    run = Run(root, "cuda=hang", "gpu-compute", "--seconds=600", "--timeout=8", DEADLINE)
    assert (run.code, run.having("fail")) == (2, [("gpu-compute", "3")])


@pytest.mark.parametrize("test", GPU_TESTS)
def test_each_test_lasts_as_long_as_it_was_asked_to(root, test):
    started = time.monotonic()
    assert Run(root, "gpus=2", test, "--seconds=1").code == 0
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize("node", ["", "seven", "gpus=2", "swapped"])
def test_it_names_the_same_gpus_as_nvml(root, node):
    run = Run(root, node, "gpu-memory")
    nvml = subprocess.check_output([BIN / "gpumend-agent", "nvml", root / "usr/lib/libnvidia-ml.so.1"], text=True)
    uuids = [line["value"] for line in map(json.loads, nvml.splitlines()) if line.get("field") == "uuid"]
    assert [each["uuid"] for each in run.results] == uuids


def test_a_root_with_no_driver_or_no_gpu_has_nothing_to_test(root):
    assert Run(root, "gpus=0", "gpu-compute").having("not-applicable") == [("gpu-compute", "")]
    (root / "usr/lib/libcuda.so.1").write_text("not a library")
    assert "cannot be loaded" in Run(root, "", "gpu-compute").results[0]["detail"]
    (root / "usr/lib/libcuda.so.1").unlink()
    assert Run(root, "", "gpu-compute").having("not-applicable") == [("gpu-compute", "")]


def test_the_drivers_compiler_is_loaded_from_the_same_root(root):
    compiler = root / "usr/lib/libnvidia-ptxjitcompiler.so.1"
    compiler.write_bytes((root / "usr/lib/libnvidia-ml.so.1").read_bytes())
    command = [BIN / "gpumend-probe", "--seconds=0.01", "--driver-root", root, "gpu-memory"]
    done = subprocess.run(command, capture_output=True, text=True, env={"LD_DEBUG": "files", **SANITIZING})
    assert f"calling init: {compiler}" in done.stderr


def test_a_sweep_runs_on_gpus_with_nccl(with_toolkit):
    def sweep(fault):
        hardware.set_gpu_fault(with_toolkit, fault)
        probe = [BIN / "gpumend-probe", "sweep", "--json", "--min-size=1K", "--max-size=1K"]
        command = ["mpiexec.mpich", "-n", "2", *probe, "--driver-root", with_toolkit]
        return json.loads(subprocess.run(command, capture_output=True, cwd=with_toolkit, timeout=120).stdout)

    report = sweep("")
    assert (report["outcome"], report["library"], len(report["payloads"])) == ("measured", "nccl", 3)
    assert sweep("cuda=flip in=nccl gpu=1")["outcome"] == "wrong-results"


def test_a_gpu_that_hangs_in_validation_climbs_the_ladder(fleet):
    fleet.configure({**configuration(), "agents": {"heartbeat": "500ms"}})
    node = fleet.start().add_node("n1")
    hardware.add_gpus(node.root)
    cuda.add_driver(node.root / "usr/lib")
    hardware.add_program(node.root, "gpumend-probe", f'exec {BIN}/gpumend-probe "$@" --seconds=0.01 {DEADLINE}')
    suite = {"tests": ["gpu-compute", "gpu-all-reduce"]}
    node.configure({"suites": {"quick": suite, "standard": suite}})
    (node.root / "after-reboot").write_text("echo cuda=hang >usr/lib/fault\n")
    (node.root / "after-power-cycle").write_text(": >usr/lib/fault\n")
    node.start().log(hardware.FOURTH_GPU_OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    assert node.calls() == ["cordon", "reboot", "power-cycle", "release"]
    assert node.said(f"GPU {FOURTH} hung under load")


@pytest.mark.long
@pytest.mark.parametrize(
    ("node", "code", "line"),
    [
        ("", 3, "against plain cuBLAS: UNMEASURED"),
        ("toolkit", 0, "both targets are met"),
        ("toolkit cuda=slow by=1000000000", 1, "the target of 95% is MISSED"),
        ("toolkit cuda=flip", 1, "FAILED: the probe, with only its own kernels"),
        ("toolkit lost", 1, "FAILED: NVML says"),
    ],
)
def test_check_gpu_builds_with_a_compiler_alone_and_reports(root, node, code, line):
    if "toolkit" in node:
        cuda.add_toolkit(root / "usr/lib")
    hardware.set_gpu_fault(root, f"gpus=2 gpu=0 {node}")
    command = [PROJECT / "scripts/check-gpu", "--seconds", "0.05", "--driver-root", root, "--out", root / "out"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "CXX": "ccache g++"})
    assert done.returncode == code, done.stdout + done.stderr
    assert line in (root / "out/report.txt").read_text()

"""The probe's figures beside plain baselines in the same run. The GPU's need a GPU, and nvcc for the baseline."""

import argparse
import ctypes
import json
import mmap
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent


def measures(probe: Path, test: str, seconds: float, *more: str) -> dict[str, float]:
    done = subprocess.run([probe, "--json", "--seconds", str(seconds), test, *more], capture_output=True)
    result = json.loads(done.stdout)["results"][0]
    if result["outcome"] not in ("pass", "not-applicable"):
        sys.exit(f"{test}: {result['outcome']}: {result['detail']}")
    return dict(result["measures"])


def memcpy_rate(size: int) -> float:
    """GB/s, read and written."""
    areas = [mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) for _ in range(2)]
    source, target = (ctypes.addressof(ctypes.c_char.from_buffer(each)) for each in areas)
    for area, address in zip(areas, (source, target), strict=True):
        area.madvise(mmap.MADV_HUGEPAGE)
        ctypes.memset(address, 1, size)
    times = []
    for _ in range(11):
        started = time.perf_counter()
        ctypes.memmove(target, source, size)
        times.append(time.perf_counter() - started)
    return 2 * size / statistics.median(times) / 1e9


def compare(name: str, ours: float, baseline: float) -> float:
    print(f"{name:32}{ours:10.1f}{baseline:10.1f}{ours / baseline:8.0%}")
    return ours / baseline


def compare_gpu(probe: Path, seconds: float) -> None:
    compute = measures(probe, "gpu-compute", seconds)
    nvcc = shutil.which("nvcc")
    if not compute or not nvcc:
        print("No GPU is measured: that needs one, and nvcc.")
        return
    memory = measures(probe, "gpu-memory", seconds)
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/baseline"
        subprocess.run(
            [nvcc, "-O2", f"-I{HERE.parent}/src", HERE / "gpu_baseline.cu", "-lcublas", "-o", program], check=True
        )
        gflops, copy = map(float, subprocess.check_output([program, str(seconds)]).split())
    compare("GPU products, Tflop/s", compute["gflops"] / 1000, gflops / 1000)
    compare("GPU memory, GB/s", memory["memory_gbytes"], copy)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe", type=Path, default=HERE.parent / "build/bin/gpumend-probe")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    print(f"{'':32}{'probe':>10}{'baseline':>10}")
    # They take turns, since a virtual machine's bandwidth drifts with its neighbours.
    ours, plain = [], []
    for _ in range(5):
        host = measures(options.probe, "memory", 1, "--memory", "3")
        ours.append(host["memory_gbytes"])
        plain.append(memcpy_rate(int(host["tested_gbytes"] * 1e9 / 2)))
    share = compare("Host memory, GB/s", statistics.median(ours), statistics.median(plain))
    compare_gpu(options.probe, options.seconds)
    print(f"The host's target is 90%: {'met' if share >= 0.9 else 'MISSED'}")
    return 0 if share >= 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())

"""How fast `gpumend diagnose` reads a real boot's kernel log, repeated, beside ripgrep in the same run.

With no log named, it takes a small virtual machine's, and also a GPU server's if the reference captures are beside the
checkout. The storm of Xids is made up.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox import faults
from sandbox.fleet import BIN, PROJECT
from sandbox.verdict import check

MEGABYTE = 1_000_000
LOST_GPU = "[9000.000001] NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus.\n"
BOOTS = [PROJECT.parent / "shared/corpus/kernel-log/boot-no-xid.dmesg-decode-iso.log", PROJECT / "bench/boot.log"]
# What an operator would search for. The catalog's hundreds of key words would slow ripgrep down unfairly.
KEY_WORDS = "NVRM|SXid|AER|mlx5|EDAC|mce:|nvme|amdgpu|Hardware Error|I/O error|lockup|NCCL|CUDA"


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    output: bytes


def stamp(line: int) -> str:
    return f"[{1000 + line // 100}.{line % 100 * 10_000:06}] "


def write_repeated(path: Path, boot: Path, megabytes: int) -> int:
    """The log ends with a fault, which shows that all of it was read. Returns the number of that line."""
    text = boot.read_bytes().rstrip(b"\n") + b"\n"
    copies = max(1, megabytes * MEGABYTE // len(text))
    with path.open("wb") as log:
        for _ in range(copies):
            log.write(text)
        log.write(faults.OFF_THE_BUS.encode())
    return copies * text.count(b"\n") + faults.OFF_THE_BUS.count("\n")


def write_storm(path: Path, lines: int) -> None:
    """Eight GPUs and four codes take turns, so that no line is like the one before."""
    bodies = (
        "13, pid=4711, name=python, Graphics SM Warp Exception on (GPC 2, TPC 4, SM 1): Out Of Range Address",
        "95, pid=4711, name=python, Uncontained: LTC TAG (0x2,0x0). RST: Yes, D-RST: No",
        "45, pid=4711, name=python, Ch 00000010",
        "74, pid=4711, name=python, NVLink: fatal error detected on link 6(0x10000, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)",
    )
    with path.open("w") as log:
        for line in range(lines):
            log.write(f"{stamp(line)}NVRM: Xid (PCI:0000:{0x19 + line % 8 * 0x11:02x}:00): {bodies[line // 8 % 4]}\n")


def run(*command: str | Path) -> Run:
    # A child's peak would include this process's own, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as used:
        started = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-q", "-f%U %S %M", "-o", used.name, *command], capture_output=True)
        seconds = time.perf_counter() - started
        user, system, kibibytes = map(float, used.read().split())
        return Run(seconds, user + system, kibibytes / 1024, done.stdout)


def median_of(rounds: int, *commands: list[str | Path]) -> list[Run]:
    """The commands take turns, after one round that fills the page cache."""
    runs = [[run(*command) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Run(
            statistics.median(r.seconds for r in each),
            statistics.median(r.cpu_seconds for r in each),
            max(r.mebibytes for r in each),
            each[0].output,
        )
        for each in zip(*runs, strict=True)
    ]


def diagnose(path: Path) -> list[str | Path]:
    return [BIN / "gpumend", "diagnose", "--json", path]


def evidence(result: Run) -> list[Any]:
    return [line for each in json.loads(result.output)["diagnoses"] for line in each["evidence"]]


def check_boot(boot: Path, folder: Path, megabytes: int, rounds: int) -> bool:
    last_line = write_repeated(folder / "log", boot, megabytes)
    write_repeated(folder / "tenth", boot, max(1, megabytes // 10))
    os.sync()
    ours, ripgrep, tenth = median_of(
        rounds, diagnose(folder / "log"), ["rg", "-c", KEY_WORDS, folder / "log"], diagnose(folder / "tenth")
    )
    if not any(each["line"] == last_line for each in evidence(ours)):
        sys.exit(f"The fault on line {last_line}, after the copies of {boot.name}, was missed.")
    print(f"{megabytes} MB of {boot.name}, in which ripgrep finds {int(ripgrep.output):,} of {last_line:,} lines")
    ratio = ours.seconds / ripgrep.seconds
    times = f"{ours.seconds:.2f} s; rg -c {ripgrep.seconds:.2f} s; {ratio:.1f} times"
    cpu_ratio = ours.cpu_seconds / max(ripgrep.cpu_seconds, 0.01)  # GNU time counts in hundredths
    cpu_times = f"{ours.cpu_seconds:.2f} s; rg -c {ripgrep.cpu_seconds:.2f} s; {cpu_ratio:.1f} times"
    memory = f"{ours.mebibytes:.1f} MiB; {tenth.mebibytes:.1f} MiB for a tenth"
    results = [
        check("  Time", times, "1.5 times", ratio <= 1.5),
        check("  CPU time", cpu_times, "1.5 times", cpu_ratio <= 1.5),
        check("  Memory", memory, "64 MiB", ours.mebibytes < 64),
    ]
    return all(results)


def check_storm(folder: Path, lines: int, rounds: int) -> bool:
    write_storm(folder / "log", lines)
    os.sync()
    [storm] = median_of(rounds, diagnose(folder / "log"))
    if (counted := sum(each["count"] for each in evidence(storm))) != lines:
        sys.exit(f"Only {counted} of the storm's {lines} lines were counted.")
    print(f"A storm of {lines:,} Xids, which took {storm.cpu_seconds:.2f} s of CPU time")
    rate = lines / storm.seconds
    results = [
        check("  Speed", f"{rate / 1e6:.2f} million lines a second", "1 million", rate >= 1e6),
        check("  Memory", f"{storm.mebibytes:.1f} MiB", "64 MiB", storm.mebibytes < 64),
    ]
    return all(results)


def check_many_hosts(folder: Path, rounds: int) -> bool:
    """Each host boots and loses a GPU. Both logs have more kinds of signal than are kept."""
    for name, hosts in (("log", 200_000), ("tenth", 20_000)):
        lines = (f"n{host}: [0.000000] Linux version 6.8.0\nn{host}: {LOST_GPU}" for host in range(hosts))
        (folder / name).write_text("".join(lines))
    whole, tenth = median_of(rounds, diagnose(folder / "log"), diagnose(folder / "tenth"))
    times = f"{whole.cpu_seconds:.2f} s of CPU time; {tenth.cpu_seconds:.2f} s for a tenth"
    return check("200,000 faulty hosts", times, "2 s", whole.cpu_seconds < 2)


def check_small_file(folder: Path, rounds: int) -> bool:
    (folder / "log").write_text(faults.OFF_THE_BUS)
    [small] = median_of(rounds, diagnose(folder / "log"))
    return check("A small file", f"{small.seconds * 1000:.0f} ms", "50 ms", small.seconds < 0.05)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--storm-lines", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("boots", metavar="LOG", type=Path, nargs="*", default=[each for each in BOOTS if each.exists()])
    options = parser.parse_args()
    for boot in options.boots:
        if not boot.is_file():
            parser.error(f"{boot} is not a file")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = [check_boot(boot, folder, options.megabytes, options.rounds) for boot in options.boots]
        results.append(check_storm(folder, options.storm_lines, options.rounds))
        results.append(check_many_hosts(folder, options.rounds))
        results.append(check_small_file(folder, options.rounds * 5))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

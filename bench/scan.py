"""How fast `gpumend diagnose` reads, beside ripgrep on the same file in the same run. The logs are made up."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from sandbox import faults
from sandbox.fleet import BIN
from sandbox.verdict import check

MEGABYTE = 1_000_000
ORDINARY = (
    'audit: type=1400 audit({0}.123:{1}): apparmor="STATUS" operation="profile_replace" name="cri-{2:x}" pid={1}',
    "IPv6: ADDRCONF(NETDEV_CHANGE): veth{2:x}: link becomes ready",
    "cni0: port {1}(veth{2:x}) entered forwarding state",
    "[UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.{3} DST=192.0.2.7 LEN=60 TTL=52 ID={1} PROTO=TCP SPT={1} DPT=22 SYN URGP=0",
    "EXT4-fs (loop{3}): mounted filesystem with ordered data mode. Quota mode: none.",
    "nvidia-peermem nv_get_p2p_free_callback:127 ERROR detected invalid context, skipping further processing",
    "perf: interrupt took too long ({1} > {3}), lowering kernel.perf_event_max_sample_rate to {1}",
    "overlayfs: fs on '/var/lib/containerd/{2:x}' does not support file handles, falling back to xino=off.",
)
FEW_KEYWORDS = ("NVRM: ", "SXid (", "PCIe Bus Error", "EDAC MC", "Link down", "Linux version ")


@dataclass
class Run:
    seconds: float
    mebibytes: float
    output: bytes


def stamp(line: int) -> str:
    return f"[{1000 + line // 100}.{line % 100 * 10_000:06}] "


def write_sparse(path: Path, megabytes: int) -> int:
    """One Xid in each megabyte. Returns how many."""
    dice = random.Random(1)
    pool = [
        dice.choice(ORDINARY).format(1_700_000_000 + i, dice.randrange(60_000), dice.getrandbits(32), i % 250)
        for i in range(50_000)
    ]
    line = 0
    with path.open("w") as log:
        for _ in range(megabytes):
            chunk = [
                f"{stamp(line)}NVRM: Xid (PCI:0000:5d:00): 31, pid=7, name=python, Ch 00000008, intr 0. MMU Fault\n"
            ]
            size = 0
            while size < MEGABYTE:
                line += 1
                chunk.append(f"{stamp(line)}{pool[line % len(pool)]}\n")
                size += len(chunk[-1])
            log.write("".join(chunk))
    return megabytes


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
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-q", "-f%M", "-o", peak.name, *command], capture_output=True)
        return Run(time.perf_counter() - started, int(peak.read()) / 1024, done.stdout)


def median_of(rounds: int, *commands: list[str | Path]) -> list[Run]:
    """The commands take turns, after one round that fills the page cache."""
    runs = [[run(*command) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Run(statistics.median(r.seconds for r in each), max(r.mebibytes for r in each), each[0].output)
        for each in zip(*runs, strict=True)
    ]


def diagnose(path: Path) -> list[str | Path]:
    return [BIN / "gpumend", "diagnose", "--json", path]


def counted(result: Run) -> int:
    return sum(line["count"] for each in json.loads(result.output)["diagnoses"] for line in each["evidence"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--storm-lines", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "words").write_bytes(run(BIN / "gpumend", "explain", "keywords").output)
        (folder / "few").write_text("\n".join(FEW_KEYWORDS) + "\n")
        (folder / "small").write_text(faults.OFF_THE_BUS)
        planted = write_sparse(folder / "sparse", options.megabytes)
        write_sparse(folder / "tenth", max(1, options.megabytes // 10))
        write_storm(folder / "storm", options.storm_lines)
        os.sync()

        ours, same, few, tenth = median_of(
            options.rounds,
            diagnose(folder / "sparse"),
            ["rg", "-c", "-F", "-f", folder / "words", folder / "sparse"],
            ["rg", "-c", "-F", "-f", folder / "few", folder / "sparse"],
            diagnose(folder / "tenth"),
        )
        [storm] = median_of(options.rounds, diagnose(folder / "storm"))
        [small] = median_of(options.rounds * 5, diagnose(folder / "small"))
        words = len((folder / "words").read_text().splitlines())

    if (counted(ours), int(same.output), counted(storm)) != (planted, planted, options.storm_lines):
        sys.exit(
            f"Lines were missed: {counted(ours)} and {int(same.output)} of {planted}; {counted(storm)} of the storm"
        )
    rate = options.storm_lines / storm.seconds
    peak = max(ours.mebibytes, storm.mebibytes)
    print(f"rg -c with only {len(FEW_KEYWORDS)} key words takes {few.seconds:.2f} s, for comparison.")
    results = [
        check(
            f"{options.megabytes} MB, {words} key words",
            f"{ours.seconds:.2f} s; rg -c {same.seconds:.2f} s; {ours.seconds / same.seconds:.2f} times",
            "1.5 times",
            ours.seconds <= 1.5 * same.seconds,
        ),
        check("Storm of Xids", f"{rate / 1e6:.2f} million lines a second", "1 million", rate >= 1e6),
        check("Memory", f"{peak:.1f} MiB; {tenth.mebibytes:.1f} MiB for a tenth", "64 MiB", peak < 64),
        check("Small file", f"{small.seconds * 1000:.0f} ms", "50 ms", small.seconds < 0.05),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

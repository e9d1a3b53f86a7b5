import gzip
import json
import random
import subprocess
import sys

import pytest
from conftest import REFERENCE

from sandbox import faults
from sandbox.fleet import BIN, PROJECT

EXIT_CODES = {"healthy": 0, "application": 0, "degraded": 1, "faulty": 2, "inconclusive": 3}
LABELLED = [
    pytest.param(each.parent / case["file"], case, id=case["file"])
    # The captures that others published are there only beside some checkouts.
    for each in (PROJECT / "tests/cases/expected.json", *REFERENCE.glob("corpus/expected.json"))
    for case in json.loads(each.read_text())
]


def gpumend(*arguments, data=b""):
    return subprocess.run([BIN / "gpumend", *arguments], input=data, capture_output=True, timeout=60)


def diagnose(*arguments, data=b""):
    done = gpumend("diagnose", "--json", *arguments, data=data)
    report = json.loads(done.stdout)
    assert done.returncode == EXIT_CODES[report["verdict"]]
    return report


@pytest.mark.parametrize(("path", "case"), LABELLED)
def test_a_labelled_input_is_diagnosed_rightly(path, case):
    report = diagnose(path)
    assert report["verdict"] in case.get("verdicts", EXIT_CODES)
    assert report["action"] in case.get("actions", [report["action"]])
    assert report["xids"] == case.get("xids", report["xids"])
    if case.get("pci"):
        [diagnosis] = report["diagnoses"]
        assert diagnosis["component"]["pci"].startswith(case["pci"])
    if "ranks" in case:
        assert report["diagnoses"][0]["ranks"] == case["ranks"]


def test_the_json_has_the_promised_shape():
    report = diagnose(data=f"Mar 10 14:02:11 n1 kernel: {faults.OFF_THE_BUS}".encode())
    assert report.items() >= {"schema": 1, "verdict": "faulty", "action": "reboot", "xids": [79]}.items()
    [diagnosis] = report["diagnoses"]
    assert diagnosis.items() >= {"signature": "gpu-off-bus", "node": "n1", "ranks": []}.items()
    assert diagnosis["component"].items() >= {"kind": "gpu", "pci": "0000:5d:00.0"}.items()
    assert diagnosis["evidence"][0].items() >= {"file": "standard input", "line": 3, "count": 1}.items()


def test_the_text_gives_the_cause_then_the_step_then_the_lines_and_no_control_characters():
    text = gpumend(
        "diagnose", data=faults.DOUBLE_BIT_ERROR.replace("partition", "\x1b]0;x\x07\x9b").encode()
    ).stdout.decode()
    assert text.startswith("faulty: GPU 0000:19:00.0 had an uncorrectable memory error")
    assert text.index("Next step") < text.index("standard input:1:")
    assert all(line.isprintable() for line in text.split("\n"))


@pytest.mark.parametrize(
    ("data", "note"),
    [
        (b"", "empty"),
        (b"\0" * 5000, "empty"),
        (random.Random(1).randbytes(50_000), "binary"),
        (gzip.compress(b""), "empty"),
        (b"dmesg: read kernel buffer failed: Operation not permitted\n", "no kernel messages"),
        (b"[    1.000000] " + b"x" * 3_000_000, "very long line"),
    ],
    ids=["empty", "zeros", "binary", "gzip", "refusal", "endless"],
)
def test_what_cannot_be_read_is_inconclusive_and_says_why(data, note):
    report = diagnose("-", data=data)
    assert report["verdict"] == "inconclusive"
    assert note in report["notes"][0]


def test_a_missing_file_does_not_hide_a_fault_in_a_folder(folder):
    (folder / "kern.log").write_text(faults.OFF_THE_BUS)
    report = diagnose(folder, folder / "missing")
    assert report["verdict"] == "faulty"
    assert "No such file" in report["notes"][0]


@pytest.mark.parametrize("arguments", [[], ["diagnos"], ["diagnose", "--jsn"], ["approve"], ["explain", "gpu-of-bus"]])
def test_usage_errors_exit_3(arguments):
    done = gpumend(*arguments)
    assert (done.returncode, done.stdout) == (3, b"")
    assert done.stderr


@pytest.mark.parametrize(
    ("subject", "signature"),
    [
        ("79", "gpu-off-bus"),
        ("Xid 79", "gpu-off-bus"),
        ("xid-48", "gpu-ecc-uncorrectable"),
        ("20034", "nvswitch-fatal"),
        ("sxid 22013", "nvswitch-notice"),
        ("gpu-hung", "gpu-hung"),
    ],
)
def test_explain_takes_a_code_or_a_signature(subject, signature):
    assert json.loads(gpumend("explain", "--json", *subject.split()).stdout)["signature"] == signature
    assert signature in gpumend("explain", subject).stdout.decode()


@pytest.mark.parametrize(
    ("log", "ending"),
    [
        (None, "awaiting-technician"),
        (faults.DOUBLE_BIT_ERROR, "Returned to service"),
        (faults.OUT_OF_BOUNDS, "There are no repairs"),
        ("hello", "no current fault"),
    ],
    ids=["own", "faulty", "application", "unrecognised"],
)
def test_the_demo_runs_to_its_end(folder, log, ending):
    (folder / "log").write_text(log or "")
    command = [sys.executable, "-m", "sandbox.demo", "--only=terminal", *([folder / "log"] if log else [])]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=120, check=True)
    assert "Stand-ins" in done.stdout
    assert ending in done.stdout

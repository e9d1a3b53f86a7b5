"""Archives, folders, profiles, reports and submissions, through the real programs."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import pty
import subprocess
import tarfile
import time
import urllib.error
import urllib.request
import zipfile

import pytest
from conftest import configuration
from test_diagnose import diagnose, gpumend

from sandbox import faults
from sandbox.fleet import BIN, PROJECT

LOST = faults.OFF_THE_BUS.encode()
SAMPLES = PROJECT / "tests/samples"
ECC = "n1:7:7 [0] NCCL WARN Cuda failure 'uncorrectable ECC error encountered'\n"


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def zstd(data):
    """One frame with one block, stored as it is."""
    return b"\x28\xb5\x2f\xfd\x00\x50" + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.mark.parametrize(
    "packed",
    [
        gzip.compress(LOST),
        gzip.compress(b"[1.000000] eth0: up\n") + gzip.compress(LOST),
        lzma.compress(LOST),
        bz2.compress(LOST),
        zstd(LOST),
        zipped({"core": b"\x01\x02" * 9000, "dmesg": LOST}),
        gzip.compress(tar({"../../x/kern.log.gz": gzip.compress(LOST), "README": b"hello"})),
    ],
    ids=["gz", "two-gz", "xz", "bz2", "zstd", "zip", "nested"],
)
def test_an_archive_is_told_by_its_content_and_nothing_is_written(folder, packed):
    (folder / "evidence.txt").write_bytes(packed)
    done = subprocess.run([BIN / "gpumend", "diagnose", "evidence.txt"], cwd=folder, capture_output=True, env={})
    assert done.stdout.startswith(b"faulty: GPU 0000:5d:00.0 fell off")
    assert os.listdir(folder) == ["evidence.txt"]
    assert diagnose(data=packed)["verdict"] == "faulty"


def test_archives_past_the_limits_are_refused_with_the_limit():
    deep = LOST
    for _ in range(5):
        deep = zipped({"inner": deep})
    assert "more than 4 layers" in diagnose(data=deep)["notes"][0]
    bomb = gzip.compress(gzip.compress(bytes(64 << 20), 1) * 200)
    assert "unpacks to more than 256 MiB" in diagnose(data=bomb)["notes"][0]


def test_a_cut_off_archive_says_so_and_keeps_what_was_read():
    tail = "".join(f"[{i}.000000] eth0: up {os.urandom(9).hex()}\n" for i in range(900_000, 930_000)).encode()
    assert diagnose(data=gzip.compress(tail)[:-999])["verdict"] == "inconclusive"
    report = diagnose(data=gzip.compress(LOST + tail)[:-999])
    assert report["verdict"] == "faulty"
    assert "cut off" in report["notes"][0]
    assert "cut off" in diagnose(data=gzip.compress(LOST)[:7])["notes"][0]


def test_a_folder_may_hold_other_files_but_a_named_file_must_be_understood(folder):
    (folder / "smi.txt").write_bytes((SAMPLES / "h200-q.txt").read_bytes())
    (folder / "notes.txt").write_text("call the vendor")
    (folder / "loop").symlink_to(folder)
    report = diagnose(folder)
    assert (report["verdict"], report["sources"]) == ("healthy", ["nvidia-smi"])
    assert "notes.txt" in report["notes"][0]
    assert diagnose(folder / "smi.txt", folder / "notes.txt")["verdict"] == "inconclusive"


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_flight_recorders_name_the_rank(folder, protocol):
    entry = {
        "process_group": ("0", "default_pg"),
        "collective_seq_id": 2**33,
        "profiling_name": "nccl:all_reduce",
        "input_sizes": [[4096, 70000]],
        "duration_ms": 1.5,
        "state": "scheduled",
        "time_discovered_started_ns": None,
        "is_p2p": False,
    }
    for rank in range(3):
        dump = {
            "version": "2.9",
            "pg_config": {"0": {"ranks": "[0, 1, 2]"}},
            "entries": [entry, entry][: 2 * (rank != 1)],
        }
        (folder / f"nccl_trace_rank_{rank}").write_bytes(pickle.dumps(dump, protocol))
    [diagnosis] = diagnose(folder)["diagnoses"]
    assert (diagnosis["ranks"], diagnosis["victim_ranks"]) == ([1], [0, 2])


def test_a_pickle_that_would_run_code_is_refused(folder):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    report = diagnose(data=pickle.dumps({"version": "2.9", "entries": [Trap()]}))
    assert "more than plain data" in report["notes"][0]
    assert not (folder / "ran").exists()


def test_a_profile_is_a_name_or_a_file(folder):
    (folder / "site.yaml").write_text("base: h200\ngpus: 1\n")
    assert diagnose("--profile", "H200", SAMPLES / "h200-q.txt")["diagnoses"][0]["summary"].endswith("1 of 8")
    assert diagnose("--profile", folder / "site.yaml", SAMPLES / "h200-q.txt")["verdict"] == "healthy"
    assert "profile is a100" in diagnose("--profile", "a100", SAMPLES / "h200-q.txt")["notes"][0]
    refused = gpumend("diagnose", "--profile", "h1000", SAMPLES / "h200-q.txt")
    assert (refused.returncode, refused.stdout) == (3, b"")
    assert b"h100, h200" in refused.stderr
    for name in ("a100", "h100", "h200", "b200", "mi300x"):
        assert all(each["source"] for each in json.loads(gpumend("explain", "--json", name).stdout)["figures"].values())


def test_a_report_replaces_only_an_earlier_report(folder):
    (folder / "dmesg").write_bytes(LOST)
    for _ in range(2):
        assert gpumend("diagnose", "--report", folder / "out", folder / "dmesg").returncode == 2
    assert "fell off" in (folder / "out").read_text()
    assert gpumend("diagnose", "--report", folder / "dmesg", data=LOST).returncode == 3
    assert (folder / "dmesg").read_bytes() == LOST


def test_progress_shows_on_a_terminal_while_input_keeps_coming():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    shown = b""
    with subprocess.Popen(
        [BIN / "gpumend", "diagnose"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=theirs
    ) as run:
        deadline = time.monotonic() + 30
        while b"Read " not in shown and time.monotonic() < deadline:
            run.stdin.write(b"[1.000000] eth0: up\n" * 5000)
            try:
                shown += os.read(ours, 100)
            except BlockingIOError:
                continue
        assert run.communicate()[0].startswith(b"healthy")
    os.close(ours)
    os.close(theirs)
    assert b"Read " in shown


def test_the_agent_needs_no_archive_library():
    assert b"libarchive" not in subprocess.run(["ldd", BIN / "gpumend-agent"], capture_output=True).stdout


def submit(fleet, text, *options):
    (fleet.folder / "slurm-7.out").write_text(text)
    token = str(fleet.folder / "data/job.token")
    return fleet.json("submit", "--token-file", token, *options, str(fleet.folder / "slurm-7.out"))


@pytest.fixture
def checked(fleet):
    """Two nodes, each with a check that fails while the node has a file named broken."""
    fleet.configure(configuration())
    nodes = [fleet.start().add_node("n1"), fleet.add_node("n2")]
    for node in nodes:
        node.configure_checks({"gpus": ["sh", "-c", f"test ! -e {node.root}/broken || exit 2"]})
        node.start()
    return nodes


def test_a_forged_fault_leads_to_a_check_and_no_more(fleet, checked):
    answer = submit(fleet, faults.OFF_THE_BUS, "--job", "7", "--node", "n1")
    assert (answer["verdict"], answer["nodes"]) == ("faulty", [{"node": "n1", "outcome": "checking"}])
    checked[0].wait_until_said("The live checks passed")
    assert (checked[0].summary()["state"], checked[0].calls()) == ("in-service", [])


def test_a_jobs_log_finds_the_broken_node_among_its_own_and_no_other(fleet, checked):
    (checked[0].root / "broken").touch()
    assert submit(fleet, ECC, "--job", "7", "--node", "n2")["nodes"] == []
    assert submit(fleet, ECC, "--job", "7", "--node", "n[1-2]")["nodes"] == [{"node": "n1", "outcome": "checking"}]
    checked[0].wait_for("awaiting-technician")
    assert not any("reboot" in call for call in checked[0].calls())
    assert not checked[1].said("job 7")


def test_only_evidence_with_a_good_token_may_be_large(fleet, checked):
    def post(size, token, query="node=n1"):
        body = b"[1.000000] eth0: up\n" * (size // 20)
        request = urllib.request.Request(
            f"{fleet.url}/api/v1/evidence?{query}", body, {"Authorization": f"Bearer {token}"}
        )
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30).status
        except urllib.error.HTTPError as refusal:
            return refusal.code

    job = fleet.token("job")
    assert [post(8 << 20, job), post(2 << 20, "x" * 64), post(33 << 20, job)] == [200, 401, 413]
    assert [post(99, job, query) for query in ("", "node=n9", "node=n[1")] == [400, 404, 400]

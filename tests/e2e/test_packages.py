"""What gets installed: `cmake --install`, the Debian packages, the RPM and the units."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import configuration

from sandbox import cuda, hardware
from sandbox.certificates import Certificate
from sandbox.daemon import until
from sandbox.fleet import BIN, PROJECT

BUILD = PROJECT / "build"
NODE_PROGRAMS = ("gpumend-agent", "gpumend-probe")
GLIBC = re.compile(r"libc\.so\.6|libm\.so\.6|ld-linux-[\w-]+\.so\.\d")
# Root in a namespace of its own, which may mount and chroot there and nowhere else.
AS_ROOT = ("unshare", "--map-root-user", "--mount")


def run(*words, **more):
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    done = subprocess.run(words, capture_output=True, text=True, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def old_glibc(machine):
    """A folder whose lib64 has glibc 2.34."""
    folder = BUILD / f"glibc-2.34/{machine}-conda-linux-gnu/sysroot"
    if not folder.exists():
        pytest.skip("scripts/install-old-glibc has not installed glibc 2.34")
    return folder


def assert_needs_only_glibc_2_34(program):
    headers = run("readelf", "--wide", "--dynamic", "--version-info", program)
    libraries = re.findall(r"Shared library: \[(.*)\]", headers)
    assert "libc.so.6" in libraries
    assert [each for each in libraries if not GLIBC.fullmatch(each)] == []
    versions = re.findall(r"Name: (\S+) +Flags", headers)
    assert [each for each in versions if not re.fullmatch(r"GLIBC_2\.[\d.]+", each)] == []
    assert max(int(each.split(".")[1]) for each in versions) <= 34


def unwinding_command(compiler, folder):
    """Builds a program that prints "caught" three times if exceptions work as the agent is linked."""
    source = PROJECT / "tests/agent/lean/unwinding.cc"
    run(compiler, "-DLIBRARY", "-shared", "-fPIC", source, "-o", folder / "library.so")
    linked = ["-static-libstdc++", "-static-libgcc", PROJECT / "src/agent/lean/old_glibc.cpp"]
    run(compiler, "-std=c++20", source, *linked, "-o", folder / "unwinding")
    assert_needs_only_glibc_2_34(folder / "unwinding")
    return [folder / "unwinding", folder / "library.so"]


class RpmSystem:
    """A scratch root with a glibc, a shell, and a systemctl that only writes down what it was asked."""

    def __init__(self, root, glibc=None):
        self.root = root
        for path in re.findall(r"(/\S+) \(0x", run("ldd", "/bin/dash", BIN / "gpumend-agent")):
            # glibc's loader looks for the libraries in the folders of the system that built it.
            source, target = (glibc / "lib64" / Path(path).name, f"/lib64/{Path(path).name}") if glibc else (path, path)
            shutil.copy(source, self.place(target))
        shutil.copy("/bin/dash", self.place("/bin/sh"))
        self.place("/usr/bin/systemctl").write_text('#!/bin/sh\necho "$*" >>/systemctl.log\n')
        self.place("/usr/bin/systemctl").chmod(0o755)

    def place(self, path):
        """Where the path is, with its folder made."""
        inside = self.root / str(path).lstrip("/")
        inside.parent.mkdir(parents=True, exist_ok=True)
        return inside

    def rpm(self, *words):
        """Returns what its scriptlets asked of systemctl. No package owns glibc here, so dependencies are left out."""
        self.place("/systemctl.log").write_text("")
        run(*AS_ROOT, "rpm", "--root", self.root, "--dbpath", "/var/lib/rpm", "--nodeps", *words)
        return self.place("/systemctl.log").read_text().splitlines()

    def chroot(self, shared):
        """The words to put before a command, which then sees this system and the shared folder."""
        script = 'for each in /dev /proc "$1"; do mkdir -p "$0$each"; mount --rbind "$each" "$0$each"; done; shift; '
        return [*AS_ROOT, "sh", "-ec", script + 'exec unshare --root "$0" "$@"', str(self.root), str(shared)]


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The folder with all three, and with the Debian packages' files under root/."""
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder / "root")
    return folder


def add_node_with_gpus(fleet, probe):
    """Its GPUs are a stand-in for the driver's libraries, which this probe is to load for a short while."""
    node = fleet.add_node("n1")
    hardware.add_gpus(node.root)
    cuda.add_driver(node.root / "usr/lib")
    (node.root / "usr/bin").mkdir()
    shutil.copy(probe, node.root / "usr/bin")
    short = {"load": "100ms", "memory": "0.1%"}
    node.configure({"suites": {"quick": short, "standard": short}})
    return node


def assert_a_gpus_fault_is_repaired_and_load_tested(node):
    node.start().log(hardware.FOURTH_GPU_OFF_THE_BUS)
    node.wait_until_said("Returned to service")
    assert node.calls() == ["cordon", "reboot", "release"]
    assert any("Passed" in each["text"] and "gpu-compute" in each["text"] for each in node.history())


def test_the_packaged_programs_repair_a_node(packages, fleet):
    programs = packages / "root/usr/bin"
    run(programs / "gpumend", "serve", "--check", "--config", packages / "root/etc/gpumend/gpumend.yaml")
    fleet.configure(configuration())
    fleet.controller.command[0] = str(programs / "gpumend")
    node = add_node_with_gpus(fleet.start(), programs / "gpumend-probe")
    node.agent.command[0] = str(programs / "gpumend-agent")
    settings = node.root / "agent.yaml"
    settings.write_text((packages / "root/etc/gpumend/agent.yaml").read_text() + settings.read_text())
    assert_a_gpus_fault_is_repaired_and_load_tested(node)


@pytest.mark.parametrize("program", NODE_PROGRAMS)
def test_what_runs_on_a_node_needs_nothing_but_glibc_2_34(packages, program):
    assert_needs_only_glibc_2_34(packages / "root/usr/bin" / program)


def test_the_agents_package_has_the_notice_of_each_library_that_it_is_built_from(packages):
    notices = (packages / "root/usr/share/doc/gpumend-agent/copyright").read_text()
    assert notices.startswith((PROJECT / "LICENSE").read_text())
    [needed] = re.findall(r'\[agent\]="([^"]*)"', (PROJECT / "scripts/install-packages").read_text())
    libraries = {each for each in needed.split() if each.endswith("-dev")} - {"libboost-dev"}  # Boost asks for none
    assert "libssl-dev" in libraries
    assert [each for each in libraries if Path(f"/usr/share/doc/{each}/copyright").read_text() not in notices] == []


def test_the_agents_packages_need_glibc_and_recommend_smartmontools(packages):
    [deb] = packages.glob("gpumend-agent_*.deb")
    assert run("dpkg-deb", "--field", deb, "Depends") == "libc6 (>= 2.34)\n"
    assert run("dpkg-deb", "--field", deb, "Recommends") == "smartmontools\n"
    [rpm] = packages.glob("*.rpm")
    needs = {each.split("(")[0] for each in run("rpm", "--query", "--requires", rpm).splitlines()}
    assert "libc.so.6" in needs
    assert {each for each in needs if not GLIBC.fullmatch(each)} == {"/bin/sh", "config", "rpmlib", "rtld"}
    assert run("rpm", "--query", "--recommends", rpm) == "smartmontools\n"


def test_the_rpm_has_the_debian_packages_files_and_owns_no_folder_of_the_system(packages):
    [deb] = packages.glob("gpumend-agent_*.deb")
    [rpm] = packages.glob("*.rpm")
    files = {line.split()[-1][1:] for line in run("dpkg-deb", "--contents", deb).splitlines() if line[0] != "d"}
    listed = run("rpm", "--query", "--queryformat", "[%{FILENAMES} %{FILEFLAGS:fflags}\n]", rpm)
    flags = dict(line.split(" ") for line in listed.splitlines())
    assert set(flags) == files | {"/etc/gpumend", "/usr/share/doc/gpumend-agent"}
    # c is %config, and n is noreplace.
    assert {path: each for path, each in flags.items() if "c" in each} == {
        "/etc/default/gpumend-agent": "cn",
        "/etc/gpumend/agent.yaml": "cn",
    }


def test_the_rpm_installs_upgrades_and_is_removed(packages, folder):
    system = RpmSystem(folder / "root")
    system.place("/run/systemd/system").mkdir()
    [first] = packages.glob("*.rpm")
    run(
        "cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "RPM", "-D", "CPACK_RPM_PACKAGE_RELEASE=2", "-B", folder
    )
    [second] = folder.glob("*.rpm")
    restart_if_running = ["daemon-reload", "try-restart gpumend-agent.service"]

    assert system.rpm("--install", first) == restart_if_running
    unit = system.place("/usr/lib/systemd/system/gpumend-agent.service")
    assert "ExecStart=/usr/bin/gpumend-agent run" in unit.read_text()
    system.place("/etc/gpumend/agent.yaml").write_text("probe: none\n")
    system.place("/var/lib/gpumend-agent/credential").write_text("kept")

    assert system.rpm("--upgrade", second) == restart_if_running
    assert system.place("/etc/gpumend/agent.yaml").read_text() == "probe: none\n"

    assert system.rpm("--erase", "gpumend-agent") == ["disable --now gpumend-agent.service"]
    left = {str(each.relative_to(system.root)) for each in system.root.rglob("*") if each.is_file()}
    assert {each for each in left if "gpumend" in each} == {
        "etc/gpumend/agent.yaml.rpmsave",
        "var/lib/gpumend-agent/credential",
    }


@pytest.mark.parametrize("glibc", ["this machine's", pytest.param("2.34", marks=pytest.mark.long)])
def test_the_rpms_programs_work_among_red_hats_files(packages, fleet, tmp_path, glibc):
    system = RpmSystem(tmp_path, old_glibc(platform.machine()) if glibc == "2.34" else None)
    assert system.rpm("--install", *packages.glob("*.rpm")) == []  # as in an image, systemd is not running
    # Only Red Hat's OpenSSL knows this option. Any other that read the file would refuse to start.
    for path in ("/etc/pki/tls/openssl.cnf", "/etc/ssl/openssl.cnf"):
        system.place(path).write_text(
            "config_diagnostics = 1\nopenssl_conf = init\n[init]\nalg_section = evp_properties\n"
            "[evp_properties]\nrh-allow-sha1-signatures = no\n"
        )
    inside = system.chroot(fleet.folder)
    assert run(*inside, *unwinding_command("g++", fleet.folder)) == "caught\n" * 3

    certificate = Certificate(fleet.folder / "controller")
    fleet.use_tls(certificate)
    fleet.configure(configuration())
    node = add_node_with_gpus(fleet.start(), system.place("/usr/bin/gpumend-probe"))
    options = [each for each in node.agent.command[1:] if not each.startswith("--ca-file")]
    node.agent.command = [*inside, "/usr/bin/gpumend-agent", *options]
    node.agent.env = {"PATH": os.environ["PATH"]}  # without SSL_CERT_FILE
    node.agent.start()
    until(lambda: "self-signed certificate" in node.agent.log.read_text(), "the agent to refuse the controller")
    node.agent.stop()

    shutil.copy(certificate.file, system.place("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"))
    assert_a_gpus_fault_is_repaired_and_load_tested(node)


def test_the_agent_and_the_probe_build_without_the_controllers_tools(folder):
    libraries = ("CURL", "date", "LibArchive", "PostgreSQL", "SQLite3")
    without = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{each}=ON" for each in libraries]
    run("cmake", "-S", PROJECT, "--preset", "agent", "-B", folder, *without)
    commands = run("ninja", "-C", folder, "-t", "commands", "all")
    assert all(f"-o bin/{program} " in commands for program in NODE_PROGRAMS)
    looked_for = (folder / "CMakeCache.txt").read_text()
    unwanted = r"\b(?:npm|node_modules|install-web|libpq|libsqlite3|libarchive|libcurl|prometheus)\b"
    assert re.findall(unwanted, commands + looked_for) == []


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
    assert completed("gpumend tokens ") == ["create", "revoke", "confirm"]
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

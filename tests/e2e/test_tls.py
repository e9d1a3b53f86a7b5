"""How the two HTTP clients, the agent's and that of the other commands, find a server and check its certificate."""

import contextlib
import json
import os
import ssl
import subprocess
from pathlib import Path

import pytest
from conftest import configuration

from sandbox.daemon import until
from sandbox.fleet import BIN
from sandbox.web import Reply, Web

CASES = pytest.mark.parametrize(
    ("name", "trusted", "host", "error"),
    [
        ("IP:127.0.0.1", True, "127.0.0.1", ""),
        ("DNS:localhost", True, "localhost", ""),
        ("IP:127.0.0.1", False, "127.0.0.1", "self-signed certificate"),
        ("DNS:other.example", True, "localhost", "hostname mismatch"),
        ("IP:127.0.0.9", True, "127.0.0.1", "IP address mismatch"),
    ],
)


class Issued:
    """A certificate that can sign others. With no issuer it is self-signed."""

    def __init__(self, file, name, issuer=None):
        self.file, self.key = file, file.with_suffix(".key")
        request = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN={file.name} -addext subjectAltName={name}"
        request += f" -CA {issuer.file} -CAkey {issuer.key}" if issuer else ""
        subprocess.run([*request.split(), "-keyout", self.key, "-out", file], check=True, capture_output=True)

    def context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.file, self.key)
        return context


def trusting(file):
    return {**os.environ, "SSL_CERT_FILE": str(file)}


def list_nodes(folder, url, system_authorities, *options):
    (folder / "token").write_text("a-token-of-the-tests\n")
    command = [BIN / "gpumend", "nodes", "--json", "--server", url, "--token-file", folder / "token", *options]
    return subprocess.run(command, env=trusting(system_authorities), capture_output=True, text=True, timeout=60)


@CASES
def test_only_a_trusted_certificate_of_the_right_name_is_accepted(folder, name, trusted, host, error):
    with Web(lambda _: Reply(200, []), Issued(folder / "cert", name)) as web:
        done = list_nodes(folder, f"https://{host}:{web.port}", folder / ("cert" if trusted else "none"))
    assert error in done.stderr
    assert (done.returncode, done.stdout) == ((1, "") if error else (0, "[]\n"))


def start_agent(fleet, url, environment):
    (fleet.folder / "data").mkdir(exist_ok=True)
    (fleet.folder / "data/enrol.token").write_text("a-token-of-the-tests\n")
    fleet.servers = url
    agent = fleet.add_node("n1").agent
    agent.env = environment
    agent.start()
    return agent


@CASES
def test_the_agent_accepts_the_same_certificates(fleet, name, trusted, host, error):
    with Web(lambda _: Reply(503), Issued(fleet.folder / "cert", name)) as web:
        agent = start_agent(
            fleet, f"https://{host}:{web.port}", trusting(fleet.folder / ("cert" if trusted else "none"))
        )
        until(lambda: web.requests or "its certificate" in agent.log.read_text(), "the agent's call")
    assert error in agent.log.read_text()
    assert bool(web.requests) == (not error)


def test_an_authority_is_trusted_without_its_root(fleet):
    folder = fleet.folder
    issuing = Issued(folder / "issuing", "DNS:issuing.invalid", Issued(folder / "root", "DNS:root.invalid"))
    with Web(lambda _: Reply(200, []), Issued(folder / "cert", "IP:127.0.0.1", issuing)) as web:
        assert list_nodes(folder, web.url, folder / "none", "--ca-file", issuing.file).stdout == "[]\n"
        assert list_nodes(folder, web.url, issuing.file).stdout == "[]\n"
        web.requests.clear()
        agent = start_agent(fleet, web.url, trusting(issuing.file))
        until(lambda: web.requests or "its certificate" in agent.log.read_text(), "the agent's call")
    assert web.requests


@pytest.fixture
def hanging_lookups(folder):
    """An environment in which glibc's lookup of a name with no dot never ends, since it first reads this pipe."""
    os.mkfifo(folder / "aliases")
    return {**os.environ, "HOSTALIASES": str(folder / "aliases")}


def test_a_name_lookup_that_hangs_ends_at_the_timeout(fleet, hanging_lookups):
    (fleet.folder / "key").write_text("signing key\n")
    target = {"kind": "webhook", "url": "http://never-found/", "secret": {"file": "key"}, "timeout": "300ms"}
    fleet.configure({**configuration(), "notify": {"bus": target}})
    command = [BIN / "gpumend", "doctor", "--config", fleet.folder / "gpumend.yaml"]
    assert (
        "timed out" in subprocess.run(command, env=hanging_lookups, capture_output=True, text=True, timeout=20).stdout
    )


def test_a_name_lookup_that_hangs_does_not_keep_the_agent_from_stopping(fleet, start, hanging_lookups):
    agent = start().agent
    agent.stop()
    agent.command = [each.replace(fleet.servers, "http://never-found") for each in agent.command]
    agent.env = hanging_lookups
    agent.start()
    threads = Path(f"/proc/{agent.process.pid}/task")

    def waits_for_the_pipe():
        with contextlib.suppress(OSError):  # a thread has ended
            return any((each / "wchan").read_text() in ("wait_for_partner", "fifo_open") for each in threads.iterdir())

    until(waits_for_the_pipe, "the lookup")
    assert agent.stop() == 0


def test_authorities_that_are_given_replace_the_systems(folder):
    other = Issued(folder / "other", "IP:127.0.0.1")
    with Web(lambda _: Reply(200, []), Issued(folder / "cert", "IP:127.0.0.1")) as web:
        assert "its certificate" in list_nodes(folder, web.url, folder / "cert", "--ca-file", other.file).stderr
    assert web.requests == []


def test_a_body_may_end_with_the_connection(folder):
    with Web(lambda _: Reply(200, iter([b"[", b"]"])), Issued(folder / "cert", "IP:127.0.0.1")) as web:
        assert list_nodes(folder, web.url, folder / "cert").stdout == "[]\n"


def test_a_kubeconfig_can_ask_for_another_name_on_the_certificate(fleet):
    certificate = Issued(fleet.folder / "cert", "DNS:api.invalid")
    with Web(lambda _: Reply(200, {"gitVersion": "v-of-the-test"}), certificate) as web:
        cluster = {"server": web.url, "certificate-authority": "cert", "tls-server-name": "api.invalid"}
        kubeconfig = {
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": "t"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (fleet.folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        (fleet.folder / "site.yaml").write_text("scheduler: {kind: kubernetes, kubeconfig: kubeconfig}\n")
        command = [BIN / "gpumend", "doctor", "--config", fleet.folder / "site.yaml"]
        assert "v-of-the-test" in subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert {each.headers["host"] for each in web.requests} == {web.address}

"""How the two HTTP clients, the agent's and that of the other commands, check a server's certificate."""

import json
import os
import ssl
import subprocess

import pytest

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


class SelfSigned:
    def __init__(self, file, name):
        self.file, self.key = file, file.with_suffix(".key")
        request = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName={name}"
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
    with Web(lambda _: Reply(200, []), SelfSigned(folder / "cert", name)) as web:
        done = list_nodes(folder, f"https://{host}:{web.port}", folder / ("cert" if trusted else "none"))
    assert error in done.stderr
    assert (done.returncode, done.stdout) == ((1, "") if error else (0, "[]\n"))


@CASES
def test_the_agent_accepts_the_same_certificates(fleet, name, trusted, host, error):
    (fleet.folder / "data").mkdir(exist_ok=True)
    (fleet.folder / "data/enrol.token").write_text("a-token-of-the-tests\n")
    with Web(lambda _: Reply(503), SelfSigned(fleet.folder / "cert", name)) as web:
        fleet.servers = f"https://{host}:{web.port}"
        node = fleet.add_node("n1")
        node.agent.env = trusting(fleet.folder / ("cert" if trusted else "none"))
        node.agent.start()
        until(lambda: web.requests or "its certificate" in (fleet.folder / "n1.log").read_text(), "the agent's call")
    assert error in (fleet.folder / "n1.log").read_text()
    assert bool(web.requests) == (not error)


def test_authorities_that_are_given_replace_the_systems(folder):
    other = SelfSigned(folder / "other", "IP:127.0.0.1")
    with Web(lambda _: Reply(200, []), SelfSigned(folder / "cert", "IP:127.0.0.1")) as web:
        assert "its certificate" in list_nodes(folder, web.url, folder / "cert", "--ca-file", other.file).stderr
    assert web.requests == []


def test_a_body_may_end_with_the_connection(folder):
    with Web(lambda _: Reply(200, iter([b"[", b"]"])), SelfSigned(folder / "cert", "IP:127.0.0.1")) as web:
        assert list_nodes(folder, web.url, folder / "cert").stdout == "[]\n"


def test_a_kubeconfig_can_ask_for_another_name_on_the_certificate(fleet):
    certificate = SelfSigned(fleet.folder / "cert", "DNS:api.invalid")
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

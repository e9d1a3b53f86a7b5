"""The client that the agent and the operator's commands share, against a TLS server."""

import http.server
import os
import ssl
import subprocess
import threading

import pytest

from sandbox.fleet import BIN


class NoNodes(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"[]")


@pytest.mark.parametrize(
    ("name", "trusted", "host", "error"),
    [
        ("IP:127.0.0.1", True, "127.0.0.1", ""),
        ("DNS:localhost", True, "localhost", ""),
        ("IP:127.0.0.1", False, "127.0.0.1", "self-signed certificate"),
        ("DNS:other.example", True, "localhost", "hostname mismatch"),
        ("IP:127.0.0.9", True, "127.0.0.1", "IP address mismatch"),
    ],
)
def test_only_a_trusted_certificate_of_the_right_name_is_accepted(folder, name, trusted, host, error):
    request = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -addext"
    subprocess.run([*request.split(), f"subjectAltName={name}"], cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text("a-token-of-the-tests\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert", folder / "key")
    with http.server.HTTPServer(("127.0.0.1", 0), NoNodes) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"https://{host}:{server.server_port}"
        done = subprocess.run(
            [BIN / "gpumend", "nodes", "--json", "--server", url, "--token-file", folder / "token"],
            env={**os.environ, "SSL_CERT_FILE": str(folder / ("cert" if trusted else "none"))},
            capture_output=True,
            text=True,
            timeout=60,
        )
        server.shutdown()
    assert error in done.stderr
    assert (done.returncode, done.stdout) == ((1, "") if error else (0, "[]\n"))

"""A self-signed certificate for loopback."""

import hashlib
import ssl
import subprocess
from pathlib import Path


class Certificate:
    def __init__(self, stem: Path) -> None:
        self.file = stem.with_suffix(".crt")
        self.key = stem.with_suffix(".key")
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=sandbox"
        names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(self.key), "-out", str(self.file)]
        subprocess.run([*command.split(), *names], check=True, capture_output=True)
        self.pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert(self.file.read_text())).hexdigest()

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.file, self.key)
        return context

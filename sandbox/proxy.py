"""An HTTP proxy on loopback that tunnels to one port, and may ask for a password."""

import base64
import contextlib
import socket
import socketserver
import threading


def pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):  # the other direction has ended
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Proxy:
    def __init__(self, far_port: int, login: str | None = None) -> None:
        """`login` is "USER:PASSWORD". Every tunnel goes to `far_port`, and `asked` has where each was meant to go."""
        self.asked: list[str] = []
        asked = self.asked

        class Tunnel(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                header = self.request.recv(4096)
                asked.append(header.split()[1].decode())
                if login and b"Proxy-Authorization: Basic " + base64.b64encode(login.encode()) not in header:
                    self.request.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
                    return
                with socket.create_connection(("127.0.0.1", far_port)) as far:
                    self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    threading.Thread(target=pump, args=(far, self.request), daemon=True).start()
                    pump(self.request, far)

        self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
        self.server.daemon_threads = True
        self.address = f"127.0.0.1:{self.server.server_address[1]}"

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.server.shutdown()
        self.server.server_close()

"""A TCP connection on loopback that a test can cut."""

import contextlib
import socket
import threading
from typing import Literal


class Wire:
    """While it is `silent` nothing gets through and neither end is told, as when a cable is pulled."""

    def __init__(self, to_port: int) -> None:
        self.to_port = to_port
        self.state: Literal["whole", "silent"] = "whole"
        self.lose_answer_to = b""  # once: these bytes reach the server, and then the connection breaks
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.sockets = [self.listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *_: object) -> None:
        for each in self.sockets:
            hang_up(each)
            each.close()

    def _accept(self) -> None:
        while True:
            try:
                near = self.listener.accept()[0]
            except OSError:
                return
            self.sockets.append(near)
            try:
                far = socket.create_connection(("127.0.0.1", self.to_port))
            except OSError:
                hang_up(near)
                continue
            self.sockets.append(far)
            for source, sink in ((near, far), (far, near)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=(source, sink), daemon=True).start()

    def _carry(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if self.state == "silent":
                    return
                if self.lose_answer_to and self.lose_answer_to in data:
                    self.lose_answer_to = b""
                    hang_up(source)
                sink.sendall(data)
        if self.state == "whole":
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_WR)


def hang_up(each: socket.socket) -> None:
    with contextlib.suppress(OSError):
        each.shutdown(socket.SHUT_RDWR)

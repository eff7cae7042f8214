"""An emulated Gocator: on loopback TCP and silent until started, or streaming over a pty."""

import socket
import struct
from contextlib import suppress
from typing import Protocol

from gaugelet_sim.devices.pty import MOST_BACKLOG, Pty

_START, _STOP, _GET_STATES = 0x100D, 0x1001, 0x4525
_OK, _INVALID_STATE, _INVALID_COMMAND = 1, -1000, -998


class Emulator(Protocol):
    frame: int

    @property
    def running(self) -> bool: ...
    @property
    def backlog(self) -> int: ...
    def settings(self) -> dict[str, str | int]: ...
    def serve(self) -> None: ...
    def send(self, data: bytes) -> None: ...
    def close(self) -> None: ...


def _listen(port: int) -> socket.socket:
    listener = socket.create_server(("127.0.0.1", port))
    listener.setblocking(False)
    return listener


class TcpGocator:
    def __init__(self, control_port: int = 0, data_port: int = 0, autostart: bool = False) -> None:
        self._control, self._data = _listen(control_port), _listen(data_port)
        self._commands: dict[socket.socket, bytearray] = {}
        self._clients: dict[socket.socket, bytearray] = {}
        self.running, self.frame = autostart, 0

    @property
    def backlog(self) -> int:
        return max(map(len, self._clients.values()), default=0)

    def settings(self) -> dict[str, str | int]:
        control, data = self._control.getsockname()[1], self._data.getsockname()[1]
        return {"host": "127.0.0.1", "control_port": control, "data_port": data}

    def serve(self) -> None:
        for listener, connections in ((self._control, self._commands), (self._data, self._clients)):
            with suppress(BlockingIOError):
                connection, _ = listener.accept()
                connection.setblocking(False)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connections[connection] = bytearray()
            for connection, pending in list(connections.items()):
                try:
                    if connections is self._commands:
                        self._obey(connection, pending)
                    elif pending:
                        del pending[: connection.send(pending)]
                except BlockingIOError:
                    pass
                except OSError:
                    connection.close()
                    del connections[connection]

    def _obey(self, connection: socket.socket, unread: bytearray) -> None:
        if not (received := connection.recv(4096)):
            raise ConnectionError
        unread += received
        while len(unread) >= 6:
            length, command = struct.unpack_from("<IH", unread)
            if not 6 <= length <= 4096:
                raise ConnectionError
            if len(unread) < length:
                return
            del unread[:length]
            status, content = self._answer(command)
            connection.sendall(struct.pack("<IHi", 10 + len(content), command, status) + content)

    def _answer(self, command: int) -> tuple[int, bytes]:
        if command == _GET_STATES:
            return _OK, struct.pack("<Ii40x", 11, self.running)
        if command == _START:
            if self.running:
                return _INVALID_STATE, b""
            self.running, self.frame = True, 0
        elif command == _STOP:
            self.running = False
        else:
            return _INVALID_COMMAND, b""
        return _OK, b""

    def send(self, data: bytes) -> None:
        for pending in self._clients.values():
            if len(pending) < MOST_BACKLOG:
                pending += data

    def unplug(self) -> None:
        """Its power is cut: it must be started again, and then counts from zero."""
        for connections in (self._clients, self._commands):
            while connections:
                connections.popitem()[0].close()
        self.running = False

    def close(self) -> None:
        for connection in (*self._clients, *self._commands, self._control, self._data):
            connection.close()


class PtyGocator(Pty):
    """The data channel alone."""

    frame = 0

"""Emulated devices on their ports, in real time."""

import socket
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Protocol

from gaugelet_sim.devices.port_faults import with_faults
from gaugelet_sim.devices.pty import MOST_BACKLOG, Pty

Ports = Mapping[str, Mapping[str, object]]  # by device, the station file's keys for its port
_POLL_S = 0.001


class Device(Protocol):
    """One that takes commands also has `hear(received: bytes, t_s: float) -> None`.

    One that has `waits = True` is not asked while its port is behind, and so loses nothing.
    """

    def sent_by(self, t_s: float) -> bytes:
        """What it has sent since it was last asked."""


class TcpPort:
    """The device's end of a loopback connection. It runs while a program is connected."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self._client: socket.socket | None = None
        self._pending, self._heard = bytearray(), b""

    @property
    def running(self) -> bool:
        return self._client is not None

    @property
    def backlog(self) -> int:
        return len(self._pending)

    def settings(self) -> dict[str, str | int]:
        return {"host": "127.0.0.1", "port": self._listener.getsockname()[1]}

    def serve(self) -> None:
        try:
            if self._client is None:
                self._client, _ = self._listener.accept()
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._pending.clear()
            with suppress(BlockingIOError):
                del self._pending[: self._client.send(self._pending)]
            if not (received := self._client.recv(4096)):
                raise ConnectionError
            self._heard += received
        except BlockingIOError:
            pass
        except OSError:
            self.unplug()

    def send(self, data: bytes) -> None:
        if len(self._pending) < MOST_BACKLOG:
            self._pending += data

    def receive(self) -> bytes:
        heard, self._heard = self._heard, b""
        return heard

    def close(self) -> None:
        self.unplug()
        self._listener.close()

    def unplug(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


def text_line(*fields: object) -> bytes:
    """In gaugelet's line format, with its checksum."""
    body, checksum = ",".join(map(str, fields)).encode(), 0
    for byte in body:
        checksum ^= byte
    return body + b"*%02X\n" % checksum


def serve(
    devices: Mapping[str, Device],
    tell: Callable[[Ports], None],
    cancelled: Callable[[], bool] = lambda: False,
    over_tcp: tuple[str, ...] = (),
    port_faults: Collection[str] = (),
) -> None:
    """Devices get ptys unless named in `over_tcp`. Time starts once every port is open."""
    with ExitStack() as stack:
        ports: dict[str, Pty | TcpPort] = {}
        for name in devices:
            ports[name] = with_faults(
                TcpPort() if name in over_tcp else Pty(), port_faults, len(ports)
            )
            stack.enter_context(closing(ports[name]))
        tell({name: port.settings() for name, port in ports.items()})
        start_s = None
        waiting = [ports[name] for name in devices if getattr(devices[name], "waits", False)]
        while not cancelled() or any(port.backlog for port in waiting):
            if start_s is None and all(port.running for port in ports.values()):
                start_s = time.monotonic()
            for name, port in ports.items():
                behind = getattr(devices[name], "waits", False) and port.backlog
                if start_s is not None and not behind:
                    t_s, heard = time.monotonic() - start_s, port.receive()
                    if heard and (hear := getattr(devices[name], "hear", None)):
                        hear(heard, t_s)
                    port.send(devices[name].sent_by(t_s))
                port.serve()
            time.sleep(_POLL_S)

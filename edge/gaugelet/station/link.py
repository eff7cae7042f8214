"""One sensor's ports: opened, read, and opened again whenever they fail."""

import os
import selectors
import socket
from contextlib import suppress

from gaugelet.outputs.messages import Happening, PortEvent
from gaugelet.sensors.driver import SensorSettings
from gaugelet.station import ports

_RETRY_S, _CONNECT_WITHIN_S = 0.5, 3.0
_MOST_READS = 64  # at the end: a sensor may never pause


class Link:
    """The data port opens first, so that nothing sent after the start command is missed."""

    def __init__(
        self,
        name: str,
        settings: SensorSettings,
        longest_silence_s: float,
        selector: selectors.BaseSelector,
        happenings: list[Happening],
    ) -> None:
        """It adds what happens to `happenings`."""
        self.name, self._settings, self._selector = name, settings, selector
        self._longest_silence_s, self._happenings = longest_silence_s, happenings
        self._wanted = len(settings.tcp_ports()) if settings.host else 1
        self._device, self._host = settings.serial, ports.Host(settings.host or "")
        self._open: list[ports.Port] = []  # data, then control
        self._connecting: socket.socket | None = None
        self._due, self._last_heard, self._cause = 0.0, 0.0, ""

    def _note(self, event: PortEvent, data: bytes = b"") -> None:
        self._happenings.append(Happening(self.name, event, data))

    def tick(self, now: float) -> None:
        try:
            if len(self._open) == self._wanted:
                if now - self._last_heard > self._longest_silence_s:
                    raise TimeoutError(f"silent for {self._longest_silence_s:.0f} s")
            elif now >= self._due:
                if self._connecting:
                    raise TimeoutError("no answer")
                self._open_next(now)
        except OSError as error:
            self.fail(error.strerror or str(error), now)

    def on_ready(self, port: object, now: float) -> None:
        try:
            if self._connecting and port is self._connecting:
                ports.check_connected(self._connecting)
                self._selector.unregister(self._connecting)
                connection, self._connecting = self._connecting, None
                self._opened(connection, now)
            elif self._open and port is self._open[0]:
                self._last_heard = now
                self._note("received", ports.read(self._open[0]))
            elif self._open and port is self._open[-1]:
                self._note("control", ports.read(self._open[-1]))
        except OSError as error:
            self.fail(error.strerror or str(error), now)

    def send(self, command: bytes, now: float) -> None:
        if len(self._open) == self._wanted:
            try:
                os.write(self._open[-1].fileno(), command)
            except OSError as error:
                self.fail(error.strerror or str(error), now)

    def fail(self, cause: str, now: float) -> None:
        self.close(f"{self._settings.serial or self._settings.host}: {cause}")
        self._due = now + _RETRY_S

    def close(self, cause: str = "") -> None:
        """Takes what had arrived but was not yet read."""
        with suppress(OSError):
            for _ in range(_MOST_READS if self._open else 0):
                if not (received := ports.read(self._open[0])):
                    break
                self._note("received", received)
        if self._open or (cause and cause != self._cause):
            self._note("closed", cause.encode(errors="replace"))
        for port in (*self._open, *([self._connecting] if self._connecting else [])):
            self._selector.unregister(port)
            port.close()
        self._open, self._connecting, self._cause = [], None, cause

    def _open_next(self, now: float) -> None:
        if self._device:
            self._opened(ports.open_serial(self._device, self._settings.baud), now)
            self._device = ports.lasting_name(self._device)  # a replugged adapter may get another
        elif address := self._host.address():
            number = self._settings.tcp_ports()[len(self._open)]
            self._connecting = ports.start_connecting(address, number)
            self._selector.register(self._connecting, selectors.EVENT_WRITE, self)
            self._due = now + _CONNECT_WITHIN_S

    def _opened(self, port: ports.Port, now: float) -> None:
        self._selector.register(port, selectors.EVENT_READ, self)
        if not self._open:
            self._note("connected")
        self._open.append(port)
        self._due = self._last_heard = now
        if len(self._open) == self._wanted:
            self._note("ready")

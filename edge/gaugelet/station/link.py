"""One sensor's ports: opened, read, and opened again whenever they fail."""

import logging
import os
import selectors
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gaugelet.records import SensorHealth
from gaugelet.sensors.driver import SensorSettings
from gaugelet.station import ports

_RETRY_S, _CONNECT_WITHIN_S = 0.5, 3.0


class Link:
    """The data port opens first, so that nothing sent after the start command is missed."""

    def __init__(
        self, name: str, settings: SensorSettings, selector: selectors.BaseSelector
    ) -> None:
        self.name, self._settings, self._selector = name, settings, selector
        self._driver = settings.new_driver()
        if self._driver.note:
            logging.getLogger("gaugelet").info("%s: %s", name, self._driver.note)
        self._wanted = len(settings.tcp_ports()) if settings.host else 1
        self._open: list[ports.Port] = []  # data, then control
        self._connecting: socket.socket | None = None
        self._due = self._last_heard = 0.0
        self._failure, self._fetched = "connecting", b""

    def health(self) -> SensorHealth:
        decoder, problem = self._driver.decoder, self._failure or self._driver.problem
        return SensorHealth(
            self.name, problem, decoder.frames, decoder.lost_frames, decoder.skipped_bytes
        )

    def tick(self, now: float) -> None:
        try:
            if len(self._open) == self._wanted:
                if now - self._last_heard > self._driver.longest_silence_s:
                    raise TimeoutError(f"silent for {self._driver.longest_silence_s:.0f} s")
                if command := self._driver.to_send(now):
                    os.write(self._open[-1].fileno(), command)
            elif now >= self._due:
                if self._connecting:
                    raise TimeoutError("no answer")
                self._open_next(now)
        except OSError as error:
            self._fail(error, now)

    def fetch(self, port: object) -> None:
        """Before the time is taken for `on_ready`: bytes read after that would seem early."""
        if self._open and port is self._open[0]:
            with suppress(OSError):  # the next read fails too
                self._fetched += ports.read(self._open[0])

    def on_ready(self, port: object, now: float, unix_s: float) -> Sequence[Any]:
        try:
            if self._connecting and port is self._connecting:
                ports.check_connected(self._connecting)
                self._selector.unregister(self._connecting)
                connection, self._connecting = self._connecting, None
                self._opened(connection, now)
            elif self._open and port is self._open[0]:
                received, self._fetched = self._fetched or ports.read(self._open[0]), b""
                self._last_heard = now
                return self._driver.on_data(received, unix_s)
            elif self._open and port is self._open[-1]:
                self._driver.on_control(ports.read(self._open[-1]), now)
        except OSError as error:
            blocks = self._drain(unix_s)
            self._fail(error, now)
            return blocks
        return []

    def close(self, unix_s: float) -> Sequence[Any]:
        """Returns the blocks that had arrived but were not yet read."""
        if len(self._open) == 2:
            with suppress(OSError):
                os.write(self._open[1].fileno(), self._driver.farewell())
        blocks = self._drain(unix_s)
        self._close_ports()
        return blocks

    def _drain(self, unix_s: float) -> Sequence[Any]:
        blocks: list[Any] = []
        with suppress(OSError):
            for _ in range(64 if self._open else 0):  # bounded: a sensor may never pause
                if not (received := ports.read(self._open[0])):
                    break
                blocks += self._driver.on_data(received, unix_s)
        return [*blocks, *self._driver.flush(unix_s)]

    def _open_next(self, now: float) -> None:
        settings = self._settings
        if settings.serial:
            self._opened(ports.open_serial(settings.serial, settings.baud), now)
        elif settings.host:
            number = settings.tcp_ports()[len(self._open)]
            self._connecting = ports.start_connecting(settings.host, number)
            self._selector.register(self._connecting, selectors.EVENT_WRITE, self)
            self._due = now + _CONNECT_WITHIN_S

    def _opened(self, port: ports.Port, now: float) -> None:
        self._selector.register(port, selectors.EVENT_READ, self)
        if not self._open:
            self._driver.connected(now)
        self._open.append(port)
        self._due = self._last_heard = now
        if len(self._open) == self._wanted:
            self._failure = ""

    def _fail(self, error: OSError, now: float) -> None:
        place = self._settings.serial or self._settings.host
        self._failure = f"{place}: {error.strerror or error}"
        self._close_ports()
        self._due = now + _RETRY_S

    def _close_ports(self) -> None:
        for port in (*self._open, *([self._connecting] if self._connecting else [])):
            self._selector.unregister(port)
            port.close()
        self._open, self._connecting = [], None

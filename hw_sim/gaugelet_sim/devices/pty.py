"""The device's end of an emulated serial port."""

import os
import select
import time
import tty
from contextlib import suppress

MOST_BACKLOG = 1 << 24  # bytes; a real sensor also drops frames that a client is too slow for


class Pty:
    """It runs while a program has the device open."""

    _SETTLING_S = 0.2  # opening a serial port discards what was waiting in it

    def __init__(self) -> None:
        self._master, device = os.openpty()
        tty.setraw(device)
        self._path = os.ttyname(device)
        os.close(device)
        os.set_blocking(self._master, False)
        self._hangups = select.poll()
        self._hangups.register(self._master, select.POLLHUP)
        self._last_closed = time.monotonic()
        self._pending = bytearray()
        self.running = False

    @property
    def backlog(self) -> int:
        return len(self._pending)

    def settings(self) -> dict[str, str | int]:
        return {"serial": self._path}

    def serve(self) -> None:
        if self._hangups.poll(0):
            self._last_closed = time.monotonic()
            self._pending.clear()
        self.running = time.monotonic() - self._last_closed > self._SETTLING_S
        with suppress(OSError):
            while self._pending:
                del self._pending[: os.write(self._master, self._pending)]

    def send(self, data: bytes) -> None:
        if len(self._pending) < MOST_BACKLOG:
            self._pending += data

    def receive(self) -> bytes:
        with suppress(OSError):
            return os.read(self._master, 4096)
        return b""

    def close(self) -> None:
        time.sleep(self._SETTLING_S)  # closing discards what the reader has not yet taken
        os.close(self._master)

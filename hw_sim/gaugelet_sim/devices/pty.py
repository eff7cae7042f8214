"""The device's end of an emulated serial port."""

import os
import select
import time
import tty
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

MOST_BACKLOG = 1 << 24  # bytes; a real sensor also drops frames that a client is too slow for


class Pty:
    """It runs while a program has the device open."""

    _SETTLING_S = 0.2  # opening a serial port discards what was waiting in it

    def __init__(self) -> None:
        self._pending = bytearray()
        self._name: Path | None = None
        self._plug_in()

    def _plug_in(self) -> None:
        self._master, device = os.openpty()
        tty.setraw(device)
        self._path = os.ttyname(device)
        os.close(device)
        os.set_blocking(self._master, False)
        self._hangups = select.poll()
        self._hangups.register(self._master, select.POLLHUP)
        self._last_closed, self.running = time.monotonic(), False

    def keep_name(self) -> None:
        """Give it a name that lasts through `unplug`, as /dev/serial/by-id does."""
        self._folder = TemporaryDirectory(prefix="gaugelet-port-")
        self._name = Path(self._folder.name, "adapter")
        self._name.symlink_to(self._path)

    def unplug(self) -> None:
        """The next `serve` plugs it in again, under another device name."""
        if self._name and self._name.is_symlink():
            self._name.unlink()
            old = self._master
            self._plug_in()  # while the old one still has its number
            os.close(old)
            self._pending.clear()

    @property
    def backlog(self) -> int:
        return len(self._pending)

    def settings(self) -> dict[str, str | int]:
        return {"serial": str(self._name or self._path)}

    def serve(self) -> None:
        if self._name and not self._name.is_symlink():
            self._name.symlink_to(self._path)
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

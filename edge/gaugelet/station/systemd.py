"""Telling systemd that the station is ready, and that its loop still turns. See sd_notify(3)."""

import math
import os
import socket
from contextlib import suppress


class Watchdog:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        limit_us = os.environ.get("WATCHDOG_USEC", "")
        self._every_s = int(limit_us) / 4e6 if ours and limit_us.isdecimal() else math.inf
        self._fed_s = 0.0

    def tell(self, state: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def feed(self, now: float) -> None:
        if now >= self._fed_s + self._every_s:
            self._fed_s = now
            self.tell("WATCHDOG=1")

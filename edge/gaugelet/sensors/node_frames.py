"""A node's intact frames in a byte stream. docs/node-format.md defines them."""

from functools import cache

import numpy as np

from gaugelet.kernels.node_frames import CHANNEL, HEADER, SMALLEST, find_frames
from gaugelet.records import Integers

VERSION = 1
ABSOLUTE, INCREMENTAL = 1, 2  # kinds of channel
ACCELERATION, ANGULAR_RATE = (16, 17, 18), (19, 20, 21)
FULL_SCALE = 32768


@cache
def frame_type(size: int) -> np.dtype | None:
    channels, rest = divmod(size - HEADER.itemsize - 4, CHANNEL.itemsize)
    if rest or channels < 0:
        return None
    return np.dtype([*HEADER.descr, ("channels", CHANNEL, (channels,)), ("crc", "<u4")])


class FrameFinder:
    def __init__(self) -> None:
        self._unread = b""
        self._received = self._framed = 0

    @property
    def skipped_bytes(self) -> int:
        return max(self._received - self._framed - len(self._unread), 0)

    def restart(self) -> None:
        self._unread = b""

    def find(self, received: bytes) -> tuple[Integers, Integers]:
        """The bytes, and where in them each frame starts."""
        stream = self._unread + received
        data, starts = np.frombuffer(stream, np.uint8), np.empty(len(stream) // SMALLEST, np.int64)
        count, framed, unfinished = find_frames(data, starts)
        self._unread = stream[unfinished:]
        self._received, self._framed = self._received + len(received), self._framed + framed
        return data, starts[:count]

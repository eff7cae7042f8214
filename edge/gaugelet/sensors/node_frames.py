"""Finding a node's intact frames in a byte stream. docs/node-format.md defines them."""

import zlib
from functools import cache

import numpy as np

from gaugelet.records import Flags, Integers, Rows

VERSION = 1
COUNTER_SPAN = 1 << 30  # of sequence and time: what MicroPython holds without allocating
TOUCHES_SPAN = 1 << 16
TOUCH = 0x02  # in `probe`
ABSOLUTE, INCREMENTAL = 1, 2  # kinds of channel
ACCELERATION, ANGULAR_RATE = (16, 17, 18), (19, 20, 21)
FULL_SCALE = 32768
ERROR, WARNING, CHECKED = 0x01, 0x02, 0x04  # a channel's flags

_SYNC = (0xA7, 0x5C)
_VERSION_AT, _SIZE_AT = 2, 3
_SMALLEST, _LARGEST = 8, 255  # in any version: sync, version, size and CRC
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any message followed by its own
_CHANNEL = np.dtype([("kind", "u1"), ("flags", "u1"), ("range", "<u2"), ("value", "<i4")])
_HEADER = np.dtype(
    [
        ("envelope", "<u4"),
        ("node", "u1"),
        ("probe", "u1"),
        ("touches", "<u2"),
        ("boot", "<u2"),
        ("rate_hz", "<u2"),
        ("sequence", "<u4"),
        ("time_us", "<u4"),
    ]
)


@cache
def _frame_type(size: int) -> np.dtype | None:
    channels, rest = divmod(size - _HEADER.itemsize - 4, _CHANNEL.itemsize)
    if rest or channels < 0:
        return None
    return np.dtype([*_HEADER.descr, ("channels", _CHANNEL, (channels,)), ("crc", "<u4")])


@cache
def _crc_shares() -> Integers:
    """A CRC is linear: [k, b] is what byte b adds to it from k places before the end."""
    shares = np.empty((_LARGEST, 256), np.uint32)
    shares[0] = [zlib.crc32(bytes([byte])) ^ zlib.crc32(b"\0") for byte in range(256)]
    for k in range(1, _LARGEST):
        shares[k] = (shares[k - 1] >> 8) ^ shares[0][shares[k - 1] & 0xFF]
    return shares.ravel()


def _cut(data: Integers, starts: Integers, size: int) -> Integers:
    """As sliding_window_view would give, without its cost for each call."""
    return np.ndarray((len(data) - size + 1, size), np.uint8, data, strides=(1, 1))[starts]


def _intact(frames: Integers) -> Flags:
    size = frames.shape[1]
    shares = _crc_shares().take(frames + np.arange(256 * (size - 1), -1, -256))
    return np.bitwise_xor.reduce(shares, axis=1) == _CRC_RESIDUE ^ zlib.crc32(bytes(size))


def runs(changes: Flags) -> list[slice]:
    """The stretches of a sequence, given whether each item after the first starts a new one."""
    starts = [0, *(changes.nonzero()[0] + 1).tolist()]
    return list(map(slice, starts, [*starts[1:], len(changes) + 1]))


class FrameFinder:
    """Tries every sync mark on its own, so that no damage can hide or delay an intact frame."""

    def __init__(self) -> None:
        self._unread = b""
        self._received = self._framed = 0
        self.unreadable = ""  # why the latest intact frame was of no use

    @property
    def skipped_bytes(self) -> int:
        return max(self._received - self._framed - len(self._unread), 0)

    def restart(self) -> None:
        self._unread = b""

    def find(self, received: bytes) -> list[Rows]:
        """Blocks of equally long frames, in order."""
        self._received += len(received)
        stream = self._unread + received
        # The padding makes a frame whose first bytes end the stream look unfinished.
        data = np.frombuffer(stream + bytes([_SYNC[1], _LARGEST, _LARGEST]), np.uint8)
        starts = np.flatnonzero(data[: len(stream)] == _SYNC[0])
        starts = starts[(data[starts + 1] == _SYNC[1]) & (data[starts + _SIZE_AT] >= _SMALLEST)]
        sizes = data[starts + _SIZE_AT]
        finished = starts + sizes <= len(stream)
        intact = np.zeros(len(starts), bool)
        for size in set(sizes[finished].tolist()):
            alike = finished & (sizes == size)
            intact[alike] = _intact(_cut(data, starts[alike], size))

        waiting = starts[~finished & (starts > starts[intact].max(initial=-1))]
        self._unread = stream[waiting[0] :] if len(waiting) else b""
        return self._readable(data, starts[intact])

    def _readable(self, data: Integers, starts: Integers) -> list[Rows]:
        blocks = []
        forms = data[starts + _VERSION_AT].astype(int) << 8 | data[starts + _SIZE_AT]
        for run in runs(forms[1:] != forms[:-1]) if len(starts) else []:
            version, size = divmod(int(forms[run.start]), 256)
            if version != VERSION:
                self.unreadable = f"it sends format version {version}, and this reads {VERSION}"
            elif (frame_type := _frame_type(size)) is None:
                self.unreadable = f"its frames of {size} bytes hold no whole number of channels"
            else:
                blocks.append(_cut(data, starts[run], size).view(frame_type)[:, 0])
                self._framed += blocks[-1].nbytes
                self.unreadable = ""
        return blocks

"""The data channel of LMI's Gocator protocol: stamps and profiles, little-endian, no checksum."""

import re
import struct
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gaugelet.kernels.ranges import scale_ranges
from gaugelet.records import STAMP, Integers, Profiles

_STAMP, _POINT_PAIRS, _UNIFORM = 1, 5, 6
_LAST_OF_GROUP = 0x8000
_FEWEST_REPEATS = 4
_TICKS_PER_SECOND = 1.024e6  # the manual says microseconds; LMI's SDK and support say this
_LARGEST_MESSAGE = 1 << 24
_HIGHEST_TYPE = 0xFF

_HEADER = struct.Struct("<IH")  # size, control
_STAMP_HEADER = struct.Struct("<6xIHBx")  # count, size of each, source
_STAMP_FIELDS = struct.Struct("<qQq")  # frame, time, encoder
_SMALLEST_STAMP = 56
_PROFILE_HEADER = struct.Struct("<6xHIIIIiiB")  # attribute size, then a _Layout, then the source
_SMALLEST_ATTRIBUTES = 32
_STAMP_SIGNATURE = 12  # leading bytes that are the same in every stamp message of a stream
_LIKELY_STAMP = re.compile(rb"..\x00\x00\x01[\x00\x80].\x00\x00\x00.\x00", re.DOTALL)


class _Layout(NamedTuple):
    kind: int
    width: int
    x_scale_nm: int
    z_scale_nm: int
    x_offset_um: int
    z_offset_um: int


class _Frames(NamedTuple):
    source: int
    layout: _Layout
    stamps: list[tuple[int, int, int]]
    ranges: Integers  # a row for each


def _message_size(data: bytes, at: int) -> int | None:
    """The size of the message that starts here, 0 if none can, or None if it is too soon to say."""
    if len(data) - at < _HEADER.size:
        return None
    size, control = _HEADER.unpack_from(data, at)
    kind = control & ~_LAST_OF_GROUP
    if not (_HEADER.size <= size <= _LARGEST_MESSAGE and 0 < kind <= _HIGHEST_TYPE):
        return 0
    if kind == _STAMP:
        if len(data) - at < _STAMP_HEADER.size:
            return None
        count, each, _ = _STAMP_HEADER.unpack_from(data, at)
        return size if each >= _SMALLEST_STAMP and size == _STAMP_HEADER.size + count * each else 0
    if kind in (_POINT_PAIRS, _UNIFORM):
        if len(data) - at < _PROFILE_HEADER.size:
            return None
        attributes, count, width = _PROFILE_HEADER.unpack_from(data, at)[:3]
        ranges = count * width * (2 if kind == _UNIFORM else 4)
        return size if attributes >= _SMALLEST_ATTRIBUTES and size == 8 + attributes + ranges else 0
    return size


class GocatorDecoder:
    """Turns the byte stream into blocks of profiles, one list of them per source."""

    def __init__(self, sources: list[int], mm_per_tick: float | None) -> None:
        self._sources, self._mm_per_tick = sources, mm_per_tick or np.nan
        self._last_frame: dict[int, int] = {}
        self.frames = self.lost_frames = self.skipped_bytes = 0
        self.other_sources: set[int] = set()
        self.restart()
        scale_ranges(np.zeros(0, np.int16), 1, 1.0, 0.0, np.zeros(0))  # loads the kernel

    def restart(self) -> None:
        """Forget the unfinished message of a connection that broke."""
        self._unread = b""
        self._in_step = False
        self._signature = b""
        self._stamps: dict[int, list[tuple[int, int, int]]] = {}

    def decode(self, received: bytes, unix_s: float) -> list[tuple[int, Profiles]]:
        """Pairs of a place in `sources` and a block."""
        frames = sorted(self._split(self._unread + received), key=lambda frame: frame.source)
        return [
            (self._sources.index(source), self._block(source, layout, list(alike), unix_s))
            for (source, layout), alike in groupby(frames, lambda frame: frame[:2])
        ]

    def _split(self, data: bytes) -> list[_Frames]:
        frames: list[_Frames] = []
        at = 0
        while True:
            if not self._in_step:
                found = _LIKELY_STAMP.search(data, at)
                resume = found.start() if found else max(len(data) - _STAMP_SIGNATURE + 1, at)
                self.skipped_bytes += resume - at
                at, self._in_step, self._stamps = resume, bool(found), {}
                if not found:
                    break
            size = _message_size(data, at)
            whole = self._is_whole(data, at, size) if size else size
            if whole is None:
                break
            if whole and size:
                found_before = len(frames)
                self._read_message(data, at, frames)
                at += size
                if len(frames) > found_before and not self._stamps:
                    at = self._read_repeats(data, at, size, frames)
            else:
                self.skipped_bytes += 1
                at, self._in_step = at + 1, False
        self._unread = data[at:]
        return frames

    def _is_whole(self, data: bytes, at: int, size: int) -> bool | None:
        """With no checksum, lost or added bytes show only in where the next message starts."""
        end, signature = at + size, self._signature
        if signature and data.find(signature, at + 1, end + _STAMP_SIGNATURE - 1) >= 0:
            return False
        if len(data) < end:
            return None
        # The last bytes may be the start of the next stamp, standing in for lost ones.
        begun = data.rfind(signature[:2], end - _STAMP_SIGNATURE + 1, end) if signature else -1
        if begun > at and signature.startswith(data[begun : begun + _STAMP_SIGNATURE]):
            return None
        following = _message_size(data, end)
        return None if following is None and len(data) > end else following != 0

    def _read_message(self, data: bytes, at: int, frames: list[_Frames]) -> None:
        size, control = _HEADER.unpack_from(data, at)
        kind = control & ~_LAST_OF_GROUP
        if kind == _STAMP:
            _, each, source = _STAMP_HEADER.unpack_from(data, at)
            starts = range(at + _STAMP_HEADER.size, at + size, each)
            self._stamps[source] = [_STAMP_FIELDS.unpack_from(data, start) for start in starts]
            self._signature = data[at : at + _STAMP_SIGNATURE]
        elif kind in (_POINT_PAIRS, _UNIFORM):
            attributes, count, *layout, source = _PROFILE_HEADER.unpack_from(data, at)
            stamps = self._stamps.get(source) or self._stamps.get(0, [])
            first = at + 8 + attributes
            if source not in self._sources:
                self.other_sources.add(source)
            elif count == len(stamps) > 0 and layout[0]:
                ranges = np.frombuffer(data, "<i2", (at + size - first) // 2, first)
                frames.append(
                    _Frames(source, _Layout(kind, *layout), stamps, ranges.reshape(count, -1))
                )
            else:
                self.skipped_bytes += size
        if control & _LAST_OF_GROUP:
            self._stamps = {}

    def _read_repeats(self, data: bytes, at: int, size: int, frames: list[_Frames]) -> int:
        """All at once, the pairs of stamp and profile whose headers are those of the last pair.

        The last of them is left, since only what follows a message shows that it is whole.
        """
        last, stamp_size = frames[-1], _HEADER.unpack_from(self._signature)[0]
        pair, count = stamp_size + size, (len(data) - at) // (stamp_size + size)
        if count < _FEWEST_REPEATS or len(last.stamps) > 1:
            return at
        pairs = np.frombuffer(data, np.uint8, count * pair, at).reshape(count, pair)
        alike = (pairs[:, :_STAMP_SIGNATURE] == np.frombuffer(self._signature, np.uint8)).all(
            axis=1
        )
        header = np.frombuffer(data, np.uint8, _PROFILE_HEADER.size, at - size)
        alike &= (pairs[:, stamp_size : stamp_size + len(header)] == header).all(axis=1)
        if (count := (count if alike.all() else int(alike.argmin())) - 1) < 1:
            return at
        fields = pairs[:count, _STAMP_HEADER.size : _STAMP_HEADER.size + _STAMP_FIELDS.size]
        stamps = list(_STAMP_FIELDS.iter_unpack(fields.tobytes()))
        frames.append(
            last._replace(stamps=stamps, ranges=pairs[:count, -last.ranges.nbytes :].view("<i2"))
        )
        return at + count * pair

    def _block(
        self, source: int, layout: _Layout, frames: list[_Frames], unix_s: float
    ) -> Profiles:
        rows, last = [], self._last_frame.get(source, frames[0].stamps[0][0] - 1)
        for some in frames:
            for number, ticks, encoder in some.stamps:
                missed, last = number - last - 1, number
                self.lost_frames += missed if missed > 0 else 0
                rows.append(
                    (
                        number,
                        ticks / _TICKS_PER_SECOND,
                        unix_s,
                        encoder * self._mm_per_tick,
                        missed != 0,
                    )
                )
        stamps, self._last_frame[source] = np.array(rows, STAMP), last
        self.frames += len(rows)

        raw = np.concatenate([some.ranges for some in frames]).reshape(
            len(rows), 1, layout.width, -1
        )
        z_mm = np.empty(raw.shape[:3])
        scale_ranges(
            raw.ravel(),
            raw.shape[3],
            layout.z_scale_nm / 1e6,
            layout.z_offset_um / 1e3,
            z_mm.ravel(),
        )
        columns = np.arange(layout.width)[None, None] if layout.kind == _UNIFORM else raw[..., 0]
        x_mm = columns * (layout.x_scale_nm / 1e6) + layout.x_offset_um / 1e3
        return Profiles(x_mm, z_mm, stamps)

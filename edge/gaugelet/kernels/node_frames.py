"""Finding and reading a node's frames. docs/node-format.md defines them."""

import math
import zlib

import numpy as np

from gaugelet.kernels.imu_frames.layout import byte
from gaugelet.kernels.imu_frames.loads import little
from gaugelet.kernels.jit import kernel
from gaugelet.records import Flags, Floats, Integers, Row, Rows

COUNTER_SPAN = 1 << 30  # of sequence and time: what MicroPython holds without allocating
TOUCHES_SPAN = 1 << 16
TOUCH = 0x02  # in `probe`
ERROR, WARNING, CHECKED = 0x01, 0x02, 0x04  # a channel's flags
VERSION_AT, SIZE_AT = 2, 3
SMALLEST = 8  # in any version: sync, version, size and CRC

CHANNEL = np.dtype([("kind", "u1"), ("flags", "u1"), ("range", "<u2"), ("value", "<i4")])
HEADER = np.dtype(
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
_PROBE, _TOUCHES, _RATE, _SEQUENCE, _TIME = 5, 6, 10, 12, 16
_CHANNELS, _EACH, _FLAGS, _VALUE = HEADER.itemsize, CHANNEL.itemsize, 1, 4

COUNTERS = np.dtype(
    [
        (name, np.int64)
        for name in ("sequence", "time_us", "touches", "sample", "clock_us", "frames", "lost")
    ]
)

_SYNC = 0x5CA7
_LATE = 1.5  # periods between two samples, beyond which the node has skipped one
# Row k: what a byte adds to the CRC-32 from k places before the end of a word.
_CRC = np.array(
    [
        [zlib.crc32(bytes([b] + [0] * k)) ^ zlib.crc32(bytes(k + 1)) for b in range(256)]
        for k in range(4)
    ],
    np.int64,
)


@kernel
def _is_intact(data: Integers, at: int, size: int) -> bool:
    crc, end = 0xFFFFFFFF, at + size - 4
    while at + 4 <= end:
        crc ^= little(data, at, np.uint32)
        crc = int(
            _CRC[3, crc & 255]
            ^ _CRC[2, crc >> 8 & 255]
            ^ _CRC[1, crc >> 16 & 255]
            ^ _CRC[0, crc >> 24]
        )
        at += 4
    for place in range(at, end):
        crc = crc >> 8 ^ int(_CRC[0, (crc ^ byte(data, place)) & 255])
    return crc ^ 0xFFFFFFFF == little(data, end, np.uint32)


@kernel
def find_frames(data: Integers, starts: Integers) -> tuple[int, int, int]:
    """Tries every sync mark on its own, so that no damage can hide or delay an intact frame.

    Returns how many it found, their bytes, and from where the data may be an unfinished frame.
    """
    count, framed, at, unfinished = 0, 0, 0, len(data)
    while at < len(data):
        left = len(data) - at
        if byte(data, at) == _SYNC & 255 and (left < 2 or little(data, at, np.uint16) == _SYNC):
            size = byte(data, at + SIZE_AT) if left > SIZE_AT else 255
            if size > left:
                unfinished = min(unfinished, at)
            elif size >= SMALLEST and _is_intact(data, at, size):
                starts[count], unfinished = at, len(data)
                count, framed, at = count + 1, framed + size, at + size - 1
        at += 1
    return count, framed, unfinished


@kernel
def is_alike(data: Integers, at: int, model: Integers) -> bool:
    """In all that stays the same while a node runs: all but probe, counters, flags and values."""
    if byte(data, at + SIZE_AT) != len(model):
        return False
    differs = little(data, at, np.uint32) ^ little(model, 0, np.uint32)
    if len(model) >= _CHANNELS + 4:
        differs |= byte(data, at + 4) ^ byte(model, 4)
        differs |= little(data, at + 8, np.uint32) ^ little(model, 8, np.uint32)
    for place in range(_CHANNELS, len(model) - 4 - _VALUE, _EACH):
        differs |= (little(data, at + place, np.uint32) ^ little(model, place, np.uint32)) & ~0xFF00
    return differs == 0


@kernel
def _shortest(difference: int) -> int:
    return (difference + COUNTER_SPAN // 2) % COUNTER_SPAN - COUNTER_SPAN // 2


@kernel
def _stamp(data: Integers, at: int, counters: Row, begins: bool, stamp: Row) -> int:
    """Returns 1 for a new sample, 0 for a frame sent twice, and −1 where a counter steps back."""
    sequence, time_us = little(data, at + _SEQUENCE, np.uint32), little(data, at + _TIME, np.uint32)
    touches, rate_hz = little(data, at + _TOUCHES, np.uint16), little(data, at + _RATE, np.uint16)
    step = step_us = new_touches = 0
    if begins:
        counters["sample"], counters["clock_us"] = sequence, time_us
    else:
        step = _shortest(sequence - counters["sequence"])
        # The sequence tells how often the clock wrapped during a long outage.
        nominal_us = 0 if step == 1 else step * 1_000_000 // rate_hz
        step_us = nominal_us + _shortest(time_us - counters["time_us"] - nominal_us)
        new_touches = (touches - counters["touches"]) % TOUCHES_SPAN
        if step <= 0 or step_us <= 0:
            return 0 if step == step_us == 0 else -1
    counters["sequence"], counters["time_us"], counters["touches"] = sequence, time_us, touches
    counters["sample"] += step
    counters["clock_us"] += step_us
    lost, touch = max(step - 1, 0), byte(data, at + _PROBE) & TOUCH != 0
    stamp["sample"], stamp["t_s"], stamp["touch"] = (
        counters["sample"],
        counters["clock_us"] / 1e6,
        touch,
    )
    stamp["after_gap"] = (
        lost > 0 or step_us * rate_hz > _LATE * 1e6 or (begins and counters["frames"] > 0)
    )
    stamp["missed_touches"] = min(max(new_touches - touch, 0), lost)
    counters["frames"] += 1
    counters["lost"] += lost
    return 1


@kernel
def read_run(
    data: Integers,
    starts: Integers,
    model: Integers,
    counters: Rows,
    begins: bool,
    channels: Integers,
    unix_s: float,
    stamps: Rows,
    counts: Floats,
    checked: Flags,
) -> tuple[int, int]:
    """Read frames for as long as they go on from each other.

    Returns how many it is done with, and how many samples they gave; their starts are moved up.
    """
    samples = 0
    for done in range(len(starts)):
        at, stamp = starts[done], stamps[samples]
        news = (
            _stamp(data, at, counters[0], begins and not done, stamp)
            if is_alike(data, at, model)
            else -1
        )
        if news < 0:
            return done, samples
        stamp["unix_s"], stamp["warned"] = unix_s, False
        for joint in range(len(channels)):
            place = at + _CHANNELS + _EACH * channels[joint]
            flags = byte(data, place + _FLAGS)
            counts[samples, joint] = (
                math.nan if flags & ERROR else little(data, place + _VALUE, np.uint32)
            )
            checked[samples, joint] = flags & CHECKED != 0
            stamp["warned"] |= flags & WARNING != 0
        starts[samples] = at
        samples += news
    return len(starts), samples


@kernel
def screen_counts(counts: Floats, checked: Flags, highest: Floats, ever_checked: Flags) -> bool:
    """Counts beyond an encoder's range become NaN. Returns whether any could be a dead line."""
    suspect = False
    for i in range(len(counts)):
        for j in range(len(highest)):
            count = counts[i, j] = counts[i, j] if counts[i, j] <= highest[j] else math.nan
            ever_checked[j] |= checked[i, j]
            suspect |= (count == 0 or count == highest[j]) and not checked[i, j]
    return suspect


@kernel
def map_counts(counts: Floats, mapping: Floats, values: Floats) -> None:
    """`mapping` has each joint's wrap, span, zero and scale."""
    for i in range(len(counts)):
        for j in range(len(mapping)):
            beyond, span = counts[i, j] - mapping[j, 0], mapping[j, 1]
            values[i, j] = (beyond - span * np.floor(beyond / span) - mapping[j, 2]) * mapping[j, 3]

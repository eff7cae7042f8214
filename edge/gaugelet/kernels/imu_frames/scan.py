"""The search for frames. It tries every sync mark, so damage costs only the frames that it hits."""

import math

from gaugelet.kernels.imu_frames import layout, vectornav, vectornav_text, witmotion, xsens
from gaugelet.kernels.imu_frames.layout import byte
from gaugelet.kernels.jit import kernel
from gaugelet.records import Integers, Row, Rows

_OUTRANKED_FOR = 4096  # bytes after a sample, in which a worse kind is taken to repeat it


@kernel
def _frame_size(protocol: int, data: Integers, at: int) -> int:
    mark = byte(data, at)
    if protocol == layout.XSENS:
        return xsens.frame_size(data, at) if mark == xsens.SYNC else layout.NO_FRAME
    if protocol == layout.VECTORNAV:
        if mark == vectornav_text.SYNC:
            return vectornav_text.frame_size(data, at)
        return vectornav.frame_size(data, at) if mark == vectornav.SYNC else layout.NO_FRAME
    if mark != witmotion.SYNC:
        return layout.NO_FRAME
    if protocol == layout.WITMOTION:
        return witmotion.frame_size(data, at)
    return witmotion.bluetooth_frame_size(data, at)


@kernel
def _read(
    protocol: int, data: Integers, at: int, size: int, origin: int, state: Row, reading: Row
) -> int:
    reading.ticks = reading.accel_m_s2[0] = math.nan
    reading.counted = False
    if protocol == layout.XSENS:
        return xsens.read(data, at, size, state, reading)
    if protocol != layout.VECTORNAV:
        return witmotion.read(data, at, origin, state, reading)
    if byte(data, at) == vectornav.SYNC:
        return vectornav.read(data, at, reading)
    return vectornav_text.read(data, at, state, reading)


@kernel
def _missed_in_damage(state: Row, place: int) -> int:
    """How many samples would have filled the bytes since the one before."""
    distance, missed = place - state.sample_at, 0
    if state.damaged and state.stride:
        missed = max((2 * distance + state.stride) // (2 * state.stride) - 1, 0)
    elif not state.damaged and state.sample_kind:
        if distance == state.distance or not state.stride:
            state.stride = distance
        state.distance = distance
    state.sample_at, state.damaged = place, False
    return missed


@kernel
def scan(
    protocol: int, data: Integers, at: int, origin: int, states: Rows, readings: Rows
) -> tuple[int, int, int, int]:
    """Fill `readings` from `at` on. `origin` is the place of data[0] in the whole stream.

    Returns their count, where to go on, and the start and end of the last frame that was no sample.
    """
    state, count, waiting, other, other_end = states[0], 0, len(data), 0, 0
    sync = witmotion.SYNC if protocol >= layout.WITMOTION else xsens.SYNC
    while at < len(data):
        size = _frame_size(protocol, data, at)
        if size == layout.UNFINISHED:
            waiting = min(waiting, at)  # but a false start must not hold back a whole frame
        borrowed = origin + at < state.frame_end
        if size <= 0 or (borrowed and byte(data, at + 1) == sync):
            at += 1
            continue
        waiting, reading = len(data), readings[count]
        kind = _read(protocol, data, at, size, origin, state, reading)
        if kind == layout.DAMAGED:
            at += 1
            continue
        if origin + at > state.frame_end:
            state.skipped_bytes += origin + at - state.frame_end
            state.damaged = True
        state.frame_end = origin + at + size
        if kind == layout.OTHER:
            other, other_end = at, at + size
        elif kind >= state.sample_kind or origin + at - state.sample_at > _OUTRANKED_FOR:
            missed = _missed_in_damage(state, origin + at)
            reading.missed = reading.missed if reading.counted else missed
            state.sample_kind, count = kind, count + 1
        # A frame that lost its last byte may have passed with the first of the next.
        at += size - (byte(data, at + size - 1) == sync)
        if count == len(readings):
            return count, at, other, other_end
    return count, waiting, other, other_end

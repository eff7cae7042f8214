"""Xsens's Xbus messages: FA FF, an id, a length, a payload, and a byte that makes the sum zero."""

import math

import numpy as np

from gaugelet.kernels.imu_frames import layout
from gaugelet.kernels.imu_frames.layout import byte
from gaugelet.kernels.imu_frames.loads import big
from gaugelet.kernels.jit import kernel
from gaugelet.records import Integers, Row

SYNC, MT_DATA_2 = 0xFA, 0x36
COUNTER, TIME, ACCELERATION, RATE_OF_TURN, STATUS_WORD = 0x1020, 0x1060, 0x4020, 0x8020, 0xE020
WIDTHS = (4, 4, 6, 8)  # of a number, by an item's lowest two bits
_LONGEST_PAYLOAD, _LONGEST_REPLY = 2048, 128
_ACCEL_CLIPPED, _GYRO_CLIPPED = 0x0700, 0x3800
_LATE_FRAMES = 16  # a counter this far behind is a late frame's; any further, it has wrapped


@kernel
def payload_at(data: Integers, at: int) -> int:
    return at + (6 if byte(data, at + 3) == 0xFF else 4)


@kernel
def frame_size(data: Integers, at: int) -> int:
    if at + 1 < len(data) and byte(data, at + 1) != 0xFF:
        return layout.NO_FRAME
    if at + 5 > len(data) or payload_at(data, at) > len(data):
        return layout.UNFINISHED
    item = payload_at(data, at)
    length = byte(data, at + 3) if item == at + 4 else big(data, at + 4, np.uint16)
    is_data, end = byte(data, at + 2) == MT_DATA_2, item + length
    if length > (_LONGEST_PAYLOAD if is_data else _LONGEST_REPLY):
        return layout.NO_FRAME
    if end >= len(data):
        return layout.UNFINISHED
    total = 0
    for i in range(at + 1, end + 1):
        total += byte(data, i)
    # One damaged frame in 256 has the right sum, but its items will not fill it exactly.
    while is_data and item + 3 <= end:
        item += 3 + byte(data, item + 2)
    return end + 1 - at if total & 0xFF == 0 and (item == end or not is_data) else layout.NO_FRAME


@kernel
def number(data: Integers, at: int, form: int) -> float:
    if form == 0:
        return big(data, at, np.float32)
    if form == 1:  # 12.20 fixed point
        return big(data, at, np.int32) / 2.0**20
    if form == 2:  # 16.32, the fraction first
        return big(data, at, np.uint32) / 2.0**32 + big(data, at + 4, np.int16)
    return big(data, at, np.float64)


@kernel
def _is_news(state: Row, counter: int) -> bool:
    """The counter rises with every message, whatever that holds."""
    step = (counter - state.counter) & 0xFFFF if state.counting else 1
    if step == 0 or step > 0xFFFF - _LATE_FRAMES:
        return False
    state.counting, state.counter = True, counter
    state.missed += step - 1
    return True


@kernel
def read(data: Integers, at: int, size: int, state: Row, reading: Row) -> int:
    """Only a message with a rate of turn is a sample: GNSS messages bear an earlier time."""
    if byte(data, at + 2) != MT_DATA_2:
        return layout.OTHER
    item, counter, status, has_rate = payload_at(data, at), -1, 0, False
    while item < at + size - 1:
        name, length = big(data, item, np.uint16), byte(data, item + 2)
        item, kind, form = item + 3, name & 0xFFF0, name & 3
        if kind in (ACCELERATION, RATE_OF_TURN):
            if length != 3 * WIDTHS[form]:
                return layout.DAMAGED
            has_rate |= kind == RATE_OF_TURN
            vector = reading.gyro_rad_s if kind == RATE_OF_TURN else reading.accel_m_s2
            for axis in range(3):
                vector[axis] = number(data, item + axis * WIDTHS[form], form)
        elif kind == COUNTER and length == 2:
            counter = big(data, item, np.uint16)
        elif kind == TIME and length == 4:
            reading.ticks = big(data, item, np.uint32)
        elif kind == STATUS_WORD and length == 4:
            status = big(data, item, np.uint32)
        item += length
    if (counter >= 0 and not _is_news(state, counter)) or not has_rate:
        return layout.OTHER
    reading.counted, reading.missed, state.missed = counter >= 0, state.missed, 0
    if status & _GYRO_CLIPPED:
        reading.gyro_rad_s[0] = math.nan
    if status & _ACCEL_CLIPPED:
        reading.accel_m_s2[0] = math.nan
    return layout.SAMPLE if math.isnan(reading.ticks) else layout.TIMED_SAMPLE

"""WitMotion's frames: 55, a type, and either four int16 and a sum, or nine int16 and no check."""

import math

import numpy as np

from gaugelet.kernels.imu_frames import layout
from gaugelet.kernels.imu_frames.layout import byte
from gaugelet.kernels.imu_frames.loads import little
from gaugelet.kernels.jit import kernel
from gaugelet.records import Floats, Integers, Row

SYNC, SIZE, BLUETOOTH_SIZE = 0x55, 11, 20
ACCELERATION, RATE, BLUETOOTH_DATA, _BLUETOOTH_REPLY = 0x51, 0x52, 0x61, 0x71
M_S2_PER_COUNT, RAD_S_PER_COUNT = 16 * 9.80665 / 32768, math.radians(2000) / 32768
_STEADY_WITHIN = 200  # counts of the fourth number, a temperature or a voltage: 2 °C or 2 V


@kernel
def frame_size(data: Integers, at: int) -> int:
    if at + SIZE > len(data):
        return layout.UNFINISHED
    total = 0
    for i in range(SIZE - 1):
        total += byte(data, at + i)
    right = byte(data, at + 1) >> 4 == 5 and total & 0xFF == byte(data, at + SIZE - 1)
    return SIZE if right else layout.NO_FRAME


@kernel
def bluetooth_frame_size(data: Integers, at: int) -> int:
    """Only the start of the next frame shows that this one is whole."""
    for start in (at, at + BLUETOOTH_SIZE):
        if start + 2 > len(data):
            return layout.UNFINISHED
        known = byte(data, start + 1) in (BLUETOOTH_DATA, _BLUETOOTH_REPLY)
        if byte(data, start) != SYNC or not known:
            return layout.NO_FRAME
    return BLUETOOTH_SIZE


@kernel
def _vector(data: Integers, at: int, per_count: float, vector: Floats) -> None:
    for axis in range(3):
        vector[axis] = per_count * little(data, at + 2 * axis, np.int16)


@kernel
def read(data: Integers, at: int, origin: int, state: Row, reading: Row) -> int:
    """The frame of the rate completes a sample, with the acceleration if that came just before."""
    kind = byte(data, at + 1)
    if kind == BLUETOOTH_DATA:
        _vector(data, at + 2, M_S2_PER_COUNT, reading.accel_m_s2)
        _vector(data, at + 8, RAD_S_PER_COUNT, reading.gyro_rad_s)
        return layout.SAMPLE
    if kind not in (ACCELERATION, RATE):
        return layout.OTHER
    # One frame in 256 that lost bytes has the right sum, but its fourth number is another's.
    fourth = little(data, at + 8, np.int16)
    if not layout.is_steady(state, kind - ACCELERATION, fourth, _STEADY_WITHIN, _STEADY_WITHIN):
        return layout.DAMAGED
    if kind == ACCELERATION:
        _vector(data, at + 2, M_S2_PER_COUNT, state.accel_m_s2)
        state.accel_end = origin + at + SIZE
        return layout.OTHER
    _vector(data, at + 2, RAD_S_PER_COUNT, reading.gyro_rad_s)
    if state.accel_end == origin + at > 0:
        for axis in range(3):
            reading.accel_m_s2[axis] = state.accel_m_s2[axis]
    return layout.SAMPLE

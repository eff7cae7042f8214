"""VectorNav's binary packets: FA, a mask of groups, a mask of fields for each, fields, CRC-16."""

import binascii

import numpy as np

from gaugelet.kernels.imu_frames import layout
from gaugelet.kernels.imu_frames.layout import byte
from gaugelet.kernels.imu_frames.loads import little
from gaugelet.kernels.jit import kernel
from gaugelet.records import Integers, Row

SYNC = 0xFA
COMMON, TIME, IMU = 0, 1, 2
_GNSS = (8, 8, 2, 1, 1, 24, 24, 12, 12, 12, 4, 4, 2, 28)
FIELD_SIZES = (  # by group and bit, as in VectorNav's own library
    (8, 8, 8, 12, 16, 12, 24, 12, 12, 24, 20, 28, 2, 4, 8),
    (8, 8, 8, 2, 8, 8, 8, 4, 4, 1),
    (2, 12, 12, 12, 4, 4, 16, 12, 12, 12, 12, 2, 40),
    _GNSS,
    (2, 12, 16, 36, 12, 12, 12, 12, 12, 12, 28, 24, 12),
    (2, 24, 24, 12, 12, 12, 12, 12, 12, 4, 4, 68, 64),
    _GNSS,
)
_UNKNOWN = 10_000  # in place of the size of a field that has no fixed one
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_PADDED = np.array([[*sizes, *[_UNKNOWN] * (16 - len(sizes))] for sizes in FIELD_SIZES])
_SIZES = (_PADDED.reshape(-1, 2, 8) @ _BITS.T).astype(np.int32)  # by group, half mask, its value
# A CRC is linear: [k, b] is what byte b adds to it from k places before the end.
_CRC_SHARES = np.array(
    [[binascii.crc_hqx(bytes([b]) + bytes(k), 0) for b in range(256)] for k in range(8)], np.uint16
)


@kernel
def crc(data: Integers, start: int, end: int) -> int:
    """Eight bytes a step, since each step must wait for the one before."""
    value, odd = 0, (end - start) % 8
    for i in range(odd):
        value ^= _CRC_SHARES[(odd - 1 - i) & 7, byte(data, start + i)]
    for at in range(start + odd, end, 8):
        rest = 0
        for i in range(2, 8):
            rest ^= _CRC_SHARES[7 - i, byte(data, at + i)]
        high, low = (byte(data, at) ^ value >> 8) & 0xFF, (byte(data, at + 1) ^ value) & 0xFF
        value = rest ^ _CRC_SHARES[7, high] ^ _CRC_SHARES[6, low]
    return value


@kernel
def _size(group: int, mask: int) -> int:
    return _SIZES[group, 0, mask & 0xFF] + _SIZES[group, 1, mask >> 8 & 0xFF]


@kernel
def frame_size(data: Integers, at: int) -> int:
    if at + 2 > len(data):
        return layout.UNFINISHED
    groups, place, payload = byte(data, at + 1), at + 2, 0
    if not 0 < groups < 0x80:
        return layout.NO_FRAME
    for group in range(len(FIELD_SIZES)):
        if groups >> group & 1:
            if place + 2 > len(data):
                return layout.UNFINISHED
            size = _size(group, little(data, place, np.uint16))
            if not 0 < size < _UNKNOWN:
                return layout.NO_FRAME
            place, payload = place + 2, payload + size
    end = place + payload + 2
    if end > len(data):
        return layout.UNFINISHED
    return end - at if crc(data, at + 1, end) == 0 else layout.NO_FRAME


@kernel
def _field(group: int, mask: int, bit: int, group_at: int, otherwise: int, within: int) -> int:
    return group_at + _size(group, mask & (1 << bit) - 1) + within if mask >> bit & 1 else otherwise


@kernel
def read(data: Integers, at: int, reading: Row) -> int:
    """Uncompensated values come first: the others hold the bias estimate of the device's filter."""
    groups, place, group_at = byte(data, at + 1), at + 2, at + 2
    for group in range(len(FIELD_SIZES)):
        group_at += 2 * (groups >> group & 1)
    time = gyro = accel = filtered_gyro = filtered_accel = 0
    for group in range(IMU + 1):
        if not groups >> group & 1:
            continue
        mask = little(data, place, np.uint16)
        if group == IMU:
            accel = _field(IMU, mask, 2, group_at, accel, 0)
            gyro = _field(IMU, mask, 3, group_at, gyro, 0)
            filtered_accel = _field(IMU, mask, 9, group_at, filtered_accel, 0)
            filtered_gyro = _field(IMU, mask, 10, group_at, filtered_gyro, 0)
        elif mask & 1:
            time = group_at
        if group == COMMON:
            filtered_gyro = _field(COMMON, mask, 5, group_at, 0, 0)
            filtered_accel = _field(COMMON, mask, 8, group_at, 0, 0)
            accel = _field(COMMON, mask, 9, group_at, 0, 0)
            gyro = _field(COMMON, mask, 9, group_at, 0, 12)
        place, group_at = place + 2, group_at + _size(group, mask)
    gyro, accel = gyro or filtered_gyro, accel or filtered_accel
    if not gyro:
        return layout.OTHER
    for axis in range(3):
        reading.gyro_rad_s[axis] = little(data, gyro + 4 * axis, np.float32)
        if accel:
            reading.accel_m_s2[axis] = little(data, accel + 4 * axis, np.float32)
    if not time:
        return layout.SAMPLE
    reading.ticks = little(data, time, np.int64)
    return layout.TIMED_SAMPLE

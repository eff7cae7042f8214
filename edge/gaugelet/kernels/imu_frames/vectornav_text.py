"""VectorNav's text lines: `$VN`, three letters, fields, and `*` with an XOR or a CRC-16 in hex."""

import math

import numpy as np

from gaugelet.kernels.imu_frames import layout, vectornav
from gaugelet.kernels.imu_frames.layout import byte
from gaugelet.kernels.imu_frames.loads import big
from gaugelet.kernels.jit import kernel
from gaugelet.records import Integers, Row

SYNC, _STAR, _COMMA, _POINT, _PLUS, _MINUS, _ZERO, _RETURN, _FEED = b"$*,.+-0\r\n"
_LONGEST = 300
# Each line that has the acceleration and then the rate, and how many numbers come before those.
_NAMES = tuple(int.from_bytes(name) for name in (b"YMR,", b"QMR,", b"MAR,", b"IMU,"))
_NUMBERS_BEFORE = (6, 7, 3, 3)
_HEX = np.array(["0123456789ABCDEF".find(chr(code).upper()[0]) for code in range(256)])


@kernel
def frame_size(data: Integers, at: int) -> int:
    place, xor = at + 1, 0
    while place < len(data) and byte(data, place) != _STAR:
        character = byte(data, place)
        if not 0x20 <= character < 0x7F or character == SYNC or place - at > _LONGEST:
            return layout.NO_FRAME
        place, xor = place + 1, xor ^ character
    star, stated = place, 0
    place += 1
    while place < min(len(data), star + 5) and _HEX[byte(data, place)] >= 0:
        place, stated = place + 1, 16 * stated + _HEX[byte(data, place)]
    if place + 2 > len(data):
        return layout.UNFINISHED
    right = stated == (xor if place == star + 3 else vectornav.crc(data, at + 1, star))
    if not right or star < at + 6 or place - star not in (3, 5) or byte(data, place) != _RETURN:
        return layout.NO_FRAME
    return place + 1 + (byte(data, place + 1) == _FEED) - at


@kernel
def _number(data: Integers, at: int) -> tuple[float, int]:
    """A sign and digits around a point, or NaN; and the place after the field."""
    sign, digits, scale, place = byte(data, at), 0.0, 0.0, at + 1
    if sign not in (_PLUS, _MINUS):
        return math.nan, at
    while byte(data, place) not in (_COMMA, _STAR):
        if byte(data, place) == _POINT and scale == 0:
            scale = 1.0
        elif 0 <= byte(data, place) - _ZERO <= 9:
            digits, scale = 10 * digits + byte(data, place) - _ZERO, 10 * scale
        else:
            return math.nan, place
        place += 1
    return (-digits if sign == _MINUS else digits) / scale if scale > 1 else math.nan, place + 1


@kernel
def read(data: Integers, at: int, state: Row, reading: Row) -> int:
    name, place = big(data, at + 3, np.uint32), at + 7
    for line in range(len(_NAMES)):
        if name != _NAMES[line] or byte(data, at + 1) != ord("V"):
            continue
        for field in range(-_NUMBERS_BEFORE[line], 6):
            value, place = _number(data, place)
            if math.isnan(value):
                return layout.DAMAGED
            if field >= 0:
                (reading.accel_m_s2 if field < 3 else reading.gyro_rad_s)[field % 3] = value
        # An XOR misses the loss of two equal digits, but the numbers have fixed widths.
        steady = layout.is_steady(state, 0, place - at, 0, _LONGEST)
        return layout.TEXT_SAMPLE if steady else layout.DAMAGED
    return layout.OTHER

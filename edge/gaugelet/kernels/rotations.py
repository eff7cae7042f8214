"""Rotations as tuples, which stay in registers. Quaternions are Hamilton's, w first."""

import math

from gaugelet.kernels.jit import fusing_kernel, viewing_kernel
from gaugelet.kernels.small_algebra import Triple, dot, higher, length, lower
from gaugelet.records import Floats

Quaternion = tuple[float, float, float, float]

_SERIES_BELOW = 0.09  # rad²; the terms left out are then under 1e-14
_TAN_PI_8 = math.tan(math.pi / 8)


@fusing_kernel
def quaternion_at(values: Floats) -> Quaternion:
    return values[0], values[1], values[2], values[3]


@fusing_kernel
def product(a: Quaternion, b: Quaternion) -> Quaternion:
    return (
        (a[0] * b[0] - a[1] * b[1]) - (a[2] * b[2] + a[3] * b[3]),
        (a[0] * b[1] + a[1] * b[0]) + (a[2] * b[3] - a[3] * b[2]),
        (a[0] * b[2] - a[1] * b[3]) + (a[2] * b[0] + a[3] * b[1]),
        (a[0] * b[3] + a[1] * b[2]) - (a[2] * b[1] - a[3] * b[0]),
    )


@fusing_kernel
def inverse(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@fusing_kernel
def normalized(q: Quaternion) -> Quaternion:
    scale = 1.0 / math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    return scale * q[0], scale * q[1], scale * q[2], scale * q[3]


@viewing_kernel
def _by_series(turn: Triple) -> Quaternion:
    h = dot(turn, turn) / 4
    w = 1 - h * (1 / 2 - h * (1 / 24 - h * (1 / 720 - h * (1 / 40320))))
    scale = 1 / 2 - h * (1 / 12 - h * (1 / 240 - h * (1 / 10080 - h * (1 / 725760))))
    return w, scale * turn[0], scale * turn[1], scale * turn[2]


@viewing_kernel
def from_small_vector(turn: Triple) -> Quaternion:
    """Without a branch, so that loops vectorize. Off by 1e-9 at 1 rad, and 0.003° at 180°."""
    return normalized(_by_series(turn))


@fusing_kernel
def from_vector(turn: Triple) -> Quaternion:
    """The rotation about `turn` by its length in radians."""
    if dot(turn, turn) < _SERIES_BELOW:
        return _by_series(turn)
    angle = math.sqrt(dot(turn, turn))
    scale = math.sin(angle / 2) / angle
    return math.cos(angle / 2), scale * turn[0], scale * turn[1], scale * turn[2]


@fusing_kernel
def to_vector(q: Quaternion) -> Triple:
    """The short way round, so q and −q give the same."""
    sine = math.sqrt(q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    scale = math.copysign(2 * math.atan2(sine, abs(q[0])) / sine if sine > 0 else 2.0, q[0])
    return scale * q[1], scale * q[2], scale * q[3]


@fusing_kernel
def to_matrix(q: Quaternion) -> tuple[Triple, Triple, Triple]:
    """By rows."""
    w, x, y, z = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


@fusing_kernel
def from_angles(azimuth_deg: float, pitch_deg: float, roll_deg: float) -> Quaternion:
    """Ry(pitch) · Rx(azimuth) · Rz(roll): the tracker's x is vertical and its z looks ahead."""
    azimuth = from_vector((math.radians(azimuth_deg), 0.0, 0.0))
    pitch = from_vector((0.0, math.radians(pitch_deg), 0.0))
    return product(product(pitch, azimuth), from_vector((0.0, 0.0, math.radians(roll_deg))))


@fusing_kernel
def rotated(q: Quaternion, vector: Triple) -> Triple:
    first, second, third = to_matrix(q)
    return dot(first, vector), dot(second, vector), dot(third, vector)


@viewing_kernel
def _arctangent(y: float, x: float) -> float:
    """math.atan2 to 1e-11, without the calls and branches that keep a loop from vectorizing."""
    low, high = lower(abs(x), abs(y)), higher(abs(x), abs(y))
    folded = low > _TAN_PI_8 * high
    z = (low - high if folded else low) / higher(low + high if folded else high, 1e-300)
    s = z * z
    s2 = s * s
    s4 = s2 * s2
    series = (1 - s * (1 / 3)) + s2 * (1 / 5 - s * (1 / 7))
    series += s4 * ((1 / 9 - s * (1 / 11)) + s2 * (1 / 13 - s * (1 / 15)))
    series += s4 * s4 * ((1 / 17 - s * (1 / 19)) + s2 * (1 / 21 - s * (1 / 23)))
    angle = z * series + (math.pi / 4 if folded else 0.0)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@viewing_kernel
def _wrapped_deg(angle: float) -> float:
    return math.degrees(angle - (math.copysign(math.tau, angle) if abs(angle) > math.pi else 0.0))


@viewing_kernel
def to_angles(q: Quaternion) -> Triple:
    """The inverse of `from_angles`.

    By half sums and differences, so that the three still fit together at an azimuth of ±90°.
    """
    w, x, y, z = q
    half_difference, half_sum = _arctangent(y - z, w + x), _arctangent(y + z, w - x)
    azimuth = 2 * _arctangent(length(y - z, w + x), length(y + z, w - x)) - math.pi / 2
    pitch, roll = half_sum + half_difference, half_sum - half_difference
    return math.degrees(azimuth), _wrapped_deg(pitch), _wrapped_deg(roll)

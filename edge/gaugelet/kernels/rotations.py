"""Rotations as tuples, which stay in registers. Quaternions are Hamilton's, w first."""

import math

from gaugelet.kernels.jit import fusing_kernel
from gaugelet.kernels.small_algebra import Triple
from gaugelet.records import Floats

Quaternion = tuple[float, float, float, float]

_SERIES_BELOW = 0.09  # rad²; the terms left out are then under 1e-15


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


@fusing_kernel
def from_vector(turn: Triple) -> Quaternion:
    """The rotation about `turn` by its length in radians."""
    square = turn[0] * turn[0] + turn[1] * turn[1] + turn[2] * turn[2]
    if square < _SERIES_BELOW:
        h = square / 4
        w = 1 - h * (1 / 2 - h * (1 / 24 - h * (1 / 720 - h * (1 / 40320))))
        scale = 1 / 2 - h * (1 / 12 - h * (1 / 240 - h * (1 / 10080 - h * (1 / 725760))))
    else:
        angle = math.sqrt(square)
        w, scale = math.cos(angle / 2), math.sin(angle / 2) / angle
    return w, scale * turn[0], scale * turn[1], scale * turn[2]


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

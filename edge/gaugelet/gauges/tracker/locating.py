"""Carrying measured points into the reference frame, each with its uncertainty."""

import math
from typing import NamedTuple

import numpy as np

from gaugelet.gauges.tracker.noise import variances
from gaugelet.gauges.tracker.registration import Registration
from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import FIRST_INVALID_REASON, Floats, Integers, Reason, Rows
from gaugelet.records.tracker import FARTHEST_MM

POINT = np.dtype(
    [
        *((name, np.float64) for name in ("x_mm", "y_mm", "z_mm", "u_mm", "residual_mm")),
        ("reference", np.int32),  # its place among the references, or −1
        ("status", np.uint8),
        ("reason", np.uint8),
    ],
    align=True,
)
_FIRST_INVALID = int(FIRST_INVALID_REASON)


class Placement(NamedTuple):
    """A registration as the kernels take it."""

    matrix: Floats  # (3, 4)
    centre: Floats
    variance_form: Floats
    errors: Triple
    reason: int


def placement_of(found: Registration, errors: Triple, doubt_mm: float = 0.0) -> Placement:
    """`doubt_mm` is how far the station may have moved since."""
    form = found.variance_form()
    form[3, 3] += found.unstated_mm2 + doubt_mm**2
    reason = max(found.reason, Reason.REFERENCE_OR_STATION_MOVED if doubt_mm else Reason.NONE)
    matrix = np.column_stack([found.scale * found.rotation, found.position_mm])
    return Placement(matrix, found.centre_mm, form, errors, int(reason))


@kernel
def is_reading(point: Triple) -> bool:
    """Instruments report a lost beam as the origin."""
    return 0 < dot(point, point) < FARTHEST_MM**2


@fusing_kernel
def _times(matrix: Floats, row: int, point: Triple) -> float:
    return dot((matrix[row, 0], matrix[row, 1], matrix[row, 2]), point) + matrix[row, 3]


@fusing_kernel
def placed(placement: Placement, point: Triple) -> Triple:
    matrix = placement.matrix
    return _times(matrix, 0, point), _times(matrix, 1, point), _times(matrix, 2, point)


@fusing_kernel
def distance(point: Triple, others: Floats, i: int) -> float:
    apart = point[0] - others[i, 0], point[1] - others[i, 1], point[2] - others[i, 2]
    return math.sqrt(dot(apart, apart))


@fusing_kernel
def locate(
    placement: Placement, points: Floats, reasons: Integers, references: Floats, rows: Rows
) -> None:
    """Fill rows whose `reference` is set. `reasons` are the points' own."""
    centre, form = placement.centre, placement.variance_form
    for i in range(len(rows)):
        row, point = rows[i], (points[i, 0], points[i, 1], points[i, 2])
        reason = max(placement.reason, int(reasons[i]))
        if not is_reading(point):
            point, reason = (math.nan, math.nan, math.nan), Reason.NO_POINT_READING.value
        x, y, z = there = placed(placement, point)
        lever, own = (
            (x - centre[0], y - centre[1], z - centre[2]),
            variances(placement.errors, point),
        )
        formed = _times(form, 0, lever), _times(form, 1, lever), _times(form, 2, lever)
        square = own[0] + own[1] + own[2] + dot(lever, formed) + _times(form, 3, lever)
        row["x_mm"], row["y_mm"], row["z_mm"], row["u_mm"] = x, y, z, math.sqrt(square)
        known = row["reference"]
        row["residual_mm"] = distance(there, references, known) if known >= 0 else math.nan
        row["status"], row["reason"] = (reason > 0) + (reason >= _FIRST_INVALID), reason

"""The uncertainty between fixes, in closed form.

Seen from the anchor's axes, and as if the target had turned little since, the error is
    attitude + elapsed × bias + Σ turn_j × gain_j − rate × offset.
Its expected square is a quadratic form in the features (1, elapsed, turn, rate).
"""

import math

import numpy as np

from gaugelet.gauges.attitude.state import FEATURES, OFFSET
from gaugelet.kernels.jit import fusing_kernel, viewing_kernel
from gaugelet.kernels.rotations import inverse, quaternion_at, rotated
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import Triple, dot, invert_positive
from gaugelet.records import Floats, Reason, Row

_SMALL_TURN = math.radians(0.25) ** 2
_CHECKED = 9.0  # a turn of three standard deviations, whose mirror image is six away
_RATE = 5  # the first of its features


@fusing_kernel
def fill_form(node: Row, form: Floats) -> None:
    """The upper triangle, with mixed terms doubled."""
    covariance, back = node["covariance"], inverse(quaternion_at(node["q"]))
    turned = scratch((3, 16), np.float64)
    for j in range(OFFSET + 1):
        column = covariance[0, j], covariance[1, j], covariance[2, j]
        turned[0, j], turned[1, j], turned[2, j] = rotated(back, column) if j >= 3 else column
    for f in range(_RATE):
        for g in range(f, _RATE):
            total = 0.0
            for a in range(3):
                total += covariance[3 * f + a, 3 * g + a] if f else turned[a, 3 * g + a]
            form[f, g] = total if f == g else 2 * total
        for a in range(3):
            form[f, _RATE + a] = -2 * (covariance[3 * f + a, OFFSET] if f else turned[a, OFFSET])
    for f in range(_RATE, FEATURES):
        form[f, f] = covariance[OFFSET, OFFSET]


@viewing_kernel
def _along(form: Floats, row: int, first: int, vector: Triple) -> float:
    return (
        form[row, first] * vector[0]
        + form[row, first + 1] * vector[1]
        + form[row, first + 2] * vector[2]
    )


@viewing_kernel
def square_error(form: Floats, elapsed_s: float, turn: Triple, rate: Triple) -> float:
    x, y, z = turn
    return (
        (
            form[0, 0]
            + form[0, 1] * elapsed_s
            + _along(form, 0, 2, turn)
            + _along(form, 0, _RATE, rate)
        )
        + elapsed_s
        * (form[1, 1] * elapsed_s + _along(form, 1, 2, turn) + _along(form, 1, _RATE, rate))
        + x * (_along(form, 2, 2, turn) + _along(form, 2, _RATE, rate))
        + y * (form[3, 3] * y + form[3, 4] * z + _along(form, 3, _RATE, rate))
        + z * (form[4, 4] * z + _along(form, 4, _RATE, rate))
        + form[_RATE, _RATE] * (rate[0] * rate[0] + rate[1] * rate[1] + rate[2] * rate[2])
    )


@fusing_kernel
def fill_unchecked(state: Row) -> None:
    """It leaves of a turn the part about axes that the camera has not yet seen turned about."""
    seen = scratch((3, 3), np.float64)
    for i in range(3):
        for j in range(3):
            seen[i, j] = state["turns_seen"][i, j] / _CHECKED + (i == j)
    invert_positive(seen, state["unchecked"])


@viewing_kernel
def unchecked_reason(state: Row, turn: Triple, square: float) -> float:
    """A Reason's code if a swapped or mirrored axis could have gone unnoticed and matter now."""
    unchecked = state["unchecked"]
    spread = (
        _along(unchecked, 0, 0, turn),
        _along(unchecked, 1, 0, turn),
        _along(unchecked, 2, 0, turn),
    )
    unseen = dot(spread, spread) > _SMALL_TURN + 2 * square
    return float(Reason.IMU_AXES_UNCHECKED.value) if unseen else 0.0

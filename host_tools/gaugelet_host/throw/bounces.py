"""A floor or table from the bounces in the training throws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from scipy.signal import find_peaks

from gaugelet.gauges.throw.parameters import GRAVITY_M_S2, Floor, Up, up_vector
from gaugelet.records import Floats
from gaugelet_host.throw.recordings import Throw

_LOWEST_HOP_M, _BESIDE_S, _FEWEST = 0.06, 0.12, 4
_LEVEL_M, _MARGIN_M, _ENDLESS_M = 0.025, 0.2, 1e3


class _Bounce(NamedTuple):
    place: Floats
    before: Floats  # velocities
    after: Floats


def _low_points(throw: Throw, up: Floats) -> list[int]:
    heights = throw.xyz_m @ up
    noise = np.median(abs(np.diff(heights, 3))) / 3
    return find_peaks(-heights, prominence=max(_LOWEST_HOP_M, 7 * noise))[0].tolist()


def _bounce_at(throw: Throw, low: int, up: Floats) -> _Bounce | None:
    """Where the paths into and out of a low point meet."""
    t_s = throw.t_s - throw.t_s[low]
    straightened = throw.xyz_m + np.outer(GRAVITY_M_S2 / 2 * t_s**2, up)
    sides = [(side * t_s > 0) & (side * t_s < _BESIDE_S) for side in (-1, 1)]
    if min(side.sum() for side in sides) < 3:
        return None
    (start, before), (end, after) = (polynomial.polyfit(t_s[s], straightened[s], 1) for s in sides)
    if not before @ up < -0.5 or not after @ up > 0.3:
        return None
    when_s = (start - end) @ up / ((after - before) @ up)
    fall = GRAVITY_M_S2 * when_s * up
    return _Bounce(start + when_s * (before - fall / 2), before - fall, after - fall)


def between_bounces(throws: Sequence[Throw], up: Up) -> list[tuple[int, Throw]]:
    pieces = []
    for number, throw in enumerate(throws):
        lows = _low_points(throw, np.array(up_vector(up)))
        for first, last in zip([-2, *lows], [*lows, len(throw.t_s) + 1], strict=True):
            pieces += [(number, throw.part(slice(first + 2, last - 1)))] if last > first + 3 else []
    return pieces


def _extent(throws: Sequence[Throw], places: Floats, up: Floats, height_m: float) -> list[Any]:
    """A table ends between the last bounce and the first throw that fell past it."""
    low, high = places.min(axis=0), places.max(axis=0)
    corners = np.array([low - _ENDLESS_M, high + _ENDLESS_M])
    for _, xyz_m in throws:
        below = xyz_m @ up < height_m - _LOWEST_HOP_M
        for place in xyz_m[1:][below[1:] & ~below[:-1]]:
            past = np.array([low - place, place - high]) * (up == 0)
            side, axis = np.unravel_index(past.argmax(), past.shape)
            if past.max() > 0:
                edge = (low, high)[side][axis] + (2 * side - 1) * min(past.max() / 2, _MARGIN_M)
                corners[side, axis] = (max, min)[side](corners[side, axis], edge)
    return corners.tolist()


def fit_floor(throws: Sequence[Throw], up: Up) -> Floor | None:
    axis = np.array(up_vector(up))
    tried = [_bounce_at(throw, low, axis) for throw in throws for low in _low_points(throw, axis)]
    if len(found := [bounce for bounce in tried if bounce]) < _FEWEST:
        return None
    places, before, after = map(np.array, zip(*found, strict=True))
    heights = places @ axis
    level = max((abs(heights - height) < _LEVEL_M for height in heights[:500]), key=np.sum)
    if level.sum() < max(_FEWEST, len(found) / 2):
        return None
    places, before, after = places[level], before[level], after[level]
    restitution = float(np.median(-(after @ axis) / (before @ axis)))
    sliding = before - np.outer(before @ axis, axis)
    grip = float((np.sum(sliding * after) + 0.1) / (np.sum(sliding**2) + 0.1))
    left = after - grip * sliding + restitution * np.outer(before @ axis, axis)
    height = float(np.median(places @ axis))
    low, high = _extent(throws, places, axis, height)
    spread = float(np.sqrt(np.mean(left**2)))
    return Floor(height, min(restitution, 1.0), grip, spread, (tuple(low), tuple(high)))

"""The loops behind `interpolate`. Each guesses a query's interval from the local sampling rate."""

import math

import numpy as np

from gaugelet.kernels import rotations
from gaugelet.kernels.jit import fusing_kernel, kernel, viewing_kernel
from gaugelet.records import Floats

Guide = tuple[float, float, float]  # a sample's number, its time, and the samples per unit of time
_GUIDING = 32  # samples, whose rate is taken to go on
_ONE = np.uint64(1)  # unsigned indices spare Numba its check for negative ones


@kernel
def is_rising(t: Floats) -> bool:
    later, faults = t[1:], 0
    for i in range(len(later)):
        faults += not later[i] > t[i]
    return faults == 0 and math.isfinite(t[0]) and math.isfinite(t[-1])


@kernel
def _search(t: Floats, x: float) -> np.uint64:
    """The last sample at or before x, for t[0] <= x < t[-1]. Even sampling needs one guess."""
    last = len(t) - 1
    share = (x - t[0]) / (t[last] - t[0])
    low = min(int(share * last), last - 1) if share <= 1 else 0
    high, reach = low + 1, 1
    while t[low] > x:
        low, high, reach = max(low - reach, 0), low, 8 * reach
    while t[high] <= x:
        low, high, reach = high, min(high + reach, last), 8 * reach
    count = high - low
    while count > 1:
        half = count >> 1
        low += half * (t[low + half] <= x)
        count -= half
    return np.uint64(low)


@viewing_kernel
def _interval(t: Floats, x: float, guide: Guide) -> tuple[np.uint64, Guide]:
    """As `_search`. While the guide holds, no branch is in doubt and no query waits for another."""
    guess = guide[0] + (x - guide[1]) * guide[2]
    i = np.uint64(np.int64(guess if 0 < guess < len(t) - 1 else 0.0))
    i = i + np.uint64(t[i + _ONE] <= x) - np.uint64(t[i] > x)
    if not (t[i] <= x) & (x < t[i + _ONE]):
        i = _search(t, x)
        ahead = t[i:][:_GUIDING]
        guide = float(i), t[i], (len(ahead) - 1) / (ahead[-1] - t[i])
    return i, guide


@viewing_kernel
def _place(t: Floats, x: float, guide: Guide, widest: float) -> tuple[np.uint64, float, Guide]:
    """The sample at or before x, and x's share of the way to the next: NaN if there is no way."""
    i, share = np.uint64(len(t) - 1), 0.0 if x == t[-1] else math.nan
    if t[0] <= x < t[-1]:
        i, guide = _interval(t, x, guide)
        step = t[i + _ONE] - t[i]
        if step <= widest or x == t[i]:
            share = (x - t[i]) / step
    return i, share, guide


@kernel
def _first_guide(t: Floats) -> Guide:
    return 0.0, t[0], (len(t) - 1) / (t[-1] - t[0])


@fusing_kernel
def linear_channel(t: Floats, values: Floats, at: Floats, widest: float, out: Floats) -> None:
    guide = _first_guide(t)
    for k in range(len(at)):
        i, share, guide = _place(t, at[k], guide, widest)
        out[k] = values[i] + share * (values[i + _ONE] - values[i] if share > 0 else 0.0)


@fusing_kernel
def linear_dense(t: Floats, values: Floats, at: Floats, widest: float, out: Floats) -> None:
    """Where queries far outnumber samples, it pays to keep the current interval's line."""
    guide, start, end, first, slope = _first_guide(t), 0.0, 0.0, 0.0, 0.0
    for k in range(len(at)):
        if start < at[k] < end:
            out[k] = first + slope * (at[k] - start)
            continue
        i, share, guide = _place(t, at[k], guide, widest)
        out[k] = values[i] + share
        if share > 0:
            start, end, first = t[i], t[i + _ONE], values[i]
            slope = (values[i + _ONE] - first) / (end - start)
            out[k] = first + slope * (at[k] - start)


@fusing_kernel
def linear(t: Floats, values: Floats, at: Floats, widest: float, out: Floats) -> None:
    guide = _first_guide(t)
    for k in range(len(at)):
        i, share, guide = _place(t, at[k], guide, widest)
        for c in range(values.shape[1]):
            change = values[i + _ONE, c] - values[i, c] if share > 0 else 0.0
            out[k, c] = values[i, c] + share * change


@fusing_kernel
def cubic(
    t: Floats, values: Floats, slopes: Floats, at: Floats, widest: float, out: Floats
) -> None:
    guide = _first_guide(t)
    for k in range(len(at)):
        i, share, guide = _place(t, at[k], guide, widest)
        for c in range(values.shape[1]):
            change = 0.0
            if share > 0:  # Hermite's form: the chord, and each end's departure from it
                step, chord = t[i + _ONE] - t[i], values[i + _ONE, c] - values[i, c]
                left, right = slopes[i, c] * step - chord, slopes[i + _ONE, c] * step - chord
                change = chord + (1 - share) * (left - share * (left + right))
            out[k, c] = values[i, c] + share * change


@kernel
def _wrapped(degrees: float, lowest: float) -> float:
    if lowest <= degrees < lowest + 360:
        return degrees
    wrapped = (degrees - lowest) % 360 + lowest
    return lowest if wrapped == lowest + 360 else wrapped


@fusing_kernel
def angle(
    t: Floats, values: Floats, at: Floats, widest: float, lowest: Floats, out: Floats
) -> None:
    for c in range(values.shape[1]):
        signed = False
        for row in range(len(values)):
            signed |= values[row, c] < 0
        lowest[c] = -180.0 if signed else 0.0
    guide = _first_guide(t)
    for k in range(len(at)):
        i, share, guide = _place(t, at[k], guide, widest)
        for c in range(values.shape[1]):
            change = _wrapped(values[i + _ONE, c] - values[i, c], -180.0) if share > 0 else 0.0
            out[k, c] = _wrapped(values[i, c] + share * change, lowest[c])


@fusing_kernel
def slerp(t: Floats, values: Floats, at: Floats, widest: float, out: Floats) -> None:
    guide, known = _first_guide(t), np.uint64(len(t))
    start, turn = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for k in range(len(at)):
        i, share, guide = _place(t, at[k], guide, widest)
        if share > 0:
            if i != known:
                known, start = i, rotations.normalized(rotations.quaternion_at(values[i]))
                end = rotations.normalized(rotations.quaternion_at(values[i + _ONE]))
                turn = rotations.to_vector(rotations.product(rotations.inverse(start), end))
            part = rotations.from_vector((share * turn[0], share * turn[1], share * turn[2]))
            q = rotations.product(start, part)
        else:
            q = rotations.normalized(rotations.quaternion_at(values[i]))
            q = q[0] + share, q[1] + share, q[2] + share, q[3] + share
        out[k, 0], out[k, 1], out[k, 2], out[k, 3] = q

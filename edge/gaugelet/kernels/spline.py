"""The slopes of not-a-knot cubic splines: the two intervals at each end share one cubic."""

import math

from gaugelet.kernels.jit import fusing_kernel
from gaugelet.records import Floats


@fusing_kernel
def _end_equation(near: float, far: float, near_chord: float, far_chord: float) -> float:
    """The right side of: far · end's slope + (near + far) · its neighbour's."""
    return ((3 * near + 2 * far) * far * near_chord + near * near * far_chord) / (near + far)


@fusing_kernel
def _stretch(t: Floats, y: Floats, slopes: Floats, upper: Floats) -> None:
    """Thomas's algorithm on the tridiagonal system that makes the curvature continuous."""
    last = len(t) - 1
    before, chord_before = t[1] - t[0], (y[1] - y[0]) / (t[1] - t[0])
    if last == 1:
        slopes[0] = slopes[1] = chord_before
        return
    after, chord_after = t[2] - t[1], (y[2] - y[1]) / (t[2] - t[1])
    if last == 2:  # a parabola
        bend = (chord_after - chord_before) / (before + after)
        slopes[0], slopes[1] = chord_before - bend * before, chord_before + bend * before
        slopes[2] = chord_after + bend * after
        return
    upper[0] = (before + after) / after
    slopes[0] = _end_equation(before, after, chord_before, chord_after) / after
    after, chord_after = before, chord_before
    for i in range(1, last):
        before, chord_before = after, chord_after
        after, chord_after = t[i + 1] - t[i], (y[i + 1] - y[i]) / (t[i + 1] - t[i])
        scale = 1 / (2 * (before + after) - after * upper[i - 1])
        right = 3 * (after * chord_before + before * chord_after)
        upper[i], slopes[i] = before * scale, (right - after * slopes[i - 1]) * scale
    right, both = _end_equation(after, before, chord_after, chord_before), before + after
    slopes[last] = (right - both * slopes[last - 1]) / (before - both * upper[last - 1])
    for i in range(last - 1, -1, -1):
        slopes[i] -= upper[i] * slopes[i + 1]


@fusing_kernel
def spline_slopes(t: Floats, values: Floats, widest: float, slopes: Floats, work: Floats) -> None:
    """Each stretch between gaps and non-finite values is a spline of its own."""
    for c in range(values.shape[1]):
        y, first = values[:, c], 0
        for end in range(1, len(t) + 1):
            if (
                end < len(t)
                and t[end] - t[end - 1] <= widest
                and math.isfinite(y[end] - y[end - 1])
            ):
                continue
            if end - first > 1:
                _stretch(t[first:end], y[first:end], slopes[first:end, c], work)
            else:
                slopes[first, c] = math.nan
            first = end

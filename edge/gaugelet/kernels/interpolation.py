"""Values between samples: the public `interpolate`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError, suggestion
from gaugelet.kernels import interpolation_loops as loops
from gaugelet.kernels.arguments import as_floats
from gaugelet.kernels.spline import spline_slopes
from gaugelet.records import Floats

KINDS = ("linear", "cubic", "angle", "slerp")


def _checked_times(t: ArrayLike) -> Floats:
    times = as_floats(t, "t")
    if times.ndim != 1 or not len(times):
        raise InputError(f"t must be a sequence of at least one time, not of shape {times.shape}")
    if loops.is_rising(times):
        return times
    if not (finite := np.isfinite(times)).all():
        raise InputError(f"t must be finite, but t[{finite.argmin()}] is {times[finite.argmin()]}")
    i = int((times[1:] <= times[:-1]).argmax()) + 1
    raise InputError(f"t must rise, but t[{i}] is {times[i]} after {times[i - 1]}")


def _widest_step(times: Floats, max_gap: float) -> float:
    if not max_gap >= 0:
        raise InputError(f"max_gap must be zero or more, not {max_gap!r}")
    # A step that equals max_gap but for the rounding of its two times is no gap.
    return float(max_gap) + 2 * math.ulp(max(-times[0], times[-1]))


def interpolate(
    t: ArrayLike,
    values: ArrayLike,
    at: ArrayLike,
    kind: str = "linear",
    max_gap: float | None = None,
) -> Floats:
    """The values, sampled at the rising times `t`, at the times `at`, which may be in any order.

    `values` is (samples,) or (samples, channels). The kinds:

    - "linear".
    - "cubic": the not-a-knot spline through each stretch that has no gap and no NaN.
    - "angle": in degrees, the short way round. Results lie in [0, 360), or in [−180, 180) for a
      channel that has a negative value.
    - "slerp": rows are quaternions w, x, y, z, of either sign and any length. Results are of unit
      length.

    The result is NaN outside the samples, between samples more than `max_gap` apart, and beside a
    NaN. At a sample's own time it is always that sample.
    """
    if kind not in KINDS:
        raise InputError(f"kind cannot be {kind!r}; {suggestion(str(kind), KINDS)}")
    times, samples, wanted = _checked_times(t), as_floats(values, "values"), as_floats(at, "at")
    if samples.ndim not in (1, 2) or len(samples) != len(times):
        raise InputError(
            f"values must have a row for each of the {len(times)} times, not shape {samples.shape}"
        )
    if kind == "slerp" and samples.shape[1:] != (4,):
        raise InputError(f"slerp needs rows of w, x, y, z, not shape {samples.shape}")
    widest = math.inf if max_gap is None else _widest_step(times, max_gap)
    queries = wanted.ravel()
    result = np.empty(wanted.shape + samples.shape[1:])
    if kind == "linear" and samples.ndim == 1:
        loop = loops.linear_dense if len(queries) > 4 * len(times) else loops.linear_channel
        loop(times, samples, queries, widest, result.ravel())
        return result if result.ndim else result[()]
    if not result.size:
        return result
    rows, out = samples.reshape(len(times), -1), result.reshape(len(queries), -1)
    if kind == "linear":
        loops.linear(times, rows, queries, widest, out)
    elif kind == "cubic":
        slopes = np.empty_like(rows)
        spline_slopes(times, rows, widest, slopes, np.empty_like(times))
        loops.cubic(times, rows, slopes, queries, widest, out)
    elif kind == "angle":
        loops.angle(times, rows, queries, widest, np.empty(rows.shape[1]), out)
    else:
        loops.slerp(times, rows, queries, widest, out)
    return result[()]

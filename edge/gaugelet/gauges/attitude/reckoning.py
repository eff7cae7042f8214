"""Plain integration of a whole recording's rates, for checks and for the paper's method."""

import numpy as np

from gaugelet.kernels.jit import fusing_kernel
from gaugelet.kernels.rotations import from_vector, product
from gaugelet.kernels.small_algebra import cross, mix
from gaugelet.records import Flags, Floats


def finite(values: Floats) -> Floats:
    """With NaN for infinities and the like, on which NumPy's arithmetic would warn."""
    return np.where(abs(values) < 1e30, values, np.nan)


def in_order(t_s: Floats, gyro: Floats) -> Flags:
    """The samples that have a reading and a time later than all before, lone wild times aside."""
    usable = np.isfinite(t_s) & (abs(gyro) < 1e6).all(axis=1)
    times = np.where(usable, t_s, -np.inf)
    usable[:-1] &= ~(times[:-1] > times[1:] + 1) | ~usable[1:]
    times = np.where(usable, t_s, -np.inf)
    usable[1:] &= times[1:] > np.maximum.accumulate(times)[:-1]
    return usable


def longest_step_s(t_s: Floats) -> float:
    """Between samples that may still be joined by a straight line."""
    return 5.5 * float(np.median(np.diff(t_s))) if len(t_s) > 1 else 0.0


@fusing_kernel
def _chain(t_s: Floats, rates: Floats, longest_s: float, result: Floats) -> None:
    q, before = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for i in range(len(t_s)):
        rate, step_s = (rates[i, 0], rates[i, 1], rates[i, 2]), t_s[i] - t_s[max(i - 1, 0)]
        if step_s <= longest_s:
            swept = mix(step_s / 2, before, step_s / 2, rate)
            q = product(q, from_vector(mix(1.0, swept, step_s**2 / 12, cross(before, rate))))
        result[i, 0], result[i, 1], result[i, 2], result[i, 3] = q
        before = rate


def reckon(t_s: Floats, rates: Floats) -> Floats:
    """Attitudes relative to the first sample's. Gaps are not integrated."""
    result = np.empty((len(t_s), 4))
    _chain(t_s, np.ascontiguousarray(rates), longest_step_s(t_s), result)
    return result

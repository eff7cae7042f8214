"""The latest accepted samples, and what their shape says about free flight."""

import math

import numpy as np

from gaugelet.gauges.throw.flight import acceleration
from gaugelet.gauges.throw.vectors import ZERO, column, minus, norm, plus, put_column, times
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Row

KEPT = 256  # a power of two
HISTORY = np.dtype(
    [
        ("t_s", float, KEPT),
        ("places", float, (3, KEPT)),
        ("count", np.int64),  # ever added
        ("first", np.int64),  # of this track
        ("smooth_from", np.int64),  # the first since a bounce
        ("noise_m2", float),  # on each axis
        ("noise_samples", float),
    ]
)
_FEWEST, _U_ACCELERATION_M_S2 = 6, 1.1
_NOISE_MEMORY = 40.0  # samples


@kernel
def time_of(history: Row, sample: int) -> float:
    return history.t_s[sample & (KEPT - 1)]


@kernel
def place_of(history: Row, sample: int) -> Triple:
    return column(history.places, sample & (KEPT - 1))


@kernel
def remember(history: Row, t_s: float, place: Triple) -> None:
    last = history.count - 1
    if (
        last - history.smooth_from >= 1
    ):  # the noise, from how far a line through two misses the next
        latest_s, latest = time_of(history, last), place_of(history, last)
        ratio = (t_s - latest_s) / (latest_s - time_of(history, last - 1))
        miss = plus(minus(place, latest), ratio, minus(place_of(history, last - 1), latest))
        square = dot(miss, miss) / (6 * (1 + ratio + ratio * ratio))
        history.noise_samples = min(history.noise_samples + 1, _NOISE_MEMORY)
        history.noise_m2 += (square - history.noise_m2) / history.noise_samples
    history.t_s[history.count & (KEPT - 1)] = t_s
    put_column(history.places, history.count & (KEPT - 1), place)
    history.count += 1


@kernel
def window(history: Row, shortest_s: float) -> int:
    """How many of the latest samples fix the acceleration well enough; 0 if there are too few."""
    last = history.count - 1
    held = min(history.count - history.smooth_from, KEPT)
    # A parabola through n even samples over T seconds has var(a) = 720 σ² / (n T⁴).
    needed = 720 * history.noise_m2 / _U_ACCELERATION_M_S2**2
    whole_s = time_of(history, last) - time_of(history, last - held + 1)
    if held < KEPT and (whole_s < shortest_s - 1e-6 or held * whole_s**4 < needed):
        return 0
    for samples in range(_FEWEST, held + 1):
        span_s = time_of(history, last) - time_of(history, last - samples + 1)
        if span_s >= shortest_s - 1e-6 and samples * span_s**4 >= needed:
            return samples
    return KEPT if held == KEPT else 0


@kernel
def bend(history: Row, world: Row, samples: int) -> tuple[float, float, float, float]:
    """Of a parabola through the latest samples: the speed, the acceleration, how far that is from
    the forces', and its uncertainty on each axis."""
    first, middle_s = history.count - samples, 0.0
    origin_s, origin = time_of(history, first), place_of(history, first)
    for sample in range(first, history.count):
        middle_s += (time_of(history, sample) - origin_s) / samples
    t2 = t3 = t4 = 0.0
    by_one = by_t = by_t2 = ZERO
    for sample in range(first, history.count):
        t, place = time_of(history, sample) - origin_s - middle_s, place_of(history, sample)
        place = minus(place, origin)
        t2, t3, t4 = t2 + t * t, t3 + t * t * t, t4 + t * t * t * t
        by_one, by_t = plus(by_one, 1.0, place), plus(by_t, t, place)
        by_t2 = plus(by_t2, t * t, place)
    # What is left of t² once the constant and the slope are taken out.
    left = t4 - t2 * t2 / samples - t3 * t3 / t2
    found = times(2 / left, plus(plus(by_t2, -t2 / samples, by_one), -t3 / t2, by_t))
    velocity = times(1 / t2, plus(by_t, -t3 / 2, found))
    excess = norm(minus(found, acceleration(world, velocity, ZERO)))
    return norm(velocity), norm(found), excess, 2 * math.sqrt(history.noise_m2 / left)


@kernel
def surely_flying(history: Row, samples: int) -> int:
    """The first of a parabola's samples that cannot have been in the hand. It hardly feels its
    first quarter, or what came before a long gap."""
    first, last = history.count - samples, history.count - 1
    long_s = (time_of(history, last) - time_of(history, first)) / 4
    for sample in range(last, first + samples // 4, -1):
        if time_of(history, sample) - time_of(history, sample - 1) > long_s:
            return sample
    return first + samples // 4


@kernel
def place_at(history: Row, t_s: float) -> Triple:
    """Along the line between the nearest two samples of this track, which must have two."""
    later = history.count - 1
    while (
        later - 1 > max(history.first, history.count - KEPT) and time_of(history, later - 1) > t_s
    ):
        later -= 1
    before_s, before = time_of(history, later - 1), place_of(history, later - 1)
    share = (t_s - before_s) / (time_of(history, later) - before_s)
    return plus(before, share, minus(place_of(history, later), before))

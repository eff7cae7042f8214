"""A stream's samples at the whole multiples of a period, on the same clock, never across a gap."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from gaugelet.kernels.interpolation import interpolate
from gaugelet.records import Floats, Integers, Rows
from gaugelet.timing.counters import shortest_step

Samples = tuple[Floats, Rows]  # values, and stamps with at least `t_s` and `after_gap`
_TOLERANCE_S = 1e-7  # of a time that is a multiple of the period but for rounding


def _enclosing(t_s: Floats, starts_s: Floats, ends_s: Floats) -> tuple[Integers, Integers]:
    """The nearest samples at or outside the ends of these spans."""
    first = t_s.searchsorted(starts_s + _TOLERANCE_S, "right") - 1
    return np.maximum(first, 0), np.minimum(t_s.searchsorted(ends_s - _TOLERANCE_S), len(t_s) - 1)


class Resampler:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._after_gap = False
        self.restart()
        for kind in ("linear", "angle"):  # loads the kernels
            interpolate([0, 1], [[0], [0]], [0], kind)

    def restart(self) -> None:
        self._recent: Samples | None = None
        self._next = -math.inf  # multiple

    def means(self, values: Floats, stamps: Rows, period_s: float) -> Samples:
        """Each is the mean over its period, so that a rate's integral survives a lower rate.

        At a higher rate than the samples', this is linear interpolation.
        """
        reach_s = max(1 / self._rate_hz - period_s, 0) / 2
        return self._by_stretch(values, stamps, reach_s, partial(self._means, period_s, reach_s))

    def positions(self, values: Floats, stamps: Rows, cycles: Floats) -> Samples:
        """Linear, the short way round. A sample that tells of a touch is kept beside the rest."""
        kept_s = stamps["t_s"][stamps["touch"] | (stamps["missed_touches"] > 0)]
        return self._by_stretch(values, stamps, 0.0, partial(self._positions, cycles, kept_s))

    def _by_stretch(
        self,
        values: Floats,
        stamps: Rows,
        reach_s: float,
        resampled: Callable[[Floats, Rows, Floats], Samples],
    ) -> Samples:
        parts = []
        for start, end in pairwise([0, *(np.flatnonzero(stamps["after_gap"][1:]) + 1), None]):
            some, their = values[start:end], stamps[start:end]
            if their["after_gap"][0]:
                self._after_gap = True
            elif self._recent:
                some = np.concatenate((self._recent[0], some))
                their = np.concatenate((self._recent[1], their), dtype=stamps.dtype)
            t_s = their["t_s"]
            needed = max(int(t_s.searchsorted(t_s[-1] - 2 * reach_s, "right")) - 1, 0)
            self._recent = some[needed:], their[needed:]
            some, their = resampled(some, their, self._multiples(t_s, reach_s))
            their["after_gap"] = False
            if len(their):
                their["after_gap"][0], self._after_gap = self._after_gap, False
            parts.append((some, their))
        if len(parts) == 1:
            return parts[0]
        all_values, all_stamps = zip(*parts, strict=True)
        return np.concatenate(all_values), np.concatenate(all_stamps, dtype=stamps.dtype)

    def _multiples(self, t_s: Floats, reach_s: float) -> Floats:
        margin_s = reach_s - _TOLERANCE_S / 2
        start = max(math.ceil((t_s[0] + margin_s) * self._rate_hz), self._next)
        self._next = max(math.floor((t_s[-1] - margin_s) * self._rate_hz) + 1, start)
        return np.arange(start, self._next) / self._rate_hz

    @staticmethod
    def _means(
        period_s: float, reach_s: float, values: Floats, stamps: Rows, at: Floats
    ) -> Samples:
        t_s, half_s = stamps["t_s"], period_s / 2
        # Each sample stands for the time that is nearest to it.
        edges = np.concatenate(([t_s[0] - half_s], (t_s[1:] + t_s[:-1]) / 2, [t_s[-1] + half_s]))
        unknown, sums = np.isnan(values), np.zeros((len(edges), values.shape[1]))
        sums[1:] = np.cumsum(np.where(unknown, 0, values) * np.diff(edges)[:, None], axis=0)
        bounds = np.clip([at - reach_s - half_s, at + reach_s + half_s], edges[0], edges[-1])
        before, after = interpolate(edges, sums, bounds)
        means = (after - before) / (bounds[1] - bounds[0])[:, None]
        first, last = _enclosing(t_s, at - reach_s, at + reach_s)
        unknowns = unknown.cumsum(axis=0)
        means[(unknowns[last] > unknowns[first]) | unknown[first]] = np.nan
        taken = stamps[last]
        taken["t_s"] = at
        return means, taken

    @staticmethod
    def _positions(
        cycles: Floats, kept_s: Floats, values: Floats, stamps: Rows, at: Floats
    ) -> Samples:
        t_s = stamps["t_s"]
        first, last = _enclosing(t_s, at, at)
        at = np.union1d(np.where(first == last, t_s[last], at), kept_s[np.isin(kept_s, t_s)])
        first, last = _enclosing(t_s, at, at)
        own, taken = first == last, stamps[last]
        between = interpolate(t_s, values * (360 / cycles), at, "angle") * (cycles / 360)
        found = values[last] + shortest_step(between - values[last], cycles)
        found[own], taken["t_s"] = values[last[own]], at
        taken["touch"] &= own
        taken["missed_touches"] *= own
        taken["warned"] |= stamps["warned"][first]
        return found, taken

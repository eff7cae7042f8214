"""A slow sensor's stamps in terms of a fast sensor's clock.

Arrival times give the clocks' offset only to a millisecond or so, but their drift well. A gauge
that refines the offset from the motion needs it free of steps. So it follows the drift, steps only
when it must, and says by how much.
"""

import math
from collections import deque

import numpy as np

from gaugelet.timing.clock import DeviceClock, slope_below

_RECENT = 12  # readings that tell the offset
_DRIFT_EVERY_S, _DRIFT_READINGS, _FEWEST = 0.9, 300, 4
_USUAL_DRIFT = 1e-4  # between two crystals
_PLAY_S = 0.004
_JUMP_S, _JUMP_READINGS = 0.5, 3
_WANDER_S = 2e-5  # in a second
_MOST_SLIP_S = 0.05


class StampOffset:
    def __init__(self, fast_clock: DeviceClock) -> None:
        self._fast_clock = fast_clock
        self._strays: list[float] = []
        self._last_s = math.nan
        self._begin(math.nan)

    def _begin(self, offset_s: float) -> None:
        self._offset_s, self._drift, self._u_drift = offset_s, 0.0, _USUAL_DRIFT
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT)
        self._spaced: deque[tuple[float, float]] = deque(maxlen=_DRIFT_READINGS)

    def at(self, fast_s: float) -> float:
        """The slow sensor's clock minus the fast one's. NaN before the first reading."""
        return self._offset_s + self._drift * (fast_s - self._last_s)

    def observe(self, sent_s: float, arrived_s: float, now: float) -> float | None:
        """`sent_s` is on the slow clock, `arrived_s` on the fast one, and `now` on the host's.

        Returns by how much the offset may have slipped; None if this stamp cannot be right.
        """
        seen_s, expected_s = sent_s - arrived_s, self.at(arrived_s)
        since_s = arrived_s - self._last_s
        if abs(seen_s - expected_s) > _JUMP_S:
            self._strays = [s for s in self._strays if abs(s - seen_s) < _JUMP_S / 2] + [seen_s]
            if len(self._strays) < _JUMP_READINGS or since_s < _JUMP_S:
                return None if seen_s > expected_s else 0.0  # a late one still has its stamp
        if abs(seen_s - expected_s) <= _JUMP_S:
            self._offset_s = expected_s
        else:
            self._begin(seen_s)
        self._strays, self._last_s = [], arrived_s
        self._recent.append((arrived_s, seen_s))
        if not self._spaced or now >= self._spaced[-1][0] + _DRIFT_EVERY_S:
            self._spaced.append((now, sent_s - now))
            self._fit_drift()
        # Delays only lower it. The very highest could be a damaged stamp.
        offsets_s = sorted(s + self._drift * (arrived_s - t_s) for t_s, s in self._recent)
        likeliest_s = offsets_s[-2 if len(offsets_s) > 3 else -1]
        if abs(likeliest_s - self._offset_s) > _PLAY_S:
            self._offset_s = likeliest_s
        if math.isnan(expected_s):
            return 0.0
        wander_s = _WANDER_S * math.sqrt(max(since_s, 0.0)), self._u_drift * since_s
        return min(math.hypot(self._offset_s - expected_s, *wander_s), _MOST_SLIP_S)

    def _fit_drift(self) -> None:
        if len(self._spaced) >= _FEWEST:
            times, offsets = (np.array(self._spaced) - self._spaced[0]).T
            slope = -slope_below(times, -offsets)
            delays = slope * times - offsets
            # The promptest of n arrivals is within 1/n of their scatter; this is generous.
            doubt = 12 * (np.median(delays) - delays.min()) / (len(times) * times[-1])
            fast_drift, fast_doubt = self._fast_clock.drift()
            slope, doubt = slope + fast_drift, math.hypot(doubt, fast_doubt)
            believed = _USUAL_DRIFT**2 / (_USUAL_DRIFT**2 + doubt**2)
            self._drift, self._u_drift = believed * slope, doubt * math.sqrt(believed)

"""A device's clock in terms of the host's.

Samples arrive late by a varying time, and never early. So the line that relates the clocks is the
one just below all arrivals, not the one through their middle, which bursts and stalls would move.

Bursts in step with the sampling touch that line only now and then: at 100 Hz, 16 ms and 100 ppm,
every 20 s. The fit therefore reaches minutes back, for as long as recent arrivals agree with it.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from gaugelet.records import Floats

_SPELL_S = 0.25  # the promptest arrival of each spell is kept
_SHORTEST_S, _LONGEST_S = 30.0, 600.0  # of the fit
_SETTLED, _ENOUGH_FOR_DRIFT, _RECENT = 3, 8, 20  # spells
_READS = 64  # whose pattern shows how much the bursts hide
_UNSETTLED_U_S = 0.01  # a USB adapter holds bytes back for up to 16 ms
_MOST_DRIFT = 0.02  # an RC oscillator's
_AGREES_WITHIN_S = 1e-4


class _Arrival(NamedTuple):
    device_s: float
    lag_s: float  # host minus device time


def slope_below(times: Floats, lags: Floats) -> float:
    """Of the lower convex hull at the middle: that line is the closest one below all arrivals."""
    split = int(times.searchsorted((times[0] + times[-1]) / 2, "right"))
    left, seen = 0, set()
    while left not in seen:  # a tangent from each half to the other in turn, until they agree
        seen.add(left)
        right = split + ((lags[split:] - lags[left]) / (times[split:] - times[left])).argmin()
        slopes = (lags[right] - lags[:split]) / (times[right] - times[:split])
        left = int(slopes.argmax())
    return float(slopes[left])


class DeviceClock:
    def __init__(self) -> None:
        self._spells = np.empty((0, 2))  # arrivals
        self._reads: deque[tuple[float, float, bool]] = deque(maxlen=_READS)
        self._promptest = self._anchor = _Arrival(0.0, math.inf)
        self._spell_ends = -math.inf
        self._drift, self._first_heard = 0.0, math.inf
        self.caught_up = False  # the first arrivals may be a backlog of any age
        self.u_s = _UNSETTLED_U_S  # leaves out the least delay, which arrivals cannot show

    def observe(self, device_s: Floats, period_s: float, now: float) -> None:
        """Take note that samples with these rising times arrived together."""
        arrival = _Arrival(float(device_s[-1]), now - float(device_s[-1]))
        self._first_heard = min(self._first_heard, now)
        self.caught_up = now - self._first_heard >= _SPELL_S
        if arrival.device_s >= self._spell_ends:
            self._end_spell(arrival.device_s, period_s)
            self._spell_ends, self._promptest = arrival.device_s + _SPELL_S, arrival
        elif arrival.device_s + _SPELL_S < self._spell_ends:
            return  # out of order
        if arrival.lag_s < self._promptest.lag_s:
            self._promptest = arrival
        since = arrival.device_s - self._anchor.device_s
        if arrival.lag_s < self._anchor.lag_s + self._drift * since:
            self._anchor = arrival
        self._reads.append((*arrival, len(device_s) > 1))

    def drift(self) -> tuple[float, float]:
        """How much faster the host's clock runs, and the uncertainty of that."""
        if len(self._spells) < _ENOUGH_FOR_DRIFT:
            return 0.0, _MOST_DRIFT
        return self._drift, self.u_s / float(self._spells[-1, 0] - self._spells[0, 0])

    def host_s(self, device_s: Floats | float) -> Floats:
        since = np.subtract(device_s, self._anchor.device_s)
        return device_s + self._anchor.lag_s + self._drift * since

    def _end_spell(self, device_s: float, period_s: float) -> None:
        self.u_s, self._anchor = _UNSETTLED_U_S, _Arrival(0.0, math.inf)
        if self._promptest.device_s < device_s - _SHORTEST_S or self._promptest.lag_s == math.inf:
            self._spells = self._spells[:0]  # after an outage, the old line is no guide
            self._reads.clear()
            return
        self._spells = np.concatenate((self._spells, [self._promptest]))
        span_s, hidden_s = _LONGEST_S, self._hidden_delay_s(period_s)
        while True:
            above = self._fit(device_s - span_s)[-_RECENT:]
            least_s, scatter_s = above.min(), np.median(above) - above.min()
            span_s = 0.75 * (device_s - self._spells[0, 0])
            if least_s <= 2 * (hidden_s + scatter_s) + _AGREES_WITHIN_S or span_s < _SHORTEST_S:
                break
        if len(self._spells) >= _SETTLED:
            self.u_s = math.hypot(least_s + scatter_s, hidden_s / math.sqrt(12))

    def _fit(self, since_s: float) -> Floats:
        """Forgets what is older. Returns how far each spell's arrival lies above the line."""
        self._spells = self._spells[self._spells[:-1, 0].searchsorted(since_s) :]
        times, lags = self._spells.T
        if len(times) >= _ENOUGH_FOR_DRIFT:
            self._drift = min(max(slope_below(times, lags), -_MOST_DRIFT), _MOST_DRIFT)
        above = lags - lags[0] - self._drift * (times - times[0])
        self._anchor = _Arrival(*self._spells[above.argmin()].tolist())
        return above - above.min()

    def _hidden_delay_s(self, period_s: float) -> float:
        """Bursts in step with the sampling leave lags on a few levels, and hide what is between."""
        times, lags, several = np.array(self._reads).T
        # Levels stay put while the clocks drift, so both views of the lags are tried.
        views = np.sort([lags - lags[0], lags - lags[0] - self._drift * (times - times[0])])
        usual = views[:, : math.ceil(0.75 * len(lags))]
        between_s = np.diff(usual).max(initial=0)
        unvisited_s = period_s - (usual[:, -1] - usual[:, 0]).min() / 0.75
        return float(min(max(between_s, unvisited_s if several.all() else 0.0), period_s))

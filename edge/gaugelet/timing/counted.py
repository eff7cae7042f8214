"""Times for the samples of a device that sends none.

They are counted in periods, and the arrivals check the count. A sample can arrive late but never
early. So a sample that any later one follows promptly is in its place, whatever bursts or stalls
did to it; and where all later ones stay a period late, one was lost. Samples wait until one or the
other is known.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from gaugelet.records import Floats
from gaugelet.records.attitude import ImuSamples
from gaugelet.timing.clock import DeviceClock

_PROOF_S, _PROOF_READS = 0.25, 16  # without a prompt arrival, before that shows a loss
_EARLY = 0.25  # of a period: how far before its fitted time an arrival may be
_USUAL, _USUAL_OF = 0.7, 128  # an arrival as prompt as this share of the latest reads is prompt
_BURSTS_S = 0.04  # within which a loss cannot be placed, so that a sample may seem early
_LOCK_S, _SURE_LOCK_S = 1.0, 2.5  # to find the expected rate on a prompt link; otherwise
_SAME_RATE = 0.003  # the rest is a drift, as any device's clock has
_TRIALS = 1 + np.linspace(-0.04, 0.04, 161)
_COST_OF_A_LOSS = 3.0  # in periods of unexplained lateness
_MISFIT = 0.7  # periods of it in a read, on average; bursts alone leave half a period
_LONGEST_GAP_S = 0.25  # a longer one may hide a reboot, and with it another rate
_MOST_EARLY = 2.5  # periods gained within about a second
_MOST_HELD = 8192  # samples; beyond, they come faster than in real time


class _Held(NamedTuple):
    periods: Floats
    arrival_s: Floats
    gyro_rad_s: Floats
    accel_m_s2: Floats

    def part(self, rows: slice) -> "_Held":
        return _Held(*(column[rows] for column in self))


_NONE = _Held(np.empty(0), np.empty(0), np.empty((0, 3)), np.empty((0, 3)))


def _least_from_here_on(values: Floats) -> Floats:
    return np.minimum.accumulate(values[..., ::-1], axis=-1)[..., ::-1]


def _best_period(count: Floats, arrival_s: Floats, expected_s: float) -> tuple[float, Floats, bool]:
    """The period that explains the arrivals best, the losses after each read, and if it jitters."""
    apart = len(count) // 3
    paces_s = (arrival_s[apart:] - arrival_s[:-apart]) / (count[apart:] - count[:-apart])
    periods_s = np.outer([expected_s, np.median(paces_s)], _TRIALS).reshape(-1, 1)
    late = (arrival_s - arrival_s[0]) / periods_s - count
    late -= late[:, -_PROOF_READS:].min(axis=1, keepdims=True)
    later_losses = np.maximum(np.ceil(-_least_from_here_on(late) - _EARLY), 0)
    # Each period is also tried without losses: on a jittery link, chance alone would suggest some.
    late = np.concatenate((late, late - late.min(axis=1, keepdims=True)))
    later_losses = np.concatenate((later_losses, 0 * later_losses))
    costs = np.minimum(abs(late + later_losses), 2).sum(axis=1)
    jittery = costs.min() > _MISFIT * len(count)
    costs += (
        _COST_OF_A_LOSS * (10 if jittery else 1) * np.count_nonzero(np.diff(later_losses), axis=1)
    )
    best = costs.argmin()
    return float(periods_s[best % len(periods_s), 0]), later_losses[best], jittery


class CountedTime:
    def __init__(self, period_s: float) -> None:
        self._expected_s = self.period_s = period_s
        self.lost = 0
        self._held, self._any_released = _NONE, False
        self._unlock()

    def restart(self) -> None:
        self._held = _NONE
        self._unlock()

    def _unlock(self) -> None:
        self._clock: DeviceClock | None = None
        self._released: float | None = None  # the count of the latest sample that was
        self._next_try_s = self._unsure_until = -math.inf
        self._strain = self._strained_s = 0.0
        self._lately: deque[float] = deque(maxlen=_USUAL_OF)  # how late reads were, in periods

    def add(
        self, steps: Floats, gyro_rad_s: Floats, accel_m_s2: Floats, now: float
    ) -> list[ImuSamples]:
        """`steps` are 1, or more where damaged bytes suggest that samples were lost."""
        if len(self._held.periods) and now < self._held.arrival_s[-1]:  # the host's clock was set
            self.restart()
        latest = self._held.periods[-1] if len(self._held.periods) else self._released or 0.0
        count = latest + steps.cumsum()
        if self._clock and (guessed := count[-1] - latest - len(count)):
            # No loss can be true that would make these samples early.
            early = -self._late(self._clock, count[-1], now)
            wrong = min(max(math.ceil(early - _EARLY), 0), guessed)
            count -= np.minimum((steps - 1).cumsum(), wrong)
        new = _Held(count, np.full(len(count), now), gyro_rad_s, accel_m_s2)
        if len(self._held.periods):
            new = _Held(*map(np.concatenate, zip(self._held, new, strict=True)))
        self._held = new
        if self._clock is None and now >= self._next_try_s:
            self._next_try_s = now + _PROOF_S / 2
            self._try_to_lock()
        blocks = self._proven(self._clock, now) if self._clock else []
        return blocks if len(self._held.periods) <= _MOST_HELD else blocks + self.flush(now)

    def flush(self, now: float) -> list[ImuSamples]:
        """What is held, by the count alone; nothing where the arrivals plainly contradict that."""
        count, arrival_s = self._held[:2]
        if not len(count):
            return []
        span_s, counted_s = arrival_s[-1] - arrival_s[0], (count[-1] - count[0]) * self.period_s
        if self._clock:
            late_s = self._late(self._clock, count, arrival_s).min() * self.period_s
            plausible = max(span_s, late_s) < _BURSTS_S
        else:
            plausible = span_s < _PROOF_S or abs(span_s - counted_s) < 0.1 * span_s
        if plausible:
            return [self._release(len(count), now)]
        self.restart()
        return []

    def _late(self, clock: DeviceClock, count: Floats, arrival_s: Floats | float) -> Floats:
        """In periods."""
        return (arrival_s - clock.host_s(count * self.period_s)) / self.period_s

    def _try_to_lock(self) -> None:
        count, arrival_s = self._held[:2]
        ends = np.flatnonzero(np.diff(arrival_s, append=math.inf))  # the last sample of each read
        span_s = arrival_s[-1] - arrival_s[0]
        if len(ends) < 1.5 * _PROOF_READS or span_s < _LOCK_S:
            return
        period_s, later_losses, jittery = _best_period(
            count[ends], arrival_s[ends], self._expected_s
        )
        if abs(period_s / self._expected_s - 1) <= _SAME_RATE:
            period_s = self._expected_s
        if span_s < _SURE_LOCK_S and (period_s != self._expected_s or jittery):
            return
        count -= np.repeat(later_losses, np.diff(ends, prepend=-1))
        # Before a longer gap, the device may have run at another rate.
        unsteady = np.flatnonzero(np.diff(later_losses) <= -2).max(initial=-1)
        if unsteady >= 0:
            self._held = self._held.part(slice(ends[unsteady] + 1, None))
            return
        self.period_s, self._clock, self._released = period_s, DeviceClock(), None
        earlier = arrival_s[ends].searchsorted(arrival_s[ends] - _BURSTS_S) - 1
        placed = later_losses == later_losses[np.maximum(earlier, 0)]
        for end in ends[:-_PROOF_READS][placed[:-_PROOF_READS]]:
            self._clock.observe(count[end : end + 1] * period_s, period_s, arrival_s[end])
        self._lately.extend(self._late(self._clock, count[ends], arrival_s[ends]).tolist())

    def _proven(self, clock: DeviceClock, now: float) -> list[ImuSamples]:
        count, arrival_s = self._held[:2]
        late, ready = self._late(clock, count, arrival_s), len(count)
        losses, outage = 0.0, False
        if late[-1] >= 1 - _EARLY:
            least, usual = _least_from_here_on(late), sorted(self._lately)
            slips = np.maximum(np.floor(least + _EARLY), 0)
            slips[least < usual[int(_USUAL * len(usual))] + _EARLY / 5] = 0
            reads_s = np.unique(arrival_s)
            proven_s = reads_s[-_PROOF_READS] if len(reads_s) >= _PROOF_READS else -math.inf
            ready = int(((slips == 0) | (arrival_s <= min(proven_s, now - _PROOF_S))).sum())
            near = int((slips <= max(_LONGEST_GAP_S / self.period_s, 3)).sum())
            outage, ready = near < ready, min(near, ready)
            losses = slips[ready - 1] if ready else 0.0
            count += np.minimum(slips, losses)
            late -= np.minimum(slips, losses)
            if losses:
                self._unsure_until = count[slips.searchsorted(losses)] + _BURSTS_S / self.period_s
        blocks = []
        if ready:
            ends = [*np.flatnonzero(arrival_s[1:] > arrival_s[:-1]).tolist(), len(count) - 1]
            self._lately.extend(float(late[end]) for end in ends if end < ready)
            sure = min(int(count.searchsorted(self._unsure_until)), ready - 1)
            i = sure + late[sure:ready].argmin()
            if count[i] >= self._unsure_until:
                clock.observe(count[i : i + 1] * self.period_s, self.period_s, arrival_s[i])
            blocks.append(self._release(ready, now))
            # Losses or early arrivals that keep coming mean that the rate has changed.
            self._strain *= math.exp(min(self._strained_s - now, 0))
            self._strain += (
                min(losses, 4) * self.period_s / _LONGEST_GAP_S + max(-late[i], 0) / _MOST_EARLY
            )
            self._strained_s = now
        if outage or self._strain > 1:
            self._unlock()
        return blocks

    def _release(self, ready: int, now: float) -> ImuSamples:
        if ready == len(self._held.periods):
            taken, self._held = self._held, _NONE
        else:
            taken, self._held = (self._held.part(s) for s in (slice(ready), slice(ready, None)))
        before = taken.periods[0] - 1 if self._released is None else self._released
        restarted, self._released = self._released is None, float(taken.periods[-1])
        after_gap = np.zeros(ready, bool)
        if lost := int(self._released - before) - ready:
            after_gap, self.lost = np.diff(taken.periods, prepend=before) > 1, self.lost + lost
        after_gap[0] |= restarted and self._any_released
        self._any_released = True
        t_s, held_s = taken.periods * self.period_s, now - taken.arrival_s[-1]
        return ImuSamples(t_s, *taken[2:], after_gap, self.period_s, now, restarted, held_s)

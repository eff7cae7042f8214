"""From readings to samples on a steadily rising time, through wraps, late frames and restarts."""

import math

import numpy as np

from gaugelet.kernels.jit import kernel
from gaugelet.records import Flags, Floats, Row, Rows

CLOCK = np.dtype(
    [
        ("ticks_per_s", np.float64),
        ("spans", np.float64, (2,)),  # after which the ticks may wrap; infinity for none
        ("gyro_limit", np.float64),
        ("accel_limit", np.float64),
        ("period_s", np.float64),
        ("ticks", np.float64),  # of the latest sample; NaN before the first
        ("unwrapped", np.float64),
        ("heard_s", np.float64),  # when it arrived
        ("reopened", np.bool_),  # the port, since then
        ("stray", np.float64),  # the ticks of a frame that did not follow from the latest sample
        ("odd_step_s", np.float64),  # a step other than the period, and its run so far
        ("odd_steps", np.int64),
        ("odd_lost", np.int64),
        ("samples", np.int64),
        ("lost", np.int64),
    ],
    align=True,
)
_FOLLOWS, _DROPPED, _RESTARTS = range(3)
_LATE_S = 0.25  # a step back up to this is a late or repeated frame; no device boots so fast
_LONGEST_GAP_S = 60.0  # that only the device's own time vouches for
_STEPS_OF_A_NEW_RATE = 4


@kernel
def _step_s(clock: Row, earlier: float, ticks: float) -> float:
    """The short way round, where a wrap lies within a step that could be real."""
    step = ticks - earlier
    if abs(step) > _LONGEST_GAP_S * clock.ticks_per_s:
        for i in range(len(clock.spans)):
            around = step - math.copysign(clock.spans[i], step)
            if max(earlier, ticks) < clock.spans[i] and abs(around) < abs(step):
                step = around
    return step / clock.ticks_per_s


@kernel
def _judged(clock: Row, reading: Row, step_s: float, silence_s: float) -> int:
    if math.isnan(step_s):
        return _RESTARTS
    slack_s = _LATE_S + 3 * clock.period_s
    if clock.reopened and abs(step_s - silence_s) > 1 + 0.01 * silence_s and silence_s > 0:
        return _RESTARTS
    counted_s = (reading.missed + 1) * clock.period_s if reading.counted else math.nan
    if 0 < step_s <= max(silence_s, 0.0) * 1.01 + slack_s or abs(step_s - counted_s) < 0.1 * step_s:
        return _FOLLOWS
    if -_LATE_S <= step_s <= 0:
        return _DROPPED
    # One frame's word is not enough for a jump: the next must go on from it.
    if not 0 < _step_s(clock, clock.stray, reading.ticks) <= max(slack_s, 1.5):
        clock.stray = reading.ticks
        return _DROPPED
    return _FOLLOWS if 0 < step_s <= _LONGEST_GAP_S else _RESTARTS


@kernel
def _is_after_gap(clock: Row, reading: Row, step_s: float) -> bool:
    """Counts the loss, and learns the period where it is not the expected one."""
    if abs(step_s - clock.period_s) < 0.15 * clock.period_s:
        clock.odd_steps = clock.odd_lost = 0
        clock.lost += reading.missed if reading.counted and reading.missed <= 4 else 0
        return False
    lost = max(int(min(step_s / clock.period_s, 1e15) + 0.5) - 1, 0)
    if reading.counted and lost < 0xFF00 and reading.missed <= 4 + 2 * lost:
        lost = reading.missed
    if abs(step_s - clock.odd_step_s) > 0.1 * step_s:
        clock.odd_steps = clock.odd_lost = 0
    clock.odd_step_s, clock.odd_steps = step_s, clock.odd_steps + 1
    clock.lost, clock.odd_lost = clock.lost + lost, clock.odd_lost + lost
    if clock.odd_steps == _STEPS_OF_A_NEW_RATE:
        clock.period_s = step_s
        clock.lost -= 0 if reading.counted else clock.odd_lost
        clock.odd_steps = clock.odd_lost = 0
    return step_s > 1.5 * clock.period_s


@kernel
def _copy_within(vector: Floats, limit: float, out: Floats, row: int) -> None:
    known = (abs(vector[0]) < limit) & (abs(vector[1]) < limit) & (abs(vector[2]) < limit)
    for axis in range(3):
        out[row, axis] = vector[axis] if known else math.nan


@kernel
def take_samples(
    readings: Rows,
    first: int,
    now: float,
    clocks: Rows,
    t_s: Floats,
    gyro_rad_s: Floats,
    accel_m_s2: Floats,
    after_gap: Flags,
) -> tuple[int, int, bool, bool]:
    """Take as many readings as `t_s` is long, or up to a restart.

    Returns how many were used up, the count of samples, and whether these are timed and begin with
    a restart. Without a time of their own, `t_s` gets each one's step in periods.
    """
    clock, count, restarted = clocks[0], 0, False
    timed, silence_s = not math.isnan(readings[first].ticks), now - clock.heard_s
    for used in range(len(t_s)):
        reading = readings[first + used]
        if math.isnan(reading.ticks) == timed:
            return used, count, timed, restarted
        if timed:
            step_s = _step_s(clock, clock.ticks, reading.ticks)
            fate = _judged(clock, reading, step_s, silence_s)
            if fate == _DROPPED:
                continue
            if fate == _FOLLOWS:
                after_gap[count] = _is_after_gap(clock, reading, step_s)
                clock.unwrapped += np.rint(step_s * clock.ticks_per_s)
            elif count:
                return used, count, timed, restarted
            else:
                restarted, after_gap[0], clock.unwrapped = True, clock.samples > 0, reading.ticks
            t_s[count] = clock.unwrapped / clock.ticks_per_s
        else:
            t_s[count] = reading.missed + 1
        clock.ticks, clock.stray, clock.heard_s = reading.ticks, math.nan, now
        clock.reopened, clock.samples = False, clock.samples + 1
        _copy_within(reading.gyro_rad_s, clock.gyro_limit, gyro_rad_s, count)
        _copy_within(reading.accel_m_s2, clock.accel_limit, accel_m_s2, count)
        count += 1
    return len(t_s), count, timed, restarted

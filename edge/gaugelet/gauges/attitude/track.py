"""The IMU's recent samples: which are let in, and how they are kept."""

import math

import numpy as np

from gaugelet.gauges.attitude.state import LOST
from gaugelet.kernels.jit import kernel, viewing_kernel
from gaugelet.kernels.rotations import Quaternion
from gaugelet.kernels.small_algebra import Triple, dot, higher, mix
from gaugelet.records import Flags, Floats, Reason, Row

# A track has a row for each of these, so that loops over samples vectorize.
TIME = 0
STEP = 1  # from the sample before; 0 where the clock jumped
GAP_VARIANCE = 2  # rad² per axis, of that step
READING = 3
RATE = 6  # about the target's axes
ACCELERATION = 9
Q = 12
# Sums since the anchor:
TURN = 16
GYRO_NOISE = 19  # before the learned factor
GAP_NOISE = 20
QUANTITIES = 21
TILE = 128  # samples worked on side by side

# The reasons for which a sample is not let in.
UNUSED = (
    Reason.NO_GYRO_READING,
    Reason.TIME_REPEATED,
    Reason.TIME_RAN_BACKWARD,
    Reason.TIME_JUMPED,
)

_RANGES_RAD_S = np.radians([125, 250, 500, 1000, 2000, 4000])  # of MEMS gyros
_AT_LIMIT = 0.025
_LOWEST_LIMIT = (1 - _AT_LIMIT) * _RANGES_RAD_S[0]
_LATE = 1.75  # periods between two samples, beyond which one is missing
_JUMP_S = 1.0
_FASTEST_RAD_S = 1e4  # leaves room for degrees, which the camera then exposes
_LEAST_ACCELERATION = 0.5  # rad/s², to reckon with while nothing is seen
_STEADY_S = 0.1  # for which an acceleration lasts


@viewing_kernel
def triple(track: Floats, first: int, sample: int) -> Triple:
    at = np.uint64(sample)
    return track[first, at], track[first + 1, at], track[first + 2, at]


@viewing_kernel
def attitude(track: Floats, sample: int) -> Quaternion:
    at = np.uint64(sample)
    return track[Q, at], track[Q + 1, at], track[Q + 2, at], track[Q + 3, at]


@viewing_kernel
def put(track: Floats, first: int, sample: int, values: Triple) -> None:
    at = np.uint64(sample)
    track[first, at], track[first + 1, at], track[first + 2, at] = values


@viewing_kernel
def put_attitude(track: Floats, sample: int, q: Quaternion) -> None:
    at = np.uint64(sample)
    track[Q, at], track[Q + 1, at], track[Q + 2, at], track[Q + 3, at] = q


@viewing_kernel
def turn_ahead(track: Floats, sample: int, ahead_s: float, shape_s2: float) -> Triple:
    """From a sample's attitude to the one a little later or earlier."""
    rate, acceleration = triple(track, RATE, sample), triple(track, ACCELERATION, sample)
    return mix(ahead_s, rate, ahead_s * ahead_s / 2 + shape_s2, acceleration)


@kernel
def sample_from(track: Floats, first: int, last: int, t_s: float) -> int:
    """The first sample at or after this time; the last if there is none."""
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if track[TIME, middle] >= t_s else (middle + 1, last)
    return first


@kernel
def _append(
    state: Row, track: Floats, t_s: float, step_s: float, variance: float, reading: Triple
) -> None:
    at = np.uint64(state["samples"])
    track[TIME, at], track[STEP, at], track[GAP_VARIANCE, at] = t_s, step_s, variance
    put(track, READING, state["samples"], reading)
    state["samples"] += 1


@kernel
def _is_clipped(state: Row, track: Floats, reading: Triple) -> bool:
    """Whether an axis reads the very same a third time, at the end of a usual range."""
    last = state["samples"] - 1
    for axis in range(3):
        value = reading[axis]
        if last > 0 and value == track[READING + axis, last] == track[READING + axis, last - 1]:
            for limit in _RANGES_RAD_S:
                if abs(abs(value) / limit - 1) < _AT_LIMIT:
                    return True
    return False


@kernel
def take_regular(
    state: Row, track: Floats, t_s: Floats, gyro: Floats, after_gap: Flags, before_s: float
) -> int:
    """Append samples for as long as nothing is special about them. Returns how many."""
    if state["samples"] == 0 or not math.isnan(state["stray_s"]):
        return 0
    last_s, longest_s = track[TIME, state["samples"] - 1], _LATE * state["period_s"]
    for i in range(len(t_s)):
        reading, step_s = (gyro[i, 0], gyro[i, 1], gyro[i, 2]), t_s[i] - last_s
        square = dot(reading, reading)
        usable = 0 < step_s <= longest_s and square < _FASTEST_RAD_S**2
        clipped = square > _LOWEST_LIMIT**2 and _is_clipped(state, track, reading)
        if not usable or clipped or after_gap[i] or t_s[i] >= before_s:
            return i
        last_s = t_s[i]
        _append(state, track, last_s, step_s, 0.0, reading)
    return len(t_s)


@kernel
def _gap_variance(state: Row, track: Floats, step_s: float, reading: Triple) -> float:
    """Of a straight line across missing samples, judged by the accelerations around them."""
    last = state["samples"] - 1
    change = mix(1 / step_s, reading, -1 / step_s, triple(track, READING, last))
    square = dot(change, change)
    for sample in range(max(last - 8, state["first_sample"]), last + 1):
        acceleration = triple(track, ACCELERATION, sample)
        square = higher(square, dot(acceleration, acceleration))
    reach = step_s**2 / 4 * min(step_s / _STEADY_S, 1.0)
    return min((square / 3 + _LEAST_ACCELERATION**2) * reach**2, LOST)


@kernel
def take_one(state: Row, track: Floats, t_s: float, reading: Triple, after_gap: bool) -> int:
    """Append any sample that can be used. Returns a Reason's code."""
    if not math.isfinite(t_s):
        return Reason.TIME_JUMPED.value
    if not dot(reading, reading) < _FASTEST_RAD_S**2 or _is_clipped(state, track, reading):
        return Reason.NO_GYRO_READING.value
    if state["samples"] == 0:
        _append(state, track, t_s, 0.0, 0.0, reading)
        return Reason.NONE.value
    step_s, period_s = t_s - track[TIME, state["samples"] - 1], state["period_s"]
    since_stray_s, state["stray_s"] = t_s - state["stray_s"], math.nan
    if abs(step_s) > _JUMP_S:
        # One wild time is only that. The clock has jumped if the next one follows on from it.
        if not 0 < since_stray_s <= _JUMP_S:
            state["stray_s"] = t_s
            return Reason.TIME_JUMPED.value if step_s > 0 else Reason.TIME_RAN_BACKWARD.value
        state["first_sample"] = state["samples"]
        _append(state, track, t_s, 0.0, LOST, reading)
        return Reason.FRAMES_LOST.value
    if step_s <= 0:
        return Reason.TIME_REPEATED.value if step_s == 0 else Reason.TIME_RAN_BACKWARD.value
    missing = period_s > 0 and step_s > _LATE * period_s
    variance = _gap_variance(state, track, step_s, reading) if missing else 0.0
    _append(state, track, t_s, step_s, variance, reading)
    if missing or period_s == 0:  # the rate may have been lowered for good
        state["period_s"] = 1.05 * period_s if missing else step_s
    return Reason.FRAMES_LOST.value if missing or after_gap else Reason.NONE.value

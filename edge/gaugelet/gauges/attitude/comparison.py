"""A fix beside the attitude that the gyro gives for the same instant."""

import math

import numpy as np

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.state import ERRORS, OFFSET, SHAPE
from gaugelet.gauges.attitude.track import attitude, put, sample_from, triple, turn_ahead
from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.rotations import (
    Quaternion,
    from_vector,
    inverse,
    normalized,
    product,
    quaternion_at,
    rotated,
    to_vector,
)
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import Triple, dot, invert_positive, mix
from gaugelet.records import Floats, Row

COMPARISON = np.dtype(
    [
        ("miss", np.float64, 3),  # from the estimate to the fix, about the world's axes
        ("rate", np.float64, 3),
        ("link", np.float64, (3, ERRORS)),  # the covariance of the miss with the errors
        ("spread", np.float64, (3, 3)),  # its own covariance, less the fix's noise
        ("weight", np.float64, (3, 3)),  # the inverse of its whole covariance
    ],
    align=True,
)

_SURE_OFFSET = 0.15  # periods; within this, the rate at one instant will do
_PLACES = np.linspace(-2.0, 2.0, 13)  # in standard deviations of the offset
_SHARES = np.exp(-(_PLACES**2) / 2) / np.exp(-(_PLACES**2) / 2).sum()
_SPREAD = float(_SHARES @ _PLACES**2)
_ALL_AXES = 0.25  # so few places cannot show every direction that the motion takes


@kernel
def _predicted(state: Row, node: Row, track: Floats, imu_s: float) -> tuple[Quaternion, int]:
    sample = sample_from(track, state["first_sample"], state["samples"] - 1, imu_s)
    turn = turn_ahead(track, sample, imu_s - track[tracks.TIME, sample], node["shape_s2"])
    return product(attitude(track, sample), from_vector(turn)), sample


@fusing_kernel
def compare(state: Row, node: Row, track: Floats, fix: Row, found: Row) -> None:
    """Fills in all but the weight."""
    imu_s, seen = fix["t_s"] - node["offset_s"], normalized(quaternion_at(fix["q"]))
    u_s = math.sqrt(node["covariance"][OFFSET, OFFSET])
    predicted, sample = _predicted(state, node, track, imu_s)
    miss = to_vector(product(seen, inverse(predicted)))
    change = rotated(seen, triple(track, tracks.ACCELERATION, sample))
    rate = rotated(seen, triple(track, tracks.RATE, sample))
    rate = mix(1.0, rate, imu_s - track[tracks.TIME, sample], change)
    link, spread, covariance = found["link"], found["spread"], node["covariance"]
    spread[:] = 0.0
    if track[tracks.TIME, sample] - imu_s > state["period_s"] > 0:  # it was taken during a gap
        spread[0, 0] = spread[1, 1] = spread[2, 2] = track[tracks.GAP_VARIANCE, sample]
    if u_s > _SURE_OFFSET * state["period_s"]:
        # Under vibration the rate at one instant is no guide. Fit a line to the motion over all
        # likely offsets, and count what it leaves as noise.
        turns, mean, rate = scratch((3, 13), np.float64), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        for k in range(len(_PLACES)):
            other, _ = _predicted(state, node, track, imu_s + _PLACES[k] * u_s)
            turn = rotated(seen, to_vector(product(inverse(predicted), other)))
            put(turns, 0, k, turn)
            mean = mix(1.0, mean, _SHARES[k], turn)
            rate = mix(1.0, rate, _SHARES[k] * _PLACES[k] / (_SPREAD * u_s), turn)
        miss = mix(1.0, miss, -1.0, mean)
        for k in range(len(_PLACES)):
            left = mix(1.0, triple(turns, 0, k), -1.0, mix(1.0, mean, _PLACES[k] * u_s, rate))
            for a in range(3):
                spread[a, a] += _SHARES[k] * dot(left, left) * _ALL_AXES
                for b in range(3):
                    spread[a, b] += _SHARES[k] * left[a] * left[b]
    for a in range(3):
        found["miss"][a], found["rate"][a] = miss[a], rate[a]
        for i in range(ERRORS):
            by_time = change[a] * covariance[SHAPE, i] - rate[a] * covariance[OFFSET, i]
            link[a, i] = covariance[a, i] + by_time
        for b in range(3):
            spread[a, b] += link[a, b] - rate[b] * link[a, OFFSET] + change[b] * link[a, SHAPE]
            spread[a, b] += fix["jitter_s"] ** 2 * rate[a] * rate[b]


@kernel
def weighted(found: Row, vector: Triple) -> Triple:
    weight = found["weight"]
    return (
        dot(triple(weight, 0, 0), vector),
        dot(triple(weight, 0, 1), vector),
        dot(triple(weight, 0, 2), vector),
    )


@kernel
def miss_of(found: Row) -> Triple:
    return found["miss"][0], found["miss"][1], found["miss"][2]


@kernel
def weigh(found: Row, noise: float) -> float:
    """Returns the miss's squared length in standard deviations."""
    total = scratch((3, 3), np.float64)
    for a in range(3):
        for b in range(3):
            total[a, b] = found["spread"][a, b]
        total[a, a] += noise
    if not invert_positive(total, found["weight"]):
        return math.inf
    return dot(weighted(found, miss_of(found)), miss_of(found))

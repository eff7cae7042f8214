"""Looking ahead, where the IMU's stamps are so late that the wanted instant is yet to be sampled.

The turn ahead is rate × h + (a × acceleration + b × the one before) × h². A smooth motion suits
other weights than a shaking one, so they are fitted to the motion just past.
"""

import math

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.track import triple, turn_ahead
from gaugelet.kernels.jit import fusing_kernel
from gaugelet.kernels.small_algebra import dot, mix
from gaugelet.records import Floats, Row

_MEMORY_S = 3.0
_UNFITTED_SHORTFALL, _LEAST_SHORTFALL = 0.25**2, 0.1**2


@fusing_kernel
def learn_foresight(state: Row, node: Row, track: Floats, stop: int) -> None:
    """From the samples between the anchor and `stop`."""
    ahead_s, weights, sums = -node["offset_s"], state["foresight"], state["foresight_sums"]
    shortfall = state["shortfall"]
    if not ahead_s > state["period_s"] > 0:
        weights[0], weights[1], shortfall[0], shortfall[1] = 0.0, 0.0, 0.0, _UNFITTED_SHORTFALL
        return
    reach, first = math.ceil(ahead_s / state["period_s"]), node["sample"] + 1
    kept = math.exp(-(stop - first) * state["period_s"] / _MEMORY_S)
    for i in range(len(sums)):
        sums[i] *= kept
    for sample in range(first, min(stop, state["samples"] - reach)):
        there = sample + reach
        rest_s = track[tracks.TIME, sample] + ahead_s - track[tracks.TIME, there]
        came = mix(
            1.0, triple(track, tracks.TURN, there), 1.0, turn_ahead(track, there, rest_s, 0.0)
        )
        meant = mix(
            1.0, triple(track, tracks.TURN, sample), 1.0, turn_ahead(track, sample, ahead_s, 0.0)
        )
        short = mix(ahead_s**-2, came, -(ahead_s**-2), meant)
        now, before = (
            triple(track, tracks.ACCELERATION, sample),
            triple(track, tracks.ACCELERATION, sample - 1),
        )
        sums[0] += (dot(now, now) + dot(before, before)) / 2
        sums[1] += dot(now, before)
        sums[2] += dot(now, short)
        sums[3] += dot(before, short)
        sums[4] += dot(short, short)
        sums[5] += 1
    own = 1.001 * sums[0] + 1e-9
    determinant = own * own - sums[1] ** 2
    weights[0] = (own * sums[2] - sums[1] * sums[3]) / determinant
    weights[1] = (own * sums[3] - sums[1] * sums[2]) / determinant
    # Half of what is left is taken to go with the acceleration, which passes through zero.
    half = max(sums[4] - weights[0] * sums[2] - weights[1] * sums[3], 0.0) / 2
    shortfall[0], shortfall[1] = half / max(sums[5], 1.0), max(half / own, _LEAST_SHORTFALL)

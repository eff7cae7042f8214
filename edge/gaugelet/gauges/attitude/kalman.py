"""The error-state Kalman filter. Its covariance is carried forward once per fix, not per sample."""

import numpy as np

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.comparison import miss_of, weighted
from gaugelet.gauges.attitude.foresight import learn_foresight
from gaugelet.gauges.attitude.state import BIAS, DRIFT, ERRORS, GAIN, OFFSET, SHAPE, Outcome
from gaugelet.gauges.attitude.track import attitude, put, triple
from gaugelet.kernels.jit import fusing_kernel, kernel, summing_kernel
from gaugelet.kernels.rotations import (
    from_vector,
    normalized,
    product,
    quaternion_at,
    to_matrix,
)
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import dot, scaled
from gaugelet.records import Floats, Row


@summing_kernel
def _sum_sensitivity(track: Floats, first: int, last: int, sensitivity: Floats) -> None:
    """∫ R dt and ∫ R rate_j dt, R being the attitude, by the trapezoid rule."""
    shares = scratch((9, 128), np.float64)
    sensitivity[:] = 0.0
    for start in range(first, last + 1, 128):
        count, steps = min(128, last + 1 - start), track[tracks.STEP, start:]
        for i in range(count):
            shares[8, i] = steps[i] / 2
        shares[8, 0] *= start > first
        for i in range(min(count, last - start)):
            shares[8, i] += steps[i + 1] / 2
        for i in range(count):
            weight, (x, y, z) = shares[8, i], to_matrix(attitude(track, start + i))
            put(shares, 0, i, scaled(weight, x))
            put(shares, 3, i, scaled(weight, y))
            put(shares, 6, i, scaled(weight, z))
        for entry in range(9):
            plain = by_x = by_y = by_z = 0.0
            for i in range(count):
                share, (rate_x, rate_y, rate_z) = (
                    shares[entry, i],
                    triple(track, tracks.RATE, start + i),
                )
                plain += share
                by_x, by_y, by_z = (
                    by_x + share * rate_x,
                    by_y + share * rate_y,
                    by_z + share * rate_z,
                )
            world, body = divmod(entry, 3)
            for place, total in enumerate((plain, by_x, by_y, by_z)):
                sensitivity[3 * place + body, world] += total


@fusing_kernel
def carry_rows(node: Row, matrix: Floats) -> None:
    """Multiply from the left by the transition that leads to this node."""
    sensitivity, sums = node["sensitivity"], scratch((3, 18), np.float64)
    for i in range(ERRORS):
        sums[0, i], sums[1, i], sums[2, i] = matrix[0, i], matrix[1, i], matrix[2, i]
    for cause in range(OFFSET - BIAS):
        for world in range(3):
            for i in range(ERRORS):
                sums[world, i] += sensitivity[cause, world] * matrix[BIAS + cause, i]
    for i in range(ERRORS):
        matrix[0, i], matrix[1, i], matrix[2, i] = sums[0, i], sums[1, i], sums[2, i]
        matrix[OFFSET, i] += node["elapsed_s"] * matrix[DRIFT, i]


@kernel
def carry(node: Row, covariance: Floats) -> None:
    """From the covariance at the node before to the one at this node, before its correction."""
    carry_rows(node, covariance)
    for i in range(ERRORS):
        for j in range(i):
            covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]
    carry_rows(node, covariance)
    for i in range(ERRORS):
        covariance[i, i] += node["added"][i]


@kernel
def move_anchor(state: Row, node: Row, track: Floats, sample: int) -> None:
    before = node["sample"]
    jumped = before < state["first_sample"]
    elapsed_s = track[tracks.TIME, sample - jumped] - track[tracks.TIME, before]
    if not jumped:
        learn_foresight(state, node, track, sample + 1)
    _sum_sensitivity(track, before, sample, node["sensitivity"])
    node["sample"], node["elapsed_s"], node["outcome"] = sample, elapsed_s, Outcome.WAITING.value
    for i in range(ERRORS):
        node["added"][i], node["correction"][i] = state["wander"][i] * elapsed_s, 0.0
    gyro_noise = track[tracks.GYRO_NOISE, sample]
    for i in range(3):
        node["added"][i] = state["gyro_factor"] * gyro_noise + track[tracks.GAP_NOISE, sample]
    carry(node, node["covariance"])
    state["gyro_noise"] += gyro_noise
    state["explained"] += state["gyro_factor"] * gyro_noise
    node["offset_s"] += node["drift"] * elapsed_s
    q = node["q"]
    q[0], q[1], q[2], q[3] = normalized(attitude(track, sample))
    if sample - before >= 8 and not jumped:
        state["period_s"] = min(state["period_s"] * 1.5, elapsed_s / (sample - before))


@kernel
def widen(node: Row, error: int, variance: float) -> None:
    node["added"][error] += variance
    node["covariance"][error, error] += variance


@fusing_kernel
def correct(node: Row, errors: Floats) -> None:
    q, gain, bias = node["q"], node["gain"], node["bias"]
    turn = from_vector((errors[0], errors[1], errors[2]))
    q[0], q[1], q[2], q[3] = product(turn, quaternion_at(q))
    old_bias = bias[0], bias[1], bias[2]
    for column in range(3):
        old = gain[0, column], gain[1, column], gain[2, column]
        for i in range(3):
            gain[i, column] += dot(
                (errors[GAIN + i], errors[GAIN + 3 + i], errors[GAIN + 6 + i]), old
            )
    for i in range(3):
        change = errors[GAIN + i], errors[GAIN + 3 + i], errors[GAIN + 6 + i]
        bias[i] += errors[BIAS + i] + dot(change, old_bias)
    node["offset_s"] += errors[OFFSET]
    node["shape_s2"] += errors[SHAPE]
    node["drift"] += errors[DRIFT]


@fusing_kernel
def update(node: Row, found: Row) -> None:
    covariance, weight = node["covariance"], found["weight"]
    link, gains, pull = (
        scratch((3, 18), np.float64),
        scratch((3, 18), np.float64),
        weighted(found, miss_of(found)),
    )
    for a in range(3):
        for i in range(ERRORS):
            link[a, i] = found["link"][a, i]
    for a in range(3):
        for i in range(ERRORS):
            gains[a, i] = dot((weight[a, 0], weight[a, 1], weight[a, 2]), triple(link, 0, i))
    for i in range(ERRORS):
        node["correction"][i], gain = dot(pull, triple(link, 0, i)), triple(gains, 0, i)
        for j in range(ERRORS):
            covariance[i, j] -= dot(gain, triple(link, 0, j))
    for i in range(ERRORS):  # rounding would otherwise grow from fix to fix
        for j in range(i):
            covariance[i, j] = covariance[j, i]
    correct(node, node["correction"])

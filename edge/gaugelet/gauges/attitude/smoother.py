"""Rauch–Tung–Striebel smoothing of the logged nodes, and the attitudes between them."""

import math

import numpy as np

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.doubt import fill_form, square_error, unchecked_reason
from gaugelet.gauges.attitude.integration import begin_at, integrate
from gaugelet.gauges.attitude.kalman import carry, carry_rows, correct
from gaugelet.gauges.attitude.rows import REASON, SQUARE_ERROR, write_rows
from gaugelet.gauges.attitude.state import ERRORS, LOST, Outcome
from gaugelet.gauges.attitude.track import TILE, attitude, put_attitude, triple, turn_ahead
from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.rotations import from_vector, inverse, product, quaternion_at, to_vector
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import dot, invert_positive, mix, scaled
from gaugelet.records import Floats, Reason, Row, Rows

# Once a segment is smoothed, the track's rows for its noise hold these instead.
_SQUARE_ERROR, _REASON = tracks.GYRO_NOISE, tracks.GAP_VARIANCE


@fusing_kernel
def _multiply(left: Floats, right: Floats, result: Floats) -> None:
    """The transpose of `left` times `right`."""
    for i in range(ERRORS):
        sums = scratch(18, np.float64)
        for j in range(ERRORS):
            sums[j] = 0.0
        for k in range(ERRORS):
            for j in range(ERRORS):
                sums[j] += left[k, i] * right[k, j]
        for j in range(ERRORS):
            result[i, j] = sums[j]


@kernel
def _step_back(node: Row, later: Row, errors: Floats, work: Floats) -> None:
    """`errors` come as the later node's and leave as this one's."""
    covariance = node["covariance"]
    crossed, carried, weight, gain = work[0], work[1], work[2], work[3]
    for i in range(ERRORS):
        for j in range(ERRORS):
            crossed[i, j] = carried[i, j] = covariance[i, j]
    carry_rows(later, crossed)
    carry(later, carried)
    if later["outcome"] == Outcome.RESTART.value or not invert_positive(carried, weight):
        errors[:] = 0.0
        return
    _multiply(weight, crossed, gain)  # the smoother's gain, transposed
    correction, total = later["correction"], scratch(18, np.float64)
    for i in range(ERRORS):
        total[i] = errors[i] + correction[i]
        for j in range(ERRORS):
            carried[i, j] = later["covariance"][i, j] - carried[i, j]
    # After a jump these turns are too large to be added as vectors.
    first, second = (correction[0], correction[1], correction[2]), (errors[0], errors[1], errors[2])
    total[0], total[1], total[2] = to_vector(product(from_vector(second), from_vector(first)))
    _multiply(carried, gain, crossed)
    _multiply(gain, crossed, carried)
    for i in range(ERRORS):
        errors[i] = 0.0
        for j in range(ERRORS):
            errors[i] += gain[j, i] * total[j]
            covariance[i, j] += carried[i, j]
    correct(node, errors)


@kernel
def retrace(log: Rows, work: Floats) -> None:
    errors = scratch(18, np.float64)
    errors[:] = 0.0
    for k in range(len(log) - 2, -1, -1):
        node, later = log[k], log[k + 1]
        _step_back(node, later, errors, work)
        if later["added"][0] < LOST:  # doubts that the next fixes cleared up
            if node["standing"] > Reason.OUTSIDE_THE_CALIBRATED_RANGE.value:
                node["standing"] = later["standing"]
            node["steady"] = later["steady"]


@kernel
def _bridge(state: Row, node: Row, later: Row, track: Floats, last: int, forms: Floats) -> None:
    """Share the mismatch at the later node out as the noise accrued: a Brownian bridge."""
    first, ends = node["sample"], later["sample"] == last and later["added"][0] > 0
    begin_at(node, track, first)
    integrate(state, node, track, first + 1, last + 1)
    mismatch = to_vector(product(quaternion_at(later["q"]), inverse(attitude(track, last))))
    gyro_noise, gap_noise = track[tracks.GYRO_NOISE, last], track[tracks.GAP_NOISE, last]
    factor = state["gyro_factor"]
    if ends and last > first:
        factor = max(later["added"][0] - gap_noise, 0.0) / (gyro_noise + 1e-30)
    total = factor * gyro_noise + gap_noise + 1e-30
    # The size of a jump is known, though not its instant.
    wander = dot(mismatch, mismatch) if later["outcome"] >= Outcome.JUMP.value else 3 * total
    fill_form(node, forms[0])
    fill_form(later, forms[1])
    start_s = track[tracks.TIME, first]
    end_s = start_s + later["elapsed_s"]
    whole_turn = triple(track, tracks.TURN, last)
    for sample in range(first, last + (not ends)):
        t_s, turn = track[tracks.TIME, sample], triple(track, tracks.TURN, sample)
        rate = triple(track, tracks.RATE, sample)
        noise = factor * track[tracks.GYRO_NOISE, sample] + track[tracks.GAP_NOISE, sample]
        share, square = noise / total * ends, square_error(forms[0], t_s - start_s, turn, rate)
        if ends:
            back = square_error(forms[1], t_s - end_s, mix(1.0, turn, -1.0, whole_turn), rate)
            square = (1 - share) * square + share * back
            square += share * (1 - share) * wander
        else:
            square += 3 * noise
        square += node["steady"]
        turned = from_vector(scaled(share, mismatch))
        put_attitude(track, sample, product(turned, attitude(track, sample)))
        reason = Reason.FRAMES_LOST.value if track[tracks.GAP_VARIANCE, sample] > 0 else 0
        reason = max(reason, int(unchecked_reason(state, turn, square)), int(node["standing"]))
        track[_SQUARE_ERROR, sample], track[_REASON, sample] = square, reason


@kernel
def _nearest(track: Floats, samples: int, sample: int, t_s: float) -> int:
    """The first sample from `t_s` on that can be reached without crossing a jump of the clock."""
    while track[tracks.STEP, sample] > 0 and track[tracks.TIME, sample - 1] >= t_s:
        sample -= 1
    while (
        sample + 1 < samples
        and track[tracks.STEP, sample + 1] > 0
        and track[tracks.TIME, sample] < t_s
    ):
        sample += 1
    return sample


@kernel
def fill_rows(states: Rows, log: Rows, track: Floats, forms: Floats, rows: Rows) -> None:
    """A row for each of the track's samples."""
    state, tile = states[0], scratch((6, 128), np.float64)
    for k in range(len(log) - 1):
        _bridge(state, log[k], log[k + 1], track, log[k + 1]["sample"], forms)
    log[-1]["added"][0] = 0.0  # nothing follows it
    _bridge(state, log[-1], log[-1], track, len(rows) - 1, forms)
    k = 0
    for start in range(0, len(rows), TILE):
        for i in range(min(TILE, len(rows) - start)):
            while k + 1 < len(log) and log[k + 1]["sample"] <= start + i:
                k += 1
            node, t_s = log[k], track[tracks.TIME, start + i]
            since_s = t_s - track[tracks.TIME, node["sample"]]
            imu_s = t_s - node["offset_s"] - node["drift"] * since_s
            sample = _nearest(track, len(rows), start + i, imu_s)
            ahead_s = imu_s - track[tracks.TIME, sample]
            turn = from_vector(turn_ahead(track, sample, ahead_s, node["shape_s2"]))
            tile[0, i], tile[1, i], tile[2, i], tile[3, i] = product(attitude(track, sample), turn)
            change = triple(track, tracks.ACCELERATION, sample)
            beyond = dot(change, change) * (ahead_s**2 / 4) ** 2
            tile[SQUARE_ERROR, i] = math.fabs(track[_SQUARE_ERROR, sample]) + beyond
            tile[REASON, i], rows[start + i]["t_s"] = track[_REASON, sample], t_s
        write_rows(tile, rows[start : start + TILE])

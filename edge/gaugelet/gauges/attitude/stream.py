"""The causal filter's loop: samples and fixes in, in the order in which they became known."""

import math

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.doubt import fill_form, fill_unchecked
from gaugelet.gauges.attitude.integration import begin_at, integrate
from gaugelet.gauges.attitude.judging import judge_fix
from gaugelet.gauges.attitude.kalman import move_anchor, widen
from gaugelet.gauges.attitude.rows import describe, write_invalid
from gaugelet.gauges.attitude.standing import sum_up
from gaugelet.gauges.attitude.state import BIAS, LOST, OFFSET, Outcome
from gaugelet.gauges.attitude.track import TILE, sample_from, take_one, take_regular
from gaugelet.kernels.jit import kernel
from gaugelet.records import FIRST_INVALID_REASON, Flags, Floats, Row, Rows

LATEST_FIX_S = 2.0  # behind the newest sample
_COAST_S = 3.0  # after which the anchor moves on without a fix
_LONGEST_COAST = 12_000  # samples
_KEPT, _SPARE = 128, 384  # samples before the anchor: at least, and at most so many more
TRACK_SAMPLES = _KEPT + _SPARE + _LONGEST_COAST + 2 * TILE
_LONGEST_WAIT_S = 0.1


@kernel
def _due_s(node: Row, fix: Row) -> float:
    """The IMU must have got as far as the fix, wherever the clocks' offset may truly lie."""
    wait_s = min(2 * math.sqrt(node["covariance"][OFFSET, OFFSET]), _LONGEST_WAIT_S)
    wait_s *= node["covariance"][0, 0] < LOST / 2
    return max(fix["known_s"], fix["t_s"] - node["offset_s"] + wait_s)


@kernel
def _settle(state: Row, node: Row, track: Floats, log: Rows) -> None:
    """After a change at the anchor."""
    begin_at(node, track, node["sample"])
    integrate(state, node, track, node["sample"] + 1, state["samples"])
    sum_up(state, node)
    fill_form(node, state["form"])
    fill_unchecked(state)
    if state["nodes"] < len(log):
        log[state["nodes"]] = node
        state["nodes"] += 1


@kernel
def _drop_old_samples(state: Row, node: Row, track: Floats) -> None:
    dropped = node["sample"] - _KEPT
    if dropped > _SPARE:
        state["samples"] -= dropped
        node["sample"] = _KEPT
        state["first_sample"] = max(state["first_sample"] - dropped, 0)
        for quantity in range(tracks.QUANTITIES):
            values, later = track[quantity], track[quantity, dropped:]
            for sample in range(state["samples"]):
                values[sample] = later[sample]


@kernel
def _move_on(
    state: Row, node: Row, initial: Row, track: Floats, fixes: Rows, found: Row, log: Rows
) -> int:
    """Do all that is due at the newest sample. Returns how many fixes are done with."""
    last, done = state["samples"] - 1, 0
    now_s = track[tracks.TIME, last]
    if last == state["first_sample"]:
        if last:  # the IMU may have been switched off and on
            move_anchor(state, node, track, last)
            for error in (BIAS, BIAS + 1, BIAS + 2, OFFSET):
                widen(node, error, initial["covariance"][error, error])
            state["taken"] = state["calm"] = state["rejected"] = state["surprises"] = 0
        _settle(state, node, track, log)
    while done < len(fixes) and _due_s(node, fixes[done]) <= now_s:
        fix = fixes[done]
        imu_s = fix["t_s"] - node["offset_s"]
        too_late = imu_s < track[tracks.TIME, node["sample"]] - state["period_s"]
        if too_late and last == 0:  # it may be this lone sample's time that is wild
            break
        done += 1
        if too_late:
            fix["outcome"] = Outcome.TOO_LATE.value
            continue
        move_anchor(state, node, track, sample_from(track, node["sample"], last, imu_s))
        fix["outcome"] = node["outcome"] = judge_fix(state, node, initial, track, fix, found)
        _settle(state, node, track, log)
    crowded = last - node["sample"] >= _LONGEST_COAST
    if crowded or now_s >= track[tracks.TIME, node["sample"]] + _COAST_S:
        sample = sample_from(track, node["sample"] + 1, last, now_s - LATEST_FIX_S)
        move_anchor(state, node, track, max(sample, last - _LONGEST_COAST * 2 // 3))
        _settle(state, node, track, log)
    return done


@kernel
def run(
    states: Rows,
    nodes: Rows,
    track: Floats,
    comparisons: Rows,
    t_s: Floats,
    gyro: Floats,
    after_gap: Flags,
    fixes: Rows,
    log: Rows,
    rows: Rows,
) -> int:
    """Returns how many fixes are done with. Given room to log its nodes, it keeps every sample."""
    state, node, initial, row, done = states[0], nodes[0], nodes[1], 0, 0
    while row < len(rows):
        if not len(log):
            _drop_old_samples(state, node, track)
        first, reason = state["samples"], 0
        due_s = track[tracks.TIME, node["sample"]] + _COAST_S
        due_s = min(due_s, _due_s(node, fixes[done])) if done < len(fixes) else due_s
        stop = row + min(TILE, _LONGEST_COAST - (first - node["sample"]))
        regular = take_regular(state, track, t_s[row:stop], gyro[row:], after_gap[row:], due_s)
        if not regular:
            reading = gyro[row, 0], gyro[row, 1], gyro[row, 2]
            reason = take_one(state, track, t_s[row], reading, after_gap[row])
            if reason >= FIRST_INVALID_REASON.value:
                write_invalid(rows[row], reason)
                rows[row]["t_s"] = t_s[row]
                row += 1
                continue
        if first:
            integrate(state, node, track, first, state["samples"])
        if not regular:
            done += _move_on(state, node, initial, track, fixes[done:], comparisons[0], log)
        # Where the IMU's clock is behind the camera's, the wanted instant is in the past.
        lead = node["offset_s"] / state["period_s"] if state["period_s"] else 0.0
        lead *= not state["at_samples"]
        while first < state["samples"]:
            back = int(min(max(lead, 0.0), first - node["sample"]))
            count = 1 if back + 1 <= lead else state["samples"] - first
            describe(state, node, track, first, back, reason, rows[row : row + count])
            first, row = first + count, row + count
    return done

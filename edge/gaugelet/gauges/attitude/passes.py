"""Runs of the filter over a whole recording, and smoothing by several of them."""

from dataclasses import dataclass

import numpy as np

from gaugelet.gauges.attitude import stream
from gaugelet.gauges.attitude.comparison import COMPARISON
from gaugelet.gauges.attitude.parameters import AttitudeParameters
from gaugelet.gauges.attitude.priors import first_state
from gaugelet.gauges.attitude.reckoning import finite
from gaugelet.gauges.attitude.rows import LEAST_WAIT_S, MISSED_FIXES, ROW
from gaugelet.gauges.attitude.state import ERRORS, FEATURES, NODE, OFFSET, Outcome
from gaugelet.gauges.attitude.track import QUANTITIES, UNUSED
from gaugelet.records import Flags, Floats, Reason, Row, Rows, raw, status_of

_LEARNED = ("gain", "bias", "offset_s", "drift", "shape_s2")
_LEARNED_OFFSET_S = 0.002
_MOST_RELEARNINGS, _FAR_GAIN, _FAR_OFFSET_S = 3, 0.012, 0.015
_SOON_S = 2.5
_AROUND = 100  # fixes on either side
_GYRO_MARGIN = 4.0  # real errors come in bursts, which a smoother would spread too thinly


@dataclass(frozen=True)
class Pass:
    rows: Rows
    fixes: Rows  # with their outcomes
    states: Rows
    node: Row  # the last
    initial: Row
    log: Rows
    track: Floats


def forward(
    start: tuple[Rows, Rows], t_s: Floats, gyro: Floats, fixes: Rows, logged: bool = False
) -> Pass:
    (states, nodes), room = start, 0
    track = np.empty((QUANTITIES, len(t_s) + 1 if logged else stream.TRACK_SAMPLES))
    if logged:  # a node for each fix, each second without one, and each jump of the clock
        steps_s = np.fmin(abs(np.diff(finite(t_s))), 2.0)
        room = len(fixes) + int(2 * steps_s.sum()) + len(t_s) // 4000 + 3
    track[:, 0], log = 0.0, np.zeros(room, NODE)
    rows, gaps = np.empty(len(t_s), ROW), np.zeros(len(t_s), bool)
    stream.run(states, nodes, track, np.zeros(1, COMPARISON), t_s, gyro, gaps, fixes, log, rows)
    return Pass(rows, fixes, states, nodes[0], nodes[1], log[: states["nodes"][0]], track)


def _start_from(parameters: AttitudeParameters, earlier: Pass) -> tuple[Rows, Rows]:
    states, nodes = first_state(parameters)
    for name in _LEARNED:
        nodes[name] = earlier.node[name]
    span_s = min(earlier.states["fix_s"][0] - earlier.fixes["t_s"][0], 1e4)
    drifted_s = earlier.node["drift"] * max(span_s, 0.0)
    nodes["offset_s"] -= drifted_s
    variance = _LEARNED_OFFSET_S**2 + earlier.node["covariance"][OFFSET, OFFSET] + drifted_s**2
    nodes[0]["covariance"][OFFSET, OFFSET] = variance
    return states, nodes


def _began_far_off(run: Pass) -> bool:
    gain_change = abs(run.node["gain"] @ np.linalg.pinv(run.initial["gain"]) - np.eye(3)).max()
    offset_change_s = abs(run.node["offset_s"] - run.initial["offset_s"])
    return bool(gain_change > _FAR_GAIN or offset_change_s > _FAR_OFFSET_S)


def _around(values: Floats | Flags) -> Floats:
    return np.convolve(values, np.ones(2 * _AROUND + 1))[_AROUND:-_AROUND]


def _with_hindsight(fixes: Rows) -> Rows:
    """Noise levels are those all around a fix, and a jump is taken at its first fix."""
    again, outcomes, judged = fixes.copy(), fixes["outcome"], fixes["camera_factor"] > 0
    counts = np.maximum(_around(judged), 1)
    for name, margin in (("camera_factor", 1.0), ("gyro_factor", _GYRO_MARGIN)):
        logs = np.log(fixes[name], out=np.zeros(len(fixes)), where=judged)
        again[name] = margin * np.exp(_around(logs) / counts)
    # The typical level weighs the fixes, but the mean one tells how far off the camera can be.
    beyond = _around(fixes["camera_factor"]) / counts - np.maximum(again["camera_factor"], 1)
    again["systematic"] += fixes["noise"] * np.maximum(beyond, 0)
    # A rejected fix was wrong if the filter, unchanged, soon agreed with the camera again.
    rejected = np.r_[False, outcomes == Outcome.REJECTED, False]
    for first, after in np.flatnonzero(np.diff(rejected)).reshape(-1, 2):
        soon = after < len(fixes) and fixes["t_s"][after - 1] < fixes["t_s"][first] + _SOON_S
        again["wrong"][first:after] = soon and outcomes[after] == Outcome.TAKEN
    for last in np.flatnonzero(outcomes == Outcome.JUMP):
        again["starts_jump"][np.searchsorted(fixes["t_s"], fixes["alike_since_s"][last])] = True
    again["outcome"], again["known_s"], again["in_hindsight"] = Outcome.WAITING, fixes["t_s"], True
    return again


def _mark_occlusions(rows: Rows, fixes: Rows, interval_s: float) -> None:
    taken = np.isin(fixes["outcome"], (Outcome.TAKEN, Outcome.JUMP, Outcome.RESTART))
    times = np.r_[-np.inf, fixes["t_s"][taken], np.inf]
    after = times.searchsorted(rows["t_s"])
    apart_s = np.minimum(times[after] - rows["t_s"], rows["t_s"] - times[after - 1])
    far = apart_s > max(MISSED_FIXES * interval_s, LEAST_WAIT_S)
    rows["reason"] = np.maximum(rows["reason"], far * Reason.NO_RECENT_FIX)
    rows["status"] = status_of(rows["reason"])


def smoothed(parameters: AttitudeParameters, t_s: Floats, gyro: Floats, run: Pass) -> Pass:
    """A last pass starts from what those before it learned, and is then retraced."""
    from gaugelet.gauges.attitude import smoother

    # Until a wrong gain or offset was learned, it passed for noise.
    for _ in range(_MOST_RELEARNINGS):
        if _began_far_off(run):
            fixes = run.fixes.copy()
            fixes["camera_factor"] = 0.0
            run = forward(_start_from(parameters, run), t_s, gyro, fixes)
    (states, nodes), fixes = _start_from(parameters, run), _with_hindsight(run.fixes)
    states["allowed_factor"], states["gyro_factor"] = np.inf, fixes["gyro_factor"][0]
    run = forward((states, nodes), t_s, gyro, fixes, logged=True)
    if len(run.log):
        smoother.retrace(run.log, np.empty((4, ERRORS, ERRORS)))
        rows = np.empty(states["samples"][0], ROW)
        smoother.fill_rows(states, run.log, run.track, np.zeros((2, FEATURES, FEATURES)), rows)
        _mark_occlusions(rows, run.fixes, states["interval_s"][0])
        raw(run.rows)[~np.isin(run.rows["reason"], UNUSED)] = raw(rows)
    return run

"""Runs of the filter over a whole recording, and smoothing by several of them."""

from dataclasses import dataclass

import numpy as np

from gaugelet.gauges.attitude import stream
from gaugelet.gauges.attitude.comparison import COMPARISON
from gaugelet.gauges.attitude.parameters import AttitudeParameters
from gaugelet.gauges.attitude.priors import first_state
from gaugelet.gauges.attitude.reckoning import finite
from gaugelet.gauges.attitude.rows import ROW
from gaugelet.gauges.attitude.state import ERRORS, FEATURES, NODE, OFFSET
from gaugelet.gauges.attitude.track import QUANTITIES, UNUSED
from gaugelet.records import Floats, Row, Rows, raw

_LEARNED = ("gain", "bias", "offset_s", "drift", "shape_s2")
_LEARNED_OFFSET_S = 0.002
_MOST_RELEARNINGS, _FAR_GAIN, _FAR_OFFSET_S = 3, 0.012, 0.015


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


def smoothed(parameters: AttitudeParameters, t_s: Floats, gyro: Floats, run: Pass) -> Pass:
    """A last pass starts from what those before it learned, and is then retraced."""
    from gaugelet.gauges.attitude import hindsight, smoother

    # Until a wrong gain or offset was learned, it passed for noise.
    for _ in range(_MOST_RELEARNINGS):
        if _began_far_off(run):
            fixes = run.fixes.copy()
            fixes["camera_factor"] = 0.0
            run = forward(_start_from(parameters, run), t_s, gyro, fixes)
    (states, nodes), fixes = _start_from(parameters, run), hindsight.with_hindsight(run.fixes)
    hindsight.check_first_fixes(fixes, nodes[0], t_s, gyro)
    states["allowed_factor"], states["gyro_factor"] = np.inf, fixes["gyro_factor"][0]
    run = forward((states, nodes), t_s, gyro, fixes, logged=True)
    if len(run.log):
        smoother.retrace(run.log, np.empty((4, ERRORS, ERRORS)))
        rows = np.empty(states["samples"][0], ROW)
        smoother.fill_rows(states, run.log, run.track, np.zeros((2, FEATURES, FEATURES)), rows)
        hindsight.mark_disputes(rows, run.fixes)
        hindsight.mark_occlusions(rows, run.fixes, states["interval_s"][0])
        raw(run.rows)[~np.isin(run.rows["reason"], UNUSED)] = raw(rows)
    return run

"""The attitude gauge for whole recordings, which can also be checked and smoothed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.attitude import stream
from gaugelet.gauges.attitude.camera import FixCorrector, Fixes, usable_fixes
from gaugelet.gauges.attitude.comparison import COMPARISON
from gaugelet.gauges.attitude.gauge import NO_LOG, imu_arrays, parameters_of
from gaugelet.gauges.attitude.parameters import AttitudeParameters
from gaugelet.gauges.attitude.priors import first_state
from gaugelet.gauges.attitude.reckoning import finite
from gaugelet.gauges.attitude.rows import LEAST_WAIT_S, MISSED_FIXES, ROW
from gaugelet.gauges.attitude.state import ERRORS, FEATURES, NODE, OFFSET, Outcome
from gaugelet.gauges.attitude.track import QUANTITIES
from gaugelet.kernels.arguments import as_floats, non_negative
from gaugelet.models.folder import Model
from gaugelet.records import Flags, Floats, Reason, Row, Rows, raw, status_of, with_text

_UNUSED = (
    Reason.NO_GYRO_READING,
    Reason.TIME_REPEATED,
    Reason.TIME_RAN_BACKWARD,
    Reason.TIME_JUMPED,
)
_SECOND_LOOK_OFFSET_S = 0.002
_AROUND = 100  # fixes on either side
_GYRO_MARGIN = 4.0  # real errors come in bursts, which a smoother would spread too thinly


@dataclass(frozen=True)
class Pass:
    rows: Rows
    fixes: Rows  # with their outcomes
    states: Rows
    node: Row  # the last
    log: Rows
    track: Floats


def _forward(
    states: Rows, nodes: Rows, t_s: Floats, gyro: Floats, fixes: Rows, logged: bool
) -> Pass:
    log, track = NO_LOG, np.empty((QUANTITIES, len(t_s) + 1 if logged else stream.TRACK_SAMPLES))
    if logged:
        steps = abs(np.diff(t_s[np.isfinite(t_s)]))
        unfixed = np.minimum(steps, 2).sum() + np.count_nonzero(steps > 1) + len(t_s) / 4000
        log = np.zeros(len(fixes) + int(unfixed) + 3, NODE)
    track[:, 0], rows, gaps = 0.0, np.empty(len(t_s), ROW), np.zeros(len(t_s), bool)
    stream.run(states, nodes, track, np.zeros(1, COMPARISON), t_s, gyro, gaps, fixes, log, rows)
    return Pass(rows, fixes, states, nodes[0], log[: states["nodes"][0]], track)


def _around(values: Floats | Flags) -> Floats:
    return np.convolve(values, np.ones(2 * _AROUND + 1))[_AROUND:-_AROUND]


def _with_hindsight(fixes: Rows) -> Rows:
    """Noise levels are then those all around a fix, and a jump is taken at its first fix."""
    again, outcomes = fixes.copy(), fixes["outcome"]
    judged = fixes["camera_factor"] > 0
    for name, margin in (("camera_factor", 1.0), ("gyro_factor", _GYRO_MARGIN)):
        logs = np.log(fixes[name], out=np.zeros(len(fixes)), where=judged)
        again[name] = margin * np.exp(_around(logs) / np.maximum(_around(judged), 1))
    # The typical level weighs the fixes, but the mean one tells how far off the camera can be.
    mean = _around(fixes["camera_factor"]) / np.maximum(_around(judged), 1)
    again["systematic"] += fixes["noise"] * np.maximum(
        mean - np.maximum(again["camera_factor"], 1), 0
    )
    again["in_hindsight"] = True
    for last in np.flatnonzero(outcomes == Outcome.JUMP):
        again["starts_jump"][np.searchsorted(fixes["t_s"], fixes["alike_since_s"][last])] = True
    again["outcome"], again["known_s"] = Outcome.WAITING, fixes["t_s"]
    return again


def _smoothed(parameters: AttitudeParameters, t_s: Floats, gyro: Floats, first: Pass) -> Pass:
    """A second pass starts from what the first one learned, and is then retraced."""
    from gaugelet.gauges.attitude import smoother

    work = np.empty((4, ERRORS, ERRORS))
    smoother.retrace(first.log, work)
    restarts = np.flatnonzero(first.log["outcome"] == Outcome.RESTART)
    learned = first.log[restarts[-1] if len(restarts) else 0]
    states, nodes = first_state(parameters, same_clocks=True)
    for name in ("gain", "bias", "offset_s", "drift", "shape_s2"):
        nodes[name] = learned[name]
    nodes[0]["q"] = first.log[0]["q"]
    variance = _SECOND_LOOK_OFFSET_S**2 + learned["covariance"][OFFSET, OFFSET]
    nodes[0]["covariance"][OFFSET, OFFSET] = variance
    fixes = _with_hindsight(first.fixes)
    states["allowed_factor"], states["gyro_factor"] = np.inf, fixes["gyro_factor"][0]
    second = _forward(states, nodes, t_s, gyro, fixes, logged=True)
    smoother.retrace(second.log, work)
    rows = np.empty(states["samples"][0], ROW)
    smoother.fill_rows(states, second.log, second.track, np.zeros((2, FEATURES, FEATURES)), rows)
    _mark_occlusions(rows, second.fixes, states["interval_s"][0])
    raw(second.rows)[~np.isin(second.rows["reason"], _UNUSED)] = raw(rows)
    return second


def _mark_occlusions(rows: Rows, fixes: Rows, interval_s: float) -> None:
    taken = np.isin(fixes["outcome"], (Outcome.TAKEN, Outcome.JUMP, Outcome.RESTART))
    times = np.r_[-np.inf, fixes["t_s"][taken], np.inf]
    after = times.searchsorted(rows["t_s"])
    apart_s = np.minimum(times[after] - rows["t_s"], rows["t_s"] - times[after - 1])
    far = apart_s > max(MISSED_FIXES * interval_s, LEAST_WAIT_S)
    rows["reason"] = np.maximum(rows["reason"], far * Reason.NO_RECENT_FIX)
    rows["status"] = status_of(rows["reason"])


def check_times(t_s: Floats, fix_s: Floats, stamps: Floats) -> None:
    """Refuses a recording that is useless as a whole. `fix_s` are the usable of `stamps`."""
    if len(fix_s) == 0:
        raise InputError("the camera gave no fix")
    if stamps.size > 1 and (stamps == fix_s[0]).all():
        raise InputError(f"the camera's timestamps are all the same, {fix_s[0]:g} s")
    if len(t_s) < 2:
        return
    t_s = finite(t_s)
    some = t_s[:: len(t_s) // 1000 + 1]
    if np.count_nonzero(t_s[1:] > t_s[:-1]) < len(t_s) // 2:
        how = (
            f"are all the same, {t_s[0]:g} s" if (t_s == t_s[0]).all() else "repeat or run backward"
        )
        raise InputError(f"the IMU's timestamps {how}")
    step_s = (some[-1] - some[0]) / len(t_s)
    if np.count_nonzero(np.diff(t_s[:1000]) >= 1) > min(len(t_s), 1000) / 2:
        raise InputError(f"the IMU's timestamps are {step_s:g} s apart; is their unit not seconds?")
    first_s, last_s = np.fmin.reduce(some), np.fmax(np.fmax.reduce(some), t_s[-1])
    if fix_s[0] > last_s + stream.LATEST_FIX_S or fix_s[-1] < first_s - stream.LATEST_FIX_S:
        raise InputError(
            f"the IMU's timestamps ({first_s:g} to {last_s:g} s) and the camera's "
            f"({fix_s[0]:g} to {fix_s[-1]:g} s) do not overlap; they must share a clock and a unit"
        )


def fuse(
    parameters: AttitudeParameters, t_s: Floats, gyro: Floats, fixes: Rows, smooth: bool
) -> Pass:
    """Raises InputError if the camera shows that the gyro's unit, axes or clock are others."""
    states, nodes = first_state(parameters, same_clocks=True)
    result = _forward(states, nodes, t_s, gyro, fixes, logged=smooth)
    state = states[0]
    restarted = (fixes["outcome"] == Outcome.RESTART).any()
    if restarted or state["turns_missed"] >= max(2, state["turns"] / 10):
        from gaugelet.gauges.attitude.mounting import diagnose

        rates = finite(gyro) @ nodes[1]["gain"].T
        if fault := diagnose(t_s + nodes[1]["offset_s"], rates, fixes["t_s"], fixes["q"]):
            raise InputError(fault.message)
    return _smoothed(parameters, t_s, gyro, result) if smooth and len(result.log) else result


def measure_recording(
    t_s: Floats, gyro: Floats, fixes: Fixes, model: Model | None, smooth: bool, latency_s: float
) -> tuple[Rows, Pass | None]:
    """Rows with codes, and the filter's pass where the method has one."""
    parameters = parameters_of(model)
    corrector = FixCorrector(parameters.camera, model)
    if model and corrector.needs_distance and np.isnan(fixes.distance_m).all():
        raise InputError(f"{model.source} corrects by distance, so the fixes need distance_m")
    corrected = corrector.correct(fixes)
    if model and parameters.paper:
        from gaugelet.gauges.attitude.paper import measure_by_paper

        return measure_by_paper(model, parameters, t_s, gyro, corrected), None
    corrected["known_s"] += non_negative(latency_s, "latency_s")
    result = fuse(parameters, t_s, gyro, corrected, smooth)
    return result.rows, result


def measure_attitude(
    t_s: ArrayLike,
    gyro_rad_s: ArrayLike,
    vision_t_s: ArrayLike,
    vision_q: ArrayLike,
    smooth: bool = False,
    model: Model | None = None,
    *,
    distance_m: ArrayLike | None = None,
    latency_s: float = 0.0,
) -> Rows:
    """A row per IMU sample, for its `t_s` on the camera's clock, with status and reason in words.

    `vision_q` has w, x, y, z, or azimuth, pitch and roll in degrees. Unless `smooth`, a row uses
    only the samples up to its own and the fixes at least `latency_s` older than it.
    """
    t_s, gyro = imu_arrays(t_s, gyro_rad_s)
    fixes = usable_fixes(vision_t_s, vision_q, distance_m)
    check_times(t_s, fixes.t_s, as_floats(vision_t_s, "vision_t_s"))
    return with_text(measure_recording(t_s, gyro, fixes, model, smooth, latency_s)[0])

"""The attitude gauge for whole recordings, which can also be checked and smoothed."""

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.attitude import stream
from gaugelet.gauges.attitude.camera import FixCorrector, Fixes, usable_fixes
from gaugelet.gauges.attitude.gauge import imu_arrays, parameters_of
from gaugelet.gauges.attitude.parameters import AttitudeParameters
from gaugelet.gauges.attitude.passes import Pass, forward, smoothed
from gaugelet.gauges.attitude.priors import first_state
from gaugelet.gauges.attitude.reckoning import finite
from gaugelet.gauges.attitude.state import Outcome
from gaugelet.kernels.arguments import as_floats, non_negative
from gaugelet.models.folder import Model
from gaugelet.records import Floats, Row, Rows, with_text

_ASTRAY = 0.5**2  # rad²
_SELDOM_S = 8.0  # between fixes; in milliseconds, that is a camera of 125 Hz


def _fresh_start_s(t_s: Floats) -> float | None:
    """The first time from which the clock runs on, well behind where it had got to."""
    t_s = t_s.reshape(-1)
    for at in np.flatnonzero(t_s[2:-1] < t_s[1:-2] - 1) + 2:
        if t_s[at] < t_s[at + 1] < t_s[at - 2]:  # so neither time is a lone wild one
            return float(t_s[at])
    return None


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
    if (again_s := _fresh_start_s(stamps)) is not None and _fresh_start_s(t_s) is not None:
        raise InputError(
            f"the timestamps of both run backward and start again, the camera's at {again_s:g} s; "
            "give each run its own files, or times that go on rising"
        )
    first_s, last_s = np.fmin.reduce(some), np.fmax(np.fmax.reduce(some), t_s[-1])
    if fix_s[0] > last_s + stream.LATEST_FIX_S or fix_s[-1] < first_s - stream.LATEST_FIX_S:
        raise InputError(
            f"the IMU's timestamps ({first_s:g} to {last_s:g} s) and the camera's "
            f"({fix_s[0]:g} to {fix_s[-1]:g} s) do not overlap; they must share a clock and a unit"
        )
    if fix_s[-1] - fix_s[0] > 100 * (last_s - first_s) and np.diff(fix_s).min() > _SELDOM_S:
        step_s = np.median(np.diff(fix_s))
        raise InputError(f"the fixes are {step_s:g} s apart; is their time's unit not seconds?")


def _is_suspect(state: Row, fixes: Rows) -> bool:
    return bool(
        state["troubles"] >= 2
        or state["turns_missed"] >= max(2, state["turns"] / 10)
        or (fixes["outcome"] == Outcome.RESTART).any()
        # Quick turns in degrees leave the filter so unsure that nothing surprises it.
        or np.count_nonzero(fixes["miss"] > _ASTRAY) > len(fixes) / 2
    )


def fuse(
    parameters: AttitudeParameters, t_s: Floats, gyro: Floats, fixes: Rows, smooth: bool
) -> Pass:
    """Raises InputError if the camera shows that the gyro's unit, axes or clock are others."""
    run = forward(first_state(parameters), t_s, gyro, fixes)
    if _is_suspect(run.states[0], fixes):
        from gaugelet.gauges.attitude.mounting import diagnose

        rates = finite(gyro) @ run.initial["gain"].T
        if fault := diagnose(t_s + run.initial["offset_s"], rates, fixes["t_s"], fixes["q"]):
            raise InputError(fault.message)
    return smoothed(parameters, t_s, gyro, run) if smooth else run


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

"""What a whole run shows of each fix, for the smoother, and of the rows that it then gives."""

import numpy as np

from gaugelet.gauges.attitude.reckoning import finite, in_order, longest_step_s, reckon
from gaugelet.gauges.attitude.rows import LEAST_WAIT_S, MISSED_FIXES
from gaugelet.gauges.attitude.standing import SETTLED, WIDEST_DISPUTE
from gaugelet.gauges.attitude.state import Outcome
from gaugelet.kernels import rotation_arrays as rotations
from gaugelet.kernels.interpolation import interpolate
from gaugelet.records import Flags, Floats, Reason, Row, Rows, status_of

_USED = (Outcome.TAKEN, Outcome.JUMP, Outcome.RESTART)
_SOON_S = 2.5
_AROUND = 100  # fixes on either side
_GYRO_MARGIN = 4.0  # real errors come in bursts, which a smoother would spread too thinly
_OPENING, _STRAY = 3 * SETTLED, 5.0  # fixes; times their usual scatter


def _around(values: Floats | Flags) -> Floats:
    return np.convolve(values, np.ones(2 * _AROUND + 1))[_AROUND:-_AROUND]


def _rejected_runs(fixes: Rows) -> list[list[int]]:
    """Each one's first fix, and the fix after its last."""
    rejected = np.r_[False, fixes["outcome"] == Outcome.REJECTED, False]
    return np.flatnonzero(np.diff(rejected)).reshape(-1, 2).tolist()


def with_hindsight(fixes: Rows) -> Rows:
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
    for first, after in _rejected_runs(fixes):
        soon = after < len(fixes) and fixes["t_s"][after - 1] < fixes["t_s"][first] + _SOON_S
        again["wrong"][first:after] = soon and outcomes[after] == Outcome.TAKEN
    for last in np.flatnonzero(outcomes == Outcome.JUMP):
        again["starts_jump"][np.searchsorted(fixes["t_s"], fixes["alike_since_s"][last])] = True
    again["outcome"], again["known_s"], again["in_hindsight"] = Outcome.WAITING, fixes["t_s"], True
    return again


def check_first_fixes(fixes: Rows, learned: Row, t_s: Floats, gyro: Floats) -> None:
    """The filter must believe them. With the gyro known, the next few can show them wrong."""
    opening = fixes[fixes["t_s"].searchsorted(np.fmin.reduce(t_s, initial=np.inf)) :][:_OPENING]
    if len(opening) < _OPENING:
        return
    early = t_s < opening["t_s"][-1] + 1
    t_s, gyro = t_s[early] + learned["offset_s"], finite(gyro[early])
    usable = in_order(t_s, gyro)
    if usable.sum() < 2:
        return
    t_s, rates = t_s[usable], gyro[usable] @ learned["gain"].T + learned["bias"]
    # The clocks' offset may put the very first fix just before the samples.
    t_s, rates = np.r_[t_s[0] - longest_step_s(t_s) / 2, t_s], np.r_[rates[:1], rates]
    felt = interpolate(t_s, reckon(t_s, rates), opening["t_s"], "slerp", longest_step_s(t_s))
    origins = rotations.products(opening["q"], rotations.inverses(felt))
    apart = 2 * np.arccos(np.minimum(abs(origins @ origins.T), 1.0))
    strays = np.median(apart[:, SETTLED:], axis=1)
    noise = np.sqrt(6 * opening["noise"] * opening["camera_factor"])
    limits = _STRAY * np.maximum(np.median(strays[SETTLED:]), noise)
    if (wrong := (strays > limits)[:SETTLED]).any():
        opening["wrong"][:SETTLED], opening["starts_jump"] = wrong, False


def mark_disputes(rows: Rows, fixes: Rows) -> None:
    """Rejected fixes may have been right, unless the gyro alone then met the camera again."""
    taken, square = fixes["outcome"] == Outcome.TAKEN, np.zeros(len(fixes) + 1)
    used = np.flatnonzero(np.isin(fixes["outcome"], _USED))
    # Of the span before each fix. A jump came at some instant of its span.
    disputed = np.r_[fixes["outcome"] == Outcome.JUMP, False]
    for first, after in _rejected_runs(fixes):
        misses, flanked = fixes["miss"][first:after], 0 < used.searchsorted(first) < len(used)
        if not (flanked and taken[after] and fixes["miss"][after] < misses.min() / 4):
            disputed[first : after + 2] = True  # until a second fix has agreed
            # At either end of the file, a lone one is most likely the camera's fault.
            square[first : after + 1] = (flanked or len(misses) > 1) * misses.max()
    if disputed.any():
        spans = fixes["t_s"].searchsorted(rows["t_s"])
        u_deg = np.degrees(np.sqrt(np.fmin(square, WIDEST_DISPUTE) / 2))
        rows["u_deg"] = np.hypot(rows["u_deg"], u_deg[spans])
        rows["reason"] = np.maximum(rows["reason"], disputed[spans] * Reason.FIX_REJECTED)
        rows["status"] = status_of(rows["reason"])


def mark_occlusions(rows: Rows, fixes: Rows, interval_s: float) -> None:
    taken = np.isin(fixes["outcome"], _USED)
    times = np.r_[-np.inf, fixes["t_s"][taken], np.inf]
    after = times.searchsorted(rows["t_s"])
    apart_s = np.minimum(times[after] - rows["t_s"], rows["t_s"] - times[after - 1])
    far = apart_s > max(MISSED_FIXES * interval_s, LEAST_WAIT_S)
    rows["reason"] = np.maximum(rows["reason"], far * Reason.NO_RECENT_FIX)
    rows["status"] = status_of(rows["reason"])

"""Whether a fix is right, wrong, or the first to show that the filter itself is wrong."""

import math

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.comparison import compare, miss_of, weigh, weighted
from gaugelet.gauges.attitude.kalman import update, widen
from gaugelet.gauges.attitude.noise import gather_rivals, learn_noise, move_rivals
from gaugelet.gauges.attitude.state import BIAS, ERRORS, GAIN, LOST, OFFSET, Outcome
from gaugelet.gauges.attitude.track import triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot, mix
from gaugelet.records import Floats, Reason, Row

# Of a miss's squared length in standard deviations, whose mean is 3.
_DOUBTFUL, _STRAINED, _WRONG = 14.0, 35.0, 80.0

_SETTLED = 3  # fixes: two give attitude and bias, so the third is the first check
_TRUSTED = 8  # fixes, after which earlier restarts are forgiven
_ALIKE, _ALIKE_S = 3, 1.5  # rejected fixes that agree for this long show a real jump
_HOPELESS, _HOPELESS_S = 5, 3.5
_VAGUE = math.radians(2) ** 2
_WIDEST_GAIN, _WIDEST_OFFSET = 0.02**2, 0.02**2
_TELLING_TURN = math.radians(3) ** 2


@kernel
def _mean_diagonal(matrix: Floats) -> float:
    return (matrix[0, 0] + matrix[1, 1] + matrix[2, 2]) / 3


@kernel
def _restart(state: Row, node: Row, initial: Row) -> None:
    for i in range(3):
        node["bias"][i] = initial["bias"][i]
        for j in range(3):
            node["gain"][i, j], state["turns_seen"][i, j] = initial["gain"][i, j], 0.0
    node["offset_s"], node["drift"] = initial["offset_s"], initial["drift"]
    node["shape_s2"] = initial["shape_s2"]
    for i in range(ERRORS):
        for j in range(ERRORS):
            node["covariance"][i, j] = initial["covariance"][i, j]
    state["agreed"] = 0
    state["restarts"] += 1


@kernel
def _unlearn(state: Row, node: Row, initial: Row) -> bool:
    """Doubt what was learned while the camera seemed far better than it is."""
    rise = state["camera_factor"] / state["allowed_factor"]
    if rise <= 1:
        return False
    for error in range(BIAS, ERRORS):
        variance = node["covariance"][error, error]
        widest = _WIDEST_GAIN if GAIN <= error < OFFSET else initial["covariance"][error, error]
        widen(node, error, max(min(rise * variance, widest) - variance, 0.0))
    state["allowed_factor"] = state["camera_factor"]
    return True


@kernel
def _loosen(node: Row, miss: Triple, turn: Triple, rate: Triple) -> None:
    """Let attitude, gain and offset each account for a miss that keeps coming back."""
    square = dot(miss, miss) / 3
    for error in range(GAIN, OFFSET):
        widen(node, error, min(square / (dot(turn, turn) + 1e-12), _WIDEST_GAIN))
    widen(node, OFFSET, min(square / (dot(rate, rate) + 1e-12), _WIDEST_OFFSET))
    for error in range(BIAS):
        widen(node, error, square if square < _VAGUE / 4 else 0.0)


@kernel
def _count_rejection(state: Row, t_s: float, miss: Triple, variance: float) -> int:
    """Returns the Outcome's code."""
    last = state["disagreement"]
    apart = mix(1.0, miss, -1.0, (last[0], last[1], last[2]))
    if state["rejected"] == 0:
        state["rejected_since_s"] = t_s
    if state["rejected"] == 0 or dot(apart, apart) > min(_WRONG * variance, dot(miss, miss) / 4):
        state["alike"], state["alike_since_s"] = 0, t_s
    last[0], last[1], last[2] = miss
    state["alike"] += 1
    state["rejected"] += 1
    if state["alike"] >= _ALIKE and t_s - state["alike_since_s"] >= _ALIKE_S:
        return Outcome.JUMP.value
    if state["rejected"] >= _HOPELESS and t_s - state["rejected_since_s"] >= _HOPELESS_S:
        return Outcome.RESTART.value
    if state["rejected"] >= 2 and state["agreed"] < _SETTLED:
        return Outcome.RESTART.value
    return Outcome.REJECTED.value


@kernel
def _try_fix(
    state: Row, node: Row, initial: Row, track: Floats, fix: Row, found: Row
) -> tuple[int, float]:
    """Returns the Outcome's code, and the noise that the fix is taken to have."""
    compare(state, node, track, fix, found)
    miss, turn = miss_of(found), triple(track, tracks.TURN, node["sample"])
    rate = found["rate"][0], found["rate"][1], found["rate"][2]
    unexplained = max(_mean_diagonal(found["spread"]) - state["explained"], 0.0)
    if fix["in_hindsight"]:
        state["camera_factor"], state["gyro_factor"] = fix["camera_factor"], fix["gyro_factor"]
    elif unexplained < _VAGUE:
        learn_noise(state, miss, fix["noise"], unexplained)
    fix["camera_factor"], fix["gyro_factor"] = state["camera_factor"], state["gyro_factor"]
    if _unlearn(state, node, initial):
        compare(state, node, track, fix, found)
    if (
        node["covariance"][0, 0] < LOST / 2
        and max(dot(turn, turn), dot(miss, miss)) > _TELLING_TURN
    ):
        state["turns"] += 1
        state["turns_missed"] += dot(miss, miss) > 0.15**2 * dot(turn, turn) + _TELLING_TURN / 4
    noise = state["camera_factor"] * fix["noise"]
    surprise = weigh(found, noise)
    state["strained"] = 0 if surprise <= _STRAINED else state["strained"] + 1
    outcome, spread = Outcome.TAKEN.value, _mean_diagonal(found["spread"])
    if not surprise <= _WRONG:
        outcome, state["explained"] = (
            _count_rejection(state, fix["t_s"], miss, spread + noise),
            spread,
        )
    if state["strained"] >= 2:
        _loosen(node, miss, turn, rate)
        compare(state, node, track, fix, found)
        surprise = weigh(found, noise)
    return outcome, noise * (
        max(surprise / _DOUBTFUL, 1.0) if outcome == Outcome.TAKEN.value else 1.0
    )


@kernel
def _note_taken(state: Row, fix: Row, turn: Triple, variance: float) -> None:
    for i in range(3):
        for j in range(3):
            state["turns_seen"][i, j] += turn[i] * turn[j] / variance
    interval_s, usual_s = fix["t_s"] - state["fix_s"], state["interval_s"]
    if 0 < interval_s < math.inf:
        state["interval_s"] += 0.2 * (min(interval_s, 2 * usual_s) - usual_s)
    state["fix_s"], state["rejected"], state["outside"] = fix["t_s"], 0, fix["outside"]
    # Scatter beyond the camera's stated noise is partly systematic: half of it is taken to be.
    state["systematic"] = (
        fix["systematic"] + 1.5 * max(state["camera_factor"] - 1, 0.0) * fix["noise"]
    )
    state["agreed"] += 1
    state["restarts"] *= state["agreed"] < _TRUSTED


@kernel
def judge_fix(state: Row, node: Row, initial: Row, track: Floats, fix: Row, found: Row) -> int:
    """Apply the fix at the anchor, unless it is wrong. Returns the Outcome's code."""
    widen(node, OFFSET, fix["slip_s"] ** 2)
    outcome, noise = Outcome.JUMP.value, state["camera_factor"] * fix["noise"]
    if not fix["starts_jump"]:
        outcome, noise = _try_fix(state, node, initial, track, fix, found)
    if outcome == Outcome.REJECTED.value:
        return outcome
    if outcome != Outcome.TAKEN.value:
        if outcome == Outcome.RESTART.value:
            _restart(state, node, initial)
        for axis in range(BIAS):
            widen(node, axis, LOST)
        state["strained"], fix["alike_since_s"] = 0, state["alike_since_s"]
        compare(state, node, track, fix, found)
    weigh(found, noise)
    update(node, found)
    spread, miss = _mean_diagonal(found["spread"]), miss_of(found)
    if spread < _VAGUE:
        move_rivals(state, mix(1.0, miss, -noise, weighted(found, miss)))
    else:
        gather_rivals(state, fix["noise"])
    state["explained"] = max(noise - noise**2 * _mean_diagonal(found["weight"]), 0.0)
    _note_taken(state, fix, triple(track, tracks.TURN, node["sample"]), spread + noise)
    return outcome


@kernel
def sum_up(state: Row, node: Row) -> None:
    """What holds for all rows until the next fix."""
    reason = Reason.OUTSIDE_THE_CALIBRATED_RANGE if state["outside"] else Reason.NONE
    reason = Reason.SETTLING if state["agreed"] < _SETTLED else reason
    reason = Reason.FIX_REJECTED if state["rejected"] else reason
    node["standing"] = (Reason.SENSORS_DISAGREE if state["restarts"] > 1 else reason).value
    node["steady"], apart = state["systematic"], state["disagreement"]
    if state["rejected"] > 1:  # one alone is most likely the camera's fault
        node["steady"] += min(apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2, LOST / 40) / 2

"""Whether a fix is right, wrong, or the first to show that the filter itself is wrong."""

import math

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.comparison import compare, miss_of, weigh, weighted
from gaugelet.gauges.attitude.kalman import update, widen
from gaugelet.gauges.attitude.noise import gather_rivals, learn_noise, move_rivals
from gaugelet.gauges.attitude.standing import SETTLED, is_gross, note_taken, note_trouble
from gaugelet.gauges.attitude.state import BIAS, ERRORS, GAIN, LOST, OFFSET, Outcome
from gaugelet.gauges.attitude.track import triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot, mix
from gaugelet.records import Floats, Row

# Of a miss's squared length in standard deviations, whose mean is 3.
_DOUBTFUL, _STRAINED, _WRONG = 14.0, 35.0, 80.0

_ALIKE, _ALIKE_S = 3, 1.5  # rejected fixes that agree for this long show a real jump
_HOPELESS, _HOPELESS_S = 5, 3.5
_ANOTHER_JUMP_S = 10.0
_FAR_NEARER = 0.2**2
_VAGUE = math.radians(2) ** 2
_WIDEST_BIAS, _WIDEST_GAIN, _WIDEST_OFFSET = 0.02**2, 0.02**2, 0.02**2


@kernel
def _mean_diagonal(matrix: Floats) -> float:
    return (matrix[0, 0] + matrix[1, 1] + matrix[2, 2]) / 3


@kernel
def _restart(state: Row, node: Row, initial: Row) -> None:
    for i in range(3):
        node["bias"][i] = initial["bias"][i]
        for j in range(3):
            node["gain"][i, j] = initial["gain"][i, j]
    node["offset_s"], node["drift"] = initial["offset_s"], initial["drift"]
    node["shape_s2"] = initial["shape_s2"]
    for i in range(ERRORS):
        for j in range(ERRORS):
            node["covariance"][i, j] = initial["covariance"][i, j]
    state["taken"] = 0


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
    """Let attitude, bias, gain and offset each account for a miss that keeps coming back."""
    square = dot(miss, miss) / 3
    for error in range(GAIN, OFFSET):
        widen(node, error, min(square / (dot(turn, turn) + 1e-12), _WIDEST_GAIN))
    widen(node, OFFSET, min(square / (dot(rate, rate) + 1e-12), _WIDEST_OFFSET))
    for error in range(BIAS):
        widen(node, error, square if square < _VAGUE / 4 else 0.0)
        widen(node, BIAS + error, min(square / (node["elapsed_s"] + 1) ** 2, _WIDEST_BIAS))


@kernel
def _reject(state: Row, fix: Row, miss: Triple, alike: bool) -> int:
    """Unless it is the filter that must be wrong. Returns the Outcome's code."""
    t_s, first = fix["t_s"], state["disagreement"]
    if state["rejected"] == 0:
        state["rejected_since_s"] = t_s
    if not alike:
        state["alike"], state["alike_since_s"] = 0, t_s
        first[0], first[1], first[2] = miss
    state["alike"] += 1
    state["rejected"] += 1
    if state["alike"] >= _ALIKE and t_s - state["alike_since_s"] >= _ALIKE_S:
        fix["alike_since_s"] = state["alike_since_s"]
        return Outcome.JUMP.value
    if state["rejected"] >= _HOPELESS and t_s - state["rejected_since_s"] >= _HOPELESS_S:
        return Outcome.RESTART.value
    if state["rejected"] >= 2 and state["taken"] < SETTLED:
        return Outcome.RESTART.value
    return Outcome.REJECTED.value


@kernel
def _learn_from(state: Row, node: Row, initial: Row, track: Floats, fix: Row, found: Row) -> None:
    unexplained = max(_mean_diagonal(found["spread"]) - state["explained"], 0.0)
    if fix["in_hindsight"]:
        state["camera_factor"], state["gyro_factor"] = fix["camera_factor"], fix["gyro_factor"]
    elif unexplained < _VAGUE:
        learn_noise(state, miss_of(found), fix["noise"], unexplained)
    fix["camera_factor"], fix["gyro_factor"] = state["camera_factor"], state["gyro_factor"]
    if _unlearn(state, node, initial):
        compare(state, node, track, fix, found)


@kernel
def _try_fix(
    state: Row, node: Row, initial: Row, track: Floats, fix: Row, found: Row
) -> tuple[int, float]:
    """Returns the Outcome's code, and the noise that the fix is taken to have."""
    miss, turn = miss_of(found), triple(track, tracks.TURN, node["sample"])
    noise, earlier = state["camera_factor"] * fix["noise"], state["disagreement"]
    first = earlier[0], earlier[1], earlier[2]
    surprise, apart = weigh(found, noise), mix(1.0, miss, -1.0, first)
    informed = state["taken"] > 1 and node["covariance"][0, 0] < LOST / 2
    gross = informed and is_gross(state, miss, turn)
    if state["rejected"] == state["surprises"] == 1 and dot(miss, miss) < _FAR_NEARER * dot(
        first, first
    ):
        state["surprises"] = 0  # the last fix was at fault, so a surprise now would be the first
    # One wild fix, or several that tell the same story, say nothing about noise or gain.
    nearby = min(_STRAINED * (_mean_diagonal(found["spread"]) + noise), dot(miss, miss) / 4)
    alike = state["rejected"] > 0 and dot(apart, apart) < nearby and surprise > _DOUBTFUL
    if alike or (not surprise <= _WRONG and state["surprises"] == 0):
        state["surprises"] = max(state["surprises"], 1)
        return _reject(state, fix, miss, alike), noise
    _learn_from(state, node, initial, track, fix, found)
    noise = state["camera_factor"] * fix["noise"]
    surprise = weigh(found, noise)
    state["surprises"] = 0 if surprise <= _STRAINED and not gross else state["surprises"] + 1
    wrong = not surprise <= _WRONG
    if state["surprises"] >= 2:
        note_trouble(state, fix["t_s"])
        # Two wrong fixes in a row are likelier than a gyro that has become that bad.
        if not surprise <= _STRAINED and (state["surprises"] > 2 or not (gross and wrong)):
            _loosen(node, miss, turn, (found["rate"][0], found["rate"][1], found["rate"][2]))
            compare(state, node, track, fix, found)
            surprise = weigh(found, noise)
    if wrong:
        state["explained"] = _mean_diagonal(found["spread"])
        return _reject(state, fix, miss, False), noise
    return Outcome.TAKEN.value, noise * max(surprise / _DOUBTFUL, 1.0)


@kernel
def judge_fix(state: Row, node: Row, initial: Row, track: Floats, fix: Row, found: Row) -> int:
    """Apply the fix at the anchor, unless it is wrong. Returns the Outcome's code."""
    widen(node, OFFSET, fix["slip_s"] ** 2)
    compare(state, node, track, fix, found)
    fix["miss"] = dot(miss_of(found), miss_of(found))
    if fix["wrong"]:
        return Outcome.REJECTED.value
    outcome, noise = Outcome.JUMP.value, state["camera_factor"] * fix["noise"]
    if not fix["starts_jump"]:
        outcome, noise = _try_fix(state, node, initial, track, fix, found)
    if outcome == Outcome.REJECTED.value:
        return outcome
    if outcome != Outcome.TAKEN.value:
        if outcome == Outcome.RESTART.value:
            _restart(state, node, initial)
        if outcome == Outcome.RESTART.value or fix["t_s"] < state["jump_s"] + _ANOTHER_JUMP_S:
            note_trouble(state, fix["t_s"])
        for axis in range(BIAS):
            widen(node, axis, LOST)
        state["surprises"], state["jump_s"] = 0, fix["t_s"]
        compare(state, node, track, fix, found)
    weigh(found, noise)
    update(node, found)
    spread, miss = _mean_diagonal(found["spread"]), miss_of(found)
    if spread < _VAGUE:
        move_rivals(state, mix(1.0, miss, -noise, weighted(found, miss)))
    else:
        gather_rivals(state, fix["noise"])
    state["explained"] = max(noise - noise**2 * _mean_diagonal(found["weight"]), 0.0)
    note_taken(state, fix, triple(track, tracks.TURN, node["sample"]), spread + noise)
    return outcome

"""How far the filter has earned trust, from the run of its recent fixes."""

import math

from gaugelet.gauges.attitude.state import LOST
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Reason, Row

SETTLED = 3  # fixes: two give attitude and bias, so the third is the first check
WIDEST_DISPUTE = LOST / 40  # rad², that rejected fixes add: the rows keep their values
_TELLING_TURN = math.radians(3) ** 2
_GROSS = math.radians(3.5) ** 2  # beyond any camera's noise
_GROSS_SHARE = 0.15**2  # of a turn, beyond any gyro's scale error
_DISAGREE, _STRIKE_EVERY_S = 4, 0.7
_FORGIVEN, _FORGIVEN_S = 6, 5.0  # calm fixes


@kernel
def is_gross(state: Row, miss: Triple, turn: Triple) -> bool:
    """Whatever the filter's own uncertainty allows. Also keeps the count that prompts a check."""
    if max(dot(turn, turn), dot(miss, miss)) > _TELLING_TURN:
        state["turns"] += 1
        state["turns_missed"] += dot(miss, miss) > _GROSS_SHARE * dot(turn, turn) + _GROSS / 4
    return dot(miss, miss) > _GROSS_SHARE * dot(turn, turn) + _GROSS


@kernel
def note_trouble(state: Row, t_s: float) -> None:
    """A surprise that follows another, and is not explained by one jump."""
    state["calm"], state["turns_seen"][:] = 0, 0.0
    state["troubles"] += 1
    if t_s >= state["strike_s"] + _STRIKE_EVERY_S or t_s < state["strike_s"]:
        state["strikes"], state["strike_s"] = state["strikes"] + 1, t_s
    state["gyro_in_doubt"] |= state["strikes"] >= _DISAGREE


@kernel
def note_taken(state: Row, fix: Row, turn: Triple, variance: float) -> None:
    interval_s, usual_s = fix["t_s"] - state["fix_s"], state["interval_s"]
    if 0 < interval_s < math.inf:
        state["interval_s"] += 0.2 * (min(interval_s, 2 * usual_s) - usual_s)
    state["fix_s"], state["rejected"], state["outside"] = fix["t_s"], 0, fix["outside"]
    # Scatter beyond the camera's stated noise is partly systematic: half of it is taken to be.
    excess = 3 * max(state["camera_factor"] - 1, 0.0) * fix["noise"]
    state["systematic"] = fix["systematic"] + excess / 2
    state["taken"] += 1
    if state["surprises"]:
        return
    state["calm"] += 1
    for i in range(3):
        for j in range(3):
            state["turns_seen"][i, j] += turn[i] * turn[j] / variance
    if state["calm"] >= _FORGIVEN and fix["t_s"] >= state["strike_s"] + _FORGIVEN_S:
        state["strikes"] = 0
        seen = state["turns_seen"]
        state["gyro_in_doubt"] &= (seen[0, 0] + seen[1, 1] + seen[2, 2]) * variance < _TELLING_TURN


@kernel
def sum_up(state: Row, node: Row) -> None:
    """What holds for all rows until the next fix."""
    reason = Reason.OUTSIDE_THE_CALIBRATED_RANGE if state["outside"] else Reason.NONE
    # A dead gyro and a target at rest look alike.
    reason = Reason.IMU_AXES_UNCHECKED if state["gyro_in_doubt"] else reason
    reason = Reason.SETTLING if state["calm"] < SETTLED or state["surprises"] else reason
    reason = Reason.FIX_REJECTED if state["rejected"] else reason
    node["standing"] = (Reason.SENSORS_DISAGREE if state["strikes"] >= _DISAGREE else reason).value
    node["steady"], apart = state["systematic"], state["disagreement"]
    if state["rejected"] > 1:  # one alone is most likely the camera's fault
        node["steady"] += min(apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2, WIDEST_DISPUTE) / 2

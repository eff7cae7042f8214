"""When, where and how fast the object will cross the catch plane."""

import math

import numpy as np

from gaugelet.gauges.throw.bank import velocity_variance_after
from gaugelet.gauges.throw.flight import fly
from gaugelet.gauges.throw.forecast import (
    correction,
    expected_square,
    filter_variance,
    trusted_state,
    wobble_square,
)
from gaugelet.gauges.throw.parameters import CatchPlane
from gaugelet.gauges.throw.state import CONFIRMED
from gaugelet.gauges.throw.vectors import from_parts, minus, norm, plus, triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Floats, Row, Rows, Status, Verdict

CATCH_COLUMNS = (
    *("catch_t_s", "u_catch_t_s"),
    *("catch_x_m", "catch_y_m", "catch_z_m", "u_catch_m"),
    *("catch_vx_m_s", "catch_vy_m_s", "catch_vz_m_s", "u_catch_m_s"),
)
_PLANE = np.dtype(
    [
        *((name, float, 3) for name in ("point", "normal")),  # in the filter's axes
        *((name, float) for name in ("reach_m", "steep")),
        # The latest prediction, which stands once the object has crossed.
        ("held", float, len(CATCH_COLUMNS)),
        *((name, np.int64) for name in ("verdict", "throw", "crossed")),
        ("side", float),  # of the plane that it was made on, as a sign; 0 if it was a poor one
    ]
)
_STEP_S, _FURTHEST_S, _CLOSE_ENOUGH_S = 0.2, 4.0, 1e-4
_COVERAGE = 2.0


def plane_of(catch: CatchPlane, world: Row) -> Rows:
    planes, up = np.zeros(1, _PLANE), world["up"]
    normal = up if catch.normal is None else world["axes"] @ catch.normal
    normal = normal / math.copysign(np.linalg.norm(normal), normal @ up)
    planes["point"], planes["normal"] = world["axes"] @ catch.point_m, normal
    planes["reach_m"], planes["steep"] = catch.reach_m, normal @ up < math.sqrt(0.5)
    return planes


@kernel
def _hold(
    world: Row, plane: Row, t_s: float, state: tuple[Triple, Triple], square: float, u_m_s: float
) -> None:
    """`square` is the expected one of the position's 3-D error at that time."""
    position, velocity = state
    closing, sigma = abs(dot(velocity, triple(plane.normal))), math.sqrt(square / 3)
    # An error along the normal moves the crossing in time, and so along the plane.
    u_m = sigma * math.sqrt(1 + dot(velocity, velocity) / closing**2)
    held = plane.held
    held[0], held[1], held[5], held[9] = t_s, sigma / closing, u_m, u_m_s
    held[2], held[3], held[4] = from_parts(world.axes, position)
    held[6], held[7], held[8] = from_parts(world.axes, velocity)
    beyond = norm(minus(position, triple(plane.point))) - plane.reach_m
    doubt = _COVERAGE * u_m / math.sqrt(2)
    verdict = Verdict.PASS if beyond < -doubt else Verdict.UNDECIDED
    plane.verdict = (Verdict.FAIL if beyond > doubt else verdict).value


@kernel
def _find_crossing(
    world: Row, learned: Row, plane: Row, estimate: Row, trust: float, drifts: Floats, side: float
) -> None:
    """March until the object is through, then close in by Newton's method within that bracket."""
    point, normal = triple(plane.point), triple(plane.normal)
    position, velocity, push = trusted_state(estimate, trust)
    base_s, base_bounce_s, span_s, through_s = 0.0, 0.0, 0.0, math.inf
    before = False
    plane.held[:], plane.verdict = math.nan, Verdict.FAIL.value
    for _ in range(60):
        place, moving, bounce_s = fly(world, position, velocity, push, span_s - base_s)
        bounce_s = base_bounce_s + span_s - base_s if base_bounce_s else bounce_s
        shift, speeding = correction(world, learned, estimate, drifts, span_s)
        state = plus(place, trust, shift), plus(moving, trust, speeding)
        height, rate = side * dot(minus(state[0], point), normal), side * dot(state[1], normal)
        newton_s = -height / rate
        if before and rate < 0 and abs(newton_s) < _CLOSE_ENOUGH_S:
            own = filter_variance(world, estimate, span_s, bounce_s)
            square = expected_square(world, learned, estimate, span_s, own, trust, shift)
            of_velocity = velocity_variance_after(estimate, span_s)
            of_velocity += 3 * world.bounce_variance * (bounce_s > 0)
            t_s = estimate.t_s - estimate.coasted_s + span_s + newton_s
            state = plus(state[0], newton_s, state[1]), state[1]
            of_velocity *= square / own
            if learned.leads:  # the network takes the wobble at two leads for a change of speed
                between_s = max(span_s, learned.leads_s[0])
                of_velocity += 2 * trust * learned.wobble_m2[0] / between_s**2
            square += wobble_square(learned, span_s)
            _hold(world, plane, t_s, state, square, math.sqrt(of_velocity))
            return
        if before and height <= 0:
            through_s = span_s
        else:
            before, base_s, base_bounce_s = height > 0, span_s, bounce_s
            position, velocity = place, moving
            if height**2 < _COVERAGE**2 * filter_variance(world, estimate, span_s, bounce_s) / 3:
                plane.verdict = Verdict.UNDECIDED.value  # if it finds no crossing, it may graze
        if through_s < math.inf:
            span_s += newton_s
            span_s = span_s if base_s < span_s < through_s else (base_s + through_s) / 2
        else:
            span_s += min(newton_s, 2 * _STEP_S) if before and rate < 0 else _STEP_S
        if span_s > _FURTHEST_S:
            return


@kernel
def find_crossings(
    worlds: Rows,
    tables: Rows,
    planes: Rows,
    estimates: Rows,
    trust: Floats,
    drifts: Floats,
    rows: Rows,
) -> None:
    plane = planes[0]
    for i in range(len(rows)):
        estimate, row = estimates[i], rows[i]
        if estimate.throw != plane.throw:
            plane.throw, plane.crossed, plane.side = estimate.throw, False, 0.0
        valid = row.status != Status.INVALID.value
        if valid and not plane.crossed:
            height = dot(minus(triple(estimate.p), triple(plane.point)), triple(plane.normal))
            due = plane.held[0] < estimate.t_s + 3 * plane.held[1]
            plane.crossed = plane.side * height < 0 and due
            if not plane.crossed:
                side = -1.0 if plane.steep and height < 0 else 1.0
                _find_crossing(worlds[0], tables[0], plane, estimate, trust[i], drifts[i], side)
                plane.side = side * (side * height > 0 and estimate.samples >= CONFIRMED)
        held, blank = plane.held, 0.0 if valid else math.nan
        row.catch_t_s, row.u_catch_t_s = held[0] + blank, held[1] + blank
        row.catch_x_m, row.catch_y_m = held[2] + blank, held[3] + blank
        row.catch_z_m, row.u_catch_m = held[4] + blank, held[5] + blank
        row.catch_vx_m_s, row.catch_vy_m_s = held[6] + blank, held[7] + blank
        row.catch_vz_m_s, row.u_catch_m_s = held[8] + blank, held[9] + blank
        row.verdict = plane.verdict if valid else Verdict.UNDECIDED.value

"""What the networks see."""

import math

from gaugelet.gauges.throw.history import place_at
from gaugelet.gauges.throw.hypotheses import FIRST_PROBE, PLAIN, PROBES
from gaugelet.gauges.throw.parameters import PAPER_DELAYS
from gaugelet.gauges.throw.vectors import column, from_parts, minus, plus, times, triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, cross, dot
from gaugelet.records import Floats, Row

STEADY_FEATURES = 4  # the first ones say what kind of throw it is; the rest follow the noise too
FEATURES = STEADY_FEATURES + 4 + 9 * PROBES
PAPER_FEATURES = 3 * PAPER_DELAYS
_HEADLESS_M_S = 0.05  # slower across the ground than this, the heading's axes shrink to nothing


@kernel
def heading_axes(world: Row, velocity: Triple) -> tuple[Triple, Triple, Triple]:
    """Forward, left and up. If they turn, what is learned holds for a throw in any direction."""
    up, fixed = triple(world.up), triple(world.heading)
    if dot(fixed, fixed) > 0:
        return fixed, cross(up, fixed), up
    level = plus(velocity, -dot(velocity, up), up)
    forward = times(1 / math.sqrt(dot(level, level) + _HEADLESS_M_S**2), level)
    return forward, cross(up, forward), up


@kernel
def _put(seen: Floats, at: int, axes: tuple[Triple, Triple, Triple], vector: Triple) -> None:
    seen[at], seen[at + 1] = dot(axes[0], vector), dot(axes[1], vector)
    seen[at + 2] = dot(axes[2], vector)


@kernel
def describe(bank: Row, world: Row, age_s: float, seen: Floats) -> None:
    position, velocity, push = column(bank.p, PLAIN), column(bank.v, PLAIN), column(bank.a, PLAIN)
    axes = heading_axes(world, velocity)
    _put(seen, 0, axes, velocity)
    seen[3], seen[4] = dot(position, axes[2]), 1 / (1 + 10 * age_s)
    _put(seen, 5, axes, push)
    for probe in range(PROBES):  # each against the one before
        lane, at = FIRST_PROBE + probe, 8 + 9 * probe
        _put(seen, at, axes, minus(column(bank.p, lane), position))
        _put(seen, at + 3, axes, minus(column(bank.v, lane), velocity))
        _put(seen, at + 6, axes, minus(column(bank.a, lane), push))
        position, velocity, push = column(bank.p, lane), column(bank.v, lane), column(bank.a, lane)


@kernel
def delayed_places(history: Row, world: Row, t_s: float, period_s: float, seen: Floats) -> None:
    """The paper's inputs: the last ten x, then y, then z. Gaps are bridged by straight lines."""
    for delay in range(PAPER_DELAYS):
        place = from_parts(world.axes, place_at(history, t_s - delay * period_s))
        for axis in range(3):
            seen[axis * PAPER_DELAYS + delay] = place[axis]
